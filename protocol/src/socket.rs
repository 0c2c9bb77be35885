//! Where the daemon's socket is, and whom to trust on it.

#[cfg(unix)]
#[path = "socket/unix.rs"]
mod platform;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::ConnectWaitMode;
pub use interprocess::local_socket::Stream;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, ToFsName};
pub use platform::*;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// Named by the user, who vouches for it.
    Given(PathBuf),
    /// In a folder that only an administrator can create.
    System,
    /// In a shared temporary folder, where anyone could have got there first.
    User,
}

impl Address {
    /// The addresses to try, in order.
    pub fn candidates(given: Option<&Path>) -> Vec<Address> {
        given.map_or_else(|| vec![Address::System, Address::User], |path| vec![Address::Given(path.to_owned())])
    }

    pub fn path(&self) -> PathBuf {
        match self {
            Address::Given(path) => path.clone(),
            Address::System => system_path(),
            Address::User => user_path(),
        }
    }

    pub fn trusts(&self, stream: &Stream) -> bool {
        *self != Address::User || peer(stream).is_ok_and(|peer| peer.user == current_user())
    }

    pub fn connect(&self) -> io::Result<Stream> {
        let path = self.path();
        check_length(&path)?;
        let stream = ConnectOptions::new()
            .name(path.to_fs_name::<GenericFilePath>()?)
            .wait_mode(ConnectWaitMode::Timeout(CONNECT_TIMEOUT))
            .connect_sync()?;
        if !self.trusts(&stream) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "another user listens there"));
        }
        Ok(stream)
    }
}
