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
/// Routine changes wait this long for company. Sent one by one, they would cost more than noticing them does.
const GATHERING: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    #[default]
    None,
    /// Class counts, probes, and repeats of linkage errors.
    Routine,
    Pressing,
}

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
    news: News,
    connected: bool,
    closed: bool,
    may_exit: bool,
}

impl Ledger {
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn put(&mut self, fact: Fact) {
        let key = fact.key();
        let news = match (key, self.facts.put(fact)) {
            (Key::Probe(_), _) | (Key::LinkageError(_), Some(_)) => News::Routine,
            _ => News::Pressing,
        };
        self.mark(key, news);
    }

    pub fn edit_loader(&mut self, id: LoaderId, edit: impl FnOnce(&mut Loader)) {
        if let Some(loader) = self.facts.loaders.get_mut(&id) {
            edit(loader);
            self.mark(Key::Loader(id), News::Pressing);
        }
    }

    pub fn set_counts(&mut self, id: LoaderId, defined: u64, prepared: u64) {
        if let Some(loader) = self.facts.loaders.get_mut(&id) {
            (loader.defined, loader.prepared) = (defined, prepared);
            self.mark(Key::Loader(id), News::Routine);
        }
    }

    pub fn set_health(&mut self, health: Health) {
        if health != self.facts.health {
            self.put(Fact::Health(health));
        }
    }

    pub fn forget(&mut self, key: Key) {
        self.mark(key, if matches!(key, Key::Probe(_)) { News::Routine } else { News::Pressing });
        self.facts.forget(key);
    }

    /// Sends a message after all changes so far. Without a daemon, nobody is waiting for it.
    pub fn post(&mut self, message: FromAgent) {
        if self.connected {
            self.messages.push(message);
            self.news = News::Pressing;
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
            self.post(FromAgent::Synced);
        }
    }

    pub fn is_backed_up(&self) -> bool {
        self.messages.len() >= MOST_WAITING_MESSAGES
    }

    fn mark(&mut self, key: Key, news: News) {
        if self.connected {
            self.unsent.insert(key);
            self.news = self.news.max(news);
        }
    }
}

impl Outbox {
    fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn edit<T>(&self, edit: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.lock();
        let (before, result) = (ledger.news, edit(&mut ledger));
        // Also if it was pressing before, since an edit that panicked has told nobody.
        if ledger.news > before || ledger.news == News::Pressing {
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
        ledger.resend();
        self.changed.notify_all();
    }

    pub fn disconnect(&self) {
        let mut ledger = self.lock();
        (ledger.connected, ledger.unsent, ledger.messages, ledger.news) = Default::default();
        self.changed.notify_all();
    }

    /// Waits for news. `None` once the daemon is gone; the last news before an exit ends in `Bye`.
    pub fn take_news(&self) -> Option<Vec<FromAgent>> {
        let has_at_most = |news| move |ledger: &mut Ledger| ledger.connected && !ledger.closed && ledger.news <= news;
        let ledger = self.changed.wait_while(self.lock(), has_at_most(News::None));
        let ledger = ledger.unwrap_or_else(PoisonError::into_inner);
        let gathered = self.changed.wait_timeout_while(ledger, GATHERING, has_at_most(News::Routine));
        let mut ledger = gathered.unwrap_or_else(PoisonError::into_inner).0;
        if !ledger.connected {
            return None;
        }
        ledger.news = News::None;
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
        if outbox.lock().news == News::None {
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

    #[test]
    fn counts_go_along_with_the_next_message_or_later_by_themselves() {
        let (outbox, mut mirror) = (Outbox::default(), Facts::default());
        outbox.edit(|ledger| ledger.put(Fact::Loader(Loader::default())));
        outbox.connect();
        for (defined, message, news) in [(1, Some(FromAgent::Synced), News::Pressing), (2, None, News::Routine)] {
            outbox.edit(|ledger| ledger.set_counts(0, defined, 0));
            outbox.edit(|ledger| message.map(|message| ledger.post(message)));
            assert!(outbox.lock().news == news);
            deliver(&outbox, &mut mirror);
            assert_eq!(mirror.loaders[&0].defined, defined);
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
