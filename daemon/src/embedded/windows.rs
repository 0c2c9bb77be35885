//! Who can change the agent's file. The rights of Program Files and of a user's profile keep others out.

use std::path::{Path, PathBuf};

use anyhow::Result;

fn is_below(path: &Path, variable: &str) -> bool {
    let folder = std::env::var_os(variable).and_then(|folder| Path::new(&folder).canonicalize().ok());
    path.canonicalize().ok().zip(folder).is_some_and(|(path, folder)| path.starts_with(folder))
}

/// The zip has the agent beside the program. Outside Program Files, a service may not read it, or anyone may write it.
pub fn package_folder() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.to_owned()).filter(|folder| is_below(folder, "ProgramFiles"))
}

/// Each account has a profile, and a shared folder would be open to others.
pub fn spare_folder() -> Option<PathBuf> {
    None
}

pub fn is_guarded_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file())
}

pub fn claim_folder(path: &Path) -> Result<()> {
    Ok(std::fs::create_dir_all(path)?)
}

/// Why a path is unfit for a server's settings.
pub fn weakness(path: &Path) -> Option<String> {
    match () {
        () if is_below(path, "TEMP") => {
            Some("the system may clear TEMP, and a JVM does not start without its agent".into())
        }
        () if is_below(path, "ProgramFiles") || is_below(path, "USERPROFILE") => None,
        () => Some("outside Program Files and your profile, other users can often replace the agent".into()),
    }
}
