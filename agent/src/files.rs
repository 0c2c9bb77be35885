//! Work on files and mapped libraries, which can block, on a thread that is unknown to the JVM and starts on first need.

use std::fs::File;
use std::hash::{BuildHasher, Hasher};
use std::io::Read;
use std::path::Path;

use crossbeam_channel::Sender;
use foldhash::quality::FixedState;
use loaderwatch_protocol::facts::{Content, Fact, Library};
use loaderwatch_protocol::natives::{Failure, Folder, Unbound, is_same_library, stem};

use crate::capture::libraries;
use crate::lifecycle::Agent;
use crate::outbox::Ledger;
use crate::parts::{self, Part};
use crate::{mapped, platform};

/// A task can hold an open file, and the application must not run out of those.
const MOST_WAITING: usize = 64;
const BLOCK: u64 = 256 << 10;
const MOST_ENTRIES_READ: usize = 10_000;
const MOST_NEAR_MATCHES: usize = 5;

type Task = Box<dyn FnOnce(&Agent) + Send>;

pub struct Files {
    agent: &'static Agent,
    tasks: Option<Sender<Task>>,
}

impl Files {
    pub fn new(agent: &'static Agent) -> Files {
        Files { agent, tasks: None }
    }

    /// A task that finds no room is dropped, which costs a finding some detail.
    pub fn run(&mut self, task: impl FnOnce(&Agent) + Send + 'static) {
        let agent = self.agent;
        if self.tasks.is_none() {
            let (tasks, inbox) = crossbeam_channel::unbounded::<Task>();
            let work = move || {
                for task in inbox {
                    parts::catch(|| {
                        task(agent);
                        Ok(())
                    })
                    .unwrap_or_else(|cause| Part::Natives.fail(cause));
                }
            };
            self.tasks = std::thread::Builder::new().name("loaderwatch-file".into()).spawn(work).ok().map(|_| tasks);
        }
        self.tasks.iter().find(|tasks| tasks.len() < MOST_WAITING).map(|tasks| tasks.send(Box::new(task)));
    }

    /// Runs `next` once the tasks so far are done.
    pub fn then(&self, next: impl FnOnce(&Agent) + Send + 'static) {
        match &self.tasks {
            Some(tasks) => drop(tasks.send(Box::new(next))),
            None => next(self.agent),
        }
    }
}

/// Tells copies of one binary from other libraries. The hash means something only within this JVM.
pub fn identify(agent: &Agent, library: u64, file: &File) {
    let (mut hasher, mut block, mut bytes) = (FixedState::default().build_hasher(), Vec::new(), 0);
    loop {
        block.clear();
        match file.take(BLOCK).read_to_end(&mut block) {
            Ok(0) => break,
            Ok(length) => bytes += length as u64,
            Err(_) => return,
        }
        hasher.write(&block);
    }
    let content = Some(Content { hash: hasher.finish(), bytes });
    agent.outbox.edit(|ledger| {
        let known = ledger.facts().libraries.get(&library).cloned();
        known.map(|known| ledger.put(Fact::Library(Library { content, ..known })))
    });
}

/// A library that lingered may have gone since, with the last one that depended on it.
pub fn recheck_lingering(agent: &Agent) {
    let lingering: Vec<_> = agent
        .outbox
        .edit(|ledger| ledger.facts().libraries.values().filter(|library| library.lingers).cloned().collect());
    for library in lingering
        .into_iter()
        .filter(|library| libraries::owner_of(&library.path).is_some() || !mapped::is_mapped(&library.path))
    {
        agent.outbox.edit(|ledger| {
            let known = ledger.facts().libraries.get(&library.id).cloned();
            known.map(|known| ledger.put(Fact::Library(Library { lingers: false, ..known })))
        });
    }
}

pub fn find_exporters(agent: &Agent, unbound: u64, symbols: &[String]) {
    let exporters = libraries::all().into_iter().filter(|owned| mapped::exports_any(owned.path(), symbols));
    let exported_by = exporters.map(|owned| owned.library().id).collect();
    agent.outbox.edit(|ledger| {
        let known = ledger.facts().unbound.get(&unbound).cloned();
        known.map(|known| ledger.put(Fact::Unbound(Unbound { exported_by, ..known })))
    });
}

/// Looks in these folders for the library that was not found, or for what the one that was found depends on.
pub fn look_into(agent: &Agent, id: u64, imports: Vec<String>, paths: Vec<String>) {
    let known = |ledger: &mut Ledger| ledger.facts().failures.get(&id).cloned();
    let Some(Failure { message, wanted, file, .. }) = agent.outbox.edit(known) else { return };
    let dependency = file.as_ref().and_then(|_| platform::broken_dependency(&message, &wanted, imports));
    let sought = if file.is_some() { dependency.as_ref().map(|dependency| &dependency.name) } else { Some(&wanted) };
    let Some(sought) = sought else { return };
    let mut folders: Vec<Folder> = Vec::new();
    for path in paths {
        if folders.iter().all(|folder| folder.path != path) {
            let found = near_matches(Path::new(&path), sought);
            folders.push(Folder {
                path,
                unreadable: found.as_ref().err().map(|error| error.kind().to_string()),
                near_matches: found.unwrap_or_default(),
            });
        }
    }
    agent
        .outbox
        .edit(|ledger| known(ledger).map(|known| ledger.put(Fact::Failure(Failure { folders, dependency, ..known }))));
}

/// The closest first.
fn near_matches(folder: &Path, sought: &str) -> std::io::Result<Vec<String>> {
    let entries: Vec<_> = folder.read_dir()?.flatten().take(MOST_ENTRIES_READ).collect();
    let below = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let below = below.filter_map(|entry| entry.path().read_dir().ok()).flatten().flatten().take(MOST_ENTRIES_READ);
    let paths = entries.iter().map(|entry| entry.path()).chain(below.map(|entry| entry.path()));
    let sought_name = Path::new(sought).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let rank = |path: std::path::PathBuf| {
        let name = path.file_name()?.to_str()?;
        let is_library =
            [".so", ".dll", ".dylib", ".jnilib"].iter().any(|extension| name.to_lowercase().contains(extension));
        let is_typo = || strsim::damerau_levenshtein(&stem(name), &stem(sought)) <= stem(sought).len().min(8) / 4;
        (is_library && (is_same_library(name, sought) || is_typo())).then_some(())?;
        let closeness = (strsim::levenshtein(&name.to_lowercase(), &sought_name), path.components().count());
        Some((closeness, path.strip_prefix(folder).ok()?.to_str()?.to_owned()))
    };
    let mut near: Vec<_> = paths.filter_map(rank).collect();
    near.sort_unstable();
    Ok(near.into_iter().take(MOST_NEAR_MATCHES).map(|(_, path)| path).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_matches_are_other_versions_platforms_cases_typos_and_subfolders() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("x64")).unwrap();
        for name in ["x64/libvision2.so", "libVision.so", "vision.dll", "libvisoin.so", "vision.txt", "libother.so"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let near = near_matches(folder.path(), "libvision2.so").unwrap();
        assert_eq!(near, ["x64/libvision2.so", "libVision.so", "libvisoin.so", "vision.dll"]);
    }
}
