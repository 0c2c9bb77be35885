//! Finds the references that enter stopped loaders, by reading fields while the application runs.
//!
//! The search goes depth-first, which needs few handles, but in turns: what is left of a turn goes to the back of a
//! queue. So a huge structure cannot keep it from the many small ones where most holders are. It does not enter a
//! suspect; it notes the way in and goes on. The order of visits does not shape the chains, since [`Graph`] has all
//! edges and finds the shortest afterwards.
//!
//! Weaker kinds of hold come in later phases. A later phase adds no edge to an earlier one's objects, so it never
//! spoils a stronger chain.

use std::collections::VecDeque;
use std::io;

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::facts::LoaderId;

use super::graph::{Edge, Graph, NodeId, Slot};

/// Objects in one turn.
const TURN: usize = 1024;
/// Every handle is a root that the collector must visit in its pauses. Past this many, turns get no shorter.
const COMFORTABLE_QUEUE: usize = 16_384;
const DEEPEST_STACK: usize = 2048;
/// Of the references that enter a suspect in one way, these many are traced.
const SAMPLES: usize = 16;
const MOST_ENTRIES: usize = 50_000;
/// The slot of the edge from a root that is not an object itself.
pub const ITSELF: Slot = Slot::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Leads nowhere.
    Leaf,
    /// Leads only to its class, and may be too small to have an address of its own in the graph.
    Bare,
    Plain,
    Class,
}

pub struct Sighting {
    pub address: u64,
    pub shape: u32,
    pub kind: Kind,
    pub suspect: Option<LoaderId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// Inside the JDK.
    Plumbing,
    /// A field of a library. What lies behind it, or behind a static field, is sampled apart.
    Named,
    Static,
    Soft,
}

pub trait Heap {
    type Object;
    type Kept;

    fn look(&mut self, object: &Self::Object) -> Sighting;
    /// Appends some of an object's references, from the one numbered `start`. Returns where to go on, if anywhere.
    fn references(
        &mut self,
        object: &Self::Object,
        start: u32,
        into: &mut Vec<(Slot, Tie, Self::Object)>,
    ) -> Option<u32>;
    /// Whether a class stays whatever refers to it.
    fn stays(&self, class: &Self::Object) -> bool;
    fn keep(&self, object: &Self::Object) -> Option<Self::Kept>;
    fn fetch(&self, kept: &Self::Kept) -> Option<Self::Object>;
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Hold {
    Direct,
    ThroughSuspect,
    Soft,
}

/// An object of a suspect that something outside refers to.
pub struct Entry<K> {
    pub suspect: LoaderId,
    pub node: NodeId,
    pub hold: Hold,
    /// It stands for this many, itself included.
    pub references: u64,
    pub object: K,
}

pub struct Root<K, O> {
    /// `None` for a class.
    pub origin: Option<O>,
    pub object: K,
}

#[derive(Clone, Copy)]
struct Place {
    node: NodeId,
    next: u32,
    /// Stands for the last root or named reference on the way here.
    anchor: u64,
}

pub struct Search<H: Heap, O> {
    pub heap: H,
    pub graph: Graph,
    pub roots: Vec<Root<H::Kept, O>>,
    pub entries: Vec<Entry<H::Kept>>,
    /// Some object was passed over for want of room.
    pub overflowed: bool,
    soft_overflowed: bool,
    most_handles: usize,
    fresh_roots: VecDeque<Place>,
    queue: VecDeque<(Place, H::Kept)>,
    stack: Vec<(Place, H::Object)>,
    soft: Vec<(Place, Slot, H::Kept)>,
    /// How many were sampled of each way in, and the latest.
    samples: HashMap<(LoaderId, u64, u32, u32), (usize, usize)>,
    entered: HashSet<LoaderId>,
    hold: Hold,
    first_of_phase: NodeId,
}

impl<H: Heap, O> Search<H, O> {
    pub fn new(heap: H, most_handles: usize) -> Self {
        Search {
            heap,
            graph: Graph::default(),
            roots: Vec::new(),
            entries: Vec::new(),
            overflowed: false,
            soft_overflowed: false,
            most_handles,
            fresh_roots: VecDeque::new(),
            queue: VecDeque::new(),
            stack: Vec::new(),
            soft: Vec::new(),
            samples: HashMap::default(),
            entered: HashSet::default(),
            hold: Hold::Direct,
            first_of_phase: 0,
        }
    }

