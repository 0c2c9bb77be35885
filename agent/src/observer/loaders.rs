//! Each loader's life: birth, generation, stop and collection.
//!
//! No event tells that a loader has stopped, so we look. But a look during concurrent marking keeps a dead loader
//! alive for that cycle. So a stopped loader is never touched again, and the gaps between looks at one that nobody
//! is known to hold keep growing, until any marking fits into one.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::facts::{BOOTSTRAP, Fact, Key, Loader, LoaderId, LoaderState, Role};
use loaderwatch_protocol::field_path::FieldPath;
use loaderwatch_protocol::servers::LoaderKind;
use loaderwatch_protocol::{Millis, now};

use super::Observer;
use super::class_set::ClassSet;
use super::delegation::Delegate;
use super::lineages::Lineages;
use crate::capture::classes::ClassKey;
use crate::capture::kinds::has_stopped;
use crate::capture::loaders::Birth;
use crate::jvm::{Jvm, Local, Weak};
use crate::outbox::Ledger;
use crate::parts;

const LOOK_STEP: Duration = Duration::from_millis(900);
/// How many collected loaders stay on record, for deployments and for the rest.
const MOST_COLLECTED: usize = 100;
const ROOM_KEPT: usize = 256;
const FEWEST_HIDDEN_TO_PRUNE: usize = 50_000;

#[derive(Default)]
struct Tracked {
    weak: Option<Weak>,
    identity_hash: i32,
    children: HashSet<LoaderId>,
    classes: ClassSet,
    is_published: bool,
}

struct Watch {
    kind: &'static LoaderKind,
    next_look: Instant,
    /// `None` for the latest deployment of a server that is known to hold it until it says that it has stopped.
    gap: Option<Duration>,
}

/// A running loader of a module system.
struct Links {
    kind: &'static LoaderKind,
    delegates: Vec<Delegate>,
    /// It has defined no class since they were read.
    is_read: bool,
}

#[derive(Default)]
pub struct Loaders {
    tracked: HashMap<LoaderId, Tracked>,
    watches: HashMap<LoaderId, Watch>,
    links: HashMap<LoaderId, Links>,
    lineages: Lineages,
    by_identity_hash: HashMap<i32, Vec<LoaderId>>,
    aliases: HashMap<LoaderId, LoaderId>,
    unpublished: Vec<LoaderId>,
    /// Oldest first: plain loaders, and deployments, which those must not push out.
    collected: [VecDeque<LoaderId>; 2],
    hidden_added: usize,
    hidden_kept: usize,
    /// One has stopped since the worker was last told.
    pub has_stopped: bool,
}

impl Loaders {
    pub fn new(ledger: &mut Ledger) -> Loaders {
        let name = Some("bootstrap".into());
        let (class, role) = ("<bootstrap>".into(), Role::Builtin);
        ledger.put(Fact::Loader(Loader {
            id: BOOTSTRAP,
            class,
            name,
            role,
            generation: 1,
            born_at: now(),
            ..Loader::default()
        }));
        Loaders {
            tracked: HashMap::from_iter([(BOOTSTRAP, Tracked { is_published: true, ..Tracked::default() })]),
            ..Loaders::default()
        }
    }

    pub fn canonical(&self, id: LoaderId) -> LoaderId {
        self.aliases.get(&id).copied().unwrap_or(id)
    }

    pub fn is_tracked(&self, id: LoaderId) -> bool {
        self.tracked.contains_key(&self.canonical(id))
    }

    pub fn has_class(&self, id: LoaderId, key: ClassKey) -> bool {
        self.tracked.get(&id).is_some_and(|tracked| tracked.classes.contains(key))
    }

    /// The latest first.
    pub fn definers(&self, key: ClassKey) -> Vec<LoaderId> {
        let mut ids: Vec<_> =
            self.tracked.iter().filter(|(_, tracked)| tracked.classes.contains(key)).map(|(id, _)| *id).collect();
        ids.sort_unstable();
        ids.reverse();
        ids
    }

    pub fn identity_hash(&self, id: LoaderId) -> Option<i32> {
        Some(self.tracked.get(&id)?.identity_hash)
    }

