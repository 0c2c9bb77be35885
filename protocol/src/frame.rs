//! Framing: eight bytes that say who speaks, then MessagePack frames, each behind a little-endian `u32` length.

use std::io::{self, BufReader, ErrorKind, Read, Write};

use rmp::Marker;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest frame that an agent or a command may send, and that an agent accepts.
pub const MAX_FRAME: usize = 16 << 20;
const MAX_NESTING: usize = 32;
/// About what a decoded element of a list takes, and an entry of a map or a field, apart from their text.
const ELEMENT_WEIGHT: usize = 128;
const ENTRY_WEIGHT: usize = 16;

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

/// Estimates the memory that a frame will take once it is decoded. One byte can stand for a whole record.
fn weight(frame: &[u8]) -> usize {
    let (mut rest, mut weight) = (frame, frame.len());
    while let Some((&marker, after)) = rest.split_first() {
        let number = |width: usize| {
            after.iter().take(width).fold(0, |number, byte| number << 8 | usize::from(*byte)).min(after.len())
        };
        let (skipped, added) = match Marker::from_u8(marker) {
            Marker::FixArray(length) => (0, usize::from(length) * ELEMENT_WEIGHT),
            Marker::Array16 => (2, number(2) * ELEMENT_WEIGHT),
            Marker::Array32 => (4, number(4).saturating_mul(ELEMENT_WEIGHT)),
            Marker::FixMap(length) => (0, usize::from(length) * ENTRY_WEIGHT),
            Marker::Map16 => (2, number(2) * ENTRY_WEIGHT),
            Marker::Map32 => (4, number(4).saturating_mul(ENTRY_WEIGHT)),
            Marker::FixStr(length) => (length.into(), 0),
            Marker::Str8 | Marker::Bin8 => (1 + number(1), 0),
            Marker::Str16 | Marker::Bin16 => (2 + number(2), 0),
            Marker::Str32 | Marker::Bin32 => (4 + number(4), 0),
            Marker::Ext8 => (2 + number(1), 0),
            Marker::Ext16 => (3 + number(2), 0),
            Marker::Ext32 => (5 + number(4), 0),
            Marker::U8 | Marker::I8 => (1, 0),
            Marker::U16 | Marker::I16 | Marker::FixExt1 => (2, 0),
            Marker::FixExt2 => (3, 0),
            Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
            Marker::FixExt4 => (5, 0),
            Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
            Marker::FixExt8 => (9, 0),
            Marker::FixExt16 => (17, 0),
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False | Marker::Reserved => {
                (0, 0)
            }
        };
        (rest, weight) = (after.get(skipped..).unwrap_or_default(), weight.saturating_add(added));
    }
    weight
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
        self.read_frame(|_| Ok(()))?;
        Ok(self.decode())
    }

    /// The same, with an estimate of the memory that the message takes. `make_room` hears of the frame's length before
    /// it is read and of that estimate before it is decoded, and can refuse either.
    pub fn receive_weighed<T: DeserializeOwned>(
        &mut self,
        mut make_room: impl FnMut(usize) -> io::Result<()>,
    ) -> io::Result<Option<(T, usize)>> {
        self.read_frame(&mut make_room)?;
        let weight = weight(&self.frame);
        make_room(weight)?;
        Ok(self.decode().map(|message| (message, weight)))
    }

    fn read_frame(&mut self, make_room: impl FnOnce(usize) -> io::Result<()>) -> io::Result<()> {
        let mut length = [0; 4];
        self.input.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > self.limit {
            let cause = format!("it sent a frame of {length} bytes, over the limit of {}", self.limit);
            return Err(io::Error::new(ErrorKind::InvalidData, cause));
        }
        make_room(length)?;
        self.frame.clear();
        // Memory follows the bytes that arrive, not the length that was claimed.
        if (&mut self.input).take(length as u64).read_to_end(&mut self.frame)? < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    fn decode<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut decoder = rmp_serde::Deserializer::from_read_ref(&self.frame);
        decoder.set_max_depth(MAX_NESTING);
        let message = T::deserialize(&mut decoder).ok();
        // A peer may now be silent for good.
        self.frame.clear();
        self.frame.shrink_to(64 << 10);
        message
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
    fn a_list_weighs_by_its_elements_and_text_by_its_bytes() {
        fn weight_of(message: impl Serialize) -> usize {
            weight(&rmp_serde::to_vec_named(&message).unwrap())
        }
        assert_eq!(weight_of(vec![""; 70_000]), 5 + 70_000 * (1 + ELEMENT_WEIGHT));
        // Its bytes look like the starts of lists.
        assert_eq!(weight_of("\u{71f}".repeat(200)), 3 + 400);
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
