//! A library could not be loaded, for a reason other than a conflict.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::Library;
use loaderwatch_protocol::natives::{Failure, Folder, Unbound, is_same_library};

use super::evidence::{self, item};
use super::{lifetime, load_cause, native_wrong_loader};
use crate::model::{Jvm, Status};
use crate::names;
use crate::report::{Evidence, Finding, Involved, Severity, timestamp};

/// Libraries try several places in a row, so a failure is judged only after this long, or sooner by a `check`.
const PATIENCE: Millis = 10_000;
pub const FALLBACK_TIME: Millis = 1_000;
/// Attempts this close together belong to one sequence.
const SEQUENCE: Millis = 60_000;

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    let is_ripe = |failure: &&Failure| {
        jvm.status != Status::Running
            || now >= failure.since + PATIENCE
            || jvm.checked_at >= failure.since + FALLBACK_TIME
    };
    let failures = jvm.facts.failures.values().filter(is_ripe).filter(|failure| !is_overshadowed(jvm, failure));
    // A fallback that worked is no event worth a line, even in the report of a JVM that has ended.
    let failures = failures.filter(|failure| failure.overcome_at.is_none() || consequence(jvm, failure).is_some());
    let unexplained = native_wrong_loader::unexplained(jvm)
        .filter(|unbound| !jvm.facts.failures.values().any(|failure| follows(jvm, unbound, failure)));
    failures
        .map(|failure| explain(jvm, failure, now))
        .chain(unexplained.map(|unbound| never_loaded(jvm, unbound, now)))
        .collect()
}

/// When the youngest failure can be judged: by a check, and unasked.
pub fn ripe_at(jvm: &Jvm) -> Option<(Millis, Millis)> {
    let open =
        jvm.facts.failures.values().filter(|failure| failure.overcome_at.is_none() && jvm.status == Status::Running);
    open.map(|failure| (failure.since + FALLBACK_TIME, failure.since + PATIENCE)).max()
}

/// A place that had no file says nothing beside one that had the file and failed, or was refused it.
fn is_overshadowed(jvm: &Jvm, failure: &Failure) -> bool {
    let refusals = jvm.facts.refusals.values().map(|refusal| (&refusal.requester, &refusal.path, refusal.last_at));
    let found = jvm.facts.failures.values().filter(|other| other.file.is_some());
    let mut others = refusals.chain(found.map(|other| (&other.requester, &other.wanted, other.last_at)));
    failure.file.is_none()
        && others.any(|(requester, path, at)| {
            requester.loader.id == failure.requester.loader.id
                && is_same_library(path, &failure.wanted)
                && at.abs_diff(failure.last_at) <= SEQUENCE
        })
}

fn follows(jvm: &Jvm, unbound: &Unbound, failure: &Failure) -> bool {
    let caller = failure.call.stack.first().map(|frame| names::package(&frame.class));
    let is_related = caller == Some(names::package(&unbound.class));
    let is_only_suspect = failure.overcome_at.is_none() && !is_optional(jvm, failure);
    unbound.requester.loader.id == failure.requester.loader.id
        && unbound.last_at >= failure.last_at
        && (is_related || is_only_suspect)
}

/// A later call that found no library shows that the failure mattered, whatever came after it.
fn consequence<'j>(jvm: &'j Jvm, failure: &Failure) -> Option<&'j Unbound> {
    let is_had = |library: &Library| {
        library.loader == failure.requester.loader.id && is_same_library(&library.path, &failure.wanted)
    };
    native_wrong_loader::unexplained(jvm)
        .filter(|_| !jvm.facts.libraries.values().any(is_had))
        .find(|unbound| follows(jvm, unbound, failure))
}

fn is_optional(jvm: &Jvm, failure: &Failure) -> bool {
    let name = loaderwatch_protocol::natives::stem(&failure.wanted);
    failure.file.is_none()
        && jvm.lore().flat_map(|lore| &lore.optional_libraries).any(|optional| name.contains(optional))
}

fn explain(jvm: &Jvm, failure: &Failure, now: Millis) -> Finding {
    let requester = lifetime::current(jvm, &failure.requester.loader, failure.last_at);
    let (cause, consequence) = (load_cause::of(jvm, failure), consequence(jvm, failure));
    let is_harmless = is_optional(jvm, failure) && consequence.is_none();
    let mut evidence = vec![item("library", [failure.wanted.clone()])];
    evidence.extend(cause.evidence);
    evidence.extend(folders(failure));
    evidence.push(evidence::party("requester", &requester, "tried", Some(&failure.call), now));
    evidence.push(item("JVM says", [failure.message.clone()]));
    evidence.extend(consequence.map(|unbound| {
        item("since then", [format!("{}.{} was called, and is unbound", unbound.class, unbound.method)])
    }));
    let optional = if is_harmless {
        "None is needed: this library is optional, and its user works without it. To have it anyway: "
    } else {
        ""
    };
    Finding {
        severity: if is_harmless { Severity::Info } else { Severity::Error },
        summary: format!(
            "{} cannot load {}: {}",
            names::loader(&requester),
            names::file_name(&failure.wanted),
            cause.summary
        ),
        fix: format!("{optional}{}", cause.fix),
        fingerprint: format!(
            "{} {} {}",
            names::library_label(&failure.wanted),
            names::loader_identity(&requester),
            cause.id
        ),
        count: failure.count,
        first_seen: timestamp(failure.first_at),
        last_seen: timestamp(failure.last_at),
        resolved: !lifetime::still_matters(jvm, &failure.requester.loader, failure.last_at, now),
        evidence,
        app: requester.app.clone(),
        library: Some(failure.wanted.clone()),
        cause: Some(cause.id.into()),
        requester: Some(Involved::new(&requester, Some(&failure.call))),
        ..Finding::default()
    }
}

fn folders(failure: &Failure) -> Option<Evidence> {
    let line = |folder: &Folder| match (&folder.unreadable, &folder.near_matches[..]) {
        (Some(why), _) => {
            format!("{} ({})", folder.path, if why == "entity not found" { "no such folder" } else { why })
        }
        (None, []) => folder.path.clone(),
        (None, near) => format!("{} (has {})", folder.path, near.join(", ")),
    };
    (failure.file.is_none() && !failure.folders.is_empty()).then(|| item("looked in", failure.folders.iter().map(line)))
}

/// Code often calls a native method just to see whether its library is there, so this raises no alarm.
fn never_loaded(jvm: &Jvm, unbound: &Unbound, now: Millis) -> Finding {
    let loader = names::loader(&unbound.requester.loader);
    Finding {
        severity: Severity::Info,
        summary: format!("{}.{} is unbound in {loader}: no loaded library exports it", unbound.class, unbound.method),
        fix: format!(
            "Load the library that exports {} before the call. If it is loaded, it is another version than the class expects.",
            unbound.symbol
        ),
        cause: Some("never_loaded".into()),
        ..native_wrong_loader::about(jvm, unbound, now)
    }
}
