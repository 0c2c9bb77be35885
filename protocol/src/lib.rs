//! What the agent and the daemon share.
//!
//! JVMs outlive daemon upgrades, so the protocol only grows: a reader skips messages and fields that it does not
//! know, and every field has a default.

pub mod causes;
pub mod class_path;
pub mod facts;
pub mod field_path;
pub mod folders;
pub mod frame;
pub mod leaks;
pub mod messages;
pub mod natives;
pub mod servers;
pub mod socket;
mod tables;
#[cfg(windows)]
pub mod windows;

use std::time::{SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

pub fn now() -> Millis {
    millis(SystemTime::now())
}

pub fn millis(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as Millis)
}
