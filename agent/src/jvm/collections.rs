//! Reads the JDK's collections through their fields. They may change meanwhile, so a walk can miss or repeat an element.
#![deny(unsafe_code)]

use std::ops::ControlFlow::{self, Continue};

use super::{Jvm, Local, Ref};

/// Ends the walk of linked nodes that a data race has tied into a loop.
const LONGEST_CHAIN: usize = 10_000;
const MOST_WRAPPERS: usize = 8;

pub type Visit<'v, T> = &'v mut dyn FnMut(T) -> ControlFlow<()>;

impl<'a> Jvm<'a> {
    fn any_field(self, object: Ref, names: &[&str]) -> Option<Local<'a>> {
        names.iter().find_map(|name| self.field(object, name)?.object())
    }

    /// What is within `Collections.unmodifiableList` and its kin.
    fn unwrapped(self, collection: Ref) -> Option<Local<'a>> {
        let within = |outer: &Local| {
            self.layout(outer.get()).filter(|layout| layout.name().starts_with("java.util.Collections$"))?;
            self.any_field(outer.get(), &["c", "m"])
        };
        std::iter::successors(self.local(collection), within).take(MOST_WRAPPERS).last()
    }

    fn chain(self, first: Option<Local<'a>>, link: &'static str) -> impl Iterator<Item = Local<'a>> {
        std::iter::successors(first, move |node| self.any_field(node.get(), &[link])).take(LONGEST_CHAIN)
    }

    /// The elements of an array, a list or a hash set, or the values of a hash map.
    pub fn elements(self, collection: Ref, visit: Visit<Local<'a>>) -> ControlFlow<()> {
        if let Some(mut elements) = self.array_elements(collection) {
            return elements.try_for_each(visit);
        }
        let Some(unwrapped) = self.unwrapped(collection) else { return Continue(()) };
        let collection = unwrapped.get();
        let mut visit_part = |node: Ref, names: &[&str]| self.any_field(node, names).map_or(Continue(()), &mut *visit);
        if let Some(array) = self.any_field(collection, &["elementData", "array", "elements", "a", "queue"]) {
            return self.array_elements(array.get()).into_iter().flatten().try_for_each(visit);
        }
        if let Some(map) = self.any_field(collection, &["HashSet#map"]) {
            return self.entries(map.get(), &mut |entry| visit_part(entry.get(), &["key"]));
        }
        for name in
            ["Collections$SingletonList#element", "Collections$SingletonMap#v", "ImmutableCollections$List12#e0"]
        {
            visit_part(collection, &[name])?;
        }
        self.chain(self.any_field(collection, &["LinkedList#first"]), "next")
            .try_for_each(|node| visit_part(node.get(), &["item"]))?;
        self.entries(collection, &mut |entry| visit_part(entry.get(), &["value", "val"]))
    }

    /// The nodes of a hash map. Each has a `key`, and a `value` or `val`.
    pub fn entries(self, map: Ref, visit: Visit<Local<'a>>) -> ControlFlow<()> {
        let Some(map) = self.unwrapped(map) else { return Continue(()) };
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
