//! The classes that were loaded last, so that their preparation needs no call into the JVM.
//!
//! A class is known by its address, which means nothing after the collector's next pause.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::FixedState;
use loaderwatch_protocol::facts::LoaderId;

use super::classes::ClassKey;

pub static RECENT: RecentClasses = RecentClasses::new();

pub struct RecentClasses {
    /// Grows with each pause. It is odd during one, and until we hear of them.
    period: AtomicU64,
    slots: [Slot; 256],
}

/// Threads write it with no lock. The check tells a whole entry for this place from any other.
#[repr(align(32))]
struct Slot {
    loader: AtomicU64,
    key: AtomicU64,
    check: AtomicU64,
}

/// A period, and an address in it.
#[derive(Clone, Copy, Hash)]
pub struct Place(u64, u64);

impl Place {
    fn check(self, loader: LoaderId, key: u64) -> u64 {
        FixedState::default().hash_one((self, loader, key))
    }
}

impl RecentClasses {
    const fn new() -> Self {
        let slots = [const { Slot { loader: AtomicU64::new(0), key: AtomicU64::new(0), check: AtomicU64::new(0) } }; _];
        RecentClasses { period: AtomicU64::new(1), slots }
    }

    pub fn set_paused(&self, is_paused: bool) {
        let before = self.period.fetch_or(1, Ordering::SeqCst);
        if !is_paused {
            self.period.fetch_max((before | 1).wrapping_add(1), Ordering::SeqCst);
        }
    }

    /// `None` if the collector may have moved objects while `address` ran.
    pub fn place(&self, address: impl FnOnce() -> u64) -> Option<Place> {
        let period = self.period.load(Ordering::SeqCst);
        let place = Place(period, address());
        std::sync::atomic::fence(Ordering::Acquire);
        (period.is_multiple_of(2) && self.period.load(Ordering::Relaxed) == period).then_some(place)
    }

    fn slot(&self, place: Place) -> &Slot {
        &self.slots[FixedState::default().hash_one(place.1) as usize % self.slots.len()]
    }

    pub fn remember(&self, place: Place, loader: LoaderId, key: ClassKey) {
        let slot = self.slot(place);
        slot.loader.store(loader, Ordering::Relaxed);
        slot.key.store(key.into(), Ordering::Relaxed);
        slot.check.store(place.check(loader, key.into()), Ordering::Relaxed);
    }

    pub fn recall(&self, place: Place) -> Option<(LoaderId, ClassKey)> {
        let slot = self.slot(place);
        let (loader, key) = (slot.loader.load(Ordering::Relaxed), slot.key.load(Ordering::Relaxed));
        (slot.check.load(Ordering::Relaxed) == place.check(loader, key)).then(|| (loader, key.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_only_between_two_pauses() {
        let (recent, key) = (RecentClasses::new(), ClassKey::of(b"La/B;"));
        let recall = |address| recent.recall(recent.place(|| address)?);
        assert!(recent.place(|| 8).is_none());
        recent.set_paused(false);
        recent.remember(recent.place(|| 8).unwrap(), 7, key);
        assert_eq!(recall(8), Some((7, key)));
        assert!((2..10_000).all(|other| recall(8 * other).is_none()));
        recent.set_paused(true);
        assert!(recent.place(|| 8).is_none());
        recent.set_paused(false);
        assert_eq!(recall(8), None);
        let read_across_pause = || {
            recent.set_paused(true);
            recent.set_paused(false);
            8
        };
        assert!(recent.place(read_across_pause).is_none());
    }
}
