//! Creates the daemon's socket, and tells who connects to it.

#[cfg(target_os = "linux")]
mod linux;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use interprocess::local_socket::{GenericFilePath, Listener, ListenerOptions, ToFsName};
use loaderwatch_protocol::socket::{self, Address};

#[cfg(target_os = "linux")]
pub use self::linux::peer;
use crate::platform;
#[cfg(not(target_os = "linux"))]
pub use socket::peer;

/// Listens on the given socket, or else the system's if we may, or else the user's.
pub fn bind(given: Option<&Path>) -> Result<(Listener, PathBuf)> {
    let address = match given {
        Some(path) => Address::Given(path.to_owned()),
        None if platform::may_use_system_folder(&folder_of(&Address::System)) => Address::System,
        None => {
            platform::private_folder(&folder_of(&Address::User))?;
            Address::User
        }
    };
    let path = address.path();
    let listener = listen(&address).with_context(|| format!("cannot listen on {}", path.display()))?;
    Ok((listener, path))
}

fn folder_of(address: &Address) -> PathBuf {
    address.path().parent().map(Path::to_owned).unwrap_or_default()
}

fn listen(address: &Address) -> Result<Listener> {
    let path = address.path();
    socket::check_length(&path)?;
    std::fs::create_dir_all(folder_of(address))?;
    match path.symlink_metadata() {
        Ok(file) if !platform::is_socket(&file) => {
            bail!("it exists, and is not a socket. Give another path with --socket")
        }
        Ok(_) => match address.connect() {
            // Left by a daemon that was killed.
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => std::fs::remove_file(&path)?,
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                bail!("it is another user's. Give another path with --socket")
            }
            _ => bail!(
                "another daemon, or some other program, listens there. Stop it, or give another path with --socket"
            ),
        },
        Err(_) => {}
    }
    let listener = ListenerOptions::new().name(path.as_path().to_fs_name::<GenericFilePath>()?).create_sync()?;
    // What a peer may see depends on its user, which the system tells us.
    platform::open_to_everyone(&path)?;
    Ok(listener)
}
