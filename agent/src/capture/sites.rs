//! Recognises where an error comes from without a walk of the stack, and keeps each such site to its share.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::FixedState;
use loaderwatch_protocol::Millis;

use crate::jvm::Backtrace;

/// More than this in a second from one site are only counted.
const MOST_PER_SECOND: u64 = 32;
const LONGEST_WAY: usize = 8;
/// The same code in another loader is another site, if that shows within these many frames.
const CLASSES_OF_SITE: usize = 16;

/// By a hash of the site: the second in the upper half, and how many came in it.
static SHARES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

/// Hashes of the ways from a throw to a frame that is known to catch it.
pub struct CaughtWays([AtomicU64; 256]);

impl CaughtWays {
    pub const fn new() -> Self {
        CaughtWays([const { AtomicU64::new(0) }; _])
    }

    fn prefixes(&self, trace: &Backtrace) -> impl Iterator<Item = (u64, &AtomicU64)> {
        // Zeros follow a trace that -XX:MaxJavaStackTraceDepth has cut short.
        trace.places().take(LONGEST_WAY).take_while(|place| *place != 0).scan(0, |way, place| {
            *way = FixedState::default().hash_one((*way, place));
            Some((*way, &self.0[*way as usize % self.0.len()]))
        })
    }

    pub fn has(&self, trace: &Backtrace) -> bool {
        self.prefixes(trace).any(|(way, slot)| slot.load(Ordering::Relaxed) == way)
    }

    pub fn add(&self, trace: &Backtrace, catcher: usize) {
        self.prefixes(trace).nth(catcher).inspect(|(way, slot)| slot.store(*way, Ordering::Relaxed));
    }
}

pub struct Share(&'static AtomicU64);

impl Share {
    pub fn of(site: impl Hash) -> Share {
        Share(&SHARES[FixedState::default().hash_one(site) as usize % SHARES.len()])
    }

    /// A site gets a new share when the collector moves one of its classes.
    pub fn of_trace(trace: &Backtrace) -> Share {
        let mut site = FixedState::default().build_hasher();
        let classes = trace.classes().take(CLASSES_OF_SITE).map(|class| class.address());
        trace.places().chain(classes).for_each(|number| site.write_u64(number));
        Share::of(site.finish())
    }

    /// How many errors this one stands for, or `None` if the share is used up.
    pub fn admit(&self, at: Millis) -> Option<u64> {
        let second = (at / 1000) << 32;
        let next = |state: u64| Some(if state >> 32 == second >> 32 { state + 1 } else { second + 1 });
        let before = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).ok()?;
        let seen = before & u64::from(u32::MAX);
        if before >> 32 == second >> 32 {
            (seen < MOST_PER_SECOND).then_some(1)
        } else {
            Some(1 + seen.saturating_sub(MOST_PER_SECOND))
        }
    }

    /// For an error that turns out to be none, which must not crowd out those that are.
    pub fn give_back(&self) {
        let _ =
            self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |state| (state as u32 > 0).then(|| state - 1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storm_is_counted_into_the_next_second() {
        let share = Share::of(0);
        let counts: Vec<_> = [5_000; 100].into_iter().chain([6_000]).filter_map(|at| share.admit(at)).collect();
        assert_eq!((counts.len() as u64, counts.iter().sum::<u64>()), (MOST_PER_SECOND + 1, 101));
        assert!((0..100).all(|_| share.admit(6_000).inspect(|_| share.give_back()) == Some(1)));
    }
}
