//! A file in the JVM's file system, read through its agent.

use std::cell::RefCell;
use std::io;

use loaderwatch_protocol::class_path::{Answer, LONGEST_READ, Query};
use rawzip::ReaderAt;

/// A round trip costs as much as copying this many bytes.
const SHORTEST_READ: usize = 16 << 10;

pub trait Agent {
    /// An error means that the agent is gone or silent, and says nothing about the file.
    fn ask(&self, query: Query) -> anyhow::Result<Answer>;
}

pub struct RemoteFile<'a> {
    agent: &'a dyn Agent,
    path: &'a str,
    /// The latest read, and where it starts.
    window: RefCell<(u64, Vec<u8>)>,
    size: u64,
    /// Set if the agent went away, since the zip reader would take that for a corrupt file.
    pub lost: RefCell<Option<anyhow::Error>>,
}

impl<'a> RemoteFile<'a> {
    pub fn new(agent: &'a dyn Agent, path: &'a str, size: u64, tail: Vec<u8>) -> Self {
        RemoteFile {
            agent,
            path,
            size,
            window: (size.saturating_sub(tail.len() as u64), tail).into(),
            lost: None.into(),
        }
    }
}

impl ReaderAt for RemoteFile<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.size {
            return Ok(0);
        }
        let mut window = self.window.borrow_mut();
        if !(window.0..window.0 + window.1.len() as u64).contains(&offset) {
            let length = buffer.len().clamp(SHORTEST_READ, LONGEST_READ);
            *window = match self.agent.ask(Query::Read { path: self.path.into(), offset, length }) {
                Ok(Answer::Bytes(bytes)) => (offset, bytes.into_vec()),
                Ok(Answer::Failed(cause)) => return Err(io::Error::other(cause)),
                Ok(_) => return Err(io::ErrorKind::NotFound.into()),
                Err(error) => {
                    self.lost.replace(Some(error));
                    return Err(io::ErrorKind::ConnectionReset.into());
                }
            };
        }
        window.1.read_at(buffer, offset - window.0)
    }
}

/// A jar that is stored within another.
pub struct Part<'a>(pub &'a RemoteFile<'a>, pub std::ops::Range<u64>);

impl ReaderAt for Part<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let start = self.1.start.saturating_add(offset);
        let room = (self.1.end.saturating_sub(start) as usize).min(buffer.len());
        if room == 0 { Ok(0) } else { self.0.read_at(&mut buffer[..room], start) }
    }
}
