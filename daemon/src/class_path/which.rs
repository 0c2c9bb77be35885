//! Every copy of a class, who has defined it, and which copy each loader gets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use loaderwatch_protocol::class_path::{Answer, Definition, Pattern, Progress, Query};
use loaderwatch_protocol::facts::{Facts, LoaderId, LoaderState, Role};
use serde::{Deserialize, Serialize};

use super::index::{Index, View};
use super::remote::Agent;
use super::shelf::Place;
use super::{Copy, Grade};
use crate::names;
use crate::report::FEW_MODULES;

const MOST_CLASSES: usize = 50;
const MOST_PER_CLASS: usize = 50;
const MOST_SUGGESTIONS: usize = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Whereabouts {
    pub pid: u32,
    pub name: String,
    pub classes: Vec<ClassReport>,
    /// Matches beyond those listed.
    pub more: usize,
    pub suggestions: Vec<String>,
    /// The description of each loader that is mentioned.
    pub loaders: BTreeMap<LoaderId, String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ClassReport {
    pub class: String,
    pub copies: Vec<GradedCopy>,
    pub definitions: Vec<DefinitionReport>,
    pub lookups: Vec<Lookup>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GradedCopy {
    #[serde(flatten)]
    pub copy: Copy,
    /// Against the first copy.
    pub grade: Option<Grade>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    ClassPath,
    RuntimeImage,
    CdsArchive,
    Generated,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DefinitionReport {
    pub loader: LoaderId,
    pub origin: Origin,
    pub source: Option<String>,
    pub progress: Progress,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Lookup {
    pub loader: LoaderId,
    /// The loader whose copy it gets, and that copy.
    pub from: LoaderId,
    pub source: Option<String>,
    /// The loaders that it tries, up to that one.
    pub order: Vec<LoaderId>,
}

pub fn find(index: &Index, agent: &dyn Agent, facts: &Facts, java: u32, text: &str) -> Result<Whereabouts> {
    let (view, pattern) = (View { index, facts, agent, java }, Pattern::new(text));
    let definitions = |pattern: &str| match agent.ask(Query::Definitions(pattern.into()))? {
        Answer::Definitions(definitions) => Ok(definitions),
        _ => bail!("its agent did not list its classes"),
    };
    let mut defined: BTreeMap<String, Vec<Definition>> = BTreeMap::new();
    definitions(text)?
        .into_iter()
        .for_each(|definition| defined.entry(definition.name.clone()).or_default().push(definition));
    let on_shelves: Vec<String> = match pattern.is_glob() {
        true => all_names(view).filter(|name| pattern.matches(name)).map(Into::into).collect(),
        false => pattern
            .spellings()
            .filter(|name| view.everywhere(name).next().is_some() || !view.in_repository(name).is_empty())
            .collect(),
    };
    on_shelves.into_iter().for_each(|name| _ = defined.entry(name.replace('/', ".")).or_default());

    let mut found = Whereabouts { more: defined.len().saturating_sub(MOST_CLASSES), ..Whereabouts::default() };
    if defined.is_empty() {
        let loaded = definitions(&format!("*.{}", names::simple_class(&pattern.dotted)))?;
        found.suggestions = suggestions(
            all_names(view).chain(loaded.iter().map(|definition| definition.name.as_str())),
            &pattern.dotted,
        );
    }
    found.classes =
        defined.into_iter().take(MOST_CLASSES).map(|(name, definitions)| report(view, name, &definitions)).collect();
    let mentioned = found.classes.iter().flat_map(|class| {
        let on_the_way = class.lookups.iter().flat_map(|lookup| lookup.order.iter().copied().chain([lookup.loader]));
        class
            .copies
            .iter()
            .map(|copy| copy.copy.loader)
            .chain(class.definitions.iter().map(|definition| definition.loader))
            .chain(on_the_way)
    });
    found.loaders =
        mentioned.filter_map(|id| Some((id, names::loader_with_generation(facts.loaders.get(&id)?)))).collect();
    Ok(found)
}

fn all_names<'v>(view: View<'v>) -> impl Iterator<Item = &'v str> {
    let mut seen = BTreeSet::new();
    view.index
        .loaders
        .values()
        .filter(move |indexed| seen.insert(std::sync::Arc::as_ptr(&indexed.shelf)))
        .flat_map(|indexed| indexed.shelf.names())
}

fn suggestions<'n>(names: impl Iterator<Item = &'n str>, wanted: &str) -> Vec<String> {
    let simple = names::simple_class(wanted).to_lowercase();
    let is_near = |name: &&str| {
        let own = name.rsplit(['/', '.', '$']).next().unwrap_or(name);
        let has_an_end =
            || own.bytes().zip(simple.bytes()).next().is_some_and(|(one, other)| one.eq_ignore_ascii_case(&other));
        own.len().abs_diff(simple.len()) <= 2
            && has_an_end()
            && strsim::osa_distance(&own.to_lowercase(), &simple) <= simple.len().min(8) / 4
    };
    let near: BTreeSet<_> = names
        .filter(is_near)
        .take(10_000)
        .map(|name| name.replace('/', "."))
        .map(|name| (strsim::levenshtein(&name, wanted), name))
        .collect();
    near.into_iter().take(MOST_SUGGESTIONS).map(|(_, name)| name).collect()
}

fn report(view: View, class: String, definitions: &[Definition]) -> ClassReport {
    let name = class.replace('.', "/");
    let mut places: Vec<(LoaderId, Place)> = view.everywhere(&name).take(MOST_PER_CLASS).collect();
    places.sort_by_key(|(loader, _)| *loader);
    let apis = view.apis(&places.iter().map(|(_, place)| *place).filter(|_| places.len() > 1).collect::<Vec<_>>());
    let grade = |index: usize| {
        let (first, own) = (apis.first()?.as_ref().filter(|_| index > 0)?, apis[index].as_ref()?);
        Some(if first.checksum == own.checksum {
            Grade::Identical
        } else {
            first.difference(own).map_or(Grade::SameApi, |_| Grade::DifferentApi)
        })
    };
    let first_of = |loader: LoaderId| {
        view.index
            .loaders
            .get(&loader)?
            .shelf
            .copies(&name)
            .into_iter()
            .find(|place| place.ignored(view.java).is_none())
    };
    let describe = |definition: &Definition| {
        let told = definition.source.as_deref().map(names::entry);
        let (copy, is_jdks) = (
            first_of(definition.loader),
            view.facts.loaders.get(&definition.loader).is_some_and(|loader| loader.role == Role::Builtin),
        );
        let origin = match &told {
            _ if class.contains('/') || class.contains("$Proxy") => Origin::Generated,
            _ if definition.is_archived => Origin::CdsArchive,
            _ if copy.is_some() => Origin::ClassPath,
            Some(url) if url.starts_with("jrt:") => Origin::RuntimeImage,
            None if is_jdks => Origin::RuntimeImage,
            _ => Origin::Generated,
        };
        let source = told.or(copy.map(|copy| copy.archive.location.to_string()));
        DefinitionReport { loader: definition.loader, origin, source, progress: definition.progress }
    };
    let definitions: Vec<_> = definitions.iter().take(MOST_PER_CLASS).map(describe).collect();
    let defined_by = |id| definitions.iter().find(|definition| definition.loader == id);
    let lookup = |loader: LoaderId| {
        let mut order: Vec<LoaderId> = view
            .order(loader, &name, &|id| id == loader && defined_by(id).is_some())
            .into_iter()
            .map(|(id, _)| id)
            .collect();
        order.truncate(order.iter().position(|id| defined_by(*id).is_some() || first_of(*id).is_some())? + 1);
        let from = *order.last()?;
        let source = defined_by(from).map_or_else(
            || first_of(from).map(|place| place.archive.location.to_string()),
            |definition| definition.source.clone(),
        );
        Some(Lookup { loader, from, source, order })
    };
    let running = view.index.loaders.keys().filter_map(|id| view.facts.loaders.get(id));
    let running: Vec<_> = running.filter(|loader| loader.state() == LoaderState::Running).collect();
    let has_few_modules = running.iter().filter(|loader| loader.role == Role::Module).count() <= FEW_MODULES;
    let shown = running.iter().filter(|loader| loader.role != Role::Module || has_few_modules);
    let lookups = shown.filter_map(|loader| lookup(loader.id)).take(MOST_PER_CLASS).collect();
    let copies = places
        .iter()
        .enumerate()
        .map(|(index, place)| GradedCopy { copy: view.describe(*place), grade: grade(index) })
        .chain(view.in_repository(&name).into_iter().map(|copy| GradedCopy { copy, grade: None }))
        .collect();
    ClassReport { class, copies, definitions, lookups }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_gets_suggestions() {
        let names = ["a/StringUtils", "b/c/StringUtil", "a/Other"];
        assert_eq!(suggestions(names.into_iter(), "b.c.stringutils"), ["b.c.StringUtil", "a.StringUtils"]);
    }
}