    /// Adds a thread, or with no origin a class: an object that stays whatever refers to it.
    pub fn add_root(&mut self, origin: Option<O>, object: &H::Object) -> io::Result<()> {
        let seen = self.heap.look(object);
        let (cell, known) = self.graph.look_up(seen.address, seen.shape)?;
        if known.is_none()
            && let Some(place) = self.new_root(origin, object, seen.shape)?
        {
            self.graph.place(cell, place.node);
            match seen.suspect {
                Some(suspect) => self.enter(suspect, place.node, object).map(drop).unwrap_or(()),
                None => self.fresh_roots.push_back(place),
            }
        }
        Ok(())
    }

    /// Adds a reference from outside the heap, such as a local variable.
    pub fn add_reference(&mut self, origin: O, object: H::Object) -> io::Result<()> {
        let seen = self.heap.look(&object);
        if seen.kind != Kind::Leaf
            && let Some(place) = self.new_root(Some(origin), &object, seen.shape)?
        {
            self.follow(place, ITSELF, Tie::Static, object)?;
            self.end_turn();
        }
        Ok(())
    }

    fn new_root(&mut self, origin: Option<O>, object: &H::Object, shape: u32) -> io::Result<Option<Place>> {
        let Some(object) = self.heap.keep(object) else { return Ok(None) };
        let number = self.roots.len() as u32;
        self.roots.push(Root { origin, object });
        let node = self.graph.add_root(number, shape)?;
        Ok(Some(Place { node, next: 0, anchor: node.into() }))
    }

    /// Goes on until nothing is left, or `may_go_on` says no. Returns whether it got to the end.
    pub fn run(&mut self, mut may_go_on: impl FnMut(&mut Self) -> bool) -> io::Result<bool> {
        let (mut references, mut left_of_turn, mut until_check) = (Vec::new(), TURN, 0);
        loop {
            let Some((place, object)) = self.stack.pop() else {
                left_of_turn = TURN;
                if self.begin_turn() { continue } else { return Ok(true) }
            };
            if let Some(next) = self.heap.references(&object, place.next, &mut references) {
                self.stack.push((Place { next, ..place }, object));
            }
            let work = references.len() + 1;
            for (slot, tie, child) in references.drain(..).rev() {
                self.follow(place, slot, tie, child)?;
            }
            (left_of_turn, until_check) = (left_of_turn.saturating_sub(work), usize::saturating_sub(until_check, work));
            if self.stack.len() > DEEPEST_STACK || (left_of_turn == 0 && self.queue.len() < COMFORTABLE_QUEUE) {
                self.end_turn();
            }
            if until_check == 0 {
                until_check = TURN;
                if !may_go_on(self) {
                    return Ok(false);
                }
            }
        }
    }

    fn begin_turn(&mut self) -> bool {
        let (place, object) = match self.fresh_roots.pop_front() {
            Some(place) => {
                (place, self.heap.fetch(&self.roots[self.graph.first_path(place.node).root as usize].object))
            }
            None => match self.queue.pop_front() {
                Some((place, kept)) => (place, self.heap.fetch(&kept)),
                None => return false,
            },
        };
        self.stack.extend(object.map(|object| (place, object)));
        true
    }

    /// After this, the search holds no object strongly.
    pub fn end_turn(&mut self) {
        for (place, object) in self.stack.drain(..) {
            match self.heap.keep(&object).filter(|_| self.queue.len() < self.most_handles) {
                Some(kept) => self.queue.push_back((place, kept)),
                None => self.overflowed = true,
            }
        }
    }

