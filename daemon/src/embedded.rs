//! The agent that this binary carries, and the file that JVMs load it from.

#[cfg_attr(unix, path = "embedded/unix.rs")]
#[cfg_attr(windows, path = "embedded/windows.rs")]
mod place;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use loaderwatch_protocol::folders::noexec_mount;

pub use self::place::weakness;
use crate::platform;

static AGENT: &[u8] = include_bytes!(env!("LOADERWATCH_AGENT"));

/// The agent's path. Each build has a folder of its own, so an upgrade never touches a library that a JVM has mapped.
pub fn install() -> Result<PathBuf> {
    let is_chosen = std::env::var_os("XDG_DATA_HOME").is_some_and(|folder| Path::new(&folder).is_absolute());
    let in_data_folder = || install_in(&platform::data_folder()?);
    let packaged = place::package_folder().map(|folder| folder.join(file_name()));
    let path = match packaged.filter(|path| !is_chosen && is_at(path)) {
        Some(path) => Ok(path),
        None if is_chosen => in_data_folder(),
        // A service's user often has no home that it can write.
        None => in_data_folder()
            .or_else(|error| place::spare_folder().and_then(|spare| install_in(&spare).ok()).ok_or(error)),
    };
    path.map(platform::path_for_jvm)
}

fn install_in(base: &Path) -> Result<PathBuf> {
    let build = format!("{}-{:08x}", env!("CARGO_PKG_VERSION"), xxhash_rust::xxh3::xxh3_64(AGENT) as u32);
    let folder = base.join(build);
    let path = folder.join(file_name());
    let put = || {
        place::claim_folder(base)?;
        place::claim_folder(&folder)?;
        if let Some(mount) = noexec_mount(&folder) {
            bail!("{} is mounted noexec", mount.display());
        }
        if !(place::is_guarded_file(&path) && is_at(&path)) {
            replace(&folder, &path)?;
        }
        Ok(())
    };
    put().with_context(|| {
        format!("cannot put the agent in {}. Set XDG_DATA_HOME to a folder that this user can write", folder.display())
    })?;
    Ok(path)
}

fn file_name() -> &'static OsStr {
    Path::new(env!("LOADERWATCH_AGENT")).file_name().unwrap_or_default()
}

pub fn is_at(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() == AGENT.len() as u64)
        && std::fs::read(path).is_ok_and(|bytes| bytes == AGENT)
}

#[cfg(target_os = "linux")]
pub fn copy_to(folder: &Path) -> std::io::Result<PathBuf> {
    let path = folder.join(file_name());
    std::fs::File::create_new(&path)?.write_all(AGENT)?;
    Ok(path)
}

/// By a rename: no JVM sees half a file, and one that has mapped the old file keeps it.
fn replace(folder: &Path, path: &Path) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(AGENT)?;
    platform::publish(file.path())?;
    file.as_file().sync_all()?;
    // Windows refuses if another command has just put it there, and a JVM has mapped that.
    file.persist(path).map(drop).or_else(|refused| if is_at(path) { Ok(()) } else { Err(refused.error) })
}
