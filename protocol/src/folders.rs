//! What the agent and the command line both need to know about a folder before they put a socket or a library there.

#[cfg(unix)]
#[path = "folders/unix.rs"]
mod platform;

pub use platform::*;