    /// This can keep a dead loader alive for one more collection, so do it only for a reason.
    pub fn upgrade<'a>(&self, jvm: Jvm<'a>, id: LoaderId) -> Option<Local<'a>> {
        jvm.upgrade(self.tracked.get(&id)?.weak.as_ref()?)
    }

    pub fn count(&mut self, id: LoaderId, change: impl FnOnce(&mut ClassSet)) {
        let id = self.canonical(id);
        let Some(tracked) = self.tracked.get_mut(&id) else { return };
        let hidden_before = tracked.classes.hidden();
        change(&mut tracked.classes);
        self.hidden_added += tracked.classes.hidden() - hidden_before;
        if std::mem::take(&mut tracked.is_published) {
            self.unpublished.push(id);
            self.links.entry(id).and_modify(|links| links.is_read = false);
        }
    }

    /// The running loaders that have delegates, with their kind and whether those are read.
    pub fn linking(&self) -> Vec<(LoaderId, &'static LoaderKind, bool)> {
        self.links.iter().map(|(id, links)| (*id, links.kind, links.is_read)).collect()
    }

    pub fn unread_links(&self, id: LoaderId) -> Option<&'static LoaderKind> {
        self.links.get(&id).filter(|links| !links.is_read).map(|links| links.kind)
    }

    pub fn has_delegates(&self, id: LoaderId) -> bool {
        self.links.get(&id).is_some_and(|links| !links.delegates.is_empty())
    }

    pub fn set_delegates(&mut self, id: LoaderId, delegates: Vec<Delegate>) {
        self.links.entry(id).and_modify(|links| (links.delegates, links.is_read) = (delegates, true));
    }

    pub fn delegates(&self) -> impl Iterator<Item = (LoaderId, &[Delegate])> {
        self.links.iter().map(|(id, links)| (*id, &links.delegates[..]))
    }

    pub fn publish_counts(&mut self, ledger: &mut Ledger) {
        for id in self.unpublished.drain(..) {
            if let Some(tracked) = self.tracked.get_mut(&id) {
                tracked.publish(ledger, id);
            }
        }
    }

    pub fn needs_pruning(&self) -> bool {
        self.hidden_added > self.hidden_kept.max(FEWEST_HIDDEN_TO_PRUNE)
    }

    pub fn prune_hidden(&mut self, alive: &HashSet<ClassKey>) {
        let with_hidden = self.tracked.values_mut().filter(|tracked| tracked.classes.hidden() > 0);
        with_hidden.for_each(|tracked| tracked.classes.forget_hidden_except(alive));
        (self.hidden_added, self.hidden_kept) = (0, alive.len());
    }

    fn add(&mut self, ledger: &mut Ledger, birth: Birth, shutting_down: bool) {
        let Birth { mut loader, weak, identity_hash, kind } = birth;
        let id = loader.id;
        loader.parent = loader.parent.map(|parent| self.canonical(parent));
        loader.stopped_by_shutdown = shutting_down && loader.stopped_at.is_some();
        if let Some(parent) = loader.parent.and_then(|parent| ledger.facts().loaders.get(&parent)) {
            loader.app = loader.app.take().or_else(|| parent.app.clone());
            if parent.stopped_at.is_some() && loader.stops_with(parent) {
                (loader.stopped_at, loader.stopped_by_shutdown) = (Some(loader.born_at), parent.stopped_by_shutdown);
            }
            self.tracked.get_mut(&parent.id).map(|parent| parent.children.insert(id));
        }
        if loader.role != Role::Helper {
            self.join_lineage(ledger, &mut loader, kind);
        }
        if let Some(kind) = kind.filter(|_| loader.stopped_at.is_none()) {
            if kind.stopped.is_some() {
                let gap = (loader.role != Role::Deployment || kind.origin.is_some()).then_some(LOOK_STEP);
                self.watches.insert(id, Watch { kind, next_look: Instant::now() + LOOK_STEP, gap });
            }
            if kind.delegates.is_some() || !kind.routes.is_empty() {
                self.links.insert(id, Links { kind, delegates: Vec::new(), is_read: false });
            }
        }
        self.has_stopped |= loader.stopped_at.is_some();
        self.by_identity_hash.entry(identity_hash).or_default().push(id);
        self.tracked.insert(id, Tracked { weak: Some(weak), identity_hash, is_published: true, ..Tracked::default() });
        ledger.put(Fact::Loader(loader));
    }

    fn join_lineage(&mut self, ledger: &mut Ledger, loader: &mut Loader, kind: Option<&LoaderKind>) {
        let arrival = self.lineages.add(loader);
        loader.generation = arrival.generation;
        if let Some(predecessor) = arrival.predecessor {
            if kind.is_some_and(|kind| kind.stopped_by_successor) && loader.stopped_at.is_none() {
                self.stop(ledger, predecessor, loader.born_at, false);
            }
            // A successor is the best hint that a loader has stopped, or is about to.
            if let Some(watch) = self.watches.get_mut(&predecessor) {
                (watch.next_look, watch.gap) = (Instant::now(), Some(Duration::ZERO));
            }
        }
        for id in arrival.outnumbered {
            self.has_stopped = true;
            ledger.edit_loader(id, |older| older.outnumbered_at = older.outnumbered_at.or(Some(loader.born_at)));
        }
    }

    /// Marks a loader as stopped, and with it those that work for it.
    pub fn stop(&mut self, ledger: &mut Ledger, id: LoaderId, at: Millis, by_shutdown: bool) {
        let mut stopping = vec![id];
        while let Some(id) = stopping.pop() {
            let loaders = &ledger.facts().loaders;
            let Some(loader) = loaders.get(&id).filter(|loader| loader.state() == LoaderState::Running) else {
                continue;
            };
            let children = self.tracked.get(&id).into_iter().flat_map(|tracked| &tracked.children);
            stopping.extend(children.filter(|id| loaders.get(id).is_some_and(|child| child.stops_with(loader))));
            self.lineages.end(loader);
            self.watches.remove(&id);
            self.links.remove(&id);
            self.has_stopped = true;
            ledger.edit_loader(id, |loader| (loader.stopped_at, loader.stopped_by_shutdown) = (Some(at), by_shutdown));
        }
    }

    pub fn collect(&mut self, ledger: &mut Ledger, id: LoaderId) {
        let id = self.canonical(id);
        let Some(mut tracked) = self.tracked.remove(&id) else { return };
        tracked.publish(ledger, id);
        // A burst of loaders must not leave its room behind for good.
        if self.tracked.capacity() > 8 * self.tracked.len().max(ROOM_KEPT) {
            self.tracked.shrink_to(2 * self.tracked.len());
            self.by_identity_hash.shrink_to(2 * self.tracked.len());
            self.watches.shrink_to_fit();
            self.unpublished.shrink_to_fit();
            self.tracked.values_mut().for_each(|tracked| tracked.children.shrink_to_fit());
        }
        self.watches.remove(&id);
        self.links.remove(&id);
        if let Some(ids) = self.by_identity_hash.get_mut(&tracked.identity_hash) {
            ids.retain(|other| *other != id);
            if ids.is_empty() {
                self.by_identity_hash.remove(&tracked.identity_hash);
            }
        }
        ledger.edit_loader(id, |loader| loader.collected_at = Some(now()));
        if ledger.facts().suspects.contains_key(&id) {
            ledger.forget(Key::Suspect(id));
        }
        let Some(loader) = ledger.facts().loaders.get(&id) else { return };
        loader.aliases.iter().for_each(|alias| _ = self.aliases.remove(alias));
        loader.parent.and_then(|parent| self.tracked.get_mut(&parent)).map(|parent| parent.children.remove(&id));
        if loader.role == Role::Helper {
            return ledger.forget(Key::Loader(id));
        }
        self.lineages.end(loader);
        let on_record = &mut self.collected[usize::from(loader.role == Role::Deployment)];
        on_record.push_back(id);
        if let Some(oldest) = (on_record.len() > MOST_COLLECTED).then(|| on_record.pop_front()).flatten() {
            ledger.facts().loaders.get(&oldest).inspect(|loader| self.lineages.forget(loader));
            ledger.forget(Key::Loader(oldest));
        }
    }
}

