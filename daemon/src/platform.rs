//! What the daemon asks of the operating system.

#[cfg(unix)]
mod unix;

#[cfg(unix)]
pub use unix::*;
