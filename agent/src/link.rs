//! The connection to the daemon. Its two threads are unknown to the JVM, and only they ever block on the socket.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use loaderwatch_protocol::class_path::{Answer, Query};
use loaderwatch_protocol::frame::{self, MAX_FRAME, Reader, Speaker};
use loaderwatch_protocol::messages::{FromAgent, FromDaemon, Hello};
use loaderwatch_protocol::socket::{self, Address, Stream};

use crate::capture::classes::FOLLOWED;
use crate::lifecycle::Agent;
use crate::observer::Order;
use crate::options::Options;
use crate::outbox::Ledger;
use crate::{faults, file_server, parts, platform};

const RETRY: Duration = Duration::from_millis(700);
/// A daemon that takes nothing for this long is left, so that unsent changes cannot pile up.
const SEND_LIMIT: Duration = Duration::from_secs(10);

/// The daemon's socket, if one was given, and that of a command that wants one report.
static SOCKETS: Mutex<(Option<PathBuf>, Option<PathBuf>)> = Mutex::new((None, None));

pub fn aim_at(options: &Options) {
    let mut sockets = SOCKETS.lock().unwrap_or_else(PoisonError::into_inner);
    *sockets = (options.socket.clone().or(sockets.0.take()), options.visit.clone());
}

/// A visitor's socket is tried only once: when it is gone, anyone could put another in its place.
fn addresses() -> Vec<Address> {
    let mut sockets = SOCKETS.lock().unwrap_or_else(PoisonError::into_inner);
    sockets.1.take().map(Address::Given).into_iter().chain(Address::candidates(sockets.0.as_deref())).collect()
}

fn log(text: &str) {
    // The application may have closed the stream.
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn run(agent: &Agent, mut hello: Hello) {
    let mut misses_daemon = hello.wants_log;
    loop {
        let is_last_try = agent.outbox.is_closed();
        if let Some(stream) = addresses().iter().find_map(|address| address.connect().ok()) {
            hello.connection += 1;
            if converse(agent, &stream, &mut hello).is_ok() {
                return;
            }
        } else if std::mem::take(&mut misses_daemon) {
            log("loaderwatch: no daemon was reached, so no findings can be shown here. Start `loaderwatch serve`.\n");
        }
        if is_last_try {
            return;
        }
        agent.outbox.wait_unless_closed(RETRY);
    }
}

/// Ends well only with the JVM's exit.
fn converse(agent: &Agent, stream: &Stream, hello: &mut Hello) -> io::Result<()> {
    socket::limit_sends(stream, SEND_LIMIT)?;
    let _unshared = platform::close_in_forks(stream);
    agent.publish_health();
    agent.outbox.connect();
    let greeting = FromAgent::Hello(hello.clone());
    let outcome = std::thread::scope(|scope| {
        std::thread::Builder::new().name("loaderwatch-read".into()).spawn_scoped(scope, || {
            let _ = without_panic(|| listen(agent, stream, &mut hello.given_name));
            agent.outbox.disconnect();
        })?;
        let outcome = without_panic(|| speak(agent, stream, &greeting));
        socket::hang_up(stream);
        outcome
    });
    agent.outbox.disconnect();
    FOLLOWED.store(false, Ordering::Relaxed);
    outcome
}

/// Either thread must end the other. The next connection sends everything again, so nothing is lost.
fn without_panic(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    parts::catch(|| Ok(work())).map_err(io::Error::other)?
}

fn speak(agent: &Agent, mut stream: &Stream, greeting: &FromAgent) -> io::Result<()> {
    let mut bytes = Speaker::Agent.preamble().to_vec();
    frame::encode(greeting, &mut bytes)?;
    while let Some(news) = agent.outbox.take_news() {
        faults::site("speak");
        for message in &news {
            frame::encode(message, &mut bytes)?;
        }
        stream.write_all(&std::mem::take(&mut bytes))?;
        if news.last() == Some(&FromAgent::Bye) {
            return Ok(());
        }
    }
    Err(io::ErrorKind::ConnectionReset.into())
}

fn listen(agent: &Agent, stream: &Stream, given_name: &mut Option<String>) -> io::Result<()> {
    let mut reader = Reader::new(stream, MAX_FRAME);
    if reader.speaker()? != Speaker::Daemon {
        return Ok(());
    }
    loop {
        let message = reader.receive()?;
        faults::site("listen");
        match message {
            FromDaemon::Welcome { name } => *given_name = Some(name),
            FromDaemon::FollowClasses(on) => FOLLOWED.store(on, Ordering::Relaxed),
            FromDaemon::Log(text) if crate::lifecycle::options().logs => log(&text),
            FromDaemon::Log(_) => {}
            FromDaemon::MayExit => agent.outbox.allow_exit(),
            FromDaemon::Resend => agent.outbox.edit(Ledger::resend),
            FromDaemon::Query { id, query } => {
                let answer = match query {
                    Query::Open { path, tail } => file_server::open(&path, tail),
                    Query::Modules(roots) => file_server::modules(&roots),
                    Query::Read { path, offset, length } => file_server::read(&path, offset, length),
                    query if agent.order(Order::Query(id, query.clone())) => continue,
                    _ => Answer::Failed("the agent has turned itself off".into()),
                };
                agent.outbox.edit(|ledger| ledger.post(FromAgent::Answer { request: id, answer }));
            }
            FromDaemon::Request { id, request } => {
                if !agent.order(Order::Request(id, request)) {
                    let error = Some("the agent has turned itself off".into());
                    agent.outbox.edit(|ledger| ledger.post(FromAgent::Done { request: id, error }));
                }
            }
        }
    }
}
