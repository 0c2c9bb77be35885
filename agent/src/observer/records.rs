//! Bounded lists of things that went wrong, in which repeats fold into one record.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::LinkageError;
use loaderwatch_protocol::facts::{Fact, Facts, Key, LiteMap, Loader, LoaderId, Party, Probe, Refusal};
use loaderwatch_protocol::natives::{Failure, Heal, Unbound};

use crate::outbox::Ledger;

const MOST_OF_A_KIND: usize = 200;

/// Which table of the facts a record goes into.
pub trait List {
    type Record;
    fn table(facts: &Facts) -> &LiteMap<u64, Self::Record>;
    fn key(id: u64) -> Key;
    /// Its count, and its first and last time.
    fn tally(record: &Self::Record) -> (u64, Millis, Millis);
    fn fact(record: Self::Record, id: u64, tally: (u64, Millis, Millis)) -> Fact;
}

macro_rules! lists {
    ($($list:ident: $kind:ident in $table:ident),*) => {$(
        pub struct $list;

        impl List for $list {
            type Record = $kind;

            fn table(facts: &Facts) -> &LiteMap<u64, $kind> {
                &facts.$table
            }

            fn key(id: u64) -> Key {
                Key::$kind(id)
            }

            fn tally(record: &$kind) -> (u64, Millis, Millis) {
                (record.count, record.first_at, record.last_at)
            }

            fn fact(record: $kind, id: u64, (count, first_at, last_at): (u64, Millis, Millis)) -> Fact {
                Fact::$kind($kind { id, count, first_at, last_at, ..record })
            }
        }
    )*};
}

lists!(
    Refusals: Refusal in refusals, Failures: Failure in failures, UnboundMethods: Unbound in unbound, Heals: Heal in heals,
    LinkageErrors: LinkageError in linkage_errors, Probes: Probe in probes
);

/// Stores a record in place of the one that `is_same`, from which it may `inherit`. It counts as one, unless it has
/// a count. Returns its id and its count so far.
pub fn fold<L: List>(
    _: L,
    ledger: &mut Ledger,
    mut record: L::Record,
    at: Millis,
    is_same: impl Fn(&L::Record, &L::Record) -> bool,
    inherit: impl FnOnce(&mut L::Record, &L::Record),
) -> (u64, u64) {
    let (table, added) = (L::table(ledger.facts()), L::tally(&record).0.max(1));
    let (id, (count, first_at, _)) = match table.iter().find(|(_, earlier)| is_same(earlier, &record)) {
        Some((id, earlier)) => {
            inherit(&mut record, earlier);
            (*id, L::tally(earlier))
        }
        None => {
            let id = table.keys().next_back().map_or(1, |last| last + 1);
            let oldest = table.iter().min_by_key(|(_, earlier)| L::tally(earlier).2).map(|(id, _)| *id);
            if let Some(oldest) = oldest.filter(|_| table.len() >= MOST_OF_A_KIND) {
                ledger.forget(L::key(oldest));
            }
            (id, (0, at, at))
        }
    };
    ledger.put(L::fact(record, id, (count + added, first_at, at)));
    (id, count + added)
}

pub fn same_in<R, K: PartialEq>(kind: impl Fn(&R) -> K) -> impl Fn(&R, &R) -> bool {
    move |one, other| kind(one) == kind(other)
}

/// A loader as it was at one time.
pub fn party(facts: &Facts, id: LoaderId, at: Millis) -> Option<Party> {
    let mut loader = Loader { delegates: Vec::new(), ..facts.loaders.get(&id)?.clone() };
    (loader.stopped_at, loader.collected_at) = (loader.stopped_at.filter(|stopped| *stopped <= at), None);
    Some(Party { loader, ancestors: facts.sources(id).split_off(1) })
}
