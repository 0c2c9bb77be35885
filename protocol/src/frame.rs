//! Framing: eight bytes that say who speaks, then MessagePack frames, each behind a little-endian `u32` length.

use std::io::{self, BufReader, ErrorKind, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest frame that an agent or a command may send, and that an agent accepts.
pub const MAX_FRAME: usize = 16 << 20;
const MAX_NESTING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    Agent,
    Client,
    Daemon,
}

impl Speaker {
    pub fn preamble(self) -> &'static [u8; 8] {
        match self {
            Speaker::Agent => b"LWATCH:A",
            Speaker::Client => b"LWATCH:C",
            Speaker::Daemon => b"LWATCH:D",
        }
    }
}

/// Appends one frame to `out`.
pub fn encode<T: Serialize>(message: &T, out: &mut Vec<u8>) -> io::Result<()> {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    rmp_serde::encode::write_named(out, message).map_err(io::Error::other)?;
    let length = u32::try_from(out.len() - start - 4).map_err(io::Error::other)?;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

pub fn send<T: Serialize>(mut to: impl Write, message: &T) -> io::Result<()> {
    let mut bytes = Vec::new();
    encode(message, &mut bytes)?;
    to.write_all(&bytes)
}

pub struct Reader<R> {
    input: BufReader<R>,
    frame: Vec<u8>,
    limit: usize,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R, limit: usize) -> Self {
        Reader { input: BufReader::new(input), frame: Vec::new(), limit }
    }

    pub fn speaker(&mut self) -> io::Result<Speaker> {
        let mut preamble = [0; 8];
        self.input.read_exact(&mut preamble)?;
        [Speaker::Agent, Speaker::Client, Speaker::Daemon]
            .into_iter()
            .find(|speaker| *speaker.preamble() == preamble)
            .ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "it does not speak the loaderwatch protocol"))
    }

    /// The next frame, or `None` for a message that this version does not know.
    pub fn receive_any<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let mut length = [0; 4];
        self.input.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > self.limit {
            let cause = format!("it sent a frame of {length} bytes, over the limit of {}", self.limit);
            return Err(io::Error::new(ErrorKind::InvalidData, cause));
        }
        self.frame.clear();
        self.frame.shrink_to(64 << 10);
        // Memory follows the bytes that arrive, not the length that was claimed.
        if (&mut self.input).take(length as u64).read_to_end(&mut self.frame)? < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let mut decoder = rmp_serde::Deserializer::from_read_ref(&self.frame);
        decoder.set_max_depth(MAX_NESTING);
        Ok(T::deserialize(&mut decoder).ok())
    }

    /// The next message that this version knows.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            if let Some(message) = self.receive_any()? {
                return Ok(message);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::facts::{Fact, Loader, Role};
    use crate::messages::FromAgent;

    #[test]
    fn skips_what_a_later_version_adds() {
        #[derive(Serialize)]
        enum Later {
            Weather { degrees: u8 },
            Fact(LaterFact),
        }
        #[derive(Serialize)]
        enum LaterFact {
            Loader { id: u64, role: &'static str, colour: &'static str },
        }
        let mut bytes = Vec::new();
        encode(&Later::Weather { degrees: 3 }, &mut bytes).unwrap();
        encode(&Later::Fact(LaterFact::Loader { id: 7, role: "bundle", colour: "red" }), &mut bytes).unwrap();

        let message: FromAgent = Reader::new(&bytes[..], MAX_FRAME).receive().unwrap();
        let expected = Loader { id: 7, role: Role::Plain, ..Loader::default() };
        assert_eq!(message, FromAgent::Fact(Fact::Loader(expected)));
    }

    #[test]
    fn refuses_an_oversized_frame_before_reading_it() {
        let error = Reader::new(&u32::MAX.to_le_bytes()[..], MAX_FRAME).receive::<FromAgent>().unwrap_err();
        assert!(error.to_string().contains("over the limit"), "{error}");
    }

    #[test]
    fn a_cut_frame_is_an_error_and_not_a_message() {
        let mut bytes = Vec::new();
        encode(&FromAgent::Synced, &mut bytes).unwrap();
        bytes.pop();
        let error = Reader::new(&bytes[..], MAX_FRAME).receive::<FromAgent>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn rubbish_in_one_frame_spoils_no_other(rubbish in prop::collection::vec(any::<u8>(), 0..200)) {
            let mut bytes = (rubbish.len() as u32).to_le_bytes().to_vec();
            bytes.extend(rubbish);
            encode(&FromAgent::Synced, &mut bytes).unwrap();
            let mut reader = Reader::new(&bytes[..], MAX_FRAME);
            reader.receive_any::<FromAgent>().unwrap();
            prop_assert_eq!(reader.receive::<FromAgent>().unwrap(), FromAgent::Synced);
        }
    }
}
