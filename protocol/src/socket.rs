//! Where the daemon's socket is, and whom to trust on it.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::platform::*;
#[cfg(unix)]
use self::unix as platform;
#[cfg(windows)]
use self::windows as platform;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

pub type User = u32;

pub struct Peer {
    pub user: User,
    /// As this process sees it. Missing for a peer in a pid namespace that it cannot see.
    pub pid: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// Named by the user, who vouches for it.
    Given(PathBuf),
    /// In a place where only an administrator can create it.
    System,
    /// In a shared place, where anyone could have got there first.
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
        match self {
            Address::System => true,
            Address::Given(path) if platform::can_vouch_for(path) => true,
            _ => platform::is_served_by_this_user(stream),
        }
    }

    pub fn connect(&self) -> io::Result<Stream> {
        let path = self.path();
        check_length(&path)?;
        let stream = platform::connect(&path)?;
        if !self.trusts(&stream) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "another user listens there"));
        }
        Ok(stream)
    }
}
