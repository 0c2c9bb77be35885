//! Lets other threads make a search give way.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

#[derive(Default)]
pub struct Gate {
    epoch: AtomicU64,
    suspensions: AtomicUsize,
    is_under_way: AtomicBool,
}

pub struct Suspension<'g>(&'g Gate);

pub struct Ticket<'g> {
    gate: &'g Gate,
    epoch: u64,
}

impl Gate {
    pub fn cancel(&self) {
        self.epoch.fetch_add(1, SeqCst);
    }

    /// Cancels the search that is under way, and holds back the next for as long as the result lives.
    pub fn suspend(&self) -> Suspension<'_> {
        self.suspensions.fetch_add(1, SeqCst);
        self.cancel();
        Suspension(self)
    }

    pub fn is_under_way(&self) -> bool {
        self.is_under_way.load(SeqCst)
    }

    /// A search is under way for as long as the result lives.
    pub fn enter(&self) -> Ticket<'_> {
        loop {
            self.is_under_way.store(true, SeqCst);
            let ticket = Ticket { gate: self, epoch: self.epoch.load(SeqCst) };
            if self.suspensions.load(SeqCst) == 0 {
                return ticket;
            }
            drop(ticket);
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Ticket<'_> {
    pub fn is_cancelled(&self) -> bool {
        self.gate.epoch.load(SeqCst) != self.epoch
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.gate.is_under_way.store(false, SeqCst);
    }
}

impl Drop for Suspension<'_> {
    fn drop(&mut self) {
        self.0.suspensions.fetch_sub(1, SeqCst);
    }
}
