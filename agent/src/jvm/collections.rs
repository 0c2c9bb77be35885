//! Reads the JDK's collections through their fields. They may change meanwhile, so a walk can miss or repeat an element.
#![deny(unsafe_code)]

use std::ops::ControlFlow::{self, Continue};

use super::{Jvm, Local, Ref};

/// Ends the walk of linked nodes that a data race has tied into a loop.
const LONGEST_CHAIN: usize = 10_000;
const MOST_WRAPPERS: usize = 8;

pub type Visit<'v, T> = &'v mut dyn FnMut(T) -> ControlFlow<()>;

#[derive(Clone, Copy)]
enum Build {
    /// Another collection is in this field.
    Wrapper(&'static str),
    Array(&'static str),
    Fields(&'static [&'static str]),
    /// The keys of the map in this field.
    Keys(&'static str),
    LinkedList,
    HashMap,
}

/// By the class within `java.util`, or a superclass.
const BUILDS: &[(&str, Build)] = &[
    ("ArrayList", Build::Array("elementData")),
    ("HashMap", Build::HashMap),
    ("concurrent.ConcurrentHashMap", Build::HashMap),
    ("Hashtable", Build::HashMap),
    ("Vector", Build::Array("elementData")),
    ("ArrayDeque", Build::Array("elements")),
    ("Arrays$ArrayList", Build::Array("a")),
    ("concurrent.CopyOnWriteArrayList", Build::Array("array")),
    ("ImmutableCollections$ListN", Build::Array("elements")),
    ("ImmutableCollections$SetN", Build::Array("elements")),
    ("ImmutableCollections$List12", Build::Fields(&["e0", "e1"])),
    ("ImmutableCollections$Set12", Build::Fields(&["e0", "e1"])),
    ("LinkedList", Build::LinkedList),
    ("HashSet", Build::Keys("map")),
    ("concurrent.ConcurrentHashMap$KeySetView", Build::Keys("map")),
    ("concurrent.CopyOnWriteArraySet", Build::Wrapper("al")),
    ("Collections$SetFromMap", Build::Keys("m")),
    ("Collections$SingletonList", Build::Fields(&["element"])),
    ("Collections$SingletonSet", Build::Fields(&["element"])),
    ("Collections$SingletonMap", Build::Fields(&["v"])),
    ("Collections$EmptyList", Build::Fields(&[])),
    ("Collections$EmptySet", Build::Fields(&[])),
    ("Collections$EmptyMap", Build::Fields(&[])),
    ("Collections$UnmodifiableCollection", Build::Wrapper("c")),
    ("Collections$SynchronizedCollection", Build::Wrapper("c")),
    ("Collections$UnmodifiableMap", Build::Wrapper("m")),
    ("Collections$SynchronizedMap", Build::Wrapper("m")),
];

impl<'a> Jvm<'a> {
    fn any_field(self, object: Ref, names: &[&str]) -> Option<Local<'a>> {
        names.iter().find_map(|name| self.field(object, name)?.object())
    }

    /// The collection within any wrappers. `None` if it is of no class that we can read.
    fn unwrapped(self, collection: Ref) -> Option<(Local<'a>, Build)> {
        let mut collection = self.local(collection)?;
        for _ in 0..MOST_WRAPPERS {
            let layout = self.layout(collection.get())?;
            let mut classes = layout.0.iter().filter_map(|(class, _)| class.strip_prefix("java.util."));
            match classes.find_map(|class| BUILDS.iter().find(|(known, _)| *known == class))?.1 {
                Build::Wrapper(name) => collection = self.any_field(collection.get(), &[name])?,
                build => return Some((collection, build)),
            }
        }
        None
    }

    pub(super) fn is_collection(self, object: Ref) -> bool {
        let is_map = |map: Local| matches!(self.unwrapped(map.get()), Some((_, Build::HashMap)));
        match self.unwrapped(object) {
            Some((set, Build::Keys(name))) => self.any_field(set.get(), &[name]).is_some_and(is_map),
            Some(_) => true,
            None => self.array_elements(object).is_some(),
        }
    }

    fn chain(self, first: Option<Local<'a>>, link: &'static str) -> impl Iterator<Item = Local<'a>> {
        std::iter::successors(first, move |node| self.any_field(node.get(), &[link])).take(LONGEST_CHAIN)
    }

    /// The elements of an array, a list or a hash set, or the values of a hash map.
    pub fn elements(self, collection: Ref, visit: Visit<Local<'a>>) -> ControlFlow<()> {
        if let Some(mut elements) = self.array_elements(collection) {
            return elements.try_for_each(visit);
        }
        let Some((unwrapped, build)) = self.unwrapped(collection) else { return Continue(()) };
        let part = |name| self.any_field(unwrapped.get(), &[name]);
        let mut visit_part =
            |node: Local, names: &[&str]| self.any_field(node.get(), names).map_or(Continue(()), &mut *visit);
        match build {
            Build::Array(name) | Build::Wrapper(name) => part(name).map_or(Continue(()), |array| {
                self.array_elements(array.get()).into_iter().flatten().try_for_each(visit)
            }),
            Build::Fields(names) => names.iter().copied().filter_map(part).try_for_each(visit),
            Build::Keys(name) => {
                part(name).map_or(Continue(()), |map| self.entries(map.get(), &mut |entry| visit_part(entry, &["key"])))
            }
            Build::LinkedList => self.chain(part("first"), "next").try_for_each(|node| visit_part(node, &["item"])),
            Build::HashMap => self.entries(unwrapped.get(), &mut |entry| visit_part(entry, &["value", "val"])),
        }
    }

    /// The nodes of a hash map. Each has a `key`, and a `value` or `val`.
    pub fn entries(self, map: Ref, visit: Visit<Local<'a>>) -> ControlFlow<()> {
        let Some((map, Build::HashMap)) = self.unwrapped(map) else { return Continue(()) };
        if let Some(head) = self.any_field(map.get(), &["LinkedHashMap#head"]) {
            return self.chain(Some(head), "after").try_for_each(visit);
        }
        // A concurrent map that is growing has moved some of its buckets to the next table.
        for table in ["table", "nextTable"].into_iter().filter_map(|name| self.any_field(map.get(), &[name])) {
            for bucket in self.array_elements(table.get()).into_iter().flatten() {
                // A bucket that has become a tree still links its entries from `first`.
                let first = self.any_field(bucket.get(), &["first"]).unwrap_or(bucket);
                self.chain(Some(first), "next").try_for_each(&mut *visit)?;
            }
        }
        Continue(())
    }
}
