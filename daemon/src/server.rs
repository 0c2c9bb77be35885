//! The daemon: one thread for each connection, around one locked [`Hub`].

mod agents;
mod allowance;
pub mod announcer;
pub mod clients;
pub mod http;
mod hub;
mod indexer;
mod input;
pub mod listener;
mod pulse;
mod quota;
mod sweeper;

use std::io::Write;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use loaderwatch_protocol::frame::Speaker;
use loaderwatch_protocol::now;
use loaderwatch_protocol::socket::{self, Listener, Peer, Stream};

use self::hub::Hub;
use self::input::Input;
use self::quota::{Lease, Quota};
use self::sweeper::Sweeper;
use crate::ignored::Ignored;
use crate::render;
use crate::web::Passes;

pub const DEFAULT_MEGABYTES: u32 = 512;
const MOST_CONNECTIONS: usize = 1000;
const MOST_CONNECTIONS_OF_A_PROCESS: usize = 16;
/// For a peer to say who it is, and to take what we send.
const PEER_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Serve {
        megabytes: u32,
    },
    /// Inside `run`, whose report must have every JVM that the command started.
    Embedded,
}

pub struct Daemon {
    hub: Mutex<Hub>,
    changed: Condvar,
    started: Instant,
    mode: Mode,
    pub passes: Passes,
    /// In bytes: for one JVM's facts, and for those of all that have ended.
    share: usize,
    facts: Arc<Quota>,
    /// For lists of classes that a command has yet to take.
    in_transit: Arc<Quota>,
    large_messages: Arc<Quota>,
    connections: Arc<Quota>,
    sweeper: Sweeper,
}

impl Daemon {
    pub fn start(listener: Listener, mode: Mode, ignored: Ignored) -> Arc<Daemon> {
        let memory = match mode {
            Mode::Serve { megabytes } => (megabytes as usize).saturating_mul(1 << 20),
            Mode::Embedded => usize::MAX,
        };
        let daemon = Arc::new(Daemon {
            share: memory / 4,
            facts: Quota::shared(memory),
            in_transit: Quota::shared(memory),
            large_messages: input::turns(),
            connections: Quota::shared(MOST_CONNECTIONS),
            sweeper: Sweeper::start(),
            hub: Mutex::default(),
            changed: Condvar::new(),
            started: Instant::now(),
            mode,
            passes: Passes::default(),
        });
        daemon.hub().model.ignored = Arc::new(ignored);
        let accepting = daemon.clone();
        std::thread::spawn(move || accepting.accept(&listener));
        if mode != Mode::Embedded {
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
        if self.mode != Mode::Embedded {
            hub.forget_ended(now(), self.share);
        }
        hub
    }

    pub fn wait_while(&self, limit: Duration, condition: impl FnMut(&mut Hub) -> bool) -> MutexGuard<'_, Hub> {
        self.changed.wait_timeout_while(self.current(), limit, condition).unwrap_or_else(PoisonError::into_inner).0
    }

    fn log(&self, message: &str) {
        if self.mode != Mode::Embedded {
            render::note(message);
        }
    }

    fn accept(self: Arc<Self>, listener: &Listener) {
        let by_process = Quota::new(MOST_CONNECTIONS, MOST_CONNECTIONS_OF_A_PROCESS);
        loop {
            let stream = match listener::accept(listener) {
                Ok(stream) => stream,
                Err(error) => {
                    // Out of descriptors, most likely. Trying again at once would spin.
                    self.log(&format!("cannot accept a connection: {error}"));
                    std::thread::sleep(Duration::from_secs(1));
                    continue;
                }
            };
            let of_process = listener::pid(&stream).map_or(Some(None), |pid| by_process.take(pid, 1).map(Some));
            let Some(of_process) = of_process else { continue };
            let arrival = Arrival::new(self.clone());
            let spawned = std::thread::Builder::new().spawn(move || {
                let daemon = arrival.0.clone();
                let Some((peer, of_user)) = daemon.admit(&stream) else { return };
                if let Err(error) = daemon.converse(Arc::new(stream), &peer, arrival)
                    && error.kind() == std::io::ErrorKind::InvalidData
                {
                    daemon.log(&format!("closed a connection: {error}"));
                }
                drop((of_process, of_user));
                daemon.sweeper.nudge();
            });
            spawned.map_or_else(|error| self.log(&format!("cannot serve a connection: {error}")), drop);
        }
    }

    /// Who has connected, and its place among its user's connections. On Windows this waits for the peer to speak.
    fn admit(&self, stream: &Stream) -> Option<(Peer, Lease)> {
        socket::limit_receives(stream, Some(PEER_LIMIT)).ok()?;
        let peer = listener::peer(stream).ok()?;
        self.connections.take(peer.user, 1).map(|place| (peer, place))
    }

    fn converse(&self, stream: Arc<Stream>, peer: &Peer, arrival: Arrival) -> std::io::Result<()> {
        socket::limit_sends(&stream, PEER_LIMIT)?;
        // A short-lived JVM may have said everything and gone already. What it said is still there to read.
        let _ = (&*stream).write_all(Speaker::Daemon.preamble());
        let mut input = Input::new(&stream, peer.user, self.large_messages.clone());
        input.allow(Some(PEER_LIMIT));
        match input.speaker()? {
            Speaker::Agent => agents::serve(self, &stream, input, peer, arrival),
            Speaker::Client => {
                drop(arrival);
                clients::serve(self, &stream, input, peer)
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
