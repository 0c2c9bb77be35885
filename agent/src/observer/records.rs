//! Bounded lists of things that went wrong, in which repeats fold into one record.

use std::collections::BTreeMap;

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Fact, Facts, Key, LoaderId, Party, Refusal};
use loaderwatch_protocol::natives::{Failure, Heal, Unbound};

use crate::outbox::Ledger;

const MOST_OF_A_KIND: usize = 200;

pub trait Record: Sized {
    fn table(facts: &Facts) -> &BTreeMap<u64, Self>;
    fn key(id: u64) -> Key;
    /// Its count, and its first and last time.
    fn tally(&self) -> (u64, Millis, Millis);
    fn into_fact(self, id: u64, tally: (u64, Millis, Millis)) -> Fact;
}

macro_rules! records {
    ($($kind:ident in $table:ident),*) => {$(
        impl Record for $kind {
            fn table(facts: &Facts) -> &BTreeMap<u64, Self> {
                &facts.$table
            }

            fn key(id: u64) -> Key {
                Key::$kind(id)
            }

            fn tally(&self) -> (u64, Millis, Millis) {
                (self.count, self.first_at, self.last_at)
            }

            fn into_fact(self, id: u64, (count, first_at, last_at): (u64, Millis, Millis)) -> Fact {
                Fact::$kind($kind { id, count, first_at, last_at, ..self })
            }
        }
    )*};
}

records!(Refusal in refusals, Failure in failures, Unbound in unbound, Heal in heals);

/// Stores a record in place of the one of the same `kind`, from which it may `inherit`. Returns its id and count.
pub fn fold<R: Record, K: PartialEq>(
    ledger: &mut Ledger,
    mut record: R,
    at: Millis,
    kind: impl Fn(&R) -> K,
    inherit: impl FnOnce(&mut R, &R),
) -> (u64, u64) {
    let (table, wanted) = (R::table(ledger.facts()), kind(&record));
    let (id, (count, first_at, _)) = match table.iter().find(|(_, earlier)| kind(earlier) == wanted) {
        Some((id, earlier)) => {
            inherit(&mut record, earlier);
            (*id, earlier.tally())
        }
        None => {
            let id = table.keys().next_back().map_or(1, |last| last + 1);
            let oldest = table.iter().min_by_key(|(_, earlier)| earlier.tally().2).map(|(id, _)| *id);
            if let Some(oldest) = oldest.filter(|_| table.len() >= MOST_OF_A_KIND) {
                ledger.forget(R::key(oldest));
            }
            (id, (0, at, at))
        }
    };
    ledger.put(record.into_fact(id, (count + 1, first_at, at)));
    (id, count + 1)
}

/// A loader as it was at one time.
pub fn party(facts: &Facts, id: LoaderId, at: Millis) -> Option<Party> {
    let mut loader = facts.loaders.get(&id)?.clone();
    (loader.stopped_at, loader.collected_at) = (loader.stopped_at.filter(|stopped| *stopped <= at), None);
    Some(Party { loader, ancestors: facts.ancestry(id).skip(1).map(|ancestor| ancestor.id).collect() })
}
