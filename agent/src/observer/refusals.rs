//! Keeps the record of refused loads.

use std::time::Duration;

use loaderwatch_protocol::facts::{Fact, Facts, Key, Library, LoaderId, LoaderState, Party, Refusal};
use loaderwatch_protocol::{Millis, now};

use super::{MESSAGE_PAUSE, Observer};
use crate::capture::refusals::{Refused, parse_message};
use crate::outbox::Ledger;

const MOST_REFUSALS: usize = 200;
/// A constructor that has not finished by then has died, of a stack overflow for instance.
const MESSAGE_LIMIT: Millis = 5_000;
/// A thorough round waits this long for a constructor that is under way.
const THOROUGH_WAIT: Duration = Duration::from_millis(20);

impl Observer<'_> {
    /// Records the refusals whose errors have their messages by now, and lets go of those errors.
    pub(super) fn read_refusals(&mut self, thorough: bool) {
        let tries = if thorough { THOROUGH_WAIT.div_duration_f32(MESSAGE_PAUSE) as u32 } else { 0 };
        for tried in 0..=tries {
            if self.unread_refusals.is_empty() {
                return;
            }
            if tried > 0 {
                std::thread::sleep(MESSAGE_PAUSE);
            }
            for refused in std::mem::take(&mut self.unread_refusals) {
                match self.jvm.text_at(refused.error.get(), "Throwable#detailMessage") {
                    Some(message) => self.record_refusal(refused, message),
                    None if now() < refused.at + MESSAGE_LIMIT => self.unread_refusals.push(refused),
                    None => {}
                }
            }
        }
    }

    fn record_refusal(&mut self, refused: Refused, message: String) {
        let Refused { error, requester, call, owners, at } = refused;
        drop(error);
        let Some((path, still_loading)) = parse_message(&message) else { return };
        let owner = owners.iter().find(|(owned, _)| owned.path() == path).map(|(owned, state)| {
            let library = owned.library();
            (Library { loader: self.loaders.canonical(library.loader), ..library }, *state)
        });
        let (path, requester) = (path.to_owned(), self.loaders.canonical(requester));
        self.agent.outbox.edit(|ledger| {
            if let Some((library, LoaderState::Stopped)) = &owner {
                self.loaders.stop(ledger, library.loader, at, false);
                self.has_stopped_owner = true;
            }
            let facts = ledger.facts();
            let Some(requester) = party(facts, requester, at) else { return };
            let owner = owner.and_then(|(library, state)| {
                let mut owner = party(facts, library.loader, at)?;
                owner.loader.stopped_at = owner.loader.stopped_at.or((state == LoaderState::Stopped).then_some(at));
                owner.loader.collected_at = (state == LoaderState::Collected).then_some(at);
                Some((owner, library))
            });
            let refusal = Refusal { path, message, requester, call, owner, still_loading, ..Refusal::default() };
            fold(ledger, Refusal { count: 1, first_at: at, last_at: at, ..refusal });
        });
    }
}

/// A loader as it was at the time of the refusal.
fn party(facts: &Facts, id: LoaderId, at: Millis) -> Option<Party> {
    let mut loader = facts.loaders.get(&id)?.clone();
    (loader.stopped_at, loader.collected_at) = (loader.stopped_at.filter(|stopped| *stopped <= at), None);
    Some(Party { loader, ancestors: facts.ancestry(id).skip(1).map(|ancestor| ancestor.id).collect() })
}

fn fold(ledger: &mut Ledger, mut refusal: Refusal) {
    let kind = |refusal: &Refusal| {
        let owner = refusal.owner.as_ref().map(|(owner, _)| &owner.loader);
        let owner = owner.map(|owner| (owner.lineage(), owner.state() == LoaderState::Running));
        (refusal.requester.loader.lineage(), owner, refusal.still_loading)
    };
    let refusals = &ledger.facts().refusals;
    match refusals.values().find(|earlier| earlier.path == refusal.path && kind(earlier) == kind(&refusal)) {
        Some(earlier) => {
            (refusal.id, refusal.count, refusal.first_at) = (earlier.id, earlier.count + 1, earlier.first_at)
        }
        None => {
            refusal.id = refusals.keys().next_back().map_or(1, |last| last + 1);
            let oldest = refusals.values().min_by_key(|earlier| earlier.last_at).map(|earlier| earlier.id);
            if let Some(oldest) = oldest.filter(|_| refusals.len() >= MOST_REFUSALS) {
                ledger.forget(Key::Refusal(oldest));
            }
        }
    }
    ledger.put(Fact::Refusal(refusal));
}
