//! Each loader's life: birth, generation, stop and collection.
//!
//! No event tells that a loader has stopped, so we look. But a look during concurrent marking keeps a dead loader
//! alive for that cycle. So a stopped loader is never touched again, and the gaps between looks at one that nobody
//! is known to hold keep growing, until any marking fits into one.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::facts::{BOOTSTRAP, Fact, Key, Loader, LoaderId, Role};
use loaderwatch_protocol::servers::Condition;
use loaderwatch_protocol::{Millis, now};

use super::Observer;
use super::class_set::ClassSet;
use crate::capture::classes::ClassKey;
use crate::capture::loaders::{Birth, holds};
use crate::jvm::{Jvm, Local, Weak};
use crate::outbox::Ledger;

const LOOK_STEP: Duration = Duration::from_millis(900);
/// How many collected loaders stay on record, for deployments and for the rest.
const MOST_COLLECTED: usize = 100;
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
    stopped_when: &'static Condition,
    next_look: Instant,
    /// `None` for a deployment, which its server holds for as long as it runs.
    gap: Option<Duration>,
}

#[derive(Default)]
struct Lineage {
    generations: u32,
    latest: LoaderId,
    on_record: usize,
}

#[derive(Default)]
pub struct Loaders {
    tracked: HashMap<LoaderId, Tracked>,
    watches: HashMap<LoaderId, Watch>,
    lineages: HashMap<String, Lineage>,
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
        ids.sort_unstable_by_key(|id| std::cmp::Reverse(*id));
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
        }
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
        let Birth { mut loader, weak, identity_hash, stopped_when } = birth;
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
            let lineage = self.lineages.entry(loader.lineage()).or_default();
            // A successor is the best hint that a loader has stopped, or is about to.
            if let Some(watch) = self.watches.get_mut(&lineage.latest) {
                (watch.next_look, watch.gap) = (Instant::now(), watch.gap.map(|_| Duration::ZERO));
            }
            *lineage = Lineage { generations: lineage.generations + 1, latest: id, on_record: lineage.on_record + 1 };
            loader.generation = lineage.generations;
        }
        if let Some(stopped_when) = stopped_when.filter(|_| loader.stopped_at.is_none()) {
            let gap = (loader.role != Role::Deployment).then_some(LOOK_STEP);
            self.watches.insert(id, Watch { stopped_when, next_look: Instant::now() + LOOK_STEP, gap });
        }
        self.has_stopped |= loader.stopped_at.is_some();
        self.by_identity_hash.entry(identity_hash).or_default().push(id);
        self.tracked.insert(id, Tracked { weak: Some(weak), identity_hash, is_published: true, ..Tracked::default() });
        ledger.put(Fact::Loader(loader));
    }

    /// Marks a loader as stopped, and with it those that work for it.
    pub fn stop(&mut self, ledger: &mut Ledger, id: LoaderId, at: Millis, by_shutdown: bool) {
        let mut stopping = vec![id];
        while let Some(id) = stopping.pop() {
            let loaders = &ledger.facts().loaders;
            let Some(loader) = loaders.get(&id).filter(|loader| loader.stopped_at.is_none()) else { continue };
            let children = self.tracked.get(&id).into_iter().flat_map(|tracked| &tracked.children);
            stopping.extend(children.filter(|id| loaders.get(id).is_some_and(|child| child.stops_with(loader))));
            self.watches.remove(&id);
            self.has_stopped = true;
            ledger.edit_loader(id, |loader| (loader.stopped_at, loader.stopped_by_shutdown) = (Some(at), by_shutdown));
        }
    }

    pub fn collect(&mut self, ledger: &mut Ledger, id: LoaderId) {
        let id = self.canonical(id);
        let Some(mut tracked) = self.tracked.remove(&id) else { return };
        tracked.publish(ledger, id);
        self.watches.remove(&id);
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
        let on_record = &mut self.collected[usize::from(loader.role == Role::Deployment)];
        on_record.push_back(id);
        if let Some(oldest) = (on_record.len() > MOST_COLLECTED).then(|| on_record.pop_front()).flatten() {
            self.forget(ledger, oldest);
        }
    }

    fn forget(&mut self, ledger: &mut Ledger, id: LoaderId) {
        let Some(name) = ledger.facts().loaders.get(&id).map(Loader::lineage) else { return };
        if let Some(lineage) = self.lineages.get_mut(&name) {
            lineage.on_record -= 1;
            if lineage.on_record == 0 {
                self.lineages.remove(&name);
            }
        }
        ledger.forget(Key::Loader(id));
    }
}

impl Tracked {
    fn publish(&mut self, ledger: &mut Ledger, id: LoaderId) {
        self.is_published = true;
        ledger.edit_loader(id, |loader| {
            (loader.defined, loader.prepared) = (self.classes.defined, self.classes.prepared)
        });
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
            let shutting_down = self.agent.shutting_down.load(Ordering::Acquire);
            self.agent.outbox.edit(|ledger| loaders.add(ledger, birth, shutting_down));
        }
    }

    /// Looks at one loader out of turn, because something went wrong for it at this time.
    pub(super) fn look_at_loader(&mut self, id: LoaderId, at: Millis) {
        let id = self.loaders.canonical(id);
        let has_stopped = |watch: &Watch| {
            self.loaders.upgrade(self.jvm, id).is_some_and(|loader| holds(self.jvm, loader.get(), watch.stopped_when))
        };
        if self.loaders.watches.get(&id).is_some_and(has_stopped) {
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
                Some(loader) if holds(self.jvm, loader.get(), watch.stopped_when) => stopped.push(*id),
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
    }
}
