//! The agent that this binary carries.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::platform;

static AGENT: &[u8] = include_bytes!(env!("LOADERWATCH_AGENT"));

/// Each build has a folder of its own, so an upgrade never touches a library that a JVM has mapped.
pub fn install() -> Result<PathBuf> {
    let build = format!("{}-{:08x}", env!("CARGO_PKG_VERSION"), xxhash_rust::xxh3::xxh3_64(AGENT) as u32);
    let folder = platform::data_folder()?.join(build);
    let path = folder.join(file_name());
    if !is_at(&path) {
        write(&folder, &path).with_context(|| {
            format!(
                "cannot put the agent in {}. Set XDG_DATA_HOME to a folder that this user can write",
                folder.display()
            )
        })?;
    }
    Ok(path)
}

fn file_name() -> &'static OsStr {
    Path::new(env!("LOADERWATCH_AGENT")).file_name().unwrap_or_default()
}

pub fn is_at(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() == AGENT.len() as u64)
        && std::fs::read(path).is_ok_and(|bytes| bytes == AGENT)
}

pub fn copy_to(folder: &Path) -> std::io::Result<PathBuf> {
    let path = folder.join(file_name());
    std::fs::File::create_new(&path)?.write_all(AGENT)?;
    Ok(path)
}

fn write(folder: &Path, path: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    folder.ancestors().take(2).try_for_each(platform::publish)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(AGENT)?;
    file.as_file().sync_all()?;
    platform::publish(file.path())?;
    file.persist(path)?;
    Ok(())
}
