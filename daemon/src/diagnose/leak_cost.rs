//! What leaked loaders take of Metaspace, and how many more of them would fit.

use std::collections::BTreeMap;

use loaderwatch_protocol::facts::{Loader, LoaderId};

use super::verdict::Judged;
use crate::model::Jvm;
use crate::report::Cost;

/// For a JVM that did not tell how full its Metaspace is.
const TYPICAL_BYTES_PER_CLASS: u64 = 5_000;

pub struct Prices<'j> {
    jvm: &'j Jvm,
    /// The classes of each suspect's loaders below it.
    classes_below: BTreeMap<LoaderId, u64>,
    bytes_per_class: u64,
}

impl<'j> Prices<'j> {
    pub fn new(jvm: &'j Jvm) -> Self {
        let (mut classes_below, mut classes) = (BTreeMap::new(), 0);
        let mut suspects: BTreeMap<LoaderId, LoaderId> = jvm.facts.suspects.keys().map(|id| (*id, *id)).collect();
        for loader in jvm.facts.loaders.values().filter(|loader| loader.collected_at.is_none()) {
            classes += loader.defined;
            let above = |loader: &Loader| suspects.get(&loader.parent?).copied();
            if let Some(suspect) = above(loader).filter(|_| !suspects.contains_key(&loader.id)) {
                suspects.insert(loader.id, suspect);
                *classes_below.entry(suspect).or_default() += loader.defined;
            }
        }
        let bytes_per_class =
            jvm.metaspace().map_or(TYPICAL_BYTES_PER_CLASS, |metaspace| metaspace.used / classes.max(1));
        Prices { jvm, classes_below, bytes_per_class }
    }

    pub fn of<'g>(&self, generations: impl IntoIterator<Item = &'g Judged<'g>>) -> Cost {
        let mut cost = Cost { metaspace_measured: true, ..Cost::default() };
        for Judged { loader, suspect, .. } in generations {
            let below = self.classes_below.get(&loader.id).copied().unwrap_or(0);
            cost.generations += 1;
            cost.classes += loader.defined + below;
            cost.metaspace_bytes +=
                suspect.metaspace_bytes.unwrap_or(loader.defined * self.bytes_per_class) + below * self.bytes_per_class;
            cost.metaspace_measured &= suspect.metaspace_bytes.is_some();
        }
        let room = self.jvm.metaspace().and_then(|metaspace| Some(metaspace.limit?.saturating_sub(metaspace.used)));
        cost.redeploys_left =
            room.and_then(|room| room.checked_div(cost.metaspace_bytes.checked_div(cost.generations)?));
        cost
    }
}
