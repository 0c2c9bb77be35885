//! Finds the pairs of jars whose different copies of a class compete, where that class is in use.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use loaderwatch_protocol::class_path::{Answer, Query, Standing};
use loaderwatch_protocol::facts::{Loader, LoaderId, Role};

use super::index::View;
use super::shelf::{Place, Shelf};
use super::{Grade, Precedence, Shadow};

const NAMES_PER_QUERY: usize = 20_000;
/// Of each pair of jars, this many classes are read to grade it.
const CLASSES_COMPARED: usize = 64;
const CLASSES_LISTED: usize = 10;
const MOST_PAIRS: usize = 500;

type Owned<'v> = (LoaderId, Place<'v>);

/// The classes that two entries compete over: the copy that won, and the one that lost.
type Pair<'v> = Vec<(Owned<'v>, Owned<'v>)>;

pub(super) fn find(view: View) -> Result<Vec<Shadow>> {
    let (mut shadows, mut seen, mut lineages) = (Vec::new(), HashSet::new(), HashSet::new());
    let live = view.facts.loaders.values().rev().filter(|loader| loader.collected_at.is_none());
    // A module system lets copies of a class live side by side on purpose.
    let live = live.filter(|loader| loader.role != Role::Module);
    for (loader, indexed) in live.filter_map(|loader| Some((loader, view.index.loaders.get(&loader.id)?))) {
        // Loaders that differ in nothing else have the same answer, or nearly.
        let is_latest = lineages.insert(loader.lineage());
        let is_new = seen.insert((Arc::as_ptr(&indexed.shelf), loader.parent, loader.lineage()));
        if shadows.len() < MOST_PAIRS && is_new && (is_latest || loader.stopped_at.is_none()) {
            shadows.extend(of_loader(view, loader, &indexed.shelf)?);
        }
    }
    shadows.truncate(MOST_PAIRS);
    Ok(shadows)
}

fn may_differ(one: &Place, other: &Place) -> bool {
    one.class.checksum.is_none() || one.class.checksum != other.class.checksum
}

fn of_loader<'v>(view: View<'v>, loader: &Loader, shelf: &'v Shelf) -> Result<Vec<Shadow>> {
    let chain = view.reach(loader.id);
    let above: Vec<&Shelf> = chain[1..].iter().filter_map(|id| Some(&*view.index.loaders.get(id)?.shelf)).collect();
    let differs = |name: &&str| {
        let copies = view.reachable(loader.id, name, &|_| false);
        copies.iter().skip(1).any(|(_, other)| may_differ(&copies[0].1, other))
    };
    let names: Vec<&str> = shelf.contested(&above).filter(differs).collect();

    let mut pairs: BTreeMap<_, Pair> = BTreeMap::new();
    for names in names.chunks(NAMES_PER_QUERY) {
        let query =
            Query::Definers { loaders: chain.clone(), names: names.iter().map(|name| name.to_string()).collect() };
        let Answer::Definers(definers) = view.agent.ask(query)? else {
            bail!("its agent did not say which classes are in use")
        };
        for (name, definers) in names.iter().zip(definers).filter(|(_, definers)| !definers.is_empty()) {
            for (winner, loser, why) in contests(view, loader.id, name, &definers) {
                let key = (winner.0, &winner.1.archive.location, loser.0, &loser.1.archive.location, why);
                pairs.entry(key).or_default().push((winner, loser));
            }
        }
    }
    Ok(pairs
        .into_iter()
        .take(MOST_PAIRS)
        .filter_map(|((.., why), pair)| grade(view, loader.id, shelf, pair, why))
        .collect())
}

/// The copy that is in use, against each different one that it keeps this loader from.
fn contests<'v>(
    view: View<'v>,
    loader: LoaderId,
    name: &str,
    definers: &[LoaderId],
) -> Vec<(Owned<'v>, Owned<'v>, Precedence)> {
    let copies = view.reachable(loader, name, &|id| id == loader && definers.contains(&id));
    let winner = copies.iter().find(|(_, place)| place.ignored(view.java).is_none());
    // If another loader has defined it, it came from the runtime image, or this loader has yet to use its own.
    let Some(winner) = winner.filter(|(id, _)| definers.contains(id)) else { return Vec::new() };
    let why = |(id, place): &Owned| match place.ignored(view.java) {
        _ if !may_differ(&winner.1, place) || (winner.0 != loader && *id != loader) => None,
        Some(_)
            if Arc::ptr_eq(place.archive, winner.1.archive)
                && place.class.release <= view.java
                && place.archive.stamp.is_some() =>
        {
            Some(Precedence::NotMultiRelease)
        }
        Some(_) => None,
        // Of a multi-release jar, only the copy for this release counts.
        None if copies.iter().any(|(_, other)| {
            Arc::ptr_eq(other.archive, place.archive)
                && other.class.release > place.class.release
                && other.ignored(view.java).is_none()
        }) =>
        {
            None
        }
        None if Arc::ptr_eq(place.archive, winner.1.archive) => None,
        None if *id == winner.0 => {
            Some(if winner.1.standing == Standing::Module { Precedence::Module } else { Precedence::Order })
        }
        None if winner.0 == loader => Some(Precedence::ChildFirst),
        None if view.facts.ancestry(loader).any(|above| above.id == winner.0) => Some(Precedence::ParentFirst),
        None => Some(Precedence::Dependency),
    };
    copies.iter().filter_map(|loser| Some((*winner, *loser, why(loser)?))).collect()
}

fn grade(view: View, loader: LoaderId, shelf: &Shelf, mut in_use: Pair, why: Precedence) -> Option<Shadow> {
    in_use.sort_by_key(|(winner, _)| winner.1.name());
    // A folder's classes have no checksum until they are read.
    let unknown = in_use.iter().any(|(winner, loser)| winner.1.class.checksum.and(loser.1.class.checksum).is_none());
    let compared = if unknown { in_use.len() } else { CLASSES_COMPARED };
    let places: Vec<Place> = in_use.iter().take(compared).flat_map(|(winner, loser)| [winner.1, loser.1]).collect();
    let apis = view.apis(&places);
    let (mut difference, mut same) = (None, HashSet::new());
    for (both, place) in apis.chunks(2).zip(places.iter().step_by(2)) {
        match both {
            [Some(won), Some(lost)] if won.checksum != lost.checksum => {
                difference = difference
                    .or_else(|| Some(format!("{}: {}", place.name().replace('/', "."), won.difference(lost)?)));
            }
            _ if unknown => drop(same.insert(place.name())),
            _ => {}
        }
    }
    in_use.retain(|(winner, _)| !same.contains(winner.1.name()));
    let (winner, loser) = *in_use.first()?;
    let (own, other) =
        if winner.0 == loader { (winner.1.archive, loser.1.archive) } else { (loser.1.archive, winner.1.archive) };
    let is_in_own = |name: &&str| shelf.copies(name).iter().any(|place| Arc::ptr_eq(place.archive, own));
    Some(Shadow {
        loader,
        winner: view.describe(winner),
        loser: view.describe(loser),
        why,
        grade: if difference.is_some() { Grade::DifferentApi } else { Grade::SameApi },
        classes: in_use.iter().take(CLASSES_LISTED).map(|(winner, _)| winner.1.name().replace('/', ".")).collect(),
        in_use: in_use.len(),
        in_both: other.classes.iter().map(|class| other.name(class)).filter(is_in_own).count(),
        difference,
    })
}
