//! The daemon: one thread for each connection, around one locked [`Hub`].

mod agents;
pub mod announcer;
pub mod clients;
pub mod http;
mod hub;
mod indexer;
pub mod listener;
mod pulse;

use std::io::Write;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use interprocess::local_socket::Listener;
use interprocess::local_socket::traits::Listener as _;
use loaderwatch_protocol::frame::{MAX_FRAME, Reader, Speaker};
use loaderwatch_protocol::now;
use loaderwatch_protocol::socket::{self, Stream};

use self::hub::Hub;
use crate::ignored::Ignored;
use crate::render;
use crate::web::Passes;

const MOST_CONNECTIONS: usize = 1000;
/// For a peer to say who it is, and to take what we send.
const PEER_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Serve,
    /// Inside `run`, whose report must have every JVM that the command started.
    Embedded,
}

pub struct Daemon {
    hub: Mutex<Hub>,
    changed: Condvar,
    started: Instant,
    mode: Mode,
    pub passes: Passes,
}

impl Daemon {
    pub fn start(listener: Listener, mode: Mode, ignored: Ignored) -> Arc<Daemon> {
        let daemon = Arc::new(Daemon {
            hub: Mutex::default(),
            changed: Condvar::new(),
            started: Instant::now(),
            mode,
            passes: Passes::default(),
        });
        daemon.hub().model.ignored = Arc::new(ignored);
        let accepting = daemon.clone();
        std::thread::spawn(move || accepting.accept(&listener));
        if mode == Mode::Serve {
            let watching = daemon.clone();
            std::thread::spawn(move || pulse::watch(&watching));
        }
        daemon
    }

    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The hub, without the JVMs that ended long ago.
    pub fn current(&self) -> MutexGuard<'_, Hub> {
        let mut hub = self.hub();
        if self.mode == Mode::Serve {
            hub.model.forget_ended(now());
        }
        hub
    }

    pub fn wait_while(&self, limit: Duration, condition: impl FnMut(&mut Hub) -> bool) -> MutexGuard<'_, Hub> {
        self.changed.wait_timeout_while(self.current(), limit, condition).unwrap_or_else(PoisonError::into_inner).0
    }

    fn log(&self, message: &str) {
        if self.mode == Mode::Serve {
            render::note(message);
        }
    }

    fn accept(self: Arc<Self>, listener: &Listener) {
        let connections = Arc::new(());
        loop {
            let stream = match listener.accept() {
                Ok(stream) if Arc::strong_count(&connections) <= MOST_CONNECTIONS => stream,
                Ok(_) => continue,
                Err(error) => {
                    // Out of descriptors, most likely. Trying again at once would spin.
                    self.log(&format!("cannot accept a connection: {error}"));
                    std::thread::sleep(Duration::from_secs(1));
                    continue;
                }
            };
            let (arrival, counted) = (Arrival::new(self.clone()), connections.clone());
            let spawned = std::thread::Builder::new().spawn(move || {
                let daemon = arrival.0.clone();
                if let Err(error) = daemon.converse(Arc::new(stream), arrival)
                    && error.kind() == std::io::ErrorKind::InvalidData
                {
                    daemon.log(&format!("closed a connection: {error}"));
                }
                drop(counted);
            });
            spawned.map_or_else(|error| self.log(&format!("cannot serve a connection: {error}")), drop);
        }
    }

    fn converse(&self, stream: Arc<Stream>, arrival: Arrival) -> std::io::Result<()> {
        let peer = listener::peer(&stream)?;
        socket::limit_receives(&stream, Some(PEER_LIMIT))?;
        socket::limit_sends(&stream, PEER_LIMIT)?;
        // A short-lived JVM may have said everything and gone already. What it said is still there to read.
        let _ = (&*stream).write_all(Speaker::Daemon.preamble());
        let mut reader = Reader::new(&*stream, MAX_FRAME);
        match reader.speaker()? {
            Speaker::Agent => agents::serve(self, &stream, reader, &peer, arrival),
            Speaker::Client => {
                drop(arrival);
                clients::serve(self, &stream, reader, &peer)
            }
            Speaker::Daemon => Ok(()),
        }
    }
}

/// A connection that may be a JVM whose facts are still on their way. Queries wait a moment for those.
struct Arrival(Arc<Daemon>);

impl Arrival {
    fn new(daemon: Arc<Daemon>) -> Arrival {
        daemon.hub().arrivals += 1;
        Arrival(daemon)
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        self.0.hub().arrivals -= 1;
        self.0.changed.notify_all();
    }
}
