//! A command's side of the socket.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use loaderwatch_protocol::frame::{self, Reader, Speaker};
use loaderwatch_protocol::socket::{self, Address, Stream};

use crate::api::{Ask, Query, Reply};
use crate::render::Spinner;
use crate::report::Report;

/// A daemon at work sends a heartbeat every second.
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
const MAX_REPLY: usize = 1 << 30;

/// Hands each reply to `receive`, up to the last.
pub fn ask(socket: Option<&Path>, query: &Query, mut receive: impl FnMut(Reply) -> Result<()>) -> Result<()> {
    let (address, stream) = connect(socket)?;
    let path = address.path();
    let mut reader = Reader::new(&stream, MAX_REPLY);
    let mut greet = || -> io::Result<bool> {
        socket::limit_receives(&stream, Some(SILENCE_LIMIT))?;
        let mut bytes = Speaker::Client.preamble().to_vec();
        frame::encode(query, &mut bytes)?;
        (&stream).write_all(&bytes)?;
        Ok(reader.speaker()? == Speaker::Daemon)
    };
    match greet() {
        Ok(true) => {}
        Err(error) if is_silence(&error) => bail!(
            "whatever listens on {} does not answer. If it is a loaderwatch daemon, it is frozen: restart it. If not, check --socket",
            path.display()
        ),
        _ => bail!("whatever listens on {} is not a loaderwatch daemon. Check --socket", path.display()),
    }
    loop {
        match reader.receive() {
            Ok(Reply::End) => return Ok(()),
            Ok(Reply::Failed(cause)) => bail!(cause),
            Ok(Reply::Heartbeat) => {}
            Ok(reply) => receive(reply)?,
            Err(error) if is_silence(&error) => {
                bail!("the daemon on {} has stopped answering. Restart it", path.display())
            }
            Err(_) => bail!("the daemon on {} has gone. Start it again with `loaderwatch serve`", path.display()),
        }
    }
}

pub fn report(socket: Option<&Path>, jvm: Option<String>, ask_for: Ask) -> Result<Report> {
    let (mut report, mut spinner) = (None, Spinner::default());
    ask(socket, &Query { jvm, ask: ask_for }, |reply| {
        match reply {
            Reply::Report(received) => report = Some(received),
            Reply::Progress(text) => spinner.show(&text),
            _ => {}
        }
        Ok(())
    })?;
    report
        .ok_or_else(|| anyhow!("the daemon's report could not be read. Restart the daemon, so that it is this version"))
}

fn is_silence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

pub fn connect(socket: Option<&Path>) -> Result<(Address, Stream)> {
    let mut causes = Vec::new();
    for address in Address::candidates(socket) {
        match address.connect() {
            Ok(stream) => return Ok((address, stream)),
            Err(error) => {
                let cause = match error.kind() {
                    ErrorKind::NotFound => "there is no such socket".into(),
                    ErrorKind::ConnectionRefused => "nothing listens there any more".into(),
                    _ => error.to_string(),
                };
                causes.push(format!("{}: {cause}", address.path().display()));
            }
        }
    }
    bail!(
        "no daemon was reached ({}). Start one with `loaderwatch serve`, or give its socket with --socket",
        causes.join("; ")
    )
}
