//! One agent's connection.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use loaderwatch_protocol::facts::{Fact, Facts, Key};
use loaderwatch_protocol::messages::{FromAgent, FromDaemon, Hello};
use loaderwatch_protocol::now;
use loaderwatch_protocol::socket::{self, Peer, Stream};

use super::allowance::{Allowance, HEAVIEST_KEPT};
use super::hub::{Hub, Link};
use super::indexer::Indexer;
use super::input::Input;
use super::{Arrival, Daemon, announcer};
use crate::model::{JvmKey, Status};
use crate::{diagnose, timeline};

/// From `Hello` to `Synced`.
const SYNC_LIMIT: Duration = Duration::from_secs(10);
/// A fact that never fits must not have its agent send everything again and again.
const REFILL_GAP: Duration = Duration::from_secs(60);

/// Keeps a JVM's mirror within its allowance.
struct Intake<'d> {
    daemon: &'d Daemon,
    key: JvmKey,
    allowance: Allowance,
    refilled_at: Option<Instant>,
}

pub fn serve(daemon: &Daemon, stream: &Arc<Stream>, mut input: Input, peer: &Peer, arrival: Arrival) -> io::Result<()> {
    let (FromAgent::Hello(hello), weight) = input.receive()? else { return Ok(()) };
    let mut allowance = Allowance::new(daemon.share, daemon.facts.empty_lease(peer.user));
    if !allowance.reserve(weight) {
        return Err(io::Error::new(ErrorKind::InvalidData, "there is no room for its JVM. See `serve --memory`"));
    }
    input.allow(Some(SYNC_LIMIT));
    let facts = first_facts(&mut input, &mut allowance)?;
    input.allow(None);
    let (key, pid) = ((peer.user, hello.instance), peer.pid.unwrap_or(hello.pid));
    let link = Link::new(stream.clone(), Indexer::start(arrival.0.clone(), key)?)?;
    let wants_log = hello.wants_log;
    let name = {
        let mut hub = daemon.current();
        let Some(name) = admit(&mut hub, key, hello, pid, facts, link) else { return Ok(()) };
        set_incomplete(&mut hub, key, allowance.has_gap());
        name
    };
    let shared = arrival.0.clone();
    drop(arrival);
    daemon.log(&format!("{name} (pid {pid}) has connected"));

    let own = stream.clone();
    let is_current = move |hub: &Hub| hub.links.get(&key).is_some_and(|link| Arc::ptr_eq(&link.stream, &own));
    if wants_log {
        let is_current = is_current.clone();
        let logging = std::thread::Builder::new().spawn(move || announcer::log_in_jvm(&shared, key, is_current));
        logging.map_or_else(|error| daemon.log(&format!("cannot send {name} its findings: {error}")), drop);
    }
    let mut intake = Intake { daemon, key, allowance, refilled_at: None };
    let outcome = loop {
        match input.receive() {
            Ok((FromAgent::Bye, _)) => break Ok(()),
            Ok((message, weight)) => {
                let mut hub = daemon.hub();
                if is_current(&hub) {
                    intake.receive(&mut hub, message, weight);
                    daemon.changed.notify_all();
                }
            }
            Err(error) => break Err(error),
        }
    };
    let mut hub = daemon.hub();
    if is_current(&hub) {
        end(&mut hub, key, if outcome.is_ok() { Status::Exited } else { Status::Lost });
        hub.remains.insert(key, intake.allowance.into_lease());
        drop(hub);
        // This makes room at once, and not with the next query.
        drop(daemon.current());
        daemon.changed.notify_all();
        daemon.log(&format!("{name} (pid {pid}) {}", if outcome.is_ok() { "has exited" } else { "is lost" }));
    }
    outcome
}

/// They are put together aside, so that nobody sees half of a JVM.
fn first_facts(input: &mut Input, allowance: &mut Allowance) -> io::Result<Facts> {
    let mut facts = Facts::default();
    loop {
        match input.receive()? {
            (FromAgent::Fact(fact), weight) if allowance.admit(&fact, weight) => drop(facts.put(fact)),
            (FromAgent::Synced, _) => return Ok(facts),
            _ => {}
        }
    }
}

/// Returns the JVM's name, or `None` for a connection that the agent gave up on while we were frozen.
fn admit(hub: &mut Hub, key: JvmKey, hello: Hello, pid: u32, facts: Facts, link: Link) -> Option<String> {
    let known = hub.model.jvms.get(&key).map(|jvm| jvm.hello.connection);
    if known.is_some_and(|connection| connection > hello.connection) {
        return None;
    }
    hub.remains.remove(&key);
    let jvm = hub.model.admit(key, hello, pid);
    let name = jvm.name.clone();
    let forgotten: Vec<_> = jvm.facts.keys().filter(|key| facts.get(*key).is_none()).collect();
    forgotten.into_iter().for_each(|key| jvm.facts.forget(key));
    if known.is_none() {
        hub.broadcast(key, false, |jvm| vec![timeline::start(jvm)]);
    }
    facts.keys().filter_map(|key| facts.get(key)).for_each(|fact| learn(hub, key, fact));

    link.indexer.nudge(!facts.linkage_errors.is_empty());
    link.send(FromDaemon::Welcome { name: name.clone() });
    if let Some(replaced) = hub.links.insert(key, link) {
        socket::hang_up(&replaced.stream);
    }
    hub.update_class_following();
    Some(name)
}

