//! `NoSuchMethodError` and its kin: the copy of a class that won is not the one that its caller was built against.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::{Fault, LinkageError};
use loaderwatch_protocol::facts::Role;

use super::evidence::{self, item};
use super::{advice, linkage};
use crate::class_path::{Background, Copy};
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Severity};

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    linkage::errors(jvm, Fault::Member).map(|(error, background)| explain(jvm, error, background, now)).collect()
}

fn explain(jvm: &Jvm, error: &LinkageError, background: Option<&Background>, now: Millis) -> Finding {
    let class = background.map_or(&error.class, |background| &background.class);
    let copies = background.map_or(&[][..], |background| &background.copies);
    let defined = error.definitions.first();
    let defined_from = defined.and_then(|(_, definition)| definition.source.as_deref()).map(names::entry);
    let usable = || copies.iter().filter(|copy| copy.ignored.is_none());
    // A server's virtual file system has its own paths for the jars.
    let is_defined = |copy: &&Copy| {
        defined.is_some_and(|(party, _)| party.loader.id == copy.loader)
            && Some(names::file_name(&copy.source)) == defined_from.as_deref().map(names::file_name)
    };
    let winner = usable()
        .find(|copy| Some(&copy.source) == defined_from.as_ref())
        .or(usable().find(is_defined))
        .or(usable().next().filter(|_| defined_from.is_none()));
    let others: Vec<&Copy> = copies
        .iter()
        .filter(|copy| Some(*copy) != winner && (copy.has_member == Some(true) || error.member.is_none()))
        .collect();

    let won =
        winner.map(|copy| evidence::copy(jvm, copy)).or(defined.map(|defined| linkage::definition(jvm, defined, now)));
    let mut evidence = Vec::from_iter(won.map(|won| item("won", [won])));
    evidence.extend((!others.is_empty()).then(|| {
        item(
            if error.member.is_some() { "has it" } else { "also in" },
            others.iter().map(|copy| evidence::copy(jvm, copy)),
        )
    }));
    let won =
        winner.map(|copy| copy.source.as_str()).or(defined_from.as_deref()).map_or("the copy in use", names::file_name);
    let caller = error.call.source.as_deref().map(names::entry);
    let caller = caller.as_deref().map_or("the caller", names::file_name);
    let (tail, fix) = match others.first().map(|copy| (*copy, names::file_name(&copy.source))) {
        Some((Copy { ignored: Some(why), .. }, jar)) => (
            format!("; the copy in {jar} that has it is ignored"),
            format!("The right copy is there, but {why}. Mend that."),
        ),
        Some((copy, jar))
            if copy.loader != error.requester.loader.id
                && winner.is_some_and(|winner| winner.loader != copy.loader) =>
        {
            (
                format!("; {jar} has it"),
                format!("{caller} needs the version in {jar}, which it does not get. Replace {won} with that."),
            )
        }
        Some((copy, jar)) if winner.is_some_and(|winner| winner.loader != copy.loader) => (
            format!("; {jar} has it"),
            format!(
                "{won} belongs to another loader, and wins. Replace it with {jar}, or remove it, or {}.",
                winner
                    .and_then(|winner| advice::prefer_own(jvm, copy.loader, winner.loader))
                    .unwrap_or(format!("have the loader of {jar} look in its own jars first"))
            ),
        ),
        Some((_, jar)) => (format!("; {jar} has it"), format!("Remove {won}, which hides {jar}.")),
        None if background.is_none() => (
            String::new(),
            format!(
                "{caller} was built against another version of {class}. Run `loaderwatch check` while the JVM runs, to see which jar has that."
            ),
        ),
        None if error.thrown.ends_with("AbstractMethodError") => (
            String::new(),
            format!("{won} was built against an older version of the type that declares the method. Upgrade it."),
        ),
        None => (
            String::new(),
            format!(
                "No copy on any class path fits. {caller} was built against another version of {won}: use that one."
            ),
        ),
    };
    let is_jdks = defined.is_some_and(|(party, definition)| {
        party.loader.role == Role::Builtin && definition.source.as_ref().is_none_or(|url| url.starts_with("jrt:"))
    });
    let lacks = error.member.as_ref().map_or("does not fit its caller".into(), |member| {
        if error.thrown.contains("NoSuch") || error.thrown.contains("Abstract") {
            format!("lacks {member}")
        } else {
            format!("has {member} in another form")
        }
    });
    Finding {
        // Libraries try a newer method, and fall back if it is not there.
        severity: if others.is_empty() && linkage::is_probing(jvm, error) && is_jdks {
            Severity::Info
        } else {
            Severity::Error
        },
        summary: format!(
            "{} from {} {lacks}{tail}",
            if class.is_empty() { "a class" } else { class },
            if is_jdks { "the JDK" } else { won }
        ),
        fix: if is_jdks && others.is_empty() {
            format!("{caller} was built for another Java release. Run it on that, or build it with --release.")
        } else {
            fix
        },
        copies_of_class: copies.to_vec(),
        ..linkage::finding(jvm, error, class, now, evidence)
    }
}
