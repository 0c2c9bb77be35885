use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use crate::socket::current_user;

pub fn create_new_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Whether it is a folder of this user's that nobody else can enter, and not a link to one.
pub fn is_private_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|folder| folder.is_dir() && folder.uid() == current_user() && folder.mode() & 0o077 == 0)
}

/// The mount that a path is on, if that forbids running code. Only Linux tells.
pub fn noexec_mount(path: &Path) -> Option<&Path> {
    const NOEXEC: u64 = 8;
    let is_noexec = |path: &&Path| rustix::fs::statvfs(*path).is_ok_and(|mount| mount.f_flag.bits() & NOEXEC != 0);
    path.ancestors().take_while(is_noexec).last().filter(|_| cfg!(target_os = "linux"))
}

/// From a URL's decoded path.
pub fn path_of_url(path: &str) -> String {
    path.into()
}
