//! Who can change the agent's file. Whoever can, runs code in every JVM that loads it.

use std::fs::{DirBuilder, Metadata};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use loaderwatch_protocol::socket::{current_user, is_administrator};

use crate::platform;

const TEMPORARY_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/run", "/dev/shm"];

const GROUP_WRITES: u32 = 0o020;
const OTHERS_WRITE: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// Where the .deb puts the agent. dpkg replaces a file by a rename, so this path can stay the same across upgrades.
pub fn package_folder() -> Option<PathBuf> {
    Some("/usr/lib/loaderwatch".into())
}

/// For a user without a home. Unlike `/tmp`, it outlasts a reboot.
pub fn spare_folder() -> Option<PathBuf> {
    Some(format!("/var/tmp/loaderwatch-{}", current_user()).into())
}

fn has_trusted_owner(file: &Metadata) -> bool {
    file.uid() == current_user() || is_administrator(file.uid())
}

fn is_guarded(file: &Metadata) -> bool {
    has_trusted_owner(file) && file.mode() & (GROUP_WRITES | OTHERS_WRITE) == 0
}

pub fn is_guarded_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && is_guarded(&file))
}

/// Makes it a folder that only this user or root can write, whatever the umask or its past.
pub fn claim_folder(path: &Path) -> Result<()> {
    let is_new = path.symlink_metadata().is_err();
    DirBuilder::new().recursive(true).mode(0o755).create(path)?;
    let (entry, folder) = (path.symlink_metadata()?, path.metadata()?);
    for file in [&entry, &folder] {
        ensure!(has_trusted_owner(file), "{} belongs to user {}, who could replace it", path.display(), file.uid());
    }
    if is_new || !is_guarded(&folder) {
        platform::publish(path)?;
    }
    Ok(())
}

/// Why a path is unfit for a server's settings. The folders above ours are the user's business, so this only tells.
pub fn weakness(path: &Path) -> Option<String> {
    let is_open = |folder: &Metadata| {
        // A user's own group is, on most systems, that user alone.
        let is_own_group = folder.gid() == rustix::process::getegid().as_raw();
        let writers = if is_own_group { OTHERS_WRITE } else { GROUP_WRITES | OTHERS_WRITE };
        !has_trusted_owner(folder) || (folder.mode() & writers != 0 && folder.mode() & STICKY == 0)
    };
    let real = path.canonicalize().ok()?;
    let mut folders = path.ancestors().chain(real.ancestors());
    if let Some(open) = folders.find(|folder| folder.metadata().is_ok_and(|folder| is_open(&folder))) {
        return Some(format!("another user can write {}, and so replace the agent", open.display()));
    }
    let temporary = TEMPORARY_FOLDERS.iter().find(|folder| real.starts_with(folder))?;
    Some(format!("the system may clear {temporary}, and a JVM does not start without its agent"))
}
