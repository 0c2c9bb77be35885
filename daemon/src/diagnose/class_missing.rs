//! A class was not found: by a reference that failed to link, or by an explicit lookup, which is often a probe.

use std::collections::BTreeMap;

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::{Fault, LinkageError};
use loaderwatch_protocol::facts::{Loader, LoaderId, Role};
use loaderwatch_protocol::servers::Fix;

use super::evidence::{self, item};
use super::{advice, linkage};
use crate::class_path::{Background, Copy};
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Severity, timestamp};

const PROBES_SHOWN: usize = 10;

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    let unlinked = || linkage::errors(jvm, Fault::NotLinked);
    let (mut findings, mut absent) = (Vec::new(), BTreeMap::<String, Vec<&LinkageError>>::new());
    for (error, background) in unlinked() {
        if linkage::is_probing(jvm, error) && background.is_some_and(|background| background.copies.is_empty()) {
            absent.entry(names::loader_identity(&error.requester.loader)).or_default().push(error);
        } else {
            findings.push(explain(jvm, error, background, now));
        }
    }

    let probes = jvm.facts.probes.values().map(|probe| (probe, jvm.class_paths.probes.get(&probe.id)));
    // The JVM's own lookup for a reference fails first, and the NoClassDefFoundError follows.
    let lookups = linkage::errors(jvm, Fault::NotFound)
        .chain(probes)
        .filter(|(lookup, _)| unlinked().all(|(error, _)| error.class != lookup.class));
    for (lookup, background) in lookups {
        match background.filter(|background| !background.copies.is_empty() || background.runtime_module.is_some()) {
            Some(background)
                if is_visible(background)
                    || linkage::is_probing(jvm, lookup) && !is_context_loaders_fault(lookup, background) => {}
            Some(_) => findings.push(explain(jvm, lookup, background, now)),
            None if is_platforms_own(jvm, lookup) || jvm.facts.probes.get(&lookup.id) != Some(lookup) => {}
            None => absent.entry(names::loader_identity(&lookup.requester.loader)).or_default().push(lookup),
        }
    }
    findings.extend(absent.into_iter().filter_map(|(loader, probes)| summarise(jvm, &loader, &probes, now)));
    findings
}

/// A probe by the JDK or by one of the server's modules.
fn is_platforms_own(jvm: &Jvm, lookup: &LinkageError) -> bool {
    let is_jdks = lookup.call.source.as_ref().is_none_or(|source| source.starts_with("jrt:"));
    lookup.requester.loader.role == Role::Module || (is_jdks && linkage::is_probing(jvm, lookup))
}

fn is_visible(background: &Background) -> bool {
    background.copies[..background.visible].iter().any(|copy| copy.ignored.is_none())
}

fn is_context_loaders_fault(error: &LinkageError, background: &Background) -> bool {
    background.asked != error.requester.loader.id
}

