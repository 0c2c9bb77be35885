//! Recognises where an error comes from without a walk of the stack, and keeps each such site to its share.

use std::hash::{BuildHasher, Hasher};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use foldhash::fast::FixedState;
use loaderwatch_protocol::Millis;

use crate::jvm::{Backtrace, StackFrame};

/// More than this in a second from one site are only counted.
const MOST_PER_SECOND: u64 = 32;
const LONGEST_WAY: usize = 8;
/// The same code in another class is another site, if that shows within these many frames.
const CLASSES_OF_MARK: usize = 16;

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

/// A hash of a stack. Its lower half chooses a slot, and its upper half tells it from others in that slot.
#[derive(Clone, Copy)]
pub struct Site(u32);

impl Site {
    pub fn of(stack: &[StackFrame]) -> Site {
        Site(FixedState::default().hash_one(stack) as u32)
    }

    /// How many errors this one stands for, or `None` if the site has had its share.
    pub fn admit(self, at: Millis) -> Option<u64> {
        /// From the top: 16 bits of the second, 16 of the site that began it, and how many came in it.
        static SHARES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];
        let (second, name) = ((at / 1000) as u16, (self.0 >> 16) as u16);
        let is_current = |state: u64| (state >> 48) as u16 == second;
        let first = u64::from(second) << 48 | u64::from(name) << 32 | 1;
        let next = |state: u64| Some(if is_current(state) { state + 1 } else { first });
        let slot = &SHARES[self.0 as usize % SHARES.len()];
        let before = slot.try_update(Ordering::Relaxed, Ordering::Relaxed, next).ok()?;
        match u64::from(before as u32) {
            seen if is_current(before) => (seen < MOST_PER_SECOND).then_some(1),
            seen if (before >> 32) as u16 == name => Some(1 + seen.saturating_sub(MOST_PER_SECOND)),
            _ => Some(1),
        }
    }
}

/// A hash of a trace, which stands for a site until the collector moves one of its classes.
#[derive(Clone, Copy)]
pub struct Mark(u64);

impl Mark {
    /// `None` for a short trace that -XX:MaxJavaStackTraceDepth may have cut. It has not, if another was longer.
    pub fn of(trace: &Backtrace) -> Option<Mark> {
        static LONGEST: AtomicUsize = AtomicUsize::new(0);
        let length = trace.places().filter(|place| *place != 0).count();
        (length < LONGEST.fetch_max(length, Ordering::Relaxed) || length >= CLASSES_OF_MARK).then_some(())?;
        let mut mark = foldhash::quality::FixedState::default().build_hasher();
        let classes = trace.classes().take(CLASSES_OF_MARK).map(|class| class.address());
        trace.places().chain(classes).for_each(|number| mark.write_u64(number));
        Some(Mark(mark.finish()))
    }

    /// The upper half of the mark, and its site.
    fn slot(self) -> &'static AtomicU64 {
        static SITES: [AtomicU64; 256] = [const { AtomicU64::new(0) }; _];
        &SITES[self.0 as usize % SITES.len()]
    }

    pub fn site(self) -> Option<Site> {
        let known = self.slot().load(Ordering::Relaxed);
        (known >> 32 == self.0 >> 32).then_some(Site(known as u32))
    }

    pub fn stands_for(self, site: Site) {
        self.slot().store(self.0 >> 32 << 32 | u64::from(site.0), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storm_is_counted_into_the_next_second_of_its_own_site_alone() {
        let (site, neighbour) = (Site(7), Site(7 | 1 << 16));
        let counts: Vec<_> = [5_000; 100].into_iter().chain([6_000]).filter_map(|at| site.admit(at)).collect();
        assert_eq!((counts.len() as u64, counts.iter().sum::<u64>()), (MOST_PER_SECOND + 1, 101));
        assert_eq!((0..100).filter_map(|_| site.admit(6_000)).count() as u64, MOST_PER_SECOND - 1);
        assert_eq!(neighbour.admit(7_000), Some(1));
    }
}
