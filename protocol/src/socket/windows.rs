//! On Windows the socket is a named pipe.

mod pipe;

use std::io::{self, ErrorKind};
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub use self::pipe::{Listener, Stream, hang_up, limit_receives, limit_sends};
use super::{Peer, User};
use crate::windows::{Account, OWN_ACCOUNT, owner};

const PIPES: &str = r"\\.\pipe\";
const LONGEST_NAME: usize = 256;
const ADMINISTRATOR: User = 0;
const ADMINISTRATORS: &str = "S-1-5-32-544";
/// `FILE_GENERIC_READ | FILE_WRITE_DATA`. The generic right to write would let a client listen under our name.
const CLIENT_RIGHTS: u32 = 0x12008b;

/// Numbers the accounts as they come. All administrators are one user, as root is.
fn user_of(account: &Account) -> User {
    static SIDS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    if account.is_administrator {
        return ADMINISTRATOR;
    }
    let mut sids = SIDS.lock().unwrap_or_else(PoisonError::into_inner);
    if !sids.contains(&account.sid) {
        sids.push(account.sid.clone());
    }
    sids.iter().take_while(|sid| **sid != account.sid).count() as User + 1
}

/// Waits for the client's first byte, since the system names a client only after that.
pub fn peer(stream: &Stream) -> io::Result<Peer> {
    Ok(Peer { user: user_of(&stream.client_account()?), pid: stream.client_pid() })
}

/// Any account can take a pipe's name, whatever the rights of a folder that the name seems to lie in. Only someone
/// who spells out a pipe knows that.
pub(super) fn can_vouch_for(path: &Path) -> bool {
    is_full_name(&path.to_string_lossy())
}

/// Or by an administrator, who could be any user.
pub(super) fn is_served_by_this_user(stream: &Stream) -> bool {
    owner(stream.as_handle()).is_some_and(|owner| owner == OWN_ACCOUNT.sid || owner == ADMINISTRATORS)
}

pub fn current_user() -> User {
    user_of(&OWN_ACCOUNT)
}

pub fn is_administrator(user: User) -> bool {
    user == ADMINISTRATOR
}

/// Windows lets only administrators create a pipe with this prefix.
pub fn system_path() -> PathBuf {
    format!(r"{PIPES}ProtectedPrefix\Administrators\loaderwatch").into()
}

pub fn user_path() -> PathBuf {
    format!("{PIPES}loaderwatch-{}", OWN_ACCOUNT.sid).into()
}

fn is_full_name(text: &str) -> bool {
    text.get(..PIPES.len()).is_some_and(|start| start.replace('/', r"\").eq_ignore_ascii_case(PIPES))
}

/// A pipe's full name stands for itself. Any other text, such as a file's path, gets a pipe of this machine.
fn pipe_name(path: &Path) -> String {
    let text = path.to_string_lossy().replace('/', r"\");
    if is_full_name(&text) { text } else { format!("{PIPES}loaderwatch-{}", text.replace('\\', "_")) }
}

pub fn check_length(path: &Path) -> io::Result<()> {
    let length = pipe_name(path).encode_utf16().count();
    if length > LONGEST_NAME {
        let cause = format!("a pipe's full name can have {LONGEST_NAME} characters, and this one has {length}");
        return Err(io::Error::new(ErrorKind::InvalidInput, cause));
    }
    Ok(())
}

pub(super) fn connect(path: &Path) -> io::Result<Stream> {
    Stream::connect(&pipe_name(path), CLIENT_RIGHTS, super::CONNECT_TIMEOUT)
}

/// Every account of this machine may connect: what a peer may see depends on its user, which the system tells us.
/// Fails with `PermissionDenied` if the pipe is another user's.
pub fn listen(path: &Path) -> io::Result<Listener> {
    check_length(path)?;
    let owner = if OWN_ACCOUNT.is_administrator { ADMINISTRATORS } else { &OWN_ACCOUNT.sid };
    Listener::new(pipe_name(path), format!("O:{owner}D:P(A;;GA;;;{owner})(A;;{CLIENT_RIGHTS:#x};;;AU)"))
}
