//! Reads where each loader looks for classes. It is done only when the daemon asks.

use foldhash::HashSet;
use loaderwatch_protocol::class_path::{Answer, Location, SearchPath, Standing};
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};

use super::Observer;
use crate::capture::classes::ClassKey;
use crate::capture::loaders::{holds, kind_of};
use crate::file_server;
use crate::jvm::{Jvm, Ref};

const MOST_ENTRIES: usize = 50_000;

impl Observer<'_> {
    pub(super) fn search_paths(&self, loaders: &[LoaderId]) -> Answer {
        let paths: Vec<_> = loaders.iter().filter_map(|id| self.search_path(*id)).collect();
        file_server::allow(paths.iter().flat_map(|path| &path.entries).map(|(location, _)| location.file.clone()));
        Answer::SearchPaths(paths)
    }

    pub(super) fn definers(&self, loaders: &[LoaderId], names: &[String]) -> Answer {
        let definers = |name: &String| {
            let key = ClassKey::of_name(name);
            loaders.iter().copied().filter(|id| self.loaders.has_class(*id, key)).collect()
        };
        Answer::Definers(names.iter().map(definers).collect())
    }

    fn search_path(&self, id: LoaderId) -> Option<SearchPath> {
        let mut path = match self.loaders.upgrade(self.jvm, id) {
            Some(loader) => read(self.jvm, loader.get()),
            None if id == BOOTSTRAP => bootstrap(self.jvm),
            None => SearchPath::default(),
        };
        // Of a loader that is gone, or of an unknown kind, we know what we saw at its birth.
        if path.entries.is_empty() {
            let known = self.agent.outbox.edit(|ledger| Some(ledger.facts().loaders.get(&id)?.class_path.clone()))?;
            path.entries = known.iter().filter_map(|url| Some((Location::from_url(url)?, Standing::Listed))).collect();
        }
        let mut seen = HashSet::default();
        path.entries.retain(|(location, _)| seen.insert(location.clone()));
        Some(SearchPath { loader: id, ..path })
    }
}

fn bootstrap(jvm: Jvm) -> SearchPath {
    let list = ["sun.boot.class.path", "jdk.boot.class.path.append"]
        .iter()
        .find_map(|name| jvm.jvmti.property(name))
        .unwrap_or_default();
    let files = std::env::split_paths(&list).filter_map(|file| std::path::absolute(file).ok());
    let entries = files
        .map(|file| (Location { file: file.to_string_lossy().into_owned(), inner: None }, Standing::Listed))
        .collect();
    SearchPath { entries, child_first: Some(false), ..SearchPath::default() }
}

fn read(jvm: Jvm, loader: Ref) -> SearchPath {
    let Some(kind) = kind_of(jvm, loader) else { return SearchPath::default() };
    let at = |path: &str| -> Vec<Location> {
        jvm.texts_at(loader, path, MOST_ENTRIES).iter().filter_map(|url| Location::from_url(url)).collect()
    };
    let with = |locations: Vec<Location>, standing| locations.into_iter().map(move |location| (location, standing));
    let mut modules = at("nameToModule[].ModuleReference#location.string");
    modules.sort();
    let mut entries: Vec<_> = with(modules, Standing::Module).collect();
    match kind.class_path.as_deref() {
        // The JDK's own lists have each manifest's Class-Path in its place, once the jar with the manifest is open.
        Some("ucp.path[]") => {
            let (listed, mut waiting) = (at("ucp.path[]"), at("ucp.unopenedUrls[]"));
            waiting.extend(at("ucp.urls[]").into_iter().rev());
            let (is_listed, is_waiting): (HashSet<_>, HashSet<_>) =
                (listed.iter().cloned().collect(), waiting.iter().cloned().collect());
            waiting.retain(|location| !is_listed.contains(location));
            entries.extend(with(at("ucp.loaders[].base"), Standing::Opened).chain(with(waiting, Standing::Listed)));
            let standing =
                |location: &Location| if is_waiting.contains(location) { Standing::Listed } else { Standing::Skipped };
            entries.extend(listed.into_iter().map(|location| (location.clone(), standing(&location))));
        }
        Some(path) => entries.extend(with(at(path), Standing::Opened)),
        None => {}
    }
    let is_jdks = jvm.class_of(loader).is_some_and(|class| jvm.loader_of(class.get()).is_none());
    let child_first =
        kind.child_first.as_ref().map(|condition| holds(jvm, loader, condition)).or(is_jdks.then_some(false));
    SearchPath {
        entries,
        child_first,
        parent_first_packages: kind.parent_first_packages.clone(),
        ..SearchPath::default()
    }
}
