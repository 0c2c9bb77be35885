//! The loaders to examine, and how a search changes what is known of each.

use std::time::Instant;

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::facts::{Facts, Loader, LoaderId, LoaderState, Role};
use loaderwatch_protocol::leaks::{COLLECTIONS_FOR_PROOF, Holder, RootKind, Suspect};
use loaderwatch_protocol::{Millis, now};

use super::Occasion;
use super::pass::{Depth, Outcome};
use super::schedule::Schedule;

/// A server that stops all its applications this shortly before its JVM exits is shutting down.
const SHUTDOWN_LEAD: Millis = 30_000;

pub struct Case {
    pub loader: Loader,
    pub stopped_at: Millis,
    /// The others are in the search only so that no chain runs through them unnoticed.
    pub is_wanted: bool,
    known: Suspect,
    has_outlived_canary: bool,
}

pub struct Suspects {
    pub cases: Vec<Case>,
    /// The suspect that each loader belongs to, by the loader's tag.
    pub by_tag: HashMap<LoaderId, LoaderId>,
    pub running: HashSet<LoaderId>,
    /// Those of them that nobody can drop: the JDK's, and deployments with their ancestors.
    pub lasting: HashSet<LoaderId>,
}

pub fn ids(facts: &Facts) -> Vec<LoaderId> {
    facts.loaders.values().filter(|loader| facts.is_suspect(loader)).map(|loader| loader.id).collect()
}

impl Suspects {
    pub fn new(facts: &Facts, schedule: &Schedule, occasion: Occasion) -> Suspects {
        let (mut by_tag, mut running) = (HashMap::default(), HashSet::default());
        for loader in facts.loaders.values().filter(|loader| loader.collected_at.is_none()) {
            let tags = std::iter::once(loader.id).chain(loader.aliases.iter().copied());
            // A parent is born before its child, so it has its suspect already.
            let of_parent = loader.parent.and_then(|parent| by_tag.get(&parent).copied());
            match facts.is_suspect(loader).then_some(loader.id).or(of_parent) {
                Some(suspect) => by_tag.extend(tags.map(|tag| (tag, suspect))),
                None => running.extend(tags),
            }
        }
        let is_serving = facts
            .loaders
            .values()
            .any(|loader| loader.role == Role::Deployment && loader.state() == LoaderState::Running);
        let stays =
            |loader: &&Loader| running.contains(&loader.id) && (loader.role == Role::Builtin || loader.is_managed());
        let lasting = facts
            .loaders
            .values()
            .filter(stays)
            .flat_map(|loader| facts.ancestry(loader.id))
            .map(|loader| loader.id)
            .collect();
        let time = Instant::now();
        let case = |id: LoaderId| {
            let loader = facts.loaders.get(&id)?.clone();
            let stopped_at = loader.ended_at()?;
            let is_last = || !facts.loaders.range(id + 1..).any(|(_, later)| later.lineage() == loader.lineage());
            let is_wanted = match occasion {
                Occasion::Check | Occasion::DeepCheck => true,
                Occasion::Exit => {
                    is_serving || !loader.is_managed() || now() > stopped_at + SHUTDOWN_LEAD || !is_last()
                }
                Occasion::Schedule => schedule.is_due(id, time) || facts.suspects.contains_key(&id),
                Occasion::Conflict => {
                    !facts.suspects.contains_key(&id)
                        && facts.libraries.values().any(|library| by_tag.get(&library.loader) == Some(&id))
                }
            };
            let known = facts.suspects.get(&id).cloned().unwrap_or(Suspect { id, ..Suspect::default() });
            Some(Case { loader, stopped_at, is_wanted, known, has_outlived_canary: schedule.has_outlived_canary(id) })
        };
        Suspects { cases: ids(facts).into_iter().filter_map(case).collect(), by_tag, running, lasting }
    }
}

impl Case {
    fn is_explained_by_fields(&self, suspect: &Suspect) -> bool {
        suspect.holders.iter().any(|holder| holder.is_soft)
            || suspect.lasting_holders(self.stopped_at).any(|holder| holder.root.kind.needs_no_pause())
    }

    /// It has just outlived a collection, and no field says why. Only that is worth a pause that nobody asked for.
    pub fn is_unexplained(&self) -> bool {
        self.has_outlived_canary && !self.known.holders.iter().any(|holder| holder.root.kind.needs_no_pause())
    }

    pub fn needs_canary(&self, suspect: &Suspect) -> bool {
        let is_certain = suspect.survived >= COLLECTIONS_FOR_PROOF
            && (suspect.holders.is_empty() || suspect.lasting_holders(self.stopped_at).next().is_some());
        !is_certain && !suspect.holders.iter().any(Holder::is_bounded) && !self.is_explained_by_fields(suspect)
    }

    /// The collections that it survived while it was held prove nothing about now.
    pub fn has_just_let_go(&self, suspect: &Suspect) -> bool {
        suspect.holders.is_empty() && !self.known.holders.is_empty()
    }

    /// A search that saw less than an earlier one takes nothing away from what that found.
    pub fn updated(&self, outcome: &mut Outcome, depth: Depth, is_proven: bool) -> Suspect {
        let found = outcome.holders.remove(&self.loader.id);
        let is_fleeting = found.as_ref().is_some_and(Vec::is_empty);
        let mut holders = found.unwrap_or_default();
        // Compiled code refers to a loader that is free, until a collection removes both.
        holders.retain(|holder| is_proven || holder.root.kind != RootKind::Jvm);
        let is_direct = |holder: &Holder| !holder.is_soft && holder.through.is_none();
        let is_whole = if holders.iter().any(is_direct) {
            outcome.saw_all_direct
        } else {
            outcome.examination.cut_short.is_none()
        };
        let was_out_of_sight = |holder: &&Holder| !is_whole || depth < holder_depth(holder);
        let found: Vec<String> = holders.iter().map(super::holders::identity).collect();
        let unseen = self.known.holders.iter().filter(was_out_of_sight);
        holders.extend(unseen.filter(|holder| !found.contains(&super::holders::identity(holder))).cloned());

        let was_whole = self.known.examined_at > 0 && self.known.cut_short.is_none();
        let cut_short = match () {
            () if is_fleeting && !outcome.have_let_go.contains(&self.loader.id) => {
                Some("its holders changed while they were being read".into())
            }
            // An unasked search that ran out of its small budget says nothing new about one that had got to the end.
            () if is_whole || (was_whole && depth == Depth::Fields) => None,
            () => outcome.examination.cut_short.clone(),
        };
        let mut suspect = Suspect { holders, cut_short, no_canary: None, examined_at: now(), ..self.known.clone() };
        suspect.survived = match () {
            () if self.has_just_let_go(&suspect) || is_fleeting => 0,
            () if is_proven => COLLECTIONS_FOR_PROOF,
            // Without a look at the stacks, a request that is slow to end would pass for a leak.
            () if self.has_outlived_canary && (depth > Depth::Fields || !suspect.holders.is_empty()) => {
                (suspect.survived + 1).min(COLLECTIONS_FOR_PROOF)
            }
            () => suspect.survived,
        };
        suspect
    }
}

fn holder_depth(holder: &Holder) -> Depth {
    match holder.root.kind {
        _ if holder.root.needs_heap_walk => Depth::Heap,
        kind if kind.needs_no_pause() => Depth::Fields,
        _ => Depth::Roots,
    }
}
