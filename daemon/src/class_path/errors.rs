//! Looks up the class of each linkage error on the class paths.

use std::collections::BTreeMap;
use std::sync::Arc;

use loaderwatch_protocol::class_path::{Fault, LinkageError, Location};
use loaderwatch_protocol::facts::{Facts, LiteMap, LoaderId};

use super::index::View;
use super::shelf::Place;
use super::{Background, Copy};

const MOST_COPIES: usize = 12;
const MOST_ENTRIES: usize = 8;
const DEEPEST_HIERARCHY: usize = 8;

pub(super) fn backgrounds(view: View, errors: &LiteMap<u64, LinkageError>) -> BTreeMap<u64, Background> {
    errors.iter().filter_map(|(id, error)| Some((*id, background(view, error)?))).collect()
}

/// Whether the code of a deployment or a bundle has missed a class. A server's own modules do so at each start.
pub(super) fn may_lack_module(facts: &Facts) -> bool {
    let errors = facts.linkage_errors.values().chain(facts.probes.values());
    errors.filter(|error| matches!(error.fault, Fault::NotFound | Fault::NotLinked)).any(is_applications)
}

fn is_applications(error: &LinkageError) -> bool {
    let requester = &error.requester.loader;
    requester.app.is_some() || requester.version.is_some()
}

pub(super) fn of_probes(view: View) -> BTreeMap<u64, Background> {
    let is_somewhere = |(_, probe): &(&u64, &LinkageError)| {
        let name = probe.class.replace('.', "/");
        let is_in_module = || !view.in_repository(&name).is_empty() || view.runtime_module(&name).is_some();
        view.everywhere(&name).next().is_some() || (is_applications(probe) && is_in_module())
    };
    view.facts
        .probes
        .iter()
        .filter(is_somewhere)
        .filter_map(|(id, probe)| Some((*id, background(view, probe)?)))
        .collect()
}

fn background(view: View, error: &LinkageError) -> Option<Background> {
    let requester = error.requester.loader.id;
    let name = if error.class.is_empty() { owner_of_field(view, error)? } else { error.class.replace('.', "/") };
    let sees = |loader: LoaderId| {
        view.reachable(loader, &name, &|_| false).iter().any(|(_, place)| place.ignored(view.java).is_none())
    };
    // A lookup that its caller's loader would have answered went to another, and that is nearly always this one.
    let by_context =
        error.context_loader.filter(|context| error.fault == Fault::NotFound && sees(requester) && !sees(*context));
    let asked = by_context.unwrap_or(requester);
    let definer = error.definitions.first().map(|(_, definition)| definition.loader);
    let defines = |id| Some(id) == definer;

    let mut places = view.reachable(asked, &name, &defines);
    let visible = places.len().min(MOST_COPIES);
    for (loader, place) in view.everywhere(&name) {
        let is_known = |(_, known): &(LoaderId, Place)| {
            known.archive.location == place.archive.location && known.class.release == place.class.release
        };
        if places.len() < MOST_COPIES && !places.iter().any(is_known) {
            places.push((loader, place));
        }
    }
    let describe = |(loader, place): (LoaderId, Place)| Copy {
        has_member: error
            .member
            .as_ref()
            .and_then(|member| has_member(view, (loader, place), member, error, DEEPEST_HIERARCHY)),
        ..view.describe((loader, place))
    };
    let entries = |entries: &[(Arc<super::archive::Archive>, _)]| {
        let shown = entries
            .iter()
            .filter(|(archive, _)| archive.damage != Some(super::Damage::Gone))
            .take(MOST_ENTRIES)
            .map(|(archive, _)| archive.location.to_string());
        shown
            .chain(entries.len().checked_sub(MOST_ENTRIES).filter(|more| *more > 0).map(|more| format!("{more} more")))
            .collect()
    };
    Some(Background {
        class: name.replace('/', "."),
        asked,
        order: view
            .order(asked, &name, &defines)
            .into_iter()
            .map(|(id, indexed)| (id, entries(&indexed.shelf.entries)))
            .collect(),
        copies: places.into_iter().map(describe).chain(view.in_repository(&name)).take(MOST_COPIES).collect(),
        runtime_module: view.runtime_module(&name),
        visible,
    })
}

/// Up to JDK 20 the message has only the field's name, so we look at what the failing class refers to.
fn owner_of_field(view: View, error: &LinkageError) -> Option<String> {
    let (caller, source) =
        (error.call.stack.first()?.class.replace('.', "/"), error.call.source.as_deref().and_then(Location::from_url));
    let copies = view.reachable(error.requester.loader.id, &caller, &|_| false);
    let (_, place) =
        copies.iter().find(|(_, place)| Some(&place.archive.location) == source.as_ref()).or(copies.first())?;
    let (api, member) = (view.apis(&[*place]).pop()??, error.member.as_ref()?);
    let owners = api.fields_used.iter().filter(|(_, field)| field == member).map(|(class, _)| class);
    let lacks_it = |class: &&String| {
        let first = view.reachable(error.requester.loader.id, class, &|_| false).into_iter().next();
        first.is_some_and(|copy| has_member(view, copy, member, error, DEEPEST_HIERARCHY) == Some(false))
    };
    owners.clone().find(lacks_it).or(owners.clone().next()).cloned()
}

/// Its own, or one that it inherits, from its own jar if that has the supertype.
fn has_member(
    view: View,
    (loader, place): (LoaderId, Place),
    name: &str,
    error: &LinkageError,
    depth: usize,
) -> Option<bool> {
    let api = view.apis(&[place]).pop()??;
    let needs_body = error.thrown.ends_with("AbstractMethodError");
    if api.members.iter().any(|member| member.is_named_by(name, &error.message) && !(needs_body && member.is_abstract))
    {
        return Some(true);
    }
    let inherits = |supertype: &String| {
        let copies = view.reachable(loader, supertype, &|_| false);
        let copy = copies.iter().find(|(_, above)| Arc::ptr_eq(above.archive, place.archive)).or(copies.first());
        copy.is_some_and(|copy| has_member(view, *copy, name, error, depth - 1) == Some(true))
    };
    Some(depth > 0 && name != "<init>" && api.supertypes.iter().any(inherits))
}
