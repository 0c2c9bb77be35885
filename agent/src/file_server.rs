//! Gives the daemon bytes from class-path entries, and from nowhere else.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Component, Path};
use std::sync::{Mutex, MutexGuard, PoisonError};

use loaderwatch_protocol::class_path::{Answer, LONGEST_READ, Stamp};
use loaderwatch_protocol::millis;

/// The list starts afresh here. The daemon then gets what it needs by asking for a search path again.
const MOST_ALLOWED: usize = 100_000;
/// A class path of `.` can be a home folder.
const MOST_FOLDER_ENTRIES: usize = 100_000;

static ALLOWED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn allowed() -> MutexGuard<'static, BTreeSet<String>> {
    ALLOWED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn allow(entries: impl Iterator<Item = String>) {
    let mut allowed = allowed();
    if allowed.len() > MOST_ALLOWED {
        allowed.clear();
    }
    allowed.extend(entries);
}

/// Only [`modules`] is served from these, which then allows the jars that it lists.
pub fn allow_repositories<'r>(roots: impl Iterator<Item = &'r String>) {
    allow(roots.map(|root| repository_key(root)));
}

fn repository_key(root: &str) -> String {
    format!("\0{root}")
}

/// The modules of JBoss's layout: `ROOT/a/b/SLOT/module.xml` is `a.b`, with the jars beside that file.
pub fn modules(roots: &[String]) -> Answer {
    let roots: Vec<&Path> =
        roots.iter().filter(|root| allowed().contains(&repository_key(root))).map(Path::new).collect();
    let (mut modules, mut seen) = (Vec::new(), 0);
    for root in &roots {
        let mut folders = vec![root.to_path_buf()];
        while let Some(folder) = folders.pop() {
            let entries = folder.read_dir().into_iter().flatten().flatten().take(MOST_FOLDER_ENTRIES - seen);
            let paths: Vec<_> = entries.map(|entry| entry.path()).collect();
            seen += paths.len();
            if paths.iter().any(|path| path.ends_with("module.xml")) {
                let jars = paths.iter().filter_map(|path| path.to_str()).filter(|path| path.ends_with(".jar"));
                modules.extend(
                    module_name(&folder, root).map(|name| (name, jars.map(Into::into).collect::<Vec<String>>())),
                );
            } else {
                // One root can lie within another.
                folders.extend(paths.into_iter().filter(|path| path.is_dir() && !roots.contains(&path.as_path())));
            }
        }
    }
    allow(modules.iter().flat_map(|(_, jars)| jars).cloned());
    Answer::Modules(modules)
}

fn module_name(folder: &Path, root: &Path) -> Option<String> {
    let below = folder.strip_prefix(root).ok()?;
    let (name, slot) = (below.parent()?.to_str()?.replace(['/', '\\'], "."), below.file_name()?.to_str()?);
    Some(if slot == "main" { name } else { format!("{name}:{slot}") })
}

fn check(path: &str) -> io::Result<()> {
    let (allowed, file) = (allowed(), Path::new(path));
    let is_plain_below = |folder: &Path| {
        file.strip_prefix(folder).is_ok_and(|rest| rest.components().all(|part| matches!(part, Component::Normal(_))))
    };
    let is_entry = |folder: &Path| folder.to_str().is_some_and(|name| allowed.contains(name)) && is_plain_below(folder);
    let is_allowed = allowed.contains(path) || (path.ends_with(".class") && file.ancestors().any(is_entry));
    if is_allowed { Ok(()) } else { Err(io::Error::other("it is not on a class path")) }
}

fn answer(outcome: io::Result<Answer>) -> Answer {
    outcome.unwrap_or_else(|error| {
        if error.kind() == ErrorKind::NotFound { Answer::Missing } else { Answer::Failed(error.to_string()) }
    })
}

pub fn open(path: &str, tail: usize) -> Answer {
    answer(check(path).and_then(|()| {
        let file = std::fs::metadata(path)?;
        if file.is_dir() {
            return Ok(Answer::Folder(class_files(Path::new(path))));
        }
        let stamp = Stamp { bytes: file.len(), modified_at: millis(file.modified()?) };
        Ok(Answer::File { stamp, tail: bytes(path, file.len().saturating_sub(tail as u64), tail)?.into() })
    }))
}

pub fn read(path: &str, offset: u64, length: usize) -> Answer {
    answer(check(path).and_then(|()| Ok(Answer::Bytes(bytes(path, offset, length)?.into()))))
}

fn bytes(path: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    if !std::fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::with_capacity(length.min(LONGEST_READ)));
    file.seek(SeekFrom::Start(offset))?;
    file.take(length.min(LONGEST_READ) as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn class_files(root: &Path) -> Vec<String> {
    let (mut folders, mut files, mut seen) = (std::collections::VecDeque::from([String::new()]), Vec::new(), 0);
    while let Some(folder) = folders.pop_front() {
        for entry in root.join(&folder).read_dir().into_iter().flatten().flatten().take(MOST_FOLDER_ENTRIES - seen) {
            seen += 1;
            match entry.file_name().to_str() {
                Some(name) if name.ends_with(".class") => files.push(format!("{folder}{name}")),
                // No package has such a name.
                Some(name) if !name.contains(['.', '-', ' ']) && entry.path().is_dir() => {
                    folders.push_back(format!("{folder}{name}/"))
                }
                _ => {}
            }
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_entries_and_the_class_files_below_them_are_served() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
        std::fs::create_dir_all(path("classes/a")).unwrap();
        for name in ["classes/a/B.class", "classes/secret.properties", "Other.class"] {
            std::fs::write(path(name), "bytes").unwrap();
        }
        allow([path("classes")].into_iter());
        assert_eq!(open(&path("classes"), 0), Answer::Folder(vec!["a/B.class".into()]));
        assert_eq!(read(&path("classes/a/B.class"), 2, 9), Answer::Bytes(b"tes".to_vec().into()));
        for name in ["classes/secret.properties", "Other.class", "classes/../Other.class"] {
            assert!(matches!(read(&path(name), 0, 9), Answer::Failed(_)), "{name}");
        }
    }
}
