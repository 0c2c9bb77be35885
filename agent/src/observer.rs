//! The agent's thread: it drains the queue, watches loaders, and writes what it learns into the outbox.

mod bursts;
mod class_errors;
mod class_set;
mod delegation;
mod libraries;
mod lineages;
mod link_errors;
mod loaders;
mod records;
mod resync;
mod search_paths;
mod vfs;

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::class_path::{Answer, Definition, LinkageError, Query};
use loaderwatch_protocol::facts::{Health, LoaderId};
use loaderwatch_protocol::messages::{ClassEvent, FromAgent, Request};
use loaderwatch_protocol::now;
use loaderwatch_protocol::servers::LoaderKind;

use self::loaders::Loaders;
use crate::capture::class_errors::ClassError;
use crate::capture::classes::ClassKey;
use crate::capture::libraries::has_mortal_owner;
use crate::capture::link_errors::LinkError;
use crate::files::{self, Files};
use crate::jvm::{Jvm, Notification, Result};
use crate::leaks::Occasion;
use crate::lifecycle::Agent;
use crate::parts::{self, Part};
use crate::queue::{Event, Inbox};
use crate::worker::{Asker, CLASSES_PER_MESSAGE, Job};
use crate::{faults, heal};

const IDLE_PAUSE: Duration = Duration::from_secs(1);
const BUSY_PAUSE: Duration = Duration::from_millis(50);
/// While an error's constructor has yet to set its message.
const MESSAGE_PAUSE: Duration = Duration::from_micros(200);

pub enum Order {
    Request(u64, Request),
    Query(u64, Query),
    /// The sender is dropped once the facts are up to date.
    CatchUp(Sender<()>),
    /// The sender is dropped after an ordinary round, which waits for nothing.
    Round(Sender<()>),
    /// The JVM is about to shut down, and waits until the sender is dropped.
    LastLook(Sender<()>),
    Exit,
}

struct Observer<'a> {
    jvm: Jvm<'a>,
    agent: &'a Agent,
    files: Files,
    inbox: Inbox,
    loaders: Loaders,
    unread_errors: Vec<LinkError>,
    unread_class_errors: Vec<ClassError>,
    burst: bursts::Burst,
    open_lookups: Vec<LinkageError>,
    defined_meanwhile: HashSet<ClassKey>,
    /// What each failed cast has turned out to be, by a hash of its requester and message.
    casts: HashMap<u64, Option<Vec<Definition>>>,
    named_classes: Vec<ClassEvent>,
    resync: resync::Schedule,
    jobs: Sender<Job>,
    /// Since the worker was last told.
    collected: Vec<LoaderId>,
    has_stopped_owner: bool,
    compared_kinds: HashSet<*const LoaderKind>,
}

pub fn health(agent: &Agent, resyncs: u64) -> Health {
    Health {
        parts: parts::states(),
        mismatches: parts::mismatches(),
        events_dropped: agent.queue.dropped(),
        resyncs,
        heal: heal::mode(),
    }
}

pub fn run(jvm: Jvm, agent: &'static Agent, inbox: Inbox, orders: Receiver<Order>, jobs: Sender<Job>) {
    agent.queue.register_observer();
    let mut observer = Observer {
        jvm,
        agent,
        files: Files::new(agent),
        inbox,
        loaders: agent.outbox.edit(Loaders::new),
        unread_errors: Vec::new(),
        unread_class_errors: Vec::new(),
        burst: bursts::Burst::default(),
        open_lookups: Vec::new(),
        defined_meanwhile: HashSet::default(),
        casts: HashMap::default(),
        named_classes: Vec::new(),
        resync: resync::Schedule::default(),
        jobs: jobs.clone(),
        collected: Vec::new(),
        has_stopped_owner: false,
        compared_kinds: HashSet::default(),
    };
    loop {
        // Taken first, so that each order sees every event from before it.
        let orders: Vec<Order> = orders.try_iter().collect();
        let is_thorough = orders.iter().any(|order| !matches!(order, Order::Query(..) | Order::Round(_)));
        let pause = Part::Classes.run(|| observer.round(is_thorough)).unwrap_or_else(|| observer.let_go());
        agent.outbox.edit(|ledger| ledger.set_health(health(agent, observer.resync.repairs)));
        for order in orders {
            match order {
                Order::Query(request, query) => observer.answer(request, query),
                Order::Round(done) => drop(done),
                order => {
                    let (jobs, is_exit) = (jobs.clone(), matches!(order, Order::Exit));
                    observer.files.then(move |agent| carry_out(agent, order, &jobs));
                    if is_exit {
                        return;
                    }
                }
            }
        }
        agent.queue.sleep(pause);
    }
}

