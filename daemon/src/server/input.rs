//! What one peer sends, within limits on time and memory.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use loaderwatch_protocol::frame::{MAX_FRAME, Reader, Speaker};
use loaderwatch_protocol::socket::{self, Stream, User};
use serde::de::DeserializeOwned;

use super::quota::{Lease, Quota};

/// A message that takes more memory than this needs one of a few turns.
pub const SMALL: usize = 256 << 10;
const MOST_LARGE_AT_ONCE: usize = 4;
/// To wait for a turn, and then to use it.
const TURN_LIMIT: Duration = Duration::from_secs(10);
/// Decoded, a frame of many tiny values takes far more than its bytes.
const HEAVIEST: usize = 4 * MAX_FRAME;

pub fn turns() -> Arc<Quota> {
    Quota::shared(MOST_LARGE_AT_ONCE)
}

/// The socket's own time limit starts anew with each byte, so a peer that trickles would never meet it.
struct Timed<'s> {
    stream: &'s Stream,
    deadline: Rc<Cell<Option<Instant>>>,
    is_limited: bool,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.get().map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Err(ErrorKind::TimedOut.into());
        }
        if std::mem::replace(&mut self.is_limited, left.is_some()) || left.is_some() {
            socket::limit_receives(self.stream, left)?;
        }
        self.stream.read(buffer)
    }
}

pub struct Input<'s> {
    reader: Reader<Timed<'s>>,
    deadline: Rc<Cell<Option<Instant>>>,
    user: User,
    turns: Arc<Quota>,
    /// Kept until the next message is asked for, by when the last has been dealt with.
    turn: Option<Lease>,
}

impl<'s> Input<'s> {
    pub fn new(stream: &'s Stream, user: User, turns: Arc<Quota>) -> Self {
        let deadline = Rc::<Cell<_>>::default();
        let reader = Reader::new(Timed { stream, deadline: deadline.clone(), is_limited: false }, MAX_FRAME);
        Input { reader, deadline, user, turns, turn: None }
    }

    /// For all that is received until the next call.
    pub fn allow(&mut self, time: Option<Duration>) {
        self.deadline.set(time.map(|time| Instant::now() + time));
    }

    pub fn speaker(&mut self) -> io::Result<Speaker> {
        self.reader.speaker()
    }

    /// The next message and its weight, or `None` for one that this version does not know.
    pub fn receive_any<T: DeserializeOwned>(&mut self) -> io::Result<Option<(T, usize)>> {
        self.turn = None;
        let deadline = self.deadline.get();
        let make_room = |bytes| {
            let refusal = |cause: String| io::Error::new(ErrorKind::InvalidData, cause);
            if bytes > HEAVIEST {
                return Err(refusal(format!("it sent a message that would take over {} MB", HEAVIEST >> 20)));
            }
            if bytes > SMALL && self.turn.is_none() {
                let taken = self.turns.take_within(self.user, 1, TURN_LIMIT);
                self.turn = Some(taken.ok_or_else(|| refusal("too many large messages came at once".into()))?);
                self.deadline.set(deadline.into_iter().chain([Instant::now() + TURN_LIMIT]).min());
            }
            Ok(())
        };
        let message = self.reader.receive_weighed(make_room);
        self.deadline.set(deadline);
        message
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, usize)> {
        loop {
            if let Some(message) = self.receive_any()? {
                return Ok(message);
            }
        }
    }
}
