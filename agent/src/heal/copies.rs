//! Private copies of libraries, one for each loader that needs one, in a folder that only this user can enter.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use loaderwatch_protocol::facts::LoaderId;

use crate::jvm::Jvm;
use crate::{identity, platform};

const PREFIX: &str = "loaderwatch-copy-";
const LOCK: &str = ".lock";
/// The folder beside the lock that has all else.
const FILES: &str = "files";
/// A load that was claimed and never reached the system was given up.
const CLAIM_LIMIT: Duration = Duration::from_secs(60);

/// Neither lock is held across a call into the JVM or the file system.
static COPIES: Mutex<Vec<Copy>> = Mutex::new(Vec::new());
static CLAIMS: Mutex<Vec<(String, LoaderId, Instant)>> = Mutex::new(Vec::new());

struct Copy {
    loader: LoaderId,
    original: String,
    path: String,
    folder: Folder,
}

/// Removed when dropped. If the JVM is killed first, its lock is free, and the next JVM to make a copy removes it.
struct Folder {
    path: PathBuf,
    lock: Option<File>,
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.lock = None;
        remove_folder(&self.path);
    }
}

/// Windows keeps the file of a mapped library. The lock then stays too, for a later JVM to try again.
fn remove_folder(path: &Path) {
    let files = path.join(FILES);
    if fs::remove_dir_all(&files).is_ok() || !files.exists() {
        let _ = fs::remove_dir_all(path);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes that a loader is about to load a library that has no owner. Returns another loader that did so first.
pub fn claim(path: &str, loader: LoaderId) -> Option<LoaderId> {
    let mut claims = lock(&CLAIMS);
    claims.retain(|(claimed, by, at)| at.elapsed() < CLAIM_LIMIT && (claimed != path || *by != loader));
    let other = claims.iter().find(|(claimed, ..)| claimed == path).map(|(_, by, _)| *by);
    // A claim is dropped only after its load has an owner, so one of the two shows.
    let other = other.or_else(|| {
        crate::capture::libraries::owner_of(path).map(|owned| owned.library().loader).filter(|owner| *owner != loader)
    });
    if other.is_none() {
        claims.push((path.into(), loader, Instant::now()));
    }
    other
}

pub fn unclaim(path: &str) {
    lock(&CLAIMS).retain(|(claimed, ..)| claimed != path);
}

/// The copy that a loader has already. Loading that again is the no-op that the application expects.
pub fn existing(loader: LoaderId, original: &str) -> Option<String> {
    let find = |copy: &&Copy| copy.loader == loader && copy.original == original;
    let (path, folder) = lock(&COPIES).iter().find(find).map(|copy| (copy.path.clone(), copy.folder.path.clone()))?;
    // The JDK wants a file there even then, and a cleaner of temporary files may have taken it.
    if !Path::new(&path).exists() {
        (platform::create_new_private_folder(&folder).is_ok() || platform::is_private_folder(&folder)).then_some(())?;
        fs::create_dir_all(Path::new(&path).parent()?).and_then(|()| fs::copy(original, &path)).ok()?;
    }
    Some(path)
}

pub fn make(jvm: Jvm, loader: LoaderId, original: &str) -> Result<String, String> {
    let temp = PathBuf::from(identity::temp_dir(jvm.jvmti));
    if let Some(mount) = platform::noexec_mount(&temp) {
        return Err(format!("no copy can run from java.io.tmpdir, because {} is mounted noexec", mount.display()));
    }
    remove_abandoned(&temp);
    let copy = || -> io::Result<_> {
        let folder = Folder::create(&temp)?;
        Ok((platform::copy_library(Path::new(original), &folder.path.join(FILES), &temp)?, folder))
    };
    let (path, folder) = copy().map_err(|error| format!("no copy could be made in {}: {error}", temp.display()))?;
    let new = Copy { loader, original: original.into(), path: path.to_string_lossy().into_owned(), folder };
    let mut copies = lock(&COPIES);
    // Two threads of one loader must end up with one copy.
    let path =
        copies.iter().find(|copy| copy.loader == loader && copy.original == original).map(|copy| copy.path.clone());
    Ok(path.unwrap_or_else(|| {
        let path = new.path.clone();
        copies.push(new);
        path
    }))
}

pub fn remove(path: &str) {
    let removed: Vec<Folder> = lock(&COPIES).extract_if(.., |copy| copy.path == path).map(|copy| copy.folder).collect();
    drop(removed);
}

pub fn remove_all() {
    let removed = std::mem::take(&mut *lock(&COPIES));
    drop(removed);
}

impl Folder {
    fn create(temp: &Path) -> io::Result<Folder> {
        let path = temp.join(format!("{PREFIX}{:020}", RandomState::new().hash_one(Instant::now())));
        platform::create_new_private_folder(&path)?;
        // Under its final name only once it is locked, so that no other JVM takes the folder for abandoned.
        let lock = File::create_new(path.join(".new"))?;
        lock.lock()?;
        fs::rename(path.join(".new"), path.join(LOCK))?;
        Ok(Folder { path, lock: Some(lock) })
    }
}

fn remove_abandoned(temp: &Path) {
    let is_ours = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(PREFIX) && platform::is_private_folder(&entry.path())
    };
    for entry in temp.read_dir().into_iter().flatten().flatten().filter(is_ours) {
        if File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            remove_folder(&entry.path());
        }
    }
}