fn explain(jvm: &Jvm, error: &LinkageError, background: Option<&Background>, now: Millis) -> Finding {
    let loader = |id: LoaderId| jvm.facts.loaders.get(&id);
    let asked: &Loader = background.and_then(|background| loader(background.asked)).unwrap_or(&error.requester.loader);
    let copies = background.map_or(&[][..], |background| &background.copies);
    let is_below =
        |copy: &&Copy| copy.loader != asked.id && jvm.facts.ancestry(copy.loader).any(|above| above.id == asked.id);
    let by_context = background.is_some_and(|background| is_context_loaders_fault(error, background));
    let (name, class) = (names::loader(asked), &error.class);

    let how =
        if by_context { format!(", the context loader of thread \"{}\"", error.call.thread) } else { String::new() };
    let mut evidence = vec![item("asked of", [format!("{}{how}", names::loader_with_generation(asked))])];
    let place = |(id, entries): &(LoaderId, Vec<String>)| {
        Some(format!(
            "{}{}{}",
            names::loader(loader(*id)?),
            if entries.is_empty() { "" } else { ": " },
            entries.join(", ")
        ))
    };
    evidence.extend(background.map(|background| item("looked in", background.order.iter().filter_map(place))));
    evidence
        .extend((!copies.is_empty()).then(|| item("it is in", copies.iter().map(|copy| evidence::copy(jvm, copy)))));
    let on_the_way =
        |entry: &&crate::class_path::Unreadable| jvm.facts.ancestry(asked.id).any(|above| above.id == entry.loader);
    let damaged: Vec<_> =
        jvm.class_paths.unreadable.iter().filter(on_the_way).map(|entry| entry.location.to_string()).collect();
    evidence.extend((!damaged.is_empty()).then(|| item("unreadable", damaged.clone())));

    let has = |copy: &Copy| {
        (names::file_name(&copy.source).to_owned(), loader(copy.loader).map(names::loader).unwrap_or_default())
    };
    let in_runtime = || {
        let module = background?.runtime_module.as_ref()?;
        Some((
            format!("the JDK's module {module}"),
            advice::about_module(jvm, asked, Fix::UseJdkModule, module, class)?,
        ))
    };
    let dependency = in_runtime()
        .or_else(|| copies.iter().find_map(|copy| advice::use_copy(jvm, asked, copy, class)))
        .filter(|_| !by_context && !background.is_some_and(is_visible) && error.requester.loader.stopped_at.is_none());
    let (tail, fix) = match (copies.iter().find(is_below).or(copies.first()), asked.stopped_at) {
        (Some(copy @ Copy { ignored: Some(why), .. }), _) => {
            (format!(": its copy in {} is ignored", has(copy).0), format!("The class is there, but {why}. Mend that."))
        }
        (Some(copy), _) if by_context => {
            let (jar, owner) = has(copy);
            (
                format!(": {jar} has it, but the thread's context loader cannot see that"),
                format!(
                    "Run this on a thread whose context loader is {owner}, or set that around the call, or pass the loader explicitly. The threads of shared pools have the JVM's own."
                ),
            )
        }
        (_, Some(at)) if at <= error.last_at => (
            ": the loader had stopped".into(),
            "Code of a stopped loader is still running. End that work when the application stops.".into(),
        ),
        (Some(copy), _) if background.is_some_and(is_visible) => (
            format!(", although {} has it", has(copy).0),
            "The class was there, so its own loading failed, or the jar has changed since. Look at the other findings."
                .into(),
        ),
        (Some(copy), _) => {
            let (jar, owner) = has(copy);
            let place = if is_below(&copy) { "below it" } else { "beside it" };
            (
                format!(": {jar} has it, in a loader {place}"),
                format!(
                    "A loader sees only its own jars and its parents'. Give {name} its own {jar}, or move the code that needs the class to {owner}."
                ),
            )
        }
        (None, _) if !damaged.is_empty() => (
            String::new(),
            format!(
                "It may be in {}, which cannot be read. Otherwise add its jar to {name}.",
                names::file_name(&damaged[0])
            ),
        ),
        (None, _) => (String::new(), format!("Add the jar with {class} to {name}.")),
    };
    let (tail, fix) = dependency.map_or((tail, fix), |(owner, fix)| {
        (format!(": {owner} has it, and is not among its dependencies"), format!("For {name} to see it, {fix}."))
    });
    let is_misplaced = by_context || copies.iter().any(|copy| is_below(&copy) || copy.ignored.is_some());
    Finding {
        severity: match error.fault {
            _ if linkage::is_aftermath(error) => Severity::Info,
            Fault::NotLinked if !linkage::is_probing(jvm, error) || is_misplaced => Severity::Error,
            Fault::NotFound if is_misplaced => Severity::Warning,
            _ => Severity::Info,
        },
        summary: format!(
            "{name} cannot {} {class}{tail}",
            if error.fault == Fault::NotLinked { "link to" } else { "find" }
        ),
        fix,
        copies_of_class: copies.to_vec(),
        ..linkage::finding(jvm, error, class, now, evidence)
    }
}

/// One note for all of a loader's lookups of classes that are nowhere.
fn summarise(jvm: &Jvm, loader: &str, probes: &[&LinkageError], now: Millis) -> Option<Finding> {
    let latest = probes.iter().max_by_key(|probe| probe.last_at)?;
    let line = |probe: &&LinkageError| format!("{}, at {}", probe.class, evidence::place_of(Some(&probe.call)));
    let more =
        probes.len().checked_sub(PROBES_SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} earlier"));
    let classes = if probes.len() == 1 { latest.class.clone() } else { names::count(probes.len(), "class") };
    Some(Finding {
        severity: Severity::Info,
        summary: format!("{} looked up {classes} that no class path has", names::loader(&latest.requester.loader)),
        fix: "None is needed for a probe for an optional class. If one of these is needed, add its jar.".into(),
        fingerprint: format!("probes {loader}"),
        count: probes.iter().map(|probe| probe.count).sum(),
        first_seen: timestamp(probes.iter().map(|probe| probe.first_at).min()?),
        evidence: vec![item("not found", probes.iter().rev().take(PROBES_SHOWN).map(line).chain(more))],
        ..linkage::finding(jvm, latest, &latest.class, now, Vec::new())
    })
}
