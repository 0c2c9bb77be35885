//! Follows paths such as `resources.context.name` or `ucp.path[]` through fields and the JDK's collections.
#![deny(unsafe_code)]

use std::ops::ControlFlow::{self, Break, Continue};

use super::{Jvm, Local, Ref, Value};

/// Ends the walk of a hash bucket that a data race has tied into a loop.
const LONGEST_BUCKET: usize = 10_000;

type Visit<'v, T> = &'v mut dyn FnMut(T) -> ControlFlow<()>;

impl<'a> Jvm<'a> {
    /// Calls `visit` with each value at the end of a path. A step that is null or missing leads to none.
    pub fn walk(self, start: Ref, path: &str, visit: Visit<Value<'a>>) -> ControlFlow<()> {
        let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
        let mut go_on = |value: Value<'a>| match (rest, value) {
            (None, value) => visit(value),
            (Some(rest), Value::Object(object)) => self.walk(object.get(), rest, visit),
            (Some(_), _) => Continue(()),
        };
        match step.strip_suffix("[]") {
            None => self.field(start, step).map_or(Continue(()), go_on),
            Some(name) => self.object_at(start, name).map_or(Continue(()), |collection| {
                self.elements(collection.get(), &mut |element| go_on(Value::Object(element)))
            }),
        }
    }

    /// The elements of an array or list, or the values of a map.
    pub fn elements(self, collection: Ref, visit: Visit<Local<'a>>) -> ControlFlow<()> {
        if let Some(mut elements) = self.array_elements(collection) {
            return elements.try_for_each(visit);
        }
        let field = |object: Ref, names: &[&str]| names.iter().find_map(|name| self.field(object, name)?.object());
        if let Some(array) = field(collection, &["elementData", "array", "elements"]) {
            return self.array_elements(array.get()).into_iter().flatten().try_for_each(visit);
        }
        let Some(table) = field(collection, &["table"]) else { return Continue(()) };
        for bucket in self.array_elements(table.get()).into_iter().flatten() {
            // A bucket that has become a tree still links its entries from `first`.
            let first = field(bucket.get(), &["first"]).unwrap_or(bucket);
            std::iter::successors(Some(first), |entry| field(entry.get(), &["next"]))
                .take(LONGEST_BUCKET)
                .filter_map(|entry| field(entry.get(), &["value", "val"]))
                .try_for_each(&mut *visit)?;
        }
        Continue(())
    }

    pub fn value_at(self, start: Ref, path: &str) -> Option<Value<'a>> {
        let mut first = None;
        let _ = self.walk(start, path, &mut |value| {
            first = Some(value);
            Break(())
        });
        first
    }

    pub fn object_at(self, start: Ref, path: &str) -> Option<Local<'a>> {
        self.value_at(start, path)?.object()
    }

    pub fn text_at(self, start: Ref, path: &str) -> Option<String> {
        self.text(self.value_at(start, path)?)
    }

    pub fn texts_at(self, start: Ref, path: &str, most: usize) -> Vec<String> {
        let mut texts = Vec::new();
        let _ = self.walk(start, path, &mut |value| {
            texts.extend(self.text(value));
            if texts.len() < most { Continue(()) } else { Break(()) }
        });
        texts
    }

    /// What `toString` would say, for the few types where fields tell it.
    fn text(self, value: Value) -> Option<String> {
        let object = match value {
            Value::Boolean(flag) => return Some(flag.to_string()),
            Value::Number(number) => return Some(number.to_string()),
            Value::Object(object) => object,
        };
        let part = |name| self.string(self.field(object.get(), name)?.object()?.get());
        self.string(object.get()).or_else(|| match self.layout(object.get())? {
            layout if layout.extends("java.lang.Enum") => part("Enum#name"),
            layout if layout.extends("java.io.File") => part("File#path"),
            // Without the user and the query, either of which can hold a secret.
            layout if layout.name() == "java.net.URL" => Some(match part("host").filter(|host| !host.is_empty()) {
                Some(host) => format!("{}://{host}{}", part("protocol")?, part("path")?),
                None => format!("{}:{}", part("protocol")?, part("path")?),
            }),
            _ => None,
        })
    }
}
