//! The functions that the JVM looks for in an agent.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;

use jni::sys::{JNI_ERR, JNI_OK, JavaVM, jint};

/// # Safety
/// Only the JVM calls this.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Agent_OnLoad(vm: *mut JavaVM, options: *const c_char, _: *mut c_void) -> jint {
    let loaded = crate::parts::catch(|| {
        // SAFETY: the JVM passes null or a C string.
        let options = (!options.is_null()).then(|| unsafe { CStr::from_ptr(options) }.to_string_lossy());
        let options = crate::options::Options::parse(&options.unwrap_or_default())?;
        // SAFETY: this is the JVM's own pointer.
        unsafe { crate::jvm::connect(vm) }?.map_or(Ok(()), |jvmti| crate::lifecycle::load(jvmti, options))
    });
    loaded.map_or_else(
        |cause| {
            let _ = writeln!(std::io::stderr(), "loaderwatch: {cause}");
            JNI_ERR
        },
        |()| JNI_OK,
    )
}
