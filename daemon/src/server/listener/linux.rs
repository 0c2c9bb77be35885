use std::io;

use loaderwatch_protocol::socket::{Peer, Stream};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};

/// Who has connected. A peer in another container has the pid 0 here, which `interprocess` takes for a broken
/// connection and `rustix` cannot represent. Its user is right all the same.
pub fn peer(stream: &Stream) -> io::Result<Peer> {
    let Stream::UdSocket(socket) = stream;
    let credentials = getsockopt(socket.inner(), PeerCredentials)?;
    Ok(Peer { user: credentials.uid(), pid: u32::try_from(credentials.pid()).ok().filter(|pid| *pid != 0) })
}
