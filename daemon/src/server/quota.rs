//! Shares out something scarce, so that no one taker gets all of it.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A user, or a process.
type Taker = u32;

pub struct Quota {
    most_in_all: usize,
    most_each: usize,
    taken: Mutex<Taken>,
    returned: Condvar,
}

#[derive(Default)]
struct Taken {
    in_all: usize,
    by_taker: HashMap<Taker, usize>,
}

/// What it holds goes back when it is dropped.
pub struct Lease {
    quota: Arc<Quota>,
    taker: Taker,
    amount: usize,
}

impl Quota {
    pub fn new(most_in_all: usize, most_each: usize) -> Arc<Quota> {
        Arc::new(Quota { most_in_all, most_each, taken: Mutex::default(), returned: Condvar::new() })
    }

    /// A quarter is always left for the other takers.
    pub fn shared(most: usize) -> Arc<Quota> {
        Quota::new(most, most - most / 4)
    }

    pub fn empty_lease(self: &Arc<Self>, taker: Taker) -> Lease {
        Lease { quota: self.clone(), taker, amount: 0 }
    }

    pub fn take(self: &Arc<Self>, taker: Taker, amount: usize) -> Option<Lease> {
        let mut lease = self.empty_lease(taker);
        lease.resize(amount).then_some(lease)
    }

    pub fn take_within(self: &Arc<Self>, taker: Taker, amount: usize, limit: Duration) -> Option<Lease> {
        let waited = self.returned.wait_timeout_while(self.lock(), limit, |taken| self.room(taken, taker) < amount);
        let (mut taken, mut lease) = (waited.unwrap_or_else(PoisonError::into_inner).0, self.empty_lease(taker));
        let has_room = self.resize(&mut taken, &mut lease, amount);
        drop(taken);
        has_room.then_some(lease)
    }

    fn lock(&self) -> MutexGuard<'_, Taken> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn room(&self, taken: &Taken, taker: Taker) -> usize {
        (self.most_in_all - taken.in_all).min(self.most_each - taken.by_taker.get(&taker).unwrap_or(&0))
    }

    fn resize(&self, taken: &mut Taken, lease: &mut Lease, amount: usize) -> bool {
        if amount.saturating_sub(lease.amount) > self.room(taken, lease.taker) {
            return false;
        }
        taken.in_all = taken.in_all - lease.amount + amount;
        let own = taken.by_taker.entry(lease.taker).or_default();
        *own = *own - lease.amount + amount;
        if *own == 0 {
            taken.by_taker.remove(&lease.taker);
        }
        if std::mem::replace(&mut lease.amount, amount) > amount {
            self.returned.notify_all();
        }
        true
    }
}

impl Lease {
    pub fn amount(&self) -> usize {
        self.amount
    }

    /// By how much it could grow now.
    pub fn room(&self) -> usize {
        self.quota.room(&self.quota.lock(), self.taker)
    }

    /// Returns whether there was room.
    pub fn resize(&mut self, amount: usize) -> bool {
        let quota = self.quota.clone();
        amount == self.amount || quota.resize(&mut quota.lock(), self, amount)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_taker_leaves_some_for_others_and_all_comes_back() {
        let quota = Quota::shared(8);
        let mut greedy = quota.take(1, 6).unwrap();
        assert!(!greedy.resize(7) && quota.take(1, 1).is_none());
        let modest = quota.take(2, 2).unwrap();
        assert!(quota.take_within(3, 1, Duration::ZERO).is_none());
        std::thread::scope(|scope| {
            scope.spawn(|| drop((greedy, modest)));
            assert!(quota.take_within(3, 6, Duration::from_secs(90)).is_some());
        });
        assert!(quota.lock().by_taker.is_empty());
    }
}
