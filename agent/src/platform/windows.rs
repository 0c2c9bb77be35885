#![allow(unsafe_code)]

mod imports;

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::{fs, io, ptr};

use libloading::os::windows::Library;
use loaderwatch_protocol::socket::Stream;
use loaderwatch_protocol::windows::{succeeded, wide, written_path};
use windows_sys::Win32::Globalization::{CP_ACP, MultiByteToWideChar};
use windows_sys::Win32::System::DataExchange::{AddAtomW, FindAtomW};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW,
    GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

pub use self::imports::{broken_dependency, imports};

/// Other builds of the agent look for this atom, so it must never change. Each process has a table of its own.
const MARK: &str = "loaderwatch-is-watching";

/// The path of the library that holds a function.
///
/// # Safety
/// The library stays mapped during the call.
pub unsafe fn library_of(function: *const c_void) -> Option<String> {
    let (flags, mut module) =
        (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, ptr::null_mut());
    // SAFETY: with this flag the function takes any address. The module stays mapped, and the buffer has that size.
    unsafe {
        succeeded(GetModuleHandleExW(flags, function.cast(), &mut module)).ok()?;
        written_path(|buffer, size| GetModuleFileNameW(module, buffer, size))
    }
}

/// A handle on a library that is mapped already.
pub fn open_mapped(path: &str) -> Option<libloading::Library> {
    Library::open_already_loaded(path).ok().map(Into::into)
}

/// The JVM hands on its options and properties as it got them, in the system's code page.
pub fn decode(bytes: &[u8]) -> String {
    // No code page makes more than one unit of a byte.
    let (mut units, length) = (vec![0; bytes.len()], bytes.len() as i32);
    // SAFETY: both buffers have that length.
    let count = unsafe { MultiByteToWideChar(CP_ACP, 0, bytes.as_ptr(), length, units.as_mut_ptr(), length) };
    String::from_utf16_lossy(&units[..count as usize])
}

/// Where the JVM has its temporary files, unless it is told otherwise.
pub fn default_temp_dir() -> String {
    std::env::temp_dir().to_string_lossy().into_owned()
}

/// Windows has no forks, and children do not inherit the pipe.
pub fn close_in_forks(_: &Stream) -> impl Sized {}

/// Windows finds what the copy depends on by name, wherever the copy is.
pub fn copy_library(original: &Path, root: &Path, _temp: &Path) -> io::Result<PathBuf> {
    let copy = root.join(original.file_name().unwrap_or_default());
    fs::create_dir_all(root)?;
    fs::copy(original, &copy).map(|_| copy)
}

pub fn is_process_marked() -> bool {
    // SAFETY: the name ends in a zero.
    unsafe { FindAtomW(wide(MARK).as_ptr()) != 0 }
}

pub fn mark_process() {
    // SAFETY: the name ends in a zero.
    unsafe { AddAtomW(wide(MARK).as_ptr()) };
}

/// The bytes that this process can still take before the machine pages, or refuses.
pub fn memory_left() -> Option<u64> {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the record tells its own size.
    succeeded(unsafe { GlobalMemoryStatusEx(&mut status) }).ok()?;
    Some(status.ullAvailPhys.min(status.ullAvailPageFile))
}
