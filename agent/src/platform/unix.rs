#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;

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
