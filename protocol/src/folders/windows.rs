#![allow(unsafe_code)]

use std::fs::OpenOptions;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsHandle;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, READ_CONTROL,
};

use crate::windows::{OWN_ACCOUNT, owner, succeeded, wide, with_access};

/// It inherits no rights from the folder above, which for a service may be open to everyone.
pub fn create_new_private_folder(path: &Path) -> io::Result<()> {
    with_access(&format!("O:{0}D:P(A;OICI;FA;;;{0})", OWN_ACCOUNT.sid), |access| {
        // SAFETY: the path ends in a zero.
        succeeded(unsafe { CreateDirectoryW(wide(path).as_ptr(), access) })
    })
}

/// Whether it is a folder of this user's, and not a link to one. Only its owner can have opened it to others.
pub fn is_private_folder(path: &Path) -> bool {
    let (rights, flags) =
        (READ_CONTROL | FILE_READ_ATTRIBUTES, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
    let folder = OpenOptions::new().access_mode(rights).custom_flags(flags).open(path);
    folder.is_ok_and(|folder| {
        folder.metadata().is_ok_and(|kind| kind.is_dir())
            && owner(folder.as_handle()).is_some_and(|owner| owner == OWN_ACCOUNT.sid)
    })
}

pub fn noexec_mount(_: &Path) -> Option<&Path> {
    None
}

/// From a URL's decoded path: `/C:/a` is on a drive, and `//server/a` on a share.
pub fn path_of_url(path: &str) -> String {
    let on_drive = path.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":"));
    on_drive.unwrap_or(path).replace('/', r"\")
}
