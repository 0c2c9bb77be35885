//! A class-path entry is corrupt, gone or replaced.

use loaderwatch_protocol::Millis;

use super::evidence::{self, item};
use crate::class_path::{Damage, Unreadable};
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Severity, timestamp};

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    jvm.class_paths.unreadable.iter().filter_map(|entry| explain(jvm, entry, now)).collect()
}

fn explain(jvm: &Jvm, Unreadable { loader, location, damage }: &Unreadable, now: Millis) -> Option<Finding> {
    let loader = jvm.facts.loaders.get(loader).filter(|loader| {
        loader.collected_at.is_none() && (loader.stopped_at.is_none() || loader.stopped_by_shutdown)
    })?;
    let path = location.to_string();
    let (cause, state, fix) = match damage {
        Damage::Corrupt(why) => (
            "corrupt",
            format!("cannot be read: {why}"),
            "The JVM skips such an entry without a word. Get the file again, and restart the application.",
        ),
        Damage::Gone => (
            "gone",
            "has been deleted".into(),
            "The JVM still reads the file that it has open, but the next start will lack it. Put it back, or restart the application without it.",
        ),
        Damage::Replaced => (
            "replaced",
            "has been replaced since it was opened".into(),
            "The JVM still uses the old file's directory, so a class that it has yet to load can fail or be stale. Restart the application.",
        ),
    };
    Some(Finding {
        severity: Severity::Warning,
        summary: format!("{}, on the class path of {}, {state}", names::file_name(&path), names::loader(loader)),
        fix: fix.into(),
        fingerprint: format!("{} {} {cause}", names::loader_identity(loader), names::library_label(&path)),
        count: 1,
        first_seen: timestamp(loader.born_at),
        last_seen: timestamp(loader.born_at),
        evidence: vec![item("entry", [path.clone()]), item("loader", [evidence::loader_with_state(loader, now)])],
        app: loader.app.clone(),
        cause: Some(cause.into()),
        ..Finding::default()
    })
}
