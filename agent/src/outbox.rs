//! The facts, and what the daemon has yet to hear. Only the agent's own threads come here.
//!
//! A change marks its key, and the link sends the fact as it then is. So a slow daemon costs no memory per event.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use loaderwatch_protocol::facts::{Fact, Facts, Health, Key, Loader, LoaderId};
use loaderwatch_protocol::messages::FromAgent;

/// Followed class events stop queueing here, when the daemon does not keep up.
const MOST_WAITING_MESSAGES: usize = 256;

#[derive(Default)]
pub struct Outbox {
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

#[derive(Default)]
pub struct Ledger {
    facts: Facts,
    unsent: BTreeSet<Key>,
    messages: Vec<FromAgent>,
    connected: bool,
    closed: bool,
    may_exit: bool,
}

impl Ledger {
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn put(&mut self, fact: Fact) {
        self.mark(fact.key());
        self.facts.put(fact);
    }

    pub fn edit_loader(&mut self, id: LoaderId, edit: impl FnOnce(&mut Loader)) {
        if let Some(loader) = self.facts.loaders.get_mut(&id) {
            edit(loader);
            self.mark(Key::Loader(id));
        }
    }

    pub fn set_health(&mut self, health: Health) {
        if health != self.facts.health {
            self.put(Fact::Health(health));
        }
    }

    pub fn forget(&mut self, key: Key) {
        self.mark(key);
        self.facts.forget(key);
    }

    /// Sends a message after all changes so far. Without a daemon, nobody is waiting for it.
    pub fn post(&mut self, message: FromAgent) {
        if self.connected {
            self.messages.push(message);
        }
    }

    /// For a message that is worth nothing once it is late.
    pub fn post_if_idle(&mut self, message: FromAgent) {
        if self.messages.is_empty() {
            self.post(message);
        }
    }

    pub fn resend(&mut self) {
        if self.connected {
            self.unsent.extend(self.facts.keys());
            self.messages.push(FromAgent::Synced);
        }
    }

    pub fn is_backed_up(&self) -> bool {
        self.messages.len() >= MOST_WAITING_MESSAGES
    }

    fn mark(&mut self, key: Key) {
        if self.connected {
            self.unsent.insert(key);
        }
    }

    fn has_news(&self) -> bool {
        !self.unsent.is_empty() || !self.messages.is_empty()
    }
}

impl Outbox {
    fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn edit<T>(&self, edit: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.lock();
        let result = edit(&mut ledger);
        if ledger.has_news() {
            self.changed.notify_all();
        }
        result
    }

    /// The JVM exits: the link sends what is left, and ends.
    pub fn close(&self) {
        self.lock().closed = true;
        self.changed.notify_all();
    }

    /// Gives the daemon its last chance to read class paths. A JVM that has only just started may have yet to connect.
    pub fn ask_to_exit(&self, connect_limit: Duration, limit: Duration) {
        drop(self.changed.wait_timeout_while(self.lock(), connect_limit, |ledger| !ledger.connected));
        self.edit(|ledger| ledger.post(FromAgent::AboutToExit));
        drop(self.changed.wait_timeout_while(self.lock(), limit, |ledger| ledger.connected && !ledger.may_exit));
    }

    pub fn allow_exit(&self) {
        self.lock().may_exit = true;
        self.changed.notify_all();
    }

    pub fn is_connected(&self) -> bool {
        self.lock().connected
    }

    pub fn is_closed(&self) -> bool {
        self.lock().closed
    }

    pub fn wait_unless_closed(&self, time: Duration) {
        drop(self.changed.wait_timeout_while(self.lock(), time, |ledger| !ledger.closed));
    }

    /// A new daemon has heard nothing, so every fact is news.
    pub fn connect(&self) {
        let mut ledger = self.lock();
        ledger.connected = true;
        ledger.unsent = ledger.facts.keys().collect();
        ledger.messages = vec![FromAgent::Synced];
        self.changed.notify_all();
    }

    pub fn disconnect(&self) {
        let mut ledger = self.lock();
        (ledger.connected, ledger.unsent, ledger.messages) = Default::default();
        self.changed.notify_all();
    }

    /// Waits for news. `None` once the daemon is gone; the last news before an exit ends in `Bye`.
    pub fn take_news(&self) -> Option<Vec<FromAgent>> {
        let is_quiet = |ledger: &mut Ledger| ledger.connected && !ledger.closed && !ledger.has_news();
        let mut ledger = self.changed.wait_while(self.lock(), is_quiet).unwrap_or_else(PoisonError::into_inner);
        if !ledger.connected {
            return None;
        }
        let unsent = std::mem::take(&mut ledger.unsent);
        let to_message = |key| ledger.facts.get(key).map_or(FromAgent::Forget(key), FromAgent::Fact);
        let mut news: Vec<_> = unsent.into_iter().map(to_message).collect();
        news.append(&mut ledger.messages);
        news.extend(ledger.closed.then_some(FromAgent::Bye));
        Some(news)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn deliver(outbox: &Outbox, mirror: &mut Facts) {
        if !outbox.lock().has_news() {
            return;
        }
        for message in outbox.take_news().unwrap() {
            match message {
                FromAgent::Fact(fact) => drop(mirror.put(fact)),
                FromAgent::Forget(key) => mirror.forget(key),
                _ => {}
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]
        #[test]
        fn any_order_of_changes_and_reconnects_ends_in_a_true_mirror(
            steps in prop::collection::vec((0..6u8, 0..5u64), 0..60),
        ) {
            let (outbox, mut mirror) = (Outbox::default(), Facts::default());
            for (step, id) in steps {
                match step {
                    0 => outbox.edit(|ledger| ledger.put(Fact::Loader(Loader { id, ..Loader::default() }))),
                    1 => outbox.edit(|ledger| ledger.edit_loader(id, |loader| loader.defined += 1)),
                    2 => outbox.edit(|ledger| ledger.forget(Key::Loader(id))),
                    3 => outbox.disconnect(),
                    4 => deliver(&outbox, &mut mirror),
                    _ => (mirror, _) = (Facts::default(), outbox.connect()),
                }
            }
            if !outbox.lock().connected {
                (mirror, _) = (Facts::default(), outbox.connect());
            }
            deliver(&outbox, &mut mirror);
            prop_assert_eq!(&mirror, &outbox.lock().facts);
        }
    }
}
