//! One agent's connection.

use std::io;
use std::sync::Arc;

use loaderwatch_protocol::facts::{Fact, Facts, Key};
use loaderwatch_protocol::frame::Reader;
use loaderwatch_protocol::messages::{FromAgent, FromDaemon, Hello};
use loaderwatch_protocol::now;
use loaderwatch_protocol::socket::{self, Peer, Stream};

use super::hub::{Hub, Link};
use super::indexer::Indexer;
use super::{Arrival, Daemon, announcer};
use crate::model::{JvmKey, Status};
use crate::timeline;

pub fn serve(
    daemon: &Daemon,
    stream: &Arc<Stream>,
    mut reader: Reader<&Stream>,
    peer: &Peer,
    arrival: Arrival,
) -> io::Result<()> {
    let FromAgent::Hello(hello) = reader.receive()? else { return Ok(()) };
    // The facts are put together aside, so that nobody sees half of a JVM.
    let mut facts = Facts::default();
    loop {
        match reader.receive()? {
            FromAgent::Fact(fact) => drop(facts.put(fact)),
            FromAgent::Synced => break,
            _ => {}
        }
    }
    socket::limit_receives(stream, None)?;
    let (key, pid) = ((peer.user, hello.instance), peer.pid.unwrap_or(hello.pid));
    let link = Link::new(stream.clone(), Indexer::start(arrival.0.clone(), key)?)?;
    let wants_log = hello.wants_log;
    let Some(name) = admit(&mut daemon.current(), key, hello, pid, facts, link) else { return Ok(()) };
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
    let outcome = loop {
        match reader.receive() {
            Ok(FromAgent::Bye) => break Ok(()),
            Ok(message) => {
                let mut hub = daemon.hub();
                if is_current(&hub) {
                    receive(&mut hub, key, message);
                    daemon.changed.notify_all();
                }
            }
            Err(error) => break Err(error),
        }
    };
    let mut hub = daemon.hub();
    if is_current(&hub) {
        end(&mut hub, key, if outcome.is_ok() { Status::Exited } else { Status::Lost });
        drop(hub);
        daemon.changed.notify_all();
        daemon.log(&format!("{name} (pid {pid}) {}", if outcome.is_ok() { "has exited" } else { "is lost" }));
    }
    outcome
}

/// Returns the JVM's name, or `None` for a connection that the agent gave up on while we were frozen.
fn admit(hub: &mut Hub, key: JvmKey, hello: Hello, pid: u32, facts: Facts, link: Link) -> Option<String> {
    let known = hub.model.jvms.get(&key).map(|jvm| jvm.hello.connection);
    if known.is_some_and(|connection| connection > hello.connection) {
        return None;
    }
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

fn receive(hub: &mut Hub, key: JvmKey, message: FromAgent) {
    match message {
        FromAgent::Fact(fact) => learn(hub, key, fact),
        FromAgent::Forget(fact) => hub.model.jvms.get_mut(&key).map_or((), |jvm| jvm.facts.forget(fact)),
        FromAgent::Classes { request: None, events } => {
            hub.broadcast(key, true, |jvm| events.into_iter().map(|class| timeline::class(jvm, class)).collect());
        }
        FromAgent::Classes { request: Some(request), .. }
        | FromAgent::Done { request, .. }
        | FromAgent::Answer { request, .. } => {
            if let Some(waiting) = hub.links.get(&key).and_then(|link| link.waiting.get(&request)) {
                // The client may have given up.
                let _ = waiting.send(message);
            }
        }
        FromAgent::AboutToExit => hub.links.get(&key).map_or((), |link| link.indexer.before_exit()),
        FromAgent::Progress(_) => {
            let waiting = hub.links.get(&key).into_iter().flat_map(|link| link.waiting.values());
            waiting.for_each(|waiting| drop(waiting.send(message.clone())));
        }
        FromAgent::Hello(_) | FromAgent::Synced | FromAgent::Bye => {}
    }
}

fn learn(hub: &mut Hub, key: JvmKey, fact: Fact) {
    let to_tell = hub.has_followers().then(|| fact.clone());
    let Some(jvm) = hub.model.jvms.get_mut(&key) else { return };
    let kind = fact.key();
    let earlier = jvm.apply(fact);
    if let Some(link) =
        hub.links.get(&key).filter(|_| matches!(kind, Key::Loader(_) | Key::Probe(_) | Key::LinkageError(_)))
    {
        link.indexer.nudge(matches!(kind, Key::LinkageError(_)) && earlier.is_none());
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
