//! Follows paths such as `resources.context.name` or `ucp.path[]` through fields and the JDK's collections.
#![deny(unsafe_code)]

use std::ops::ControlFlow::{self, Break, Continue};

use loaderwatch_protocol::field_path::{self, Step};

use super::collections::Visit;
use super::{Jvm, Local, Ref, Value};

/// Of the objects at each step, these many are asked whether they have the next field.
const SAMPLES: usize = 8;

impl<'a> Jvm<'a> {
    /// Calls `visit` with each value at the end of a path. A step that is null or missing leads to none.
    pub fn walk(self, start: Ref, path: &str, visit: Visit<Value<'a>>) -> ControlFlow<()> {
        let Some((step, rest)) = field_path::split(path) else {
            return self.local(start).map(Value::Object).map_or(Continue(()), visit);
        };
        self.step(start, &step, &mut |value| match value {
            value if rest.is_empty() => visit(value),
            Value::Object(object) => self.walk(object.get(), rest, visit),
            _ => Continue(()),
        })
    }

    fn step(self, from: Ref, step: &Step, visit: Visit<Value<'a>>) -> ControlFlow<()> {
        match step {
            Step::Field(name) => self.field(from, name).map_or(Continue(()), visit),
            Step::Each => self.elements(from, &mut |element| visit(Value::Object(element))),
            Step::Choice(choice) => {
                let mut has_led = false;
                field_path::alternatives(choice).try_for_each(|path| match has_led {
                    true => Continue(()),
                    false => self.walk(from, path, &mut |value| {
                        has_led = true;
                        visit(value)
                    }),
                })
            }
        }
    }

    /// Why a path can lead nowhere, as opposed to a field on the way that happens to be null.
    pub fn missing_field(self, start: Ref, path: &str) -> Option<String> {
        let (step, rest) = field_path::split(path)?;
        let class = || self.class_of(start).and_then(|class| self.class_name(class.get())).unwrap_or_default();
        let lacks = match step {
            Step::Field(name) => match self.layout(start).as_ref().and_then(|layout| layout.instance_field(name)) {
                None => Some(format!("{} has no field {name}", class())),
                Some(field) => field
                    .signature
                    .starts_with(['B', 'S', 'C', 'F', 'D'])
                    .then(|| format!("the type of {}.{name} cannot be read", class())),
            },
            Step::Choice(choice) => {
                let causes = field_path::alternatives(choice).map(|path| self.missing_field(start, path));
                causes.collect::<Option<Vec<_>>>().and_then(|causes| causes.into_iter().next())
            }
            Step::Each => {
                (!self.is_collection(start)).then(|| format!("{} is no collection that can be read", class()))
            }
        };
        // Elements can be of several classes, and one that has the field is enough.
        let mut causes = Vec::new();
        let _ = self.step(start, &step, &mut |value| {
            causes.push(value.object().and_then(|object| self.missing_field(object.get(), rest)));
            if causes.len() < SAMPLES && causes.last() != Some(&None) { Continue(()) } else { Break(()) }
        });
        lacks.or(causes.pop().flatten())
    }

    /// The first object at the end of a path that is wanted.
    pub fn find_at(self, start: Ref, path: &str, is_wanted: impl Fn(Ref) -> bool) -> Option<Local<'a>> {
        let mut found = None;
        let _ = self.walk(start, path, &mut |value| {
            found = value.object().filter(|object| is_wanted(object.get()));
            if found.is_some() { Break(()) } else { Continue(()) }
        });
        found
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
            texts.extend(self.text(value).map(without_user));
            if texts.len() < most { Continue(()) } else { Break(()) }
        });
        texts
    }

    /// What `toString` would say, for the few types where fields tell it.
    pub fn text(self, value: Value) -> Option<String> {
        let object = match value {
            Value::Boolean(flag) => return Some(flag.to_string()),
            Value::Number(number) => return Some(number.to_string()),
            Value::Object(object) => object,
        };
        let part = |name| self.string(self.field(object.get(), name)?.object()?.get());
        self.string(object.get()).or_else(|| match self.layout(object.get())? {
            layout if layout.extends("java.lang.Enum") => part("Enum#name"),
            layout if layout.extends("java.io.File") => part("File#path"),
            layout if layout.name() == "java.util.concurrent.atomic.AtomicBoolean" => {
                Some((self.field(object.get(), "value")?.number()? != 0).to_string())
            }
            layout if layout.name() == "org.osgi.framework.Version" => {
                let number = |name| self.text_at(object.get(), name);
                let qualifier = part("qualifier").filter(|qualifier| !qualifier.is_empty());
                Some(
                    [number("major"), number("minor"), number("micro"), qualifier]
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>()
                        .join("."),
                )
            }
            // Without the user and the query, either of which can hold a secret.
            layout if layout.name() == "java.net.URL" => Some(match part("host").filter(|host| !host.is_empty()) {
                Some(host) => format!("{}://{host}{}", part("protocol")?, part("path")?),
                None => without_user(format!("{}:{}", part("protocol")?, part("path")?)),
            }),
            _ => None,
        })
    }
}

/// A `jar:` URL has another within its path, and a loader may keep URLs as strings.
fn without_user(mut url: String) -> String {
    if let Some(start) = url.find("://").map(|at| at + 3)
        && let Some(end) = url[start..].split('/').next().and_then(|authority| authority.rfind('@'))
    {
        url.replace_range(start..=start + end, "");
    }
    url
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_password_stays_in_a_url() {
        assert_eq!(super::without_user("jar:http://me:p@ss@host/a@b.jar!/".into()), "jar:http://host/a@b.jar!/");
        assert_eq!(super::without_user("file:///a@b.jar".into()), "file:///a@b.jar");
    }
}
