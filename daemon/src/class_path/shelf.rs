//! The classes of one search path, by name. Loaders with the same path share one.

use std::sync::Arc;

use loaderwatch_protocol::class_path::Standing;

use super::archive::{Archive, Class};

#[derive(Default)]
pub struct Shelf {
    pub entries: Vec<(Arc<Archive>, Standing)>,
    /// The hash of a name, the entry and the class, in that order. So copies of one class are together, the first first.
    places: Vec<(u64, u32, u32)>,
}

#[derive(Clone, Copy)]
pub struct Place<'s> {
    pub archive: &'s Arc<Archive>,
    pub standing: Standing,
    pub class: &'s Class,
}

fn hash(name: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes())
}

impl<'s> Place<'s> {
    /// With slashes.
    pub fn name(&self) -> &'s str {
        self.archive.name(self.class)
    }

    /// Why a JVM of this release does not look at it.
    pub fn ignored(&self, java: u32) -> Option<String> {
        match self.class.release {
            _ if self.standing == Standing::Skipped => {
                Some("the JVM could not open it when it first tried, and does not try again".into())
            }
            0 => None,
            release if release > java => Some(format!("it is for Java {release} and later")),
            _ if self.archive.stamp.is_none() => Some("only a jar can have copies for several releases".into()),
            _ if !self.archive.is_multi_release => Some("the jar's manifest lacks Multi-Release: true".into()),
            _ => None,
        }
    }
}

impl Shelf {
    pub fn new(entries: Vec<(Arc<Archive>, Standing)>) -> Shelf {
        let mut places = Vec::with_capacity(entries.iter().map(|(archive, _)| archive.classes.len()).sum());
        for ((archive, _), entry) in entries.iter().zip(0..) {
            places.extend(
                archive.classes.iter().zip(0..).map(|(class, index)| (hash(archive.name(class)), entry, index)),
            );
        }
        places.sort_unstable();
        Shelf { entries, places }
    }

    fn resolve(&self, places: &[(u64, u32, u32)]) -> Vec<Place<'_>> {
        let place = |(_, entry, class): &(u64, u32, u32)| {
            let (archive, standing) = &self.entries[*entry as usize];
            (*entry, Place { archive, standing: *standing, class: &archive.classes[*class as usize] })
        };
        let mut places: Vec<_> = places.iter().map(place).collect();
        places.sort_by_key(|(entry, place)| (*entry, std::cmp::Reverse(place.class.release)));
        places.into_iter().map(|(_, place)| place).collect()
    }

    fn with_hash(&self, hash: u64) -> &[(u64, u32, u32)] {
        let from_here = &self.places[self.places.partition_point(|place| place.0 < hash)..];
        &from_here[..from_here.iter().take_while(|place| place.0 == hash).count()]
    }

    /// In the order in which the loader would meet them. The name has slashes.
    pub fn copies(&self, name: &str) -> Vec<Place<'_>> {
        let mut copies = self.resolve(self.with_hash(hash(name)));
        copies.retain(|place| place.name() == name);
        copies
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(|(archive, _)| archive.classes.iter().map(|class| archive.name(class)))
    }

    /// The names that it has more than once, or that one of `others` has too.
    pub fn contested<'s>(&'s self, others: &'s [&Shelf]) -> impl Iterator<Item = &'s str> {
        let groups = self.places.chunk_by(|one, next| one.0 == next.0);
        let groups = groups
            .filter(|group| group.len() > 1 || others.iter().any(|other| !other.with_hash(group[0].0).is_empty()));
        groups.map(|group| self.resolve(&group[..1])[0].name())
    }
}
