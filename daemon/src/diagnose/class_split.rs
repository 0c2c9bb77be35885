//! One name, two loaders: a failed cast, a loader constraint, or a provider that is "not a subtype".

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::{Fault, LinkageError};
use loaderwatch_protocol::facts::{Loader, LoaderState};

use super::evidence::{self, item};
use super::lifetime::current;
use super::linkage;
use crate::class_path::Background;
use crate::model::Jvm;
use crate::names;
use crate::report::Finding;

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    linkage::errors(jvm, Fault::Split).map(|(error, background)| explain(jvm, error, background, now)).collect()
}

fn explain(jvm: &Jvm, error: &LinkageError, background: Option<&Background>, now: Millis) -> Finding {
    let mut evidence: Vec<_> =
        error.definitions.iter().map(|defined| item("defined by", [linkage::definition(jvm, defined, now)])).collect();
    let side =
        |(party, definition): &(loaderwatch_protocol::facts::Party, loaderwatch_protocol::class_path::Definition)| {
            (current(jvm, &party.loader, now), definition.source.as_deref().map(names::entry))
        };
    let mut sides: Vec<(Loader, Option<String>)> = error.definitions.iter().map(side).collect();
    // A constraint can fail before the second loader has defined its copy.
    let copies = background.map_or(&[][..], |background| &background.copies);
    if let Some(copy) = copies.iter().find(|copy| sides.len() == 1 && copy.loader != sides[0].0.id) {
        evidence.push(item("also in", [evidence::copy(jvm, copy)]));
        sides.extend(jvm.facts.loaders.get(&copy.loader).map(|loader| (loader.clone(), Some(copy.source.clone()))));
    }
    let jar = |side: &(Loader, Option<String>)| {
        side.1.as_deref().map_or(error.class.clone(), |source| names::file_name(source).into())
    };
    let is_above = |upper: &Loader, lower: &Loader| jvm.facts.ancestry(lower.id).any(|loader| loader.id == upper.id);
    let (which, fix) = match &sides[..] {
        [one, other, ..] => {
            let (older, newer) = if one.0.id < other.0.id { (one, other) } else { (other, one) };
            let (old, new) = (names::loader_with_generation(&older.0), names::loader_with_generation(&newer.0));
            match () {
                () if older.0.state() != LoaderState::Running && !is_above(&older.0, &newer.0) => (
                    format!("{new}, and the stopped {old}"),
                    "An object of the stopped generation has outlived it, in a cache, a session or a static field of a shared library. Clear that when the application stops; a loader_leak finding shows where it is.".into(),
                ),
                () if is_above(&older.0, &newer.0) => (format!("{new}, and above it {old}"), format!("Remove {} from {}, so that both use the parent's {}.", jar(newer), names::loader(&newer.0), jar(older))),
                () => (format!("{new}, and {old}"), format!("Objects of this class pass between the two, so move {} to a parent of both, and out of each.", jar(newer))),
            }
        }
        _ => ("two loaders".into(), format!("Keep the jar with {} only in a loader that both share.", error.class)),
    };
    Finding {
        summary: format!("{} is two different classes, in {which}", error.class),
        fix,
        loaders: sides.iter().map(|(loader, _)| loader.id).collect(),
        copies_of_class: copies.to_vec(),
        ..linkage::finding(jvm, error, &error.class, now, evidence)
    }
}
