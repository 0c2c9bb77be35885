//! Reads where each loader looks for classes. It is done only when the daemon asks.

use std::cell::OnceCell;
use std::ffi::CString;
use std::ops::ControlFlow::Continue;

use foldhash::HashSet;
use loaderwatch_protocol::class_path::{Answer, Delegation, Location, Pattern, SearchPath, Standing};
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};
use loaderwatch_protocol::servers::LoaderKind;

use super::Observer;
use super::vfs::{self, Mount};
use crate::capture::classes::ClassKey;
use crate::capture::kinds::{self, holds};
use crate::file_server;
use crate::jvm::{Global, Jvm, Ref};

const MOST_ENTRIES: usize = 50_000;
/// As many as a command shows.
const MOST_DEFINERS: usize = 50;

impl Observer<'_> {
    pub(super) fn search_paths(&mut self, loaders: &[LoaderId]) -> Answer {
        let mounts = OnceCell::new();
        let paths: Vec<_> = loaders.iter().filter_map(|id| self.search_path(*id, &mounts)).collect();
        // The daemon must hear of the loaders that these lead to before it gets the answer.
        loaders.iter().for_each(|id| _ = self.link_loader(*id));
        self.drain();
        file_server::allow_repositories(paths.iter().flat_map(|path| &path.repository));
        file_server::allow(paths.iter().flat_map(|path| &path.entries).map(|(location, _)| location.file.clone()));
        Answer::SearchPaths(paths)
    }

    /// The classes of exactly this name, without a list of all classes. `None` if it takes that list.
    pub(super) fn classes_named(&self, pattern: &str) -> Option<Vec<Global>> {
        let (jvm, pattern) = (self.jvm, Some(Pattern::new(pattern)).filter(|pattern| !pattern.is_glob())?);
        let mut classes = Vec::new();
        for name in pattern.spellings() {
            for id in self.loaders.definers(ClassKey::of_name(&name)).into_iter().take(MOST_DEFINERS) {
                classes.push(match id {
                    BOOTSTRAP => jvm.global(jvm.boot_class(&CString::new(name.as_str()).ok()?)?.get()),
                    _ => jvm.global(self.class_in(id, &name.replace('/', "."))?.get()),
                }?);
            }
        }
        Some(classes).filter(|classes| !classes.is_empty())
    }

    pub(super) fn runtime_packages(&self) -> Answer {
        let (jvm, mut packages) = (self.jvm, Vec::new());
        if let Some(map) = jvm.boot_static(c"jdk/internal/loader/BuiltinClassLoader", "packageToModule") {
            let _ = jvm.entries(map.get(), &mut |entry| {
                packages
                    .extend(jvm.text_at(entry.get(), "key").zip(jvm.text_at(entry.get(), "val.mref.descriptor.name")));
                Continue(())
            });
        }
        Answer::RuntimePackages(packages)
    }

    pub(super) fn definers(&self, loaders: &[LoaderId], names: &[String]) -> Answer {
        let definers = |name: &String| {
            let key = ClassKey::of_name(name);
            loaders.iter().copied().filter(|id| self.loaders.has_class(*id, key)).collect()
        };
        Answer::Definers(names.iter().map(definers).collect())
    }

    fn search_path(&self, id: LoaderId, mounts: &OnceCell<Vec<Mount>>) -> Option<SearchPath> {
        let mut path = match self.loaders.upgrade(self.jvm, id) {
            Some(loader) => kinds::of(self.jvm, loader.get())
                .map_or_else(SearchPath::default, |kind| self.read(loader.get(), kind, mounts)),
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

    fn read(&self, loader: Ref, kind: &LoaderKind, mounts: &OnceCell<Vec<Mount>>) -> SearchPath {
        let jvm = self.jvm;
        // A stopped deployment's URL leads to its successor's files.
        let is_mounted = |url: &str| url.starts_with("vfs:") && !kinds::has_stopped(jvm, loader, kind);
        let locate = |url: &str| {
            if is_mounted(url) {
                vfs::locate(mounts.get_or_init(|| self.mounts()), url)
            } else {
                Location::from_url(url)
            }
        };
        let is_jdks = jvm.class_of(loader).is_some_and(|class| jvm.loader_of(class.get()).is_none());
        let child_first = kind.child_first.as_ref().map(|condition| holds(jvm, loader, condition));
        SearchPath {
            entries: entries(jvm, loader, kind, &locate),
            delegation: Delegation {
                child_first: child_first.or(is_jdks.then_some(false)),
                parent_first_packages: kind.parent_first_packages.clone(),
                hidden_packages: kind.hidden_packages.clone(),
                ignores_parent: kind.ignores_parent,
                routes: (!kind.routes.is_empty()).then(|| self.routes(loader, kind)),
            },
            repository: kind
                .repository
                .as_ref()
                .map(|path| jvm.texts_at(loader, path, MOST_ENTRIES))
                .unwrap_or_default(),
            ..SearchPath::default()
        }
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
    SearchPath {
        entries,
        delegation: Delegation { child_first: Some(false), ..Delegation::default() },
        ..SearchPath::default()
    }
}

fn entries(
    jvm: Jvm,
    loader: Ref,
    kind: &LoaderKind,
    locate: &dyn Fn(&str) -> Option<Location>,
) -> Vec<(Location, Standing)> {
    let at = |path: &str| -> Vec<Location> {
        jvm.texts_at(loader, path, MOST_ENTRIES).iter().filter_map(|url| locate(url)).collect()
    };
    let with = |locations: Vec<Location>, standing| locations.into_iter().map(move |location| (location, standing));
    let mut modules = at("nameToModule[].ModuleReference#location.string");
    modules.sort_unstable();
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
    entries
}
