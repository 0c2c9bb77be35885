//! What the daemon asks of the operating system.

mod allocator;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use allocator::return_free_memory;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
