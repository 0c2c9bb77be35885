//! Asks the system about libraries that are mapped already.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use libloading::Library;

use crate::platform;

/// A handle counts as a user of its library. One at a time, so that an unload is not over, and the path free for the
/// next load, while a handle of ours still keeps the old state mapped.
fn with_handle<T>(path: &str, work: impl FnOnce(&Library) -> T) -> Option<T> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let handle = platform::open_mapped(path)?;
    Some(work(&handle))
}

pub fn is_mapped(path: &str) -> bool {
    with_handle(path, |_| ()).is_some()
}

pub fn exports_any(path: &str, symbols: &[String]) -> bool {
    // SAFETY: the address is not used.
    let exports = |library: &Library, symbol: &str| unsafe { library.get::<*const c_void>(symbol) }.is_ok();
    with_handle(path, |library| symbols.iter().any(|symbol| exports(library, symbol))) == Some(true)
}

pub fn keep_mapped(path: &str) {
    std::mem::forget(platform::open_mapped(path));
}
