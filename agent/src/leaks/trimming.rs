//! To list roots, the JVM takes up to 5 KB for each frame of each stack. It frees that, but glibc would keep it for good.

use std::time::{Duration, Instant};

use crate::platform;

/// A trim locks each of the allocator's arenas in turn, which fewer frames are not worth.
const LEAST_FRAMES: usize = 4_000;
/// HotSpot pools what it frees, and empties the pool every 5 s.
const POOLING: Duration = Duration::from_secs(12);

#[derive(Default)]
pub struct Trimming {
    due: Option<Instant>,
}

impl Trimming {
    pub fn after_listing(&mut self, frames: usize) {
        if frames >= LEAST_FRAMES {
            self.due = Some(Instant::now() + POOLING);
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Returns whether it was due.
    pub fn run_if_due(&mut self) -> bool {
        let is_due = self.due.take_if(|due| *due <= Instant::now()).is_some();
        if is_due {
            platform::return_free_memory();
        }
        is_due
    }
}
