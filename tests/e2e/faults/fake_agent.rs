//! Speaks as an agent would, but says what a test wants.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use loaderwatch_protocol::facts::{Fact, Loader};
use loaderwatch_protocol::frame::{self, MAX_FRAME, Reader, Speaker};
use loaderwatch_protocol::messages::{FromAgent, FromDaemon, Hello};

use crate::support::*;

pub struct FakeAgent {
    stream: Arc<Mutex<UnixStream>>,
    /// All but queries and requests. The latter are answered as done.
    heard: Receiver<FromDaemon>,
}

pub fn loader(id: u64) -> FromAgent {
    FromAgent::Fact(Fact::Loader(Loader { id, ..Loader::default() }))
}

pub fn frames(messages: impl IntoIterator<Item = FromAgent>) -> Vec<u8> {
    let mut bytes = Vec::new();
    messages.into_iter().for_each(|message| frame::encode(&message, &mut bytes).unwrap());
    bytes
}

/// The daemon's report on one JVM.
pub fn report(daemon: &Daemon, name: &str) -> Option<Value> {
    Some(serde_json::from_str::<Value>(&daemon.cli(&["tree", "--json", name]).stdout).ok()?["jvms"][0].take())
}

impl FakeAgent {
    /// It says `Hello`, and no more.
    pub fn connect(daemon: &Daemon, name: &str, instance: u64, connection: u64) -> FakeAgent {
        let input = UnixStream::connect(daemon.socket()).unwrap();
        let (stream, (told, heard)) = (Arc::new(Mutex::new(input.try_clone().unwrap())), channel());
        let output = stream.clone();
        std::thread::spawn(move || -> io::Result<()> {
            let mut reader = Reader::new(&input, MAX_FRAME);
            reader.speaker()?;
            loop {
                match reader.receive()? {
                    FromDaemon::Request { id, .. } => {
                        frame::send(&*output.lock().unwrap(), &FromAgent::Done { request: id, error: None })?;
                    }
                    FromDaemon::Query { .. } => {}
                    other => drop(told.send(other)),
                }
            }
        });
        let agent = FakeAgent { stream, heard };
        let hello = Hello { name: name.into(), instance, connection, ..Hello::default() };
        agent.write(Speaker::Agent.preamble());
        agent.say([FromAgent::Hello(hello)]);
        agent
    }

    /// Returns whether the daemon took it.
    pub fn write(&self, bytes: &[u8]) -> bool {
        self.stream.lock().unwrap().write_all(bytes).is_ok()
    }

    pub fn say(&self, messages: impl IntoIterator<Item = FromAgent>) -> bool {
        self.write(&frames(messages))
    }

    /// `None` once the daemon has hung up.
    #[track_caller]
    pub fn hear(&self) -> Option<FromDaemon> {
        match self.heard.recv_timeout(PATIENCE) {
            Err(std::sync::mpsc::RecvTimeoutError::Timeout) => panic!("the daemon neither speaks nor hangs up"),
            outcome => outcome.ok(),
        }
    }

    /// Returns once the daemon has admitted it.
    #[track_caller]
    pub fn sync(self, facts: impl IntoIterator<Item = FromAgent>) -> FakeAgent {
        self.say(facts.into_iter().chain([FromAgent::Synced]));
        assert!(matches!(self.hear(), Some(FromDaemon::Welcome { .. })));
        self
    }
}

impl Drop for FakeAgent {
    fn drop(&mut self) {
        // It fails if the daemon has hung up.
        let _ = self.stream.lock().unwrap().shutdown(Shutdown::Both);
    }
}
