//! The memory that one JVM's facts may take. What does not fit is left out, and asked for again once there is room.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use loaderwatch_protocol::facts::{Fact, Key};
use xxhash_rust::xxh3::xxh3_64;

use super::quota::Lease;

/// For a fact, and for any other message that is kept or passed on.
pub const HEAVIEST_KEPT: usize = 4 << 20;
/// What a record takes in its table, however few of its fields were sent.
const LIGHTEST_LOADER: usize = 1 << 10;
const LIGHTEST_OTHER: usize = 4 << 10;
/// Each application, library and part becomes several series.
const MOST_LABELS: usize = 2_000;
const LONGEST_LABEL: usize = 4 << 10;
const MOST_PARTS: usize = 32;

#[derive(Clone, Copy)]
struct Charge {
    weight: usize,
    /// A hash.
    label: Option<u64>,
}

pub struct Allowance {
    most: usize,
    lease: Lease,
    charges: BTreeMap<Key, Charge>,
    facts_by_label: HashMap<u64, usize>,
    /// Something was left out since the agent was last asked to send everything.
    has_gap: bool,
}

fn label(fact: &Fact) -> Option<&str> {
    match fact {
        Fact::Loader(loader) => loader.app.as_deref(),
        Fact::Library(library) => Some(&library.path),
        _ => None,
    }
}

/// It would not fit however much room there was.
fn is_outsized(fact: &Fact, weight: usize) -> bool {
    let is_long = |label: &str| label.len() > LONGEST_LABEL;
    match fact {
        _ if weight > HEAVIEST_KEPT => true,
        Fact::Health(health) => health.parts.len() > MOST_PARTS || health.parts.keys().any(|part| is_long(part)),
        _ => label(fact).is_some_and(is_long),
    }
}

impl Allowance {
    pub fn new(most: usize, lease: Lease) -> Allowance {
        Allowance { most, lease, charges: BTreeMap::new(), facts_by_label: HashMap::new(), has_gap: false }
    }

    pub fn has_gap(&self) -> bool {
        self.has_gap
    }

    pub fn into_lease(self) -> Lease {
        self.lease
    }

    /// For what stays as long as the JVM does. Returns whether it fits.
    pub fn reserve(&mut self, weight: usize) -> bool {
        weight <= HEAVIEST_KEPT && self.resize(self.lease.amount() + weight)
    }

    /// Returns whether the fact may be stored.
    pub fn admit(&mut self, fact: &Fact, weight: usize) -> bool {
        let key = fact.key();
        let lightest = if matches!(key, Key::Loader(_)) { LIGHTEST_LOADER } else { LIGHTEST_OTHER };
        let charge = Charge { weight: weight.max(lightest), label: label(fact).map(|text| xxh3_64(text.as_bytes())) };
        let earlier = self.charges.get(&key).copied();
        let has_label_room =
            |label| self.facts_by_label.len() < MOST_LABELS || self.facts_by_label.contains_key(&label);
        if is_outsized(fact, weight)
            || !charge.label.is_none_or(has_label_room)
            || !self.resize(self.lease.amount() - earlier.map_or(0, |earlier| earlier.weight) + charge.weight)
        {
            self.has_gap = true;
            return false;
        }
        self.charges.insert(key, charge);
        charge.label.into_iter().for_each(|label| *self.facts_by_label.entry(label).or_default() += 1);
        self.release_label(earlier);
        true
    }

    pub fn release(&mut self, key: Key) {
        // The agent's health is never forgotten.
        let charge = (key != Key::Health).then(|| self.charges.remove(&key)).flatten();
        self.resize(self.lease.amount() - charge.map_or(0, |charge| charge.weight));
        self.release_label(charge);
    }

    /// Whether to ask the agent for everything again, which then counts as done. Half must be free, so that a JVM at
    /// its limit is not asked with each fact that goes.
    pub fn take_chance_to_refill(&mut self) -> bool {
        let is_due = self.has_gap
            && (self.most - self.lease.amount()).min(self.lease.room()) >= self.most / 2
            && self.facts_by_label.len() <= MOST_LABELS / 2;
        self.has_gap &= !is_due;
        is_due
    }

    fn resize(&mut self, amount: usize) -> bool {
        amount <= self.most && self.lease.resize(amount)
    }

    fn release_label(&mut self, charge: Option<Charge>) {
        let Some(label) = charge.and_then(|charge| charge.label) else { return };
        if let Entry::Occupied(mut facts) = self.facts_by_label.entry(label) {
            *facts.get_mut() -= 1;
            if *facts.get() == 0 {
                facts.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use loaderwatch_protocol::facts::Loader;

    use super::super::quota::Quota;
    use super::*;

    fn loader(id: u64, app: Option<String>) -> Fact {
        Fact::Loader(Loader { id, app, ..Loader::default() })
    }

    #[test]
    fn a_full_allowance_takes_changes_and_refills_once_half_is_free() {
        let mut allowance = Allowance::new(10 * LIGHTEST_LOADER, Quota::shared(1 << 30).empty_lease(0));
        assert_eq!((0..20).filter(|id| allowance.admit(&loader(*id, None), 1)).count(), 10);
        assert!(allowance.admit(&loader(3, None), 1));
        let is_refilled_after = |id: &u64| {
            allowance.release(Key::Loader(*id));
            allowance.take_chance_to_refill()
        };
        assert_eq!((0..20).filter(is_refilled_after).collect::<Vec<_>>(), [4]);
        assert_eq!(allowance.into_lease().amount(), 0);
    }

    #[test]
    fn applications_are_bounded_in_number_and_length() {
        let mut allowance = Allowance::new(1 << 30, Quota::shared(1 << 30).empty_lease(0));
        assert!(!allowance.admit(&loader(0, Some("x".repeat(LONGEST_LABEL + 1))), 1));
        assert_eq!((0..3000).filter(|id| allowance.admit(&loader(*id, Some(id.to_string())), 1)).count(), MOST_LABELS);
        assert!(allowance.admit(&loader(5000, Some("7".into())), 1));
        allowance.release(Key::Loader(8));
        assert!(allowance.admit(&loader(5001, Some("new".into())), 1));
    }
}
