use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use interprocess::local_socket::traits::Listener as _;
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use loaderwatch_protocol::socket::{self, Address, Listener, Stream};

use crate::platform;

pub fn default_address() -> Result<Address> {
    if platform::may_use_system_folder(&folder_of(&Address::System)) {
        return Ok(Address::System);
    }
    platform::private_folder(&folder_of(&Address::User)).map(|()| Address::User)
}

pub fn accept(listener: &Listener) -> io::Result<Stream> {
    listener.accept()
}

pub fn pid(stream: &Stream) -> Option<u32> {
    super::peer(stream).ok()?.pid
}

/// A socket that stays behind does no harm: the next daemon replaces it.
pub fn clear(socket: &Path) {
    let _ = std::fs::remove_file(socket);
}

fn folder_of(address: &Address) -> PathBuf {
    address.path().parent().map(Path::to_owned).unwrap_or_default()
}

pub fn listen(address: &Address) -> Result<Listener> {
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
            _ => bail!(super::TAKEN),
        },
        Err(_) => {}
    }
    let listener = ListenerOptions::new().name(path.as_path().to_fs_name::<GenericFilePath>()?).create_sync()?;
    // What a peer may see depends on its user, which the system tells us.
    platform::open_to_everyone(&path)?;
    Ok(listener)
}
