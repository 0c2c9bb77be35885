//! What the agent and the command line both need to know about the file system.

#[cfg_attr(unix, path = "folders/unix.rs")]
#[cfg_attr(windows, path = "folders/windows.rs")]
mod platform;

pub use platform::*;
