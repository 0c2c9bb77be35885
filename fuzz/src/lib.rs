//! The parsers of the agent and the daemon. Neither is a Rust library, so their source files are compiled in here, with
//! stand-ins for the little that they need of their neighbours.

#[path = "../../agent/src/class_messages.rs"]
pub mod class_messages;
#[path = "../../daemon/src/ignored.rs"]
pub mod ignored;
#[path = "../../agent/src/link_messages.rs"]
pub mod link_messages;
#[path = "../../daemon/src/diagnose/machines.rs"]
pub mod machines;
#[path = "../../agent/src/leaks/memory.rs"]
pub mod memory;
#[path = "../../agent/src/options.rs"]
pub mod options;
#[path = "../../agent/src/parts.rs"]
pub mod parts;

#[path = "../../daemon/src/class_path"]
pub mod class_path {
    pub mod api;
    pub mod archive;
    pub mod remote;

    pub enum Damage {
        Corrupt(String),
        Gone,
    }
}

pub mod diagnose {
    pub const FINGERPRINT_LENGTH: usize = 12;
}

pub mod jvm {
    /// It gives this answer to every command.
    #[derive(Clone, Copy)]
    pub struct Jvm<'a>(pub &'a str);

    impl Jvm<'_> {
        pub fn diagnostic_command(self, _: &str) -> Option<String> {
            Some(self.0.into())
        }

        pub fn heap_room(self) -> Option<(u64, u64)> {
            None
        }
    }
}

/// For the parsers that read their files themselves.
pub fn file_of(bytes: &[u8]) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    file
}
