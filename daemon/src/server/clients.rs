//! Answers one query, from a command on the socket or from the HTTP API.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use loaderwatch_protocol::frame;
use loaderwatch_protocol::messages::{FromAgent, FromDaemon, Request};
use loaderwatch_protocol::now;
use loaderwatch_protocol::socket::{self, Peer, Stream, User};

use super::hub::{Delivery, Hub, Interest, may_see};
use super::indexer::Remote;
use super::input::{self, Input};
use super::{Daemon, Mode};
use crate::api::{Ask, Query, Reply};
use crate::class_path::Care;
use crate::class_path::which::Whereabouts;
use crate::model::JvmKey;
use crate::report::{JvmReport, Report};
use crate::timeline::{self, Event};
use crate::{diagnose, names};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// By this age of the daemon, every agent that was waiting for one has found it.
const AGENTS_FIND_US: Duration = Duration::from_millis(900);
const ARRIVAL_LIMIT: Duration = Duration::from_secs(1);
/// An agent that says nothing for this long is frozen.
const AGENT_LIMIT: Duration = Duration::from_secs(10);
/// Unless we have asked it to pause its JVM.
const DEEP_LIMIT: Duration = Duration::from_secs(600);
/// A pager may leave our output unread for a long time.
const READER_LIMIT: Duration = Duration::from_secs(3600);
const EVENTS_PER_REPLY: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// The agents first send what they have not sent yet.
    CaughtUp,
    /// What the daemon has. It costs the JVMs nothing, and a frozen one holds nobody up.
    AsKnown,
}

/// Who asks, and where the replies go. An error from `replies` means that the client has gone.
pub struct Client<'a> {
    pub daemon: &'a Daemon,
    pub user: User,
    pub replies: &'a dyn Fn(Reply) -> io::Result<()>,
}

pub(super) fn serve(daemon: &Daemon, stream: &Stream, mut input: Input, peer: &Peer) -> io::Result<()> {
    socket::limit_sends(stream, READER_LIMIT)?;
    let client = Client { daemon, user: peer.user, replies: &|reply| frame::send(stream, &reply) };
    let query = match input.receive_any::<Query>()? {
        Some((query, ..=input::SMALL)) => query,
        Some(_) => return client.send(Reply::Failed("the command's arguments are too long".into())),
        None => return client.send(Reply::Failed("the daemon is too old for this command. Restart it".into())),
    };
    match client.select(query.jvm.as_deref()) {
        Ok(jvms) => client.answer(query, &jvms, Freshness::CaughtUp),
        Err(cause) => client.send(Reply::Failed(cause)),
    }
}

fn history(hub: &Hub, jvms: &[JvmKey]) -> Vec<Event> {
    let mut events: Vec<_> =
        jvms.iter().filter_map(|key| hub.model.jvms.get(key)).flat_map(timeline::history).collect();
    events.sort_by_key(|event| event.at);
    events
}

