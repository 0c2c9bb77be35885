//! Turns the ways into a suspect into its independent holders.
//!
//! Each way in is traced to a root, and the hop that its fix would cut is taken out of the graph. Whatever path is
//! left after that is another holder, which the same fix would leave in place.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::causes::{self, Cut};
use loaderwatch_protocol::facts::LoaderId;
use loaderwatch_protocol::leaks::{Holder, Pool, RootKind};

use super::chains::{Chain, Reader};
use super::graph::{Choice, Edge};
use super::pools;
use super::roots::{LiveSearch, thread_id};
use super::search::Hold;

const MOST_PATHS_PER_ENTRY: usize = 256;
const MOST_HOLDERS: usize = 64;
const NAMES_KEPT: usize = 8;

/// A holder, and the id of its root's thread.
pub type Traced = (Holder, Option<i64>);

#[derive(Default)]
pub struct Tracer {
    reader: Reader,
    orphaned: HashMap<i64, bool>,
}

impl Tracer {
    /// The chains to one entry that still hold. `is_whole` says that the search has seen all direct holds.
    pub fn trace(&mut self, search: &mut LiveSearch, entry: usize, is_whole: bool) -> Vec<Traced> {
        let (jvm, entry) = (search.heap.jvm, &search.entries[entry]);
        let (node, suspect, hold, references) = (entry.node, entry.suspect, entry.hold, entry.references);
        let Some(object) = jvm.fetch(&entry.object) else { return Vec::new() };
        let (mut cut_edges, mut cut_roots, mut traced) = (HashSet::<Edge>::default(), HashSet::default(), Vec::new());
        for attempt in 0..MOST_PATHS_PER_ENTRY {
            // A stack that merely uses a shared object says less than the field that keeps it.
            let choose = |root: u32| match &search.roots[root as usize].origin {
                _ if cut_roots.contains(&root) => Choice::Pass,
                Some(origin) if !origin.kind.needs_no_pause() => Choice::LastResort,
                _ => Choice::Take,
            };
            let shortest = search.graph.shortest_path(node, |edge| !cut_edges.contains(&edge), choose);
            let Some(path) = shortest.or_else(|| (attempt == 0).then(|| search.graph.first_path(node))) else { break };
            let first_path = search.graph.first_path(node);
            let read = [&path].into_iter().chain((attempt == 0).then_some(&first_path));
            let read =
                read.into_iter().find_map(|path| Some((path.root, self.reader.read(search, path, suspect, &object)?)));
            let Some((root, Chain { mut holder, edges })) = read else { break };

            let thread = search.roots[root as usize].origin.as_ref().and_then(|origin| origin.thread.clone());
            let id = thread.as_ref().map(|thread| thread_id(jvm, thread.get()));
            if let Some((thread, id)) = thread.zip(id).filter(|_| is_whole && holder.root.pool == Pool::Unknown)
                && *self.orphaned.entry(id).or_insert_with(|| pools::is_orphaned(search, thread.get()))
            {
                holder.root.pool = Pool::Orphaned;
            }
            (holder.is_soft, holder.references) = (hold == Hold::Soft, references);
            match causes::classify(&holder).1 {
                Some(hop) => {
                    // An earlier chain through this very field goes with it, whatever it starts from.
                    traced.retain(|(_, earlier): &(_, Vec<Edge>)| !earlier.contains(&edges[hop]));
                    cut_edges.insert(edges[hop])
                }
                None => cut_roots.insert(root),
            };
            traced.push(((holder, id), edges));
            // Freeing the other suspect, or running short of memory, is what ends these.
            if hold != Hold::Direct {
                break;
            }
        }
        traced.into_iter().map(|(traced, _)| traced).collect()
    }
}

/// Equal for chains that one fix would cut.
pub fn identity(holder: &Holder) -> String {
    let (cause, cut): (_, Cut) = causes::classify(holder);
    let place = match (cut.map(|hop| &holder.hops[hop]), &holder.root.frame) {
        (Some(hop), _) => format!("{}.{}", hop.owner, hop.field),
        (None, Some(frame)) => format!("{}.{}", frame.class, frame.method),
        (None, None) => String::new(),
    };
    // The threads of one pool differ in their numbers.
    let numberless = |name: &str| name.replace(|character: char| character.is_ascii_digit(), "");
    let subject = cause.subject(holder, cut).map(|name| if cut.is_none() { numberless(name) } else { name.into() });
    format!(
        "{} {place} {} {:?} {:?}",
        cause.id,
        subject.unwrap_or_default(),
        holder.through,
        holder.root.pool == Pool::Renewing
    )
}

/// One suspect's chains, without those that another's fix takes along, and with those of one kind as one.
pub fn fold(mut traced: Vec<Traced>) -> Vec<Holder> {
    let threads_where = |test: &dyn Fn(&Holder) -> bool| -> HashSet<i64> {
        traced.iter().filter(|(holder, _)| test(holder)).filter_map(|(_, thread)| *thread).collect()
    };
    let ends_thread =
        |holder: &Holder| causes::classify(holder).0.ends_thread || holder.root.kind == RootKind::ShutdownHook;
    let (ending, running) =
        (threads_where(&ends_thread), threads_where(&|holder| holder.root.kind == RootKind::RunningCode));
    let in_fields: HashSet<_> = traced
        .iter()
        .filter(|(holder, _)| !holder.root.kind.is_stack())
        .map(|(holder, thread)| (*thread, holder.classes.clone()))
        .collect();
    traced.retain(|(holder, thread)| {
        let Some(id) = thread else { return true };
        match holder.root.kind {
            _ if ending.contains(id) => ends_thread(holder),
            RootKind::StackLocal => !running.contains(id) && !in_fields.contains(&(*thread, holder.classes.clone())),
            _ => true,
        }
    });
    traced.sort_by_key(|(holder, _)| (holder.is_soft, holder.hops.len()));

    let mut folded: BTreeMap<String, (Holder, BTreeSet<i64>)> = BTreeMap::new();
    for (holder, thread) in traced {
        let blank = || (Holder { references: 0, classes: Vec::new(), ..holder.clone() }, BTreeSet::new());
        let (known, threads) = folded.entry(identity(&holder)).or_insert_with(blank);
        known.references += holder.references;
        if thread.is_some_and(|id| threads.insert(id)) {
            known.thread_count += 1;
            known.threads.extend(holder.root.thread.filter(|_| threads.len() <= NAMES_KEPT));
        }
        if known.classes.len() < NAMES_KEPT && !holder.classes.iter().any(|class| known.classes.contains(class)) {
            known.classes.extend(holder.classes);
        }
    }
    folded.into_values().map(|(holder, _)| holder).take(MOST_HOLDERS).collect()
}

/// The holders of each suspect that the search has entered, as far as `may_go_on` allows.
pub fn of_all(
    search: &mut LiveSearch,
    is_whole: bool,
    mut may_go_on: impl FnMut() -> bool,
) -> HashMap<LoaderId, Vec<Holder>> {
    search.graph.sort();
    let (mut tracer, mut traced) = (Tracer::default(), HashMap::<LoaderId, Vec<Traced>>::default());
    for entry in (0..search.entries.len()).take_while(|_| may_go_on()) {
        let suspect = search.entries[entry].suspect;
        traced.entry(suspect).or_default().extend(tracer.trace(search, entry, is_whole));
    }
    traced.into_iter().map(|(suspect, traced)| (suspect, fold(traced))).collect()
}
