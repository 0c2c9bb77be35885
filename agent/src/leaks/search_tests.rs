//! The search on made-up heaps.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::leaks::graph::Choice;

/// Objects are numbers, and object 0 is the root. Those from 1000 to 1999 are suspect 1's, and so on.
#[derive(Default)]
struct MadeUp(HashMap<u32, Vec<(Tie, u32)>>);

impl Heap for MadeUp {
    type Object = u32;
    type Kept = u32;

    fn look(&mut self, object: &u32) -> Sighting {
        let suspect = (1000..10_000).contains(object).then_some(u64::from(object / 1000));
        Sighting { address: u64::from(*object) * 24, shape: 0, kind: Kind::Plain, suspect }
    }

    fn references(&mut self, object: &u32, start: u32, into: &mut Vec<(Slot, Tie, u32)>) -> Option<u32> {
        let rest = &self.0.get(object)?[start as usize..];
        // The slot is the child, so that a path can be read off its edges.
        into.extend(rest.iter().take(64).map(|(tie, child)| (*child, *tie, *child)));
        (rest.len() > 64).then_some(start + 64)
    }

    fn stays(&self, _: &u32) -> bool {
        false
    }

    fn keep(&self, object: &u32) -> Option<u32> {
        Some(*object)
    }

    fn fetch(&self, kept: &u32) -> Option<u32> {
        Some(*kept)
    }
}

fn started(strong: &[(u32, u32)], soft: &[(u32, u32)]) -> Search<MadeUp, ()> {
    let mut heap = MadeUp::default();
    for (tie, edges) in [(Tie::Plumbing, strong), (Tie::Soft, soft)] {
        edges.iter().for_each(|(from, to)| heap.0.entry(*from).or_default().push((tie, *to)));
    }
    let mut search = Search::new(heap, 100_000);
    search.add_root(None, &0).unwrap();
    search
}

/// Each entry's hold, and the objects on the shortest way to it.
fn found(strong: &[(u32, u32)], soft: &[(u32, u32)]) -> Vec<(Hold, Vec<u32>)> {
    let mut search = started(strong, soft);
    while search.run(|_| true).unwrap() && search.weaken().unwrap() {}
    search.graph.sort();
    let way = |entry: &Entry<u32>| {
        let path = search.graph.shortest_path(entry.node, |_| true, |_| Choice::Take).unwrap();
        (entry.hold, path.edges.iter().map(|edge| edge.slot).collect())
    };
    search.entries.iter().map(way).collect()
}

#[test]
fn a_chain_runs_through_another_suspect_only_for_want_of_a_direct_one() {
    let edges = [(0, 1000), (1000, 2000), (1000, 3000), (0, 1), (1, 2), (2, 2001)];
    let found = found(&edges, &[]);
    assert_eq!(found.len(), 3);
    assert!(found.contains(&(Hold::Direct, vec![1, 2, 2001])));
    assert!(found.contains(&(Hold::ThroughSuspect, vec![1000, 3000])));
}

#[test]
fn a_soft_short_cut_does_not_hide_a_strong_hold() {
    let found = found(&[(0, 1), (1, 2), (2, 3), (3, 1000), (4, 2000), (4, 3)], &[(0, 3), (0, 4)]);
    assert_eq!(found, [(Hold::Direct, vec![1, 2, 3, 1000]), (Hold::Soft, vec![4, 2000])]);
}

#[test]
fn a_huge_structure_does_not_keep_the_search_from_a_small_one() {
    let long_list = (10_000..200_000).map(|link| (link, link + 1));
    let edges: Vec<_> = [(0, 10_000), (0, 1), (1, 1000)].into_iter().chain(long_list).collect();
    let mut search = started(&edges, &[]);
    assert!(!search.run(|search| search.graph.len() < 5_000).unwrap());
    assert_eq!(search.entries.len(), 1);
}

#[test]
fn a_crowd_of_like_references_is_sampled_and_counted() {
    let mut search = started(&[(0, 1000); 500], &[]);
    search.run(|_| true).unwrap();
    assert_eq!(search.entries.len(), SAMPLES);
    assert_eq!(search.entries.iter().map(|entry| entry.references).sum::<u64>(), 500);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]
    #[test]
    fn the_chain_is_as_short_as_any(edges in prop::collection::vec((0..30u32, 1..30u32), 0..90), last in 0..30u32) {
        let mut distances = HashMap::from_iter([(0, 0)]);
        for distance in 0..30 {
            let next: Vec<u32> =
                edges.iter().filter(|(from, _)| distances.get(from) == Some(&distance)).map(|(_, to)| *to).collect();
            next.into_iter().for_each(|to| _ = distances.entry(to).or_insert(distance + 1));
        }
        let found = found(&[&edges[..], &[(last, 1000)]].concat(), &[]);
        prop_assert_eq!(found.first().map(|(_, way)| way.len() - 1), distances.get(&last).copied());
    }
}