/// The facts are up to date by now, those that come from files included.
fn carry_out(agent: &Agent, order: Order, jobs: &Sender<Job>) {
    files::recheck_lingering(agent);
    let answer = |request, error| agent.outbox.edit(|ledger| ledger.post(FromAgent::Done { request, error }));
    let job = match order {
        Order::Request(request, Request::CatchUp) => return answer(request, None),
        Order::Request(request, Request::Unknown) => {
            return answer(request, Some("its agent is too old for that".into()));
        }
        Order::Request(request, Request::ListClasses) => Job::ListClasses { request },
        Order::Request(request, Request::Examine) => Job::Examine(Occasion::Check, Asker::Daemon(request)),
        Order::Request(request, Request::ExamineDeeply) => Job::Examine(Occasion::DeepCheck, Asker::Daemon(request)),
        Order::LastLook(done) => Job::Examine(Occasion::Exit, Asker::Thread(done)),
        Order::Query(..) | Order::Round(_) => return,
        Order::CatchUp(done) => return drop(done),
        Order::Exit => return agent.outbox.close(),
    };
    // It fails only if the worker has died, which its part's state then says.
    let _ = jobs.send(job);
}

impl Observer<'_> {
    /// Returns how long to sleep. A `thorough` round leaves nothing for later.
    fn round(&mut self, thorough: bool) -> Result<Duration> {
        faults::site("observer");
        if thorough {
            // From JDK 16 these events come late, and switching them on again delivers those that are due.
            self.jvm.jvmti.notify(Notification::ObjectFree, true)?;
        }
        // An error that was told not to wake us may come after the drain, so one more short pause follows a burst.
        let was_gathering = self.burst.is_gathering;
        let drained = self.drain();
        if self.resync.is_due(self.agent.queue.dropped(), self.loaders.needs_pruning(), thorough) {
            self.resync()?;
        }
        if thorough {
            self.link_loaders();
        }
        self.read_link_errors(thorough);
        self.read_class_errors(thorough);
        self.look_at_loaders(Instant::now(), thorough);
        self.publish();
        self.tell_worker();
        // An error holds the loaders on its stack until it is read, and a library's owner must be free to go at once.
        self.burst.is_gathering = self.burst.is_on(now()) && !has_mortal_owner();
        self.agent.queue.set_gathering(self.burst.is_gathering);
        Ok(match drained {
            _ if !self.unread_errors.is_empty() => MESSAGE_PAUSE,
            _ if self.burst.is_gathering => BUSY_PAUSE,
            _ if !self.unread_class_errors.is_empty() => Duration::from_millis(class_errors::RIPENING),
            _ if was_gathering => BUSY_PAUSE,
            0 if self.open_lookups.is_empty() => IDLE_PAUSE,
            _ => BUSY_PAUSE,
        })
    }

    /// Takes what is waiting now, and no more, so that a flood cannot starve the rest of a round.
    fn drain(&mut self) -> usize {
        // Taken first and applied last, so that a collected loader's own events come before its end.
        let collected: Vec<LoaderId> = self.inbox.collected.try_iter().collect();
        let waiting = self.inbox.events.len();
        for _ in 0..waiting {
            // A sender that has claimed its slot may still be writing it; `try_recv` waits for that.
            let Ok(event) = self.inbox.events.try_recv() else { break };
            self.apply(event);
        }
        if !collected.is_empty() {
            self.agent.outbox.edit(|ledger| collected.iter().for_each(|id| self.loaders.collect(ledger, *id)));
            self.collected.extend(collected);
        }
        waiting
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::ClassLoaded(loader, key) => {
                if self.awaits_definitions() {
                    self.defined_meanwhile.insert(key);
                }
                self.loaders.count(loader, |classes| classes.load(key));
            }
            Event::ClassError(error) | Event::FailedLookup(error) => {
                self.burst.add(error.at);
                self.unread_class_errors.push(*error);
            }
            Event::ClassPrepared(loader, key) => self.loaders.count(loader, |classes| classes.prepare(key)),
            Event::ClassNamed(event) => self.name_class(*event),
            Event::Birth(birth) => self.welcome(*birth),
            Event::LibraryLoaded(owned, file) => self.library_loaded(owned.library(), file),
            Event::LibraryUnloaded { id, at, lingers } => self.library_unloaded(id, at, lingers),
            Event::Heal(attempt) => drop(self.record_heal(*attempt)),
            Event::LinkError(error) => {
                self.unread_errors.push(*error);
                self.read_link_errors(false);
            }
        }
    }

    fn name_class(&mut self, mut event: ClassEvent) {
        event.loader = self.loaders.canonical(event.loader);
        // The JVM repeats a load for each loader that delegates it.
        let key = ClassKey::of_name(&event.name);
        if event.prepared || !self.loaders.has_class(event.loader, key) {
            self.named_classes.push(event);
        }
    }

    fn publish(&mut self) {
        self.agent.outbox.edit(|ledger| {
            self.loaders.publish_counts(ledger);
            for events in std::mem::take(&mut self.named_classes).chunks(CLASSES_PER_MESSAGE) {
                if !ledger.is_backed_up() {
                    ledger.post(FromAgent::Classes { request: None, events: events.to_vec() });
                }
            }
        });
    }

    fn answer(&mut self, request: u64, query: Query) {
        let answer = match query {
            Query::Definitions(pattern) => {
                let classes = Part::ClassPath.run(|| Ok(self.classes_named(&pattern))).flatten();
                return drop(self.jobs.send(Job::Describe { request, pattern, classes }));
            }
            Query::SearchPaths(loaders) => Part::ClassPath.run(|| Ok(self.search_paths(&loaders))),
            Query::RuntimePackages => Part::ClassPath.run(|| Ok(self.runtime_packages())),
            Query::Definers { loaders, names } => Part::ClassPath.run(|| Ok(self.definers(&loaders, &names))),
            Query::Modules(_) | Query::Open { .. } | Query::Read { .. } => None,
        };
        let answer = answer.unwrap_or_else(|| Answer::Failed("the part \"classpath\" is off".into()));
        self.agent.outbox.edit(|ledger| ledger.post(FromAgent::Answer { request, answer }));
    }

    fn tell_worker(&mut self) {
        // These fail only if the worker has died, which its part's state then says.
        if std::mem::take(&mut self.loaders.has_stopped) || !self.collected.is_empty() {
            let _ = self.jobs.send(Job::Notice { collected: std::mem::take(&mut self.collected) });
        }
        if std::mem::take(&mut self.has_stopped_owner) {
            let _ = self.jobs.send(Job::Examine(Occasion::Conflict, Asker::Nobody));
        }
    }

    /// The agent has turned itself off: whatever is still queued must not keep a loader alive.
    fn let_go(&mut self) -> Duration {
        self.unread_errors.clear();
        self.unread_class_errors.clear();
        self.agent.queue.set_gathering(false);
        self.inbox.events.try_iter().for_each(drop);
        IDLE_PAUSE
    }
}
