//! The references that a search has followed, in a few bytes each and with no handle on any object.
//!
//! Objects are recognised by address. An identity hash would revoke a biased lock at a safepoint on JDK 8, and a
//! table of references would have to live on the Java heap. The price is that a collection can move objects under a
//! search: one is then visited twice, or, rarely, taken for another of its class. So each chain is read again.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::io;

use foldhash::HashMap;

use super::arena::Arena;

pub type NodeId = u32;
/// Which of an object's references an edge is. Only the heap knows what it means.
pub type Slot = u32;

const NO_PARENT: NodeId = NodeId::MAX;
/// An object with a reference in it takes 16 bytes at least, so no two share a cell.
const CELL_BITS: u32 = 4;
const PAGE_BITS: u32 = 6;
const BOOK_BITS: u32 = 8;
/// A search backwards gives up here, at an object that very many others refer to.
const MOST_BACKWARD_STEPS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: NodeId,
    pub slot: Slot,
    pub to: NodeId,
}

pub struct Path {
    /// The number that the root was added with.
    pub root: u32,
    pub edges: Vec<Edge>,
}

/// What to do with a root that a search backwards has reached.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Take,
    LastResort,
    Pass,
}

#[derive(Default)]
pub struct Graph {
    /// The parent, the parent's slot or the root's number, and the shape.
    nodes: Arena<[u32; 3]>,
    /// The edges to objects that were known already: to, from and slot.
    more_edges: Arena<[u32; 3]>,
    sorted_edges: usize,
    /// By address: books of pages of cells, each holding the index of the next plus one.
    cells: Arena<u32>,
    books: HashMap<u64, u32>,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn bytes(&self) -> usize {
        self.nodes.bytes() + self.more_edges.bytes() + self.cells.bytes()
    }

    pub fn shape(&self, node: NodeId) -> u32 {
        self.nodes[node][2]
    }

    pub fn is_root(&self, node: NodeId) -> bool {
        self.nodes[node][0] == NO_PARENT
    }

    pub fn add_root(&mut self, number: u32, shape: u32) -> io::Result<NodeId> {
        self.nodes.push([NO_PARENT, number, shape])
    }

    pub fn add(&mut self, parent: NodeId, slot: Slot, shape: u32) -> io::Result<NodeId> {
        self.nodes.push([parent, slot, shape])
    }

    /// Dropped once there are too many, which bounds the memory per object and only hides roundabout chains.
    pub fn link(&mut self, edge: Edge) -> io::Result<()> {
        if self.more_edges.len() < self.nodes.len() / 2 + 1_000_000 {
            self.more_edges.push([edge.to, edge.from, edge.slot])?;
        }
        Ok(())
    }

    /// The place for an address, and the node that is there if it has this shape.
    pub fn look_up(&mut self, address: u64, shape: u32) -> io::Result<(u32, Option<NodeId>)> {
        let within = |bits: u32, below: u32| (address >> below) as u32 & ((1 << bits) - 1);
        let book = match self.books.entry(address >> (CELL_BITS + PAGE_BITS + BOOK_BITS)) {
            Entry::Occupied(book) => *book.get(),
            Entry::Vacant(place) => *place.insert(self.cells.grow(1 << BOOK_BITS)?),
        };
        let page = book + within(BOOK_BITS, CELL_BITS + PAGE_BITS);
        if self.cells[page] == 0 {
            self.cells[page] = self.cells.grow(1 << PAGE_BITS)? + 1;
        }
        let cell = self.cells[page] - 1 + within(PAGE_BITS, CELL_BITS);
        Ok((cell, self.cells[cell].checked_sub(1).filter(|node| self.shape(*node) == shape)))
    }

    pub fn place(&mut self, cell: u32, node: NodeId) {
        self.cells[cell] = node + 1;
    }

    /// Must come between the last `link` and a search backwards.
    pub fn sort(&mut self) {
        let mut end = 0;
        for chunk in self.more_edges.chunks_mut() {
            end += chunk.len();
            if end > self.sorted_edges {
                chunk.sort_unstable_by_key(|edge| edge[0]);
            }
        }
        self.sorted_edges = end;
    }

    fn first_edge(&self, to: NodeId) -> Option<Edge> {
        let [from, slot, _] = self.nodes[to];
        (from != NO_PARENT).then_some(Edge { from, slot, to })
    }

    fn edges_to(&self, to: NodeId) -> impl Iterator<Item = Edge> {
        let more = self.more_edges.chunks().flat_map(move |chunk| {
            let from_here = &chunk[chunk.partition_point(|edge| edge[0] < to)..];
            from_here.iter().take_while(move |edge| edge[0] == to).map(move |edge| Edge {
                from: edge[1],
                slot: edge[2],
                to,
            })
        });
        self.first_edge(to).into_iter().chain(more)
    }

    /// The way by which the search first came to a node.
    pub fn first_path(&self, to: NodeId) -> Path {
        let mut edges: Vec<Edge> =
            std::iter::successors(self.first_edge(to), |edge| self.first_edge(edge.from)).collect();
        edges.reverse();
        Path { root: self.nodes[edges.first().map_or(to, |edge| edge.from)][1], edges }
    }

    /// The shortest way to a node over edges that are `allowed`, from a root that is chosen.
    pub fn shortest_path(
        &self,
        to: NodeId,
        allowed: impl Fn(Edge) -> bool,
        choose: impl Fn(u32) -> Choice,
    ) -> Option<Path> {
        let mut onward: HashMap<NodeId, Option<Edge>> = HashMap::from_iter([(to, None)]);
        let (mut queue, mut best, mut steps) = (VecDeque::from([to]), None, 0);
        while let Some(node) = queue.pop_front() {
            match self.is_root(node).then(|| choose(self.nodes[node][1])) {
                Some(Choice::Take) => {
                    best = Some(node);
                    break;
                }
                Some(Choice::LastResort) => best = best.or(Some(node)),
                Some(Choice::Pass) | None => {}
            }
            for edge in self.edges_to(node).take(MOST_BACKWARD_STEPS - steps) {
                steps += 1;
                if let (Entry::Vacant(place), true) = (onward.entry(edge.from), allowed(edge)) {
                    place.insert(Some(edge));
                    queue.push_back(edge.from);
                }
            }
        }
        let edges = std::iter::successors(onward[&best?], |edge| onward[&edge.to]).collect();
        Some(Path { root: self.nodes[best?][1], edges })
    }
}
