//! When to search unasked, and which canary watches which suspects.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use loaderwatch_protocol::facts::LoaderId;

/// For requests and threads to end after a stop.
const GRACE: Duration = Duration::from_secs(5);
/// After a canary's death, for the news of the same collection to arrive and for finalizers to run.
const AFTER_COLLECTION: Duration = Duration::from_secs(1);
const FIRST_REPEAT: Duration = Duration::from_secs(30);
const LONGEST_REPEAT: Duration = Duration::from_secs(3600);
/// Searching takes at most one part in this many of a core.
const DUTY: u32 = 20;

struct Watch {
    due: Instant,
    repeat: Duration,
    canary: Option<LoaderId>,
    has_outlived_canary: bool,
}

#[derive(Default)]
pub struct Schedule {
    watches: HashMap<LoaderId, Watch>,
    rests_until: Option<Instant>,
}

impl Schedule {
    pub fn set_suspects(&mut self, suspects: impl Iterator<Item = LoaderId>, time: Instant) {
        let new = || Watch { due: time + GRACE, repeat: FIRST_REPEAT, canary: None, has_outlived_canary: false };
        self.watches = suspects.map(|id| (id, self.watches.remove(&id).unwrap_or_else(new))).collect();
    }

    pub fn collected(&mut self, loaders: &[LoaderId], time: Instant) {
        for watch in self.watches.values_mut().filter(|watch| watch.canary.is_some_and(|id| loaders.contains(&id))) {
            (watch.canary, watch.has_outlived_canary, watch.due) = (None, true, time + AFTER_COLLECTION);
        }
    }

    pub fn next_search(&self) -> Option<Instant> {
        let due = self.watches.values().map(|watch| watch.due).min()?;
        Some(self.rests_until.map_or(due, |rested| due.max(rested)))
    }

    pub fn is_resting(&self, time: Instant) -> bool {
        self.rests_until.is_some_and(|rested| time < rested)
    }

    pub fn is_due(&self, suspect: LoaderId, time: Instant) -> bool {
        self.watches.get(&suspect).is_some_and(|watch| watch.due <= time)
    }

    pub fn has_outlived_canary(&self, suspect: LoaderId) -> bool {
        self.watches.get(&suspect).is_some_and(|watch| watch.has_outlived_canary)
    }

    pub fn has_canary(&self, suspect: LoaderId) -> bool {
        self.watches.get(&suspect).is_some_and(|watch| watch.canary.is_some())
    }

    pub fn set_canary(&mut self, suspect: LoaderId, canary: Option<LoaderId>) {
        self.watches.get_mut(&suspect).map(|watch| watch.canary = canary).unwrap_or(());
    }

    pub fn examined(&mut self, suspect: LoaderId, time: Instant) {
        if let Some(watch) = self.watches.get_mut(&suspect) {
            watch.has_outlived_canary = false;
            if watch.due <= time {
                (watch.due, watch.repeat) = (time + watch.repeat, (watch.repeat * 2).min(LONGEST_REPEAT));
            } else {
                watch.due = watch.due.max(time + GRACE);
            }
        }
    }

    pub fn rest(&mut self, worked: Duration, time: Instant) {
        self.rests_until = Some(time + (worked * DUTY).max(AFTER_COLLECTION));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_back_off_and_a_canarys_death_brings_one_forward() {
        let (mut schedule, start) = (Schedule::default(), Instant::now());
        schedule.set_suspects([7].into_iter(), start);
        let mut gaps = vec![schedule.next_search().unwrap() - start];
        for _ in 0..9 {
            let time = schedule.next_search().unwrap();
            schedule.examined(7, time);
            gaps.push(schedule.next_search().unwrap() - time);
        }
        assert_eq!(
            gaps.iter().map(Duration::as_secs).collect::<Vec<_>>(),
            [5, 30, 60, 120, 240, 480, 960, 1920, 3600, 3600]
        );

        schedule.set_canary(7, Some(9));
        schedule.collected(&[8], start);
        assert!(!schedule.has_outlived_canary(7));
        schedule.collected(&[9], start);
        assert_eq!(schedule.next_search(), Some(start + AFTER_COLLECTION));
        schedule.rest(Duration::from_secs(2), start);
        assert_eq!(schedule.next_search(), Some(start + Duration::from_secs(40)));
        schedule.set_suspects(std::iter::empty(), start);
        assert_eq!(schedule.next_search(), None);
    }
}
