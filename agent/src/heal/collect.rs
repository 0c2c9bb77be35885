//! Frees a library by having the JVM collect its owner.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use loaderwatch_protocol::facts::LoaderState;

use super::Requester;
use crate::capture::libraries::{self, Owned};
use crate::jvm::Jvm;
use crate::lifecycle::Agent;
use crate::waiting;

/// One collection can leave the owner to a finalizer, or to a request that is just ending.
const COLLECTIONS: usize = 2;
const WAIT_AFTER_EACH: Duration = Duration::from_millis(250);
/// Once the owner is known to be gone, only the JDK's cleaner thread is left to wait for.
const WAIT_FOR_UNLOAD: Duration = Duration::from_secs(2);
const WAIT_FOR_SEARCH: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_micros(500);

const FIRST_RETRY: Duration = Duration::from_secs(10);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
/// Forced collections may take this long in a burst, and one part in `DUTY` of the time after that.
const BURST: Duration = Duration::from_secs(10);
const DUTY: u32 = 10;

static LIMITER: Mutex<Limiter> = Mutex::new(Limiter { paid_off_at: None, failures: Vec::new() });

struct Limiter {
    paid_off_at: Option<Instant>,
    /// Libraries whose owner outlived a collection: the id, when to try again, and the gap before that.
    failures: Vec<(u64, Instant, Duration)>,
}

impl Limiter {
    fn permit(&self, library: u64, time: Instant) -> Result<(), String> {
        if self.failures.iter().any(|(id, retry_at, _)| *id == library && time < *retry_at) {
            return Err("the owner outlived a collection a short while ago".into());
        }
        if self.paid_off_at.is_some_and(|paid_off| paid_off > time + BURST * DUTY) {
            return Err("forced collections have used up their share of the time".into());
        }
        Ok(())
    }

    fn charge(&mut self, pause: Duration, time: Instant) {
        self.paid_off_at = Some(self.paid_off_at.map_or(time, |paid_off| paid_off.max(time)) + pause * DUTY);
    }

    fn fail(&mut self, library: u64, time: Instant) {
        let gap = self
            .failures
            .iter()
            .find(|(id, ..)| *id == library)
            .map_or(FIRST_RETRY, |(.., gap)| (*gap * 2).min(LONGEST_RETRY));
        self.failures.retain(|(id, retry_at, _)| *id != library && time < *retry_at + LONGEST_RETRY);
        self.failures.push((library, time + gap, gap));
    }
}

/// Returns once the library is free, or with the reason why it is not.
pub fn release(
    jvm: Jvm,
    agent: &Agent,
    owned: &Owned,
    state: LoaderState,
    requester: &Requester,
) -> Result<(), String> {
    let library = owned.library();
    if (state == LoaderState::Running && owned.runs_until_stopped()) || requester.is_below(jvm, library.loader) {
        return Err("the owner is running, so no collection was tried".into());
    }
    let is_free = || libraries::owner_of(&library.path).is_none_or(|now| now.library().id != library.id);
    // An owner that stops gets a new chance.
    let case = library.id << 1 | u64::from(state == LoaderState::Stopped);
    if state != LoaderState::Collected {
        // One thread collects at a time. The others learn from its outcome.
        let mut limiter = LIMITER.lock().unwrap_or_else(PoisonError::into_inner);
        if is_free() {
            return Ok(());
        }
        limiter.permit(case, Instant::now())?;
        // A search holds the very loaders that we want gone.
        let _no_search = agent.searches.suspend();
        waiting::until(WAIT_FOR_SEARCH, POLL, || !agent.searches.is_under_way());
        for _ in 0..COLLECTIONS {
            let start = Instant::now();
            jvm.jvmti.collect_garbage()?;
            limiter.charge(start.elapsed(), Instant::now());
            if waiting::until(WAIT_AFTER_EACH, POLL, is_free) {
                return Ok(());
            }
        }
        if owned.current_owner_state(jvm) != LoaderState::Collected {
            limiter.fail(case, Instant::now());
            return Err("the owner outlived two forced collections".into());
        }
    }
    // Up to JDK 17, a load within another holds the lock that the unload needs.
    let limit = if libraries::being_loaded().is_some() { WAIT_AFTER_EACH } else { WAIT_FOR_UNLOAD };
    waiting::until(limit, POLL, is_free)
        .then_some(())
        .ok_or_else(|| "the owner was collected, but the JDK did not unload the library in time".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_back_off_and_pauses_are_paid_for() {
        let (mut limiter, start) = (Limiter { paid_off_at: None, failures: Vec::new() }, Instant::now());
        limiter.fail(1, start);
        limiter.fail(1, start + FIRST_RETRY);
        assert!(limiter.permit(1, start + FIRST_RETRY * 2).is_err());
        assert!(limiter.permit(1, start + FIRST_RETRY * 3).is_ok() && limiter.permit(2, start).is_ok());

        limiter.charge(BURST, start);
        assert!(limiter.permit(2, start).is_ok());
        limiter.charge(Duration::from_secs(1), start);
        assert!(limiter.permit(2, start).is_err() && limiter.permit(2, start + Duration::from_secs(10)).is_ok());
    }
}
