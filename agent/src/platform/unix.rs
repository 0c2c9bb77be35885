#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::fs::DirBuilder;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicI32, Ordering};

use libloading::os::unix::Library;
use loaderwatch_protocol::socket::Stream;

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

pub fn create_new_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}
