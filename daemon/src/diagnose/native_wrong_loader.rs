//! A native method is unbound, because its library belongs to another loader.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Library, Refusal};
use loaderwatch_protocol::natives::Unbound;

use super::evidence::{self, item};
use super::lifetime;
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Involved, Severity, timestamp};

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    jvm.facts
        .unbound
        .values()
        .filter_map(|unbound| Some(explain(jvm, unbound, library_for(jvm, unbound)?, now)))
        .collect()
}

/// Those that no other loader's library accounts for, and that no later load can have bound.
pub fn unexplained(jvm: &Jvm) -> impl Iterator<Item = &Unbound> {
    jvm.facts.unbound.values().filter(|unbound| library_for(jvm, unbound).is_none() && !has_loaded_since(jvm, unbound))
}

/// Code may call first, and load its library only when that fails.
fn has_loaded_since(jvm: &Jvm, unbound: &Unbound) -> bool {
    let lineage = unbound.requester.loader.lineage();
    let mut later = jvm.facts.libraries.values().filter(|library| library.loaded_at >= unbound.last_at);
    later.any(|library| jvm.owner(library).is_some_and(|owner| owner.lineage() == lineage))
}

/// The library that the method belongs to, and the refusal of it to the method's loader if there was one.
fn library_for<'j>(jvm: &'j Jvm, unbound: &Unbound) -> Option<(&'j Library, Option<&'j Refusal>)> {
    let id = unbound.requester.loader.id;
    let refusals = || {
        let is_earlier = |refusal: &&Refusal| refusal.requester.loader.id == id && refusal.first_at <= unbound.last_at;
        jvm.facts.refusals.values().filter(is_earlier).filter_map(|refusal| Some((&refusal.owner.as_ref()?.1, refusal)))
    };
    let others = || jvm.facts.libraries.values().rev().filter(|library| library.loader != id);
    let exporter = others().find(|library| unbound.exported_by.contains(&library.id));
    // A library that registers its methods itself exports no symbol for them.
    let has_registered =
        |library: &&Library| library.unloaded_at.is_none() && library.natives_class.as_ref() == Some(&unbound.class);
    match exporter.or_else(|| others().find(has_registered)) {
        Some(library) => {
            Some((library, refusals().map(|(_, refusal)| refusal).find(|refusal| refusal.path == library.path)))
        }
        None => refusals()
            .find(|(_, refusal)| refusal.overcome_at.is_none())
            .map(|(library, refusal)| (library, Some(refusal))),
    }
}

/// What every finding about an unbound method has.
pub fn about(jvm: &Jvm, unbound: &Unbound, now: Millis) -> Finding {
    let loader = lifetime::current(jvm, &unbound.requester.loader, unbound.last_at);
    let from =
        unbound.source.as_deref().map(|source| format!(", from {}", names::location(source))).unwrap_or_default();
    Finding {
        fingerprint: format!("{} {}", unbound.class, names::loader_identity(&loader)),
        count: unbound.count,
        first_seen: timestamp(unbound.first_at),
        last_seen: timestamp(unbound.last_at),
        resolved: has_loaded_since(jvm, unbound)
            || !lifetime::still_matters(jvm, &unbound.requester.loader, unbound.last_at, now),
        evidence: vec![
            item("method", [format!("{}.{}{from}", unbound.class, unbound.method)]),
            evidence::party("its loader", &loader, "called it", Some(&unbound.call), now),
        ],
        app: loader.app.clone(),
        requester: Some(Involved::new(&loader, Some(&unbound.call))),
        ..Finding::default()
    }
}

fn explain(jvm: &Jvm, unbound: &Unbound, (library, refusal): (&Library, Option<&Refusal>), now: Millis) -> Finding {
    let mut finding = about(jvm, unbound, now);
    let owner = jvm.owner(library).or(refusal.and_then(|refusal| Some(&refusal.owner.as_ref()?.0.loader)));
    let (own, other) = (
        names::loader(&unbound.requester.loader),
        owner.map_or("a collected loader".into(), names::loader_with_generation),
    );
    let (file, jar) = (names::file_name(&library.path), unbound.source.as_deref().map(names::location));
    let jar = jar.as_deref().map_or("the class", names::file_name);
    let caller = library
        .call
        .as_ref()
        .and_then(|call| call.source.as_deref())
        .map(|source| format!("the loading class is from {}", names::location(source)));
    finding.evidence.push(item("library", std::iter::once(library.path.clone()).chain(caller)));
    finding
        .evidence
        .extend(owner.map(|owner| evidence::party("owner", owner, "loaded the library", library.call.as_ref(), now)));
    finding.evidence.extend(refusal.map(|refusal| {
        item("earlier", evidence::call("the library was refused to the method's loader", Some(&refusal.call)))
    }));

    let owner_is_above = unbound.requester.ancestors.contains(&library.loader);
    let fix = match refusal {
        Some(_) if !owner_is_above => format!(
            "This follows from the refused load at {}, whose error was ignored. The native_conflict finding for {file} has the fix.",
            evidence::place_of(refusal.map(|refusal| &refusal.call))
        ),
        _ if owner_is_above => format!(
            "The JVM looks for a native method only in the libraries of its class's own loader. Keep {jar} only in {other}, and leave it out of {own}."
        ),
        _ => format!(
            "The JVM looks for a native method only in the libraries of its class's own loader. Load {file} from a class of {own}, such as one in {jar}, and remove the load at {}.",
            evidence::place_of(library.call.as_ref())
        ),
    };
    let why = if refusal.is_some() {
        format!("it was refused {file}, which belongs to {other}")
    } else {
        format!("{file} belongs to {other}")
    };
    Finding {
        severity: Severity::Error,
        summary: format!("{}.{} is unbound in {own}: {why}", unbound.class, unbound.method),
        fix,
        library: Some(library.path.clone()),
        owner: owner.map(|owner| Involved::new(owner, library.call.as_ref())),
        ..finding
    }
}
