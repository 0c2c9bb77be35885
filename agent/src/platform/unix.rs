#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::fs::DirBuilder;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use libloading::os::unix::Library;

/// The path of the library that holds a function.
///
/// # Safety
/// The library stays mapped during the call.
pub unsafe fn library_of(function: *const c_void) -> Option<String> {
    let mut found = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` takes any address. The name that it gives lasts as long as the library is mapped.
    unsafe {
        let name = (libc::dladdr(function, found.as_mut_ptr()) != 0).then(|| found.assume_init().dli_fname)?;
        (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
    }
}

/// A handle on a library that is mapped already. This maps nothing, and runs none of its code.
fn mapped(path: &str) -> Option<Library> {
    // SAFETY: with `RTLD_NOLOAD`, no initialiser runs.
    unsafe { Library::open(Some(path), libc::RTLD_NOLOAD | libc::RTLD_LAZY) }.ok()
}

pub fn is_mapped(path: &str) -> bool {
    mapped(path).is_some()
}

pub fn exports_any(path: &str, symbols: &[String]) -> bool {
    let Some(library) = mapped(path) else { return false };
    // SAFETY: the address is not used.
    symbols.iter().any(|symbol| unsafe { library.get::<*const c_void>(symbol.as_str()) }.is_ok())
}

pub fn keep_mapped(path: &str) {
    std::mem::forget(mapped(path));
}

pub fn create_new_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}
