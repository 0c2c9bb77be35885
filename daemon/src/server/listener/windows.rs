use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use loaderwatch_protocol::socket::{self, Address, Listener, Stream};

pub fn default_address() -> Result<Address> {
    Ok(if socket::is_administrator(socket::current_user()) { Address::System } else { Address::User })
}

pub fn listen(address: &Address) -> Result<Listener> {
    ensure!(address.connect().is_err(), super::TAKEN);
    match socket::listen(&address.path()) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => bail!(super::TAKEN),
        listener => Ok(listener?),
    }
}

pub fn accept(listener: &Listener) -> std::io::Result<Stream> {
    listener.accept()
}

pub fn pid(stream: &Stream) -> Option<u32> {
    stream.client_pid()
}

/// A pipe ends with its daemon.
pub fn clear(_: &Path) {}