impl Tracked {
    fn publish(&mut self, ledger: &mut Ledger, id: LoaderId) {
        self.is_published = true;
        ledger.set_counts(id, self.classes.defined, self.classes.prepared);
    }
}

impl Observer<'_> {
    pub(super) fn welcome(&mut self, birth: Birth) {
        let (jvm, loaders) = (self.jvm, &mut self.loaders);
        let is_same = |id: &LoaderId| {
            let known = loaders.upgrade(jvm, *id);
            known.zip(jvm.upgrade(&birth.weak)).is_some_and(|(known, new)| jvm.same(known.get(), new.get()))
        };
        let twin = loaders.by_identity_hash.get(&birth.identity_hash).and_then(|ids| ids.iter().copied().find(is_same));
        if let Some(twin) = twin {
            loaders.aliases.insert(birth.loader.id, twin);
            self.agent.outbox.edit(|ledger| ledger.edit_loader(twin, |loader| loader.aliases.push(birth.loader.id)));
        } else {
            self.compare_with_table(&birth);
            let loaders = &mut self.loaders;
            let shutting_down = self.agent.shutting_down.load(Ordering::Acquire);
            self.agent.outbox.edit(|ledger| loaders.add(ledger, birth, shutting_down));
        }
    }

    /// Holds the first loader of each kind against its row, so that a field that is not there does not go unsaid.
    fn compare_with_table(&mut self, birth: &Birth) -> Option<()> {
        let kind = birth.kind.filter(|kind| kind.server.is_some() || kind.origin.is_some())?;
        self.compared_kinds.insert(std::ptr::from_ref(kind)).then_some(())?;
        let (loader, row) = (self.jvm.upgrade(&birth.weak)?, kind.origin.as_ref().or(kind.server.as_ref())?);
        let mismatch = |(key, path): (&str, &FieldPath)| {
            Some(format!("`{key}` of {row}: {}", self.jvm.missing_field(loader.get(), path)?))
        };
        parts::add_mismatches(kind.paths().filter_map(mismatch));
        Some(())
    }

    /// Looks at one loader out of turn, because something went wrong for it at this time.
    pub(super) fn look_at_loader(&mut self, id: LoaderId, at: Millis) {
        let id = self.loaders.canonical(id);
        let is_over = |watch: &Watch| {
            self.loaders.upgrade(self.jvm, id).is_some_and(|loader| has_stopped(self.jvm, loader.get(), watch.kind))
        };
        if self.loaders.watches.get(&id).is_some_and(is_over) {
            let by_shutdown = self.agent.shutting_down.load(Ordering::Acquire);
            self.agent.outbox.edit(|ledger| self.loaders.stop(ledger, id, at, by_shutdown));
        }
    }

    /// Looks at the running loaders whose turn it is, or at all of them.
    pub(super) fn look_at_loaders(&mut self, time: Instant, all: bool) {
        let (mut stopped, mut gone) = (Vec::new(), Vec::new());
        for (id, watch) in self.loaders.watches.iter_mut().filter(|(_, watch)| all || watch.next_look <= time) {
            if watch.next_look <= time {
                watch.gap = watch.gap.map(|gap| gap + LOOK_STEP);
                watch.next_look = time + watch.gap.unwrap_or(LOOK_STEP);
            }
            match self.loaders.tracked.get(id).and_then(|tracked| self.jvm.upgrade(tracked.weak.as_ref()?)) {
                Some(loader) if has_stopped(self.jvm, loader.get(), watch.kind) => stopped.push(*id),
                Some(_) => {}
                None => gone.push(*id),
            }
        }
        // The JVM's own event reports the collection.
        gone.iter().for_each(|id| _ = self.loaders.watches.remove(id));
        let by_shutdown = self.agent.shutting_down.load(Ordering::Acquire);
        for id in stopped {
            self.agent.outbox.edit(|ledger| self.loaders.stop(ledger, id, now(), by_shutdown));
        }
        // Modules stop together, and one that we took for running would pass for a holder of the others.
        if self.loaders.has_stopped && !all {
            let modules = self.loaders.watches.values_mut().filter(|watch| watch.kind.role == Role::Module);
            modules.for_each(|watch| watch.next_look = watch.next_look.min(time + LOOK_STEP));
        }
    }
}
