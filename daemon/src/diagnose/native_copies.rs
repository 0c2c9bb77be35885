//! Copies of one binary are mapped under different names.

use std::collections::BTreeMap;

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Content, Library, Loader, LoaderState};

use super::evidence::{self, item};
use super::verdict;
use crate::model::Jvm;
use crate::names;
use crate::report::{Copies, Finding, Severity, Verdict, timestamp};

const COPIES_SHOWN: usize = 8;
/// This many running loaders of one lineage, each with a copy, are a pile although none has stopped.
const PILE: usize = 3;

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    let mapped = || jvm.facts.libraries.values().filter(|library| library.unloaded_at.is_none() || library.lingers);
    // A file that was deleted before the agent came can be matched only by its name.
    let by_label: BTreeMap<String, Content> =
        mapped().filter_map(|library| Some((names::library_label(&library.path), library.content?))).collect();
    let mut alike: BTreeMap<Result<Content, String>, Vec<&Library>> = BTreeMap::new();
    for library in mapped().filter(|library| !jvm.is_jdk_library(library)) {
        let label = names::library_label(&library.path);
        alike.entry(library.content.or(by_label.get(&label).copied()).ok_or(label)).or_default().push(library);
    }
    alike
        .into_iter()
        .filter(|(_, copies)| copies.len() > 1)
        .filter_map(|(content, copies)| explain(jvm, &copies, content.ok(), now))
        .collect()
}

fn explain(jvm: &Jvm, copies: &[&Library], content: Option<Content>, now: Millis) -> Option<Finding> {
    let (first, latest) = (copies.first()?, copies.last()?);
    let is_leaked = |library: &Library| {
        let judged = jvm.facts.suspect_of(library.loader).and_then(|suspect| verdict::judge(jvm, suspect.id));
        judged.is_some_and(|judged| judged.verdict == Verdict::Leaked)
    };
    let (lingering, leaked) =
        (copies.iter().filter(|copy| copy.lingers).count(), copies.iter().filter(|copy| is_leaked(copy)).count());
    let lineage = jvm.owner(latest).map(Loader::lineage);
    let is_twin = |owner: &&Loader| owner.state() == LoaderState::Running && Some(owner.lineage()) == lineage;
    let twins = copies.iter().filter_map(|copy| jvm.owner(copy)).filter(is_twin).count();

    let line = |copy: &&Library| match jvm.owner(copy).filter(|_| !copy.lingers) {
        Some(owner) => format!(
            "{}: {}{}",
            copy.path,
            evidence::loader_with_state(owner, now),
            if is_leaked(copy) { ", leaked" } else { "" }
        ),
        None => format!("{}: unloaded, but still mapped", copy.path),
    };
    let more =
        copies.len().checked_sub(COPIES_SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} earlier"));
    let total = content.map(|content| content.bytes * copies.len() as u64);
    let mut evidence = vec![item("copies", copies.iter().rev().take(COPIES_SHOWN).map(line).chain(more))];
    evidence.extend(content.zip(total).map(|(each, total)| {
        item("size", [format!("{} each, {} in all", names::bytes(each.bytes), names::bytes(total))])
    }));
    evidence.push(item("latest", evidence::call("was loaded", latest.call.as_ref())));

    let why = match () {
        () if leaked > 0 => {
            "Each copy stays for as long as its loader leaks; the loader_leak finding says what holds those. "
        }
        () if lingering > 0 => "The system never unmaps this library, so each copy stays until the JVM ends. ",
        () if twins >= PILE => "Each new loader loads a copy, and the earlier ones have not been closed. ",
        () => "None is needed while each goes away with its loader. ",
    };
    let (label, jar) = (names::library_label(&latest.path), evidence::jar_of(Some(latest)));
    Some(Finding {
        severity: if leaked + lingering > 0 || twins >= PILE { Severity::Warning } else { Severity::Info },
        summary: format!(
            "{} copies of {label} are mapped{}",
            copies.len(),
            total.map(|total| format!(", {} in all", names::bytes(total))).unwrap_or_default()
        ),
        fix: format!(
            "{why}To load it only once, move {jar} to a loader that is never replaced, such as the server's own."
        ),
        fingerprint: label,
        count: copies.len() as u64,
        first_seen: timestamp(first.loaded_at),
        last_seen: timestamp(latest.loaded_at),
        evidence,
        app: jvm.owner(latest).and_then(|owner| owner.app.clone()),
        library: Some(latest.path.clone()),
        loaders: copies.iter().map(|copy| copy.loader).collect(),
        copies: Some(Copies {
            paths: copies.iter().map(|copy| copy.path.clone()).collect(),
            bytes_each: content.map(|content| content.bytes),
            bytes: total,
        }),
        ..Finding::default()
    })
}
