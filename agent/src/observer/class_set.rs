//! Counts one loader's classes exactly, although the JVM repeats events and a resync meets classes a second time.

use foldhash::{HashMap, HashSet};

use crate::capture::classes::ClassKey;

#[derive(Default)]
pub struct ClassSet {
    pub defined: u64,
    pub prepared: u64,
    known: HashMap<ClassKey, Seen>,
    hidden: usize,
}

/// Bits.
type Seen = u8;
const PREPARED: Seen = 1;
/// Its load event has come. A second one for a hidden class means a new class under a reused name.
const ANNOUNCED: Seen = 2;

impl ClassSet {
    pub fn load(&mut self, key: ClassKey) {
        if key.is_hidden() && self.known.get(&key).is_some_and(|seen| seen & ANNOUNCED != 0) {
            self.known.remove(&key);
            self.hidden -= 1;
        }
        *self.find(key) |= ANNOUNCED;
    }

    pub fn prepare(&mut self, key: ClassKey) {
        let seen = self.find(key);
        if *seen & PREPARED == 0 {
            *seen |= PREPARED;
            self.prepared += 1;
        }
    }

    /// A class that a resync has met.
    pub fn meet(&mut self, key: ClassKey, prepared: bool) {
        self.find(key);
        if prepared {
            self.prepare(key);
        }
    }

    fn find(&mut self, key: ClassKey) -> &mut Seen {
        self.known.entry(key).or_insert_with(|| {
            self.defined += 1;
            self.hidden += usize::from(key.is_hidden());
            Seen::default()
        })
    }

    pub fn contains(&self, key: ClassKey) -> bool {
        self.known.contains_key(&key)
    }

    pub fn hidden(&self) -> usize {
        self.hidden
    }

    /// Hidden classes are unloaded one by one and silently, so their keys would pile up for good.
    pub fn forget_hidden_except(&mut self, alive: &HashSet<ClassKey>) {
        self.known.retain(|key, _| !key.is_hidden() || alive.contains(key));
        self.known.shrink_to_fit();
        self.hidden = self.known.keys().filter(|key| key.is_hidden()).count();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_and_resyncs_count_once() {
        let (mut classes, key) = (ClassSet::default(), ClassKey::of(b"La/B;"));
        classes.meet(key, false);
        classes.load(key);
        classes.load(key);
        classes.meet(key, true);
        classes.prepare(key);
        assert_eq!((classes.defined, classes.prepared), (1, 1));
    }

    #[test]
    fn a_hidden_class_under_a_reused_name_counts_again() {
        let (mut classes, key) = (ClassSet::default(), ClassKey::of(b"La/B.0x01;"));
        classes.meet(key, true);
        classes.load(key);
        assert_eq!(classes.defined, 1);
        classes.load(key);
        classes.prepare(key);
        classes.forget_hidden_except(&HashSet::default());
        assert_eq!((classes.defined, classes.prepared, classes.hidden()), (2, 2, 0));
    }
}
