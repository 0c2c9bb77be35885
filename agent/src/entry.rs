//! The functions that the JVM looks for in an agent.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;

use jni::sys::{JNI_ERR, JNI_OK, JavaVM, jint};
use loaderwatch_protocol::messages::ATTACHED_AND_CONNECTED;
use loaderwatch_protocol::servers;

use crate::jvm::{self, Jvm, Result};
use crate::options::Options;
use crate::{lifecycle, platform};

/// Whether a copy from another file came first. Two would show one JVM twice, and heal against each other.
fn is_second_copy() -> bool {
    !jvm::is_connected() && platform::is_process_marked()
}

/// # Safety
/// `options` is null or a C string.
unsafe fn enter(options: *const c_char, work: impl FnOnce(Options) -> Result<jint>) -> jint {
    let outcome = crate::parts::catch(|| {
        // SAFETY: the caller vouches for it.
        let options = (!options.is_null()).then(|| platform::decode(unsafe { CStr::from_ptr(options) }.to_bytes()));
        let options = Options::parse(&options.unwrap_or_default())?;
        if let Some(file) = &options.loaders {
            let _ = servers::USERS.set(servers::read(file)?);
        }
        work(options)
    });
    outcome.unwrap_or_else(|cause| {
        let _ = writeln!(std::io::stderr(), "loaderwatch: {cause}");
        JNI_ERR
    })
}

/// # Safety
/// Only the JVM calls this.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Agent_OnLoad(vm: *mut JavaVM, options: *const c_char, _: *mut c_void) -> jint {
    // SAFETY: both pointers are the JVM's own.
    unsafe {
        enter(options, |options| {
            if is_second_copy() {
                return Ok(JNI_OK);
            }
            jvm::connect(vm)?.map_or(Ok(()), |jvmti| lifecycle::load(jvmti, options)).map(|()| JNI_OK)
        })
    }
}

/// # Safety
/// Only the JVM calls this.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Agent_OnAttach(vm: *mut JavaVM, options: *const c_char, _: *mut c_void) -> jint {
    let attach = |options| {
        if is_second_copy() {
            return Err("another copy of the agent watches this JVM already".into());
        }
        // SAFETY: this is the JVM's own pointer.
        let is_first = unsafe { jvm::connect(vm) }?.is_some();
        let attach = |jvm: Jvm| match is_first {
            true => {
                lifecycle::attach(jvm, options);
                JNI_OK
            }
            false if lifecycle::attach_again(jvm, &options) => ATTACHED_AND_CONNECTED,
            false => JNI_OK,
        };
        jvm::if_attached(attach).ok_or_else(|| "the JVM called the agent on a thread that it does not know".into())
    };
    // SAFETY: the JVM passes null or a C string.
    unsafe { enter(options, attach) }
}
