#![no_main]

use loaderwatch_fuzz::class_path::archive::Archive;
use loaderwatch_fuzz::class_path::remote::Agent;
use loaderwatch_protocol::class_path::{Answer, Location, Query, Stamp};

/// So short that the rest must be asked for, as with a large jar.
const TAIL: usize = 64;

struct OneFile<'b>(&'b [u8]);

impl Agent for OneFile<'_> {
    fn ask(&self, query: Query) -> anyhow::Result<Answer> {
        let part = |offset: usize, length| self.0.iter().skip(offset).take(length).copied().collect::<Vec<_>>().into();
        Ok(match query {
            Query::Read { offset, length, .. } => Answer::Bytes(part(offset as usize, length)),
            _ => Answer::File {
                stamp: Stamp { bytes: self.0.len() as u64, ..Stamp::default() },
                tail: part(self.0.len().saturating_sub(TAIL), TAIL),
            },
        })
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let agent = OneFile(bytes);
    for inner in [None, Some("a.jar"), Some("a")] {
        let archive = Archive::read(&agent, &Location { file: "/x.jar".into(), inner: inner.map(Into::into) }).unwrap();
        assert!(archive.damage.is_none() || archive.classes.is_empty());
        assert!(archive.classes.iter().all(|class| archive.path(class).contains(archive.name(class))));
        archive.version(&agent);
        archive.read_files(&agent, &|_| true, |_, _| {});
    }
});
