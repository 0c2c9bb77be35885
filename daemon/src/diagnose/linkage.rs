//! What the diagnoses of linkage errors share.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::{Definition, Fault, LinkageError};
use loaderwatch_protocol::facts::{Party, Role};
use loaderwatch_protocol::leaks::is_jdk_class;

use super::evidence::{self, item};
use super::lifetime::{current, still_matters};
use crate::class_path::Background;
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Involved, Severity, timestamp};

pub fn errors(jvm: &Jvm, fault: Fault) -> impl Iterator<Item = (&LinkageError, Option<&Background>)> {
    let errors = jvm.facts.linkage_errors.values().filter(move |error| error.fault == fault);
    errors.map(|error| (error, jvm.class_paths.errors.get(&error.id)))
}

/// Whether the caller is code that learns what is on the class path by trying it.
pub fn is_probing(jvm: &Jvm, error: &LinkageError) -> bool {
    let requester = &error.requester.loader;
    let is_jdks = |class: &str| {
        is_jdk_class(class, requester.id)
            || (requester.role == Role::Builtin
                && error.call.source.as_ref().is_none_or(|source| source.starts_with("jrt:")))
    };
    error.call.stack.first().is_some_and(|frame| {
        !frame.class.starts_with("sun.launcher.") && (is_probing_class(jvm, &frame.class) || is_jdks(&frame.class))
    })
}

pub fn is_probing_class(jvm: &Jvm, class: &str) -> bool {
    jvm.lore().flat_map(|lore| &lore.probing_packages).any(|package| class.starts_with(package))
}

/// Whether it befell an application that had been stopped, as happens to a request that a redeploy overtakes.
pub fn is_aftermath(error: &LinkageError) -> bool {
    error.requester.loader.app.is_some() && error.requester.loader.stopped_at.is_some()
}

pub fn definition(jvm: &Jvm, (party, definition): &(Party, Definition), now: Millis) -> String {
    let loader = evidence::loader_with_state(&current(jvm, &party.loader, now), now);
    definition.source.as_deref().map_or(loader.clone(), |url| format!("{}, in {loader}", names::entry(url)))
}

/// `evidence` goes between the caller and the JVM's own words.
pub fn finding(
    jvm: &Jvm,
    error: &LinkageError,
    class: &str,
    now: Millis,
    evidence: Vec<crate::report::Evidence>,
) -> Finding {
    let requester = current(jvm, &error.requester.loader, error.last_at);
    let mut caller = evidence::party("needed by", &requester, "failed", Some(&error.call), now);
    caller.lines.extend(error.call.source.as_deref().map(|url| format!("from {}", names::entry(url))));
    let says = Some(&error.message)
        .filter(|message| !message.is_empty())
        .map(|message| item("JVM says", [format!("{}: {message}", error.thrown)]));
    Finding {
        severity: Severity::Error,
        fingerprint: format!(
            "{class} {} {} {}",
            error.member.as_deref().unwrap_or_default(),
            error.thrown,
            names::loader_identity(&requester)
        ),
        count: error.count,
        first_seen: timestamp(error.first_at),
        last_seen: timestamp(error.last_at),
        resolved: !still_matters(jvm, &error.requester.loader, error.last_at, now),
        evidence: evidence.into_iter().chain([caller]).chain(says).collect(),
        app: requester.app.clone(),
        class: Some(class.into()),
        thrown: Some(error.thrown.clone()),
        requester: Some(Involved::new(&requester, Some(&error.call))),
        ..Finding::default()
    }
}
