//! Creates the daemon's socket, and tells who connects to it.

#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(unix, path = "listener/unix.rs")]
#[cfg_attr(windows, path = "listener/windows.rs")]
mod platform;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
#[cfg(not(target_os = "linux"))]
pub use loaderwatch_protocol::socket::peer;
use loaderwatch_protocol::socket::{Address, Listener};

#[cfg(target_os = "linux")]
pub use self::linux::peer;
pub use self::platform::{accept, clear, pid};

const TAKEN: &str = "another daemon, or some other program, listens there. Stop it, or give another path with --socket";

/// Listens on the given socket, or else the system's if we may, or else the user's.
pub fn bind(given: Option<&Path>) -> Result<(Listener, PathBuf)> {
    let address = given.map_or_else(platform::default_address, |path| Ok(Address::Given(path.to_owned())))?;
    let path = address.path();
    let listener = platform::listen(&address).with_context(|| format!("cannot listen on {}", path.display()))?;
    Ok((listener, path))
}
