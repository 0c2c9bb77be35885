//! Waiting for what no event tells of.

use std::time::{Duration, Instant};

/// Returns whether the condition came true in time.
pub fn until(limit: Duration, pause: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() && start.elapsed() < limit {
        std::thread::sleep(pause);
    }
    condition()
}
