//! Loaders that load the same thing: counts their generations, and notices those that pile up.

use std::collections::BTreeSet;

use foldhash::HashMap;
use loaderwatch_protocol::facts::{Loader, LoaderId, PILE};

/// A pile needs only a few suspects to tell what holds it.
const SUSPECTS_AT_A_TIME: usize = 3;

#[derive(Default)]
struct Lineage {
    generations: u32,
    latest: Option<LoaderId>,
    on_record: usize,
    /// Those that can pile up, and have neither stopped nor been collected.
    alive: BTreeSet<LoaderId>,
    /// Suspects are named each time that this has doubled, so steady churn costs no searches.
    highest_pile: usize,
}

#[derive(Default)]
pub struct Lineages(HashMap<String, Lineage>);

pub struct Arrival {
    pub generation: u32,
    pub predecessor: Option<LoaderId>,
    pub outnumbered: Vec<LoaderId>,
}

impl Lineages {
    pub fn add(&mut self, loader: &Loader) -> Arrival {
        let lineage = self.0.entry(loader.lineage()).or_default();
        (lineage.generations, lineage.on_record) = (lineage.generations + 1, lineage.on_record + 1);
        lineage.alive.extend(loader.can_pile_up().then_some(loader.id));
        let mut outnumbered = Vec::new();
        if lineage.alive.len() >= PILE.max(2 * lineage.highest_pile) {
            lineage.highest_pile = lineage.alive.len();
            // The first may be special, as a host's own copy is.
            outnumbered.extend(lineage.alive.iter().skip(1).take(SUSPECTS_AT_A_TIME));
        }
        Arrival { generation: lineage.generations, predecessor: lineage.latest.replace(loader.id), outnumbered }
    }

    pub fn end(&mut self, loader: &Loader) {
        self.0.get_mut(&loader.lineage()).map(|lineage| lineage.alive.remove(&loader.id));
    }

    pub fn forget(&mut self, loader: &Loader) {
        let name = loader.lineage();
        if let Some(lineage) = self.0.get_mut(&name) {
            lineage.on_record -= 1;
            if lineage.on_record == 0 {
                self.0.remove(&name);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pile_names_suspects_as_it_doubles_and_churn_names_none() {
        let triggers = |alive: u64| {
            let (mut lineages, loader) = (Lineages::default(), |id| Loader { id, ..Loader::default() });
            let add = |id: &u64| {
                lineages.end(&loader(id.saturating_sub(alive)));
                !lineages.add(&loader(*id)).outnumbered.is_empty()
            };
            (1..50).filter(add).collect::<Vec<_>>()
        };
        assert_eq!((triggers(100), triggers(7), triggers(4)), (vec![5, 10, 20, 40], vec![5], vec![]));
    }
}
