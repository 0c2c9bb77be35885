//! What the agent asks of the operating system.

#[cfg(unix)]
mod unix;

pub use loaderwatch_protocol::folders::*;
#[cfg(unix)]
pub use unix::*;

#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
pub use linux::*;

/// Elsewhere the budgets alone bound a search.
#[cfg(not(target_os = "linux"))]
pub fn memory_left() -> Option<u64> {
    None
}

/// Elsewhere a second copy of the agent goes unnoticed.
#[cfg(not(target_os = "linux"))]
pub fn is_process_marked() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub fn mark_process() {}