    fn follow(&mut self, from: Place, slot: Slot, tie: Tie, object: H::Object) -> io::Result<()> {
        let seen = self.heap.look(&object);
        if seen.kind == Kind::Leaf {
            return Ok(());
        }
        let (cell, known) = self.graph.look_up(seen.address, seen.shape)?;
        if let Some(to) = known.filter(|_| seen.kind != Kind::Bare) {
            if to >= self.first_of_phase && !self.graph.is_root(to) && (tie != Tie::Soft || self.hold == Hold::Soft) {
                self.graph.link(Edge { from: from.node, slot, to })?;
            }
            return Ok(());
        }
        if tie == Tie::Soft && self.hold != Hold::Soft {
            match self.heap.keep(&object).filter(|_| self.soft.len() < self.most_handles) {
                Some(kept) => self.soft.push((from, slot, kept)),
                None => self.soft_overflowed = true,
            }
            return Ok(());
        }
        let from_shape = self.graph.shape(from.node);
        let anchor = match tie {
            Tie::Static => u64::from(from.node) << 32 | u64::from(slot),
            // One field of many objects is one anchor.
            Tie::Named => !(u64::from(from_shape) << 32 | u64::from(slot)),
            Tie::Plumbing | Tie::Soft => from.anchor,
        };
        if let Some(suspect) = seen.suspect.filter(|suspect| !self.entered.contains(suspect)) {
            let way_in = (suspect, anchor, from_shape, seen.shape);
            match self.samples.get(&way_in).copied() {
                Some((SAMPLES, latest)) => self.entries[latest].references += 1,
                sampled => {
                    let node = self.graph.add(from.node, slot, seen.shape)?;
                    if let Some(entry) = self.enter(suspect, node, &object) {
                        self.samples.insert(way_in, (sampled.map_or(1, |(count, _)| count + 1), entry));
                    }
                }
            }
        } else if seen.kind == Kind::Class && self.hold == Hold::Direct && self.heap.stays(&object) {
            // A chain need not tell how we got to it.
            self.add_root(None, &object)?;
        } else {
            let node = self.graph.add(from.node, slot, seen.shape)?;
            if seen.kind != Kind::Bare {
                self.graph.place(cell, node);
            }
            self.stack.push((Place { node, next: 0, anchor }, object));
        }
        Ok(())
    }

    fn enter(&mut self, suspect: LoaderId, node: NodeId, object: &H::Object) -> Option<usize> {
        self.overflowed |= self.entries.len() >= MOST_ENTRIES;
        let object = self.heap.keep(object).filter(|_| self.entries.len() < MOST_ENTRIES)?;
        self.entries.push(Entry { suspect, node, hold: self.hold, references: 1, object });
        Some(self.entries.len() - 1)
    }

    pub fn held(&self) -> HashSet<LoaderId> {
        self.entries.iter().map(|entry| entry.suspect).collect()
    }

    /// Begins a phase for roots that count only for a suspect that nothing else holds.
    pub fn begin_last_resort(&mut self) {
        (self.first_of_phase, self.hold) = (self.graph.len() as NodeId, Hold::Direct);
    }

    /// Begins a weaker phase: into the suspects that are held, or else through soft references. Returns whether
    /// there is one.
    pub fn weaken(&mut self) -> io::Result<bool> {
        self.first_of_phase = self.graph.len() as NodeId;
        let held = self.held();
        if held.len() > self.entered.len() {
            self.hold = if self.hold == Hold::Soft { Hold::Soft } else { Hold::ThroughSuspect };
            for entry in self.entries.iter().filter(|entry| !self.entered.contains(&entry.suspect)) {
                let place = Place { node: entry.node, next: 0, anchor: entry.node.into() };
                let kept = self.heap.fetch(&entry.object).and_then(|object| self.heap.keep(&object));
                self.queue.extend(kept.map(|kept| (place, kept)));
            }
            self.entered = held;
            return Ok(true);
        }
        if self.hold == Hold::Soft {
            return Ok(false);
        }
        (self.hold, self.overflowed) = (Hold::Soft, self.overflowed || self.soft_overflowed);
        for (from, slot, kept) in std::mem::take(&mut self.soft) {
            if let Some(object) = self.heap.fetch(&kept) {
                self.follow(from, slot, Tie::Soft, object)?;
                self.end_turn();
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
#[path = "search_tests.rs"]
mod tests;
