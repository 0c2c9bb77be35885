use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::traits::{Stream as _, StreamCommon};
use interprocess::local_socket::{ConnectOptions, GenericFilePath, ToFsName};
pub use interprocess::local_socket::{Listener, Stream};

use super::{CONNECT_TIMEOUT, Peer, User};

/// The room in `sockaddr_un`, less its terminator.
const MAX_PATH: usize = if cfg!(target_os = "linux") { 107 } else { 103 };

pub(super) fn connect(path: &Path) -> io::Result<Stream> {
    let name = path.to_fs_name::<GenericFilePath>()?;
    ConnectOptions::new().name(name).wait_mode(ConnectWaitMode::Timeout(CONNECT_TIMEOUT)).connect_sync()
}

/// Whoever names a file can choose a folder that others cannot write.
pub(super) fn can_vouch_for(_: &Path) -> bool {
    true
}

pub(super) fn is_served_by_this_user(stream: &Stream) -> bool {
    peer(stream).is_ok_and(|peer| peer.user == current_user())
}

pub fn peer(stream: &Stream) -> io::Result<Peer> {
    let credentials = stream.peer_creds()?;
    Ok(Peer {
        user: credentials.euid().ok_or_else(|| io::Error::other("the system does not tell the peer's user"))?,
        pid: credentials.pid().and_then(|pid| u32::try_from(pid).ok()).filter(|pid| *pid != 0),
    })
}

pub fn current_user() -> User {
    rustix::process::geteuid().as_raw()
}

pub fn is_administrator(user: User) -> bool {
    user == 0
}

pub fn system_path() -> PathBuf {
    PathBuf::from("/run/loaderwatch/loaderwatch.sock")
}

/// Depends on no environment variable, because a service's JVM and a login shell share none.
pub fn user_path() -> PathBuf {
    path_of_user(current_user())
}

pub fn path_of_user(user: User) -> PathBuf {
    PathBuf::from(format!("/tmp/loaderwatch-{user}/loaderwatch.sock"))
}

pub fn check_length(path: &Path) -> io::Result<()> {
    let length = path.as_os_str().len();
    if length > MAX_PATH {
        let cause = format!("a socket's path can have {MAX_PATH} bytes, and this one has {length}");
        return Err(io::Error::new(ErrorKind::InvalidInput, cause));
    }
    Ok(())
}

/// Wakes every thread that is blocked on the stream.
pub fn hang_up(stream: &Stream) {
    let Stream::UdSocket(socket) = stream;
    // It fails only if the peer has hung up already.
    let _ = socket.inner().shutdown(Shutdown::Both);
}

pub fn limit_sends(stream: &Stream, limit: Duration) -> io::Result<()> {
    stream.set_send_timeout(Some(limit))
}

pub fn limit_receives(stream: &Stream, limit: Option<Duration>) -> io::Result<()> {
    stream.set_recv_timeout(limit)
}