impl Client<'_> {
    /// `jvms` come from [`Client::select`].
    pub fn answer(&self, query: Query, jvms: &[JvmKey], freshness: Freshness) -> io::Result<()> {
        let stale = match query.ask {
            Ask::Check { deep } => self.examine(jvms, deep)?,
            Ask::Pass { .. } => HashMap::new(),
            _ if freshness == Freshness::AsKnown => HashMap::new(),
            _ => self.ask_all(jvms, Request::CatchUp, |key, answer| self.show_progress(key, answer))?,
        };
        match query.ask {
            Ask::Report | Ask::Check { .. } => self.report(jvms, stale)?,
            Ask::Which(class) => self.which(jvms, &class)?,
            Ask::Events { follow: false, classes } => self.events(jvms, classes)?,
            Ask::Events { follow: true, classes } => {
                return self.follow(jvms, Interest { user: self.user, jvm: query.jvm, classes });
            }
            Ask::Pass { reset } => {
                self.send(self.daemon.passes.issue(self.user, reset).map_or_else(Reply::Failed, Reply::Pass))?
            }
        }
        self.send(Reply::End)
    }

    fn send(&self, reply: Reply) -> io::Result<()> {
        (self.replies)(reply)
    }

    /// Returns why, for each JVM that was not fully examined.
    fn examine(&self, jvms: &[JvmKey], deep: bool) -> io::Result<HashMap<JvmKey, String>> {
        let (daemon, request) = (self.daemon, if deep { Request::ExamineDeeply } else { Request::Examine });
        let mut stale = self.ask_all(jvms, request, |key, answer| self.show_progress(key, answer))?;
        self.await_fallbacks(jvms)?;
        for key in jvms.iter().filter(|key| !stale.contains_key(key)).collect::<Vec<_>>() {
            let failure = self.with_heartbeat(|| Remote { daemon, key: *key }.survey(Care::Thorough))?.err();
            let is_running = daemon.hub().links.contains_key(key);
            stale.extend(
                failure.filter(|_| is_running).map(|cause| (*key, format!("its class paths were not read: {cause}"))),
            );
        }
        Ok(stale)
    }

    fn send_events(&self, events: &[Event]) -> io::Result<()> {
        events.chunks(EVENTS_PER_REPLY).try_for_each(|events| self.send(Reply::Events(events.to_vec())))
    }

    /// A load that has only just failed may yet be followed by one that works.
    fn await_fallbacks(&self, jvms: &[JvmKey]) -> io::Result<()> {
        let ripe_at = jvms.iter().filter_map(|key| diagnose::ripe_at(self.daemon.hub().model.jvms.get(key)?)).max();
        if let Some(wait) = ripe_at.and_then(|(at, _)| at.checked_sub(now())) {
            std::thread::sleep(Duration::from_millis(wait.min(diagnose::FALLBACK_TIME)));
            self.ask_all(jvms, Request::CatchUp, |_, _| Ok(()))?;
        }
        let mut hub = self.daemon.hub();
        hub.model.jvms.iter_mut().filter(|(key, _)| jvms.contains(key)).for_each(|(_, jvm)| jvm.checked_at = now());
        Ok(())
    }

    fn with_heartbeat<T: Send>(&self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        let (done, outcome) = crossbeam_channel::bounded(1);
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, move || drop(done.send(work())))?;
            loop {
                match outcome.recv_timeout(HEARTBEAT) {
                    Err(RecvTimeoutError::Timeout) => self.send(Reply::Heartbeat)?,
                    outcome => return outcome.map_err(io::Error::other),
                }
            }
        })
    }

    fn which(&self, jvms: &[JvmKey], class: &str) -> io::Result<()> {
        let daemon = self.daemon;
        for key in jvms {
            let running = daemon
                .hub()
                .model
                .jvms
                .get(key)
                .filter(|jvm| jvm.ended_at.is_none())
                .map(|jvm| (jvm.name.clone(), jvm.pid));
            let Some((name, pid)) = running else { continue };
            self.send(match self.with_heartbeat(|| Remote { daemon, key: *key }.which(class))? {
                Ok(found) => Reply::Which(Whereabouts { name, pid, ..found }),
                Err(cause) => Reply::Failed(format!("{name} (pid {pid}) cannot be asked: {cause}")),
            })?;
        }
        Ok(())
    }

    fn show_progress(&self, key: JvmKey, answer: FromAgent) -> io::Result<()> {
        let FromAgent::Progress(progress) = answer else { return Ok(()) };
        let name = self.daemon.hub().model.jvms.get(&key).map(|jvm| jvm.name.clone()).unwrap_or_default();
        let first =
            progress.first_holder.map(|holder| format!("; first holder: {}", diagnose::first_impression(&holder)));
        self.send(Reply::Progress(format!(
            "searching {name}: {}{}",
            names::count(progress.objects, "object"),
            first.unwrap_or_default()
        )))
    }

    pub fn select(&self, wanted: Option<&str>) -> Result<Vec<JvmKey>, String> {
        if self.daemon.mode != Mode::Embedded {
            std::thread::sleep(AGENTS_FIND_US.saturating_sub(self.daemon.started.elapsed()));
        }
        let hub = self.daemon.wait_while(ARRIVAL_LIMIT, |hub| hub.arrivals > 0);
        hub.model.select(wanted, |user| may_see(self.user, user))
    }

    /// Has the agents work on a request side by side. Returns why, for each that did not finish it.
    fn ask_all(
        &self,
        jvms: &[JvmKey],
        request: Request,
        mut on_answer: impl FnMut(JvmKey, FromAgent) -> io::Result<()>,
    ) -> io::Result<HashMap<JvmKey, String>> {
        let asked: Vec<_> = jvms
            .iter()
            .filter_map(|key| Some((*key, self.daemon.hub().send(*key, |id| FromDaemon::Request { id, request })?)))
            .collect();
        let (mut failures, start) = (HashMap::new(), Instant::now());
        let limit = if request == Request::ExamineDeeply { DEEP_LIMIT } else { AGENT_LIMIT };
        let outcome = asked.iter().try_for_each(|(key, (_, answers))| {
            let failure = self.await_done(answers, start, limit, |answer| on_answer(*key, answer))?;
            failures.extend(failure.map(|failure| (*key, failure)));
            Ok(())
        });
        for (key, (id, _)) in asked {
            self.daemon.hub().links.get_mut(&key).map(|link| link.waiting.remove(&id));
        }
        outcome.map(|()| failures)
    }

    fn await_done(
        &self,
        answers: &Receiver<Delivery>,
        mut last_heard: Instant,
        limit: Duration,
        mut on_answer: impl FnMut(FromAgent) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        loop {
            match answers.recv_timeout(HEARTBEAT) {
                Ok((FromAgent::Done { error, .. }, _)) => return Ok(error),
                Ok((answer, _room)) => {
                    on_answer(answer)?;
                    last_heard = Instant::now();
                }
                // The JVM has ended, and its status says so.
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) if last_heard.elapsed() < limit => self.send(Reply::Heartbeat)?,
                Err(RecvTimeoutError::Timeout) => {
                    self.send(Reply::Heartbeat)?;
                    let seconds = limit.as_secs();
                    return Ok(Some(format!(
                        "its agent did not answer in {seconds} s; the JVM may be suspended, or in a long pause"
                    )));
                }
            }
        }
    }

    fn report(&self, jvms: &[JvmKey], mut stale: HashMap<JvmKey, String>) -> io::Result<()> {
        let now = now();
        let report_on = |key: &JvmKey| {
            let mut report = JvmReport::new(self.daemon.hub().model.jvms.get(key)?, now);
            report.agent.stale = stale.remove(key);
            Some(report)
        };
        self.send(Reply::Report(Report::new(jvms.iter().filter_map(report_on).collect(), now)))
    }

    fn events(&self, jvms: &[JvmKey], classes: bool) -> io::Result<()> {
        let events = history(&self.daemon.hub(), jvms);
        self.send_events(&events)?;
        if !classes {
            return Ok(());
        }
        let failures = self.ask_all(jvms, Request::ListClasses, |key, answer| {
            let FromAgent::Classes { events, .. } = answer else { return Ok(()) };
            let events = self.daemon.hub().model.jvms.get(&key).map(|jvm| timeline::classes(jvm, &events));
            self.send(Reply::Events(events.unwrap_or_default()))
        })?;
        failures
            .into_values()
            .try_for_each(|cause| self.send(Reply::Failed(format!("a JVM did not list its classes: {cause}"))))
    }

    fn follow(&self, jvms: &[JvmKey], interest: Interest) -> io::Result<()> {
        let (past, (follower, news)) = {
            let mut hub = self.daemon.hub();
            (history(&hub, jvms), hub.follow(interest))
        };
        let relay = || {
            // Once the agents have answered this, they follow classes, so nothing after the first line is missed.
            self.ask_all(jvms, Request::CatchUp, |_, _| Ok(()))?;
            self.send_events(&past)?;
            loop {
                match news.recv_timeout(HEARTBEAT) {
                    Ok(events) => self.send_events(&events)?,
                    Err(RecvTimeoutError::Timeout) => self.send(Reply::Heartbeat)?,
                    Err(RecvTimeoutError::Disconnected) => {
                        return self
                            .send(Reply::Failed("events came faster than they were read. Send them to a file".into()));
                    }
                }
            }
        };
        let outcome = relay();
        self.daemon.hub().unfollow(follower);
        outcome
    }
}
