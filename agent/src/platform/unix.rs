#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicI32, Ordering};

use libloading::os::unix::Library;
use loaderwatch_protocol::natives::Dependency;
use loaderwatch_protocol::socket::Stream;

use crate::link_messages::missing_dependency;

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

/// A handle on a library that is mapped already.
pub fn open_mapped(path: &str) -> Option<libloading::Library> {
    // SAFETY: with `RTLD_NOLOAD`, no initialiser runs.
    unsafe { Library::open(Some(path), libc::RTLD_NOLOAD | libc::RTLD_LAZY) }.ok().map(Into::into)
}

const NO_SOCKET: i32 = -1;
static SOCKET: AtomicI32 = AtomicI32::new(NO_SOCKET);

pub struct ClosedInForks<'s>(std::marker::PhantomData<&'s Stream>);

/// An `exec` closes the socket anyway. A child that only forks would keep it, and hide the JVM's death from the daemon.
pub fn close_in_forks(stream: &Stream) -> ClosedInForks<'_> {
    extern "C" fn in_child() {
        let socket = SOCKET.swap(NO_SOCKET, Ordering::SeqCst);
        if socket != NO_SOCKET {
            // SAFETY: it was open at the fork, and the threads that own it do not exist in the child.
            unsafe { libc::close(socket) };
        }
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler makes only async-signal-safe calls, and the JVM never unmaps an agent that has started.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    let Stream::UdSocket(socket) = stream;
    SOCKET.store(socket.inner().as_raw_fd(), Ordering::SeqCst);
    ClosedInForks(std::marker::PhantomData)
}

impl Drop for ClosedInForks<'_> {
    fn drop(&mut self) {
        SOCKET.store(NO_SOCKET, Ordering::SeqCst);
    }
}

/// The JVM hands on its options and properties as it got them.
pub fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Where the JVM has its temporary files, unless it is told otherwise.
pub fn default_temp_dir() -> String {
    if cfg!(target_os = "macos") { std::env::temp_dir().to_string_lossy().into_owned() } else { "/tmp".into() }
}

/// They are not read, because the system's own message names the one that is missing.
pub fn imports(_: &File) -> Option<Vec<String>> {
    None
}

pub fn broken_dependency(message: &str, path: &str, _imports: Vec<String>) -> Option<Dependency> {
    Some(Dependency { name: missing_dependency(message, path)?.into(), ..Dependency::default() })
}

/// Copies a library to the same path below `root`, with links to what surrounds the original. Returns that path.
pub fn copy_library(original: &Path, root: &Path, temp: &Path) -> io::Result<PathBuf> {
    /// A library finds what is beside it, and up to this many folders above it, through `$ORIGIN`.
    const LEVELS_MIRRORED: usize = 3;
    const MOST_LINKS_PER_FOLDER: usize = 5_000;
    let below_root = |path: &Path| root.join(path.components().skip(1).collect::<PathBuf>());
    let copy = below_root(original);
    fs::create_dir_all(copy.parent().unwrap_or(root))?;
    fs::copy(original, &copy)?;
    for folder in original.ancestors().skip(1).take(LEVELS_MIRRORED).take_while(|folder| *folder != temp) {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(MOST_LINKS_PER_FOLDER) {
            // It fails for the one entry that leads to the copy.
            let _ = std::os::unix::fs::symlink(entry.path(), below_root(&entry.path()));
        }
    }
    Ok(copy)
}