impl Intake<'_> {
    fn receive(&mut self, hub: &mut Hub, message: FromAgent, weight: usize) {
        let key = self.key;
        match message {
            FromAgent::Fact(fact) if self.allowance.admit(&fact, weight) => learn(hub, key, fact),
            FromAgent::Fact(_) | FromAgent::Synced => set_incomplete(hub, key, self.allowance.has_gap()),
            FromAgent::Forget(fact) => {
                self.allowance.release(fact);
                self.daemon.sweeper.nudge();
                hub.model.jvms.entry(key).and_modify(|jvm| jvm.facts.forget(fact));
            }
            FromAgent::Answer { request, .. } => finish_request(hub, key, request, message),
            // An answer can hold a file's bytes. No agent sends anything else of this size.
            _ if weight > HEAVIEST_KEPT => {}
            FromAgent::Done { request, .. } => finish_request(hub, key, request, message),
            FromAgent::Classes { request: Some(request), .. } => self.pass_on_classes(hub, request, message, weight),
            FromAgent::Classes { request: None, events } => {
                hub.broadcast(key, true, |jvm| timeline::classes(jvm, &events));
            }
            FromAgent::AboutToExit => hub.links.get(&key).map_or((), |link| link.indexer.before_exit()),
            FromAgent::Progress(_) => {
                let waiting = hub.links.get(&key).into_iter().flat_map(|link| link.waiting.values());
                waiting
                    .filter(|waiting| waiting.is_empty())
                    .for_each(|waiting| drop(waiting.send((message.clone(), None))));
            }
            FromAgent::Hello(_) | FromAgent::Bye => {}
        }
        if self.refilled_at.is_none_or(|at| at.elapsed() >= REFILL_GAP) && self.allowance.take_chance_to_refill() {
            self.refilled_at = Some(Instant::now());
            hub.links.get(&key).inspect(|link| link.send(FromDaemon::Resend));
        }
    }

    fn pass_on_classes(&self, hub: &mut Hub, request: u64, classes: FromAgent, weight: usize) {
        let Some(waiting) = hub.links.get(&self.key).and_then(|link| link.waiting.get(&request)) else { return };
        match self.daemon.in_transit.take(self.key.0, weight + size_of::<FromAgent>()) {
            // The client may have given up.
            Some(room) => drop(waiting.send((classes, Some(room)))),
            None => {
                let error = Some("they came faster than they were read. Send them to a file".into());
                finish_request(hub, self.key, request, FromAgent::Done { request, error });
            }
        }
    }
}

fn finish_request(hub: &mut Hub, key: JvmKey, request: u64, last: FromAgent) {
    if let Some(waiting) = hub.links.get_mut(&key).and_then(|link| link.waiting.remove(&request)) {
        // The client may have given up.
        let _ = waiting.send((last, None));
    }
}

fn set_incomplete(hub: &mut Hub, key: JvmKey, is_incomplete: bool) {
    if let Some(jvm) = hub.model.jvms.get_mut(&key).filter(|jvm| jvm.is_incomplete != is_incomplete) {
        jvm.set_incomplete(is_incomplete);
        hub.revision += 1;
    }
}

fn learn(hub: &mut Hub, key: JvmKey, fact: Fact) {
    let to_tell = hub.has_followers().then(|| fact.clone());
    let Some(jvm) = hub.model.jvms.get_mut(&key) else { return };
    let kind = fact.key();
    // Frameworks probe as they start, which is no time to read the class path.
    let is_fault = matches!(&fact, Fact::LinkageError(error) if !diagnose::is_probing(jvm, error));
    let earlier = jvm.apply(fact);
    if let Some(link) =
        hub.links.get(&key).filter(|_| matches!(kind, Key::Loader(_) | Key::Probe(_) | Key::LinkageError(_)))
    {
        link.indexer.nudge(is_fault && earlier.is_none());
    }
    hub.revision += 1;
    if let Some(fact) = to_tell {
        hub.broadcast(key, false, |jvm| timeline::news(jvm, earlier.as_ref(), &fact));
    }
}

fn end(hub: &mut Hub, key: JvmKey, status: Status) {
    hub.links.remove(&key);
    hub.revision += 1;
    if let Some(jvm) = hub.model.jvms.get_mut(&key) {
        (jvm.status, jvm.ended_at) = (status, Some(now()));
    }
    hub.broadcast(key, false, |jvm| timeline::end(jvm).into_iter().collect());
}
