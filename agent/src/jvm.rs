//! The one layer that calls into the JVM. Everything above it is safe code.
//!
//! Nothing here runs application code or initialises a class: fields are found through JVMTI, since JNI's
//! `GetFieldID` would run, or wait for, a static initialiser.
#![allow(unsafe_code)]

/// Calls a JNI function that the `jni` crate would surround with exception checks, each a costly trip into the VM.
macro_rules! jni {
    ($jvm:expr, $version:ident.$function:ident($($argument:expr),*)) => {{
        let env = $jvm.env;
        ((**env).$version.$function)(env $(, $argument)*)
    }};
}

mod backtrace;
mod callbacks;
mod classes;
mod collections;
mod fields;
mod interventions;
mod jdk;
mod jvmti;
mod management;
mod paths;
mod refs;
mod roots;
mod shapes;
mod threads;

use std::marker::PhantomData;
use std::sync::OnceLock;

pub use backtrace::Backtrace;
pub use callbacks::{Binding, Listener, Notification};
pub use classes::{KnownClass, dotted_name, hidden_suffix};
pub use fields::Value;
pub use jdk::Jdk;
use jni::objects::JObject;
use jni::sys::{JNIEnv, JavaVM};
pub use jvmti::Jvmti;
pub use refs::{Global, Local, Ref, Weak, if_attached};
pub use roots::Reach;
pub use shapes::{Form, Kept, Shapes, Typed};
pub use threads::{Method, MethodId, StackFrame};

pub type Result<T> = std::result::Result<T, String>;

struct Process {
    vm: jni::JavaVM,
    jvmti: Jvmti,
}

static PROCESS: OnceLock<Process> = OnceLock::new();

pub fn is_connected() -> bool {
    PROCESS.get().is_some()
}

/// Connects to the JVM. Returns `None` if this copy of the agent has done so before.
///
/// # Safety
/// `vm` is the pointer that the JVM passed to an agent entry point.
pub unsafe fn connect(vm: *mut JavaVM) -> Result<Option<Jvmti>> {
    if is_connected() {
        return Ok(None);
    }
    // SAFETY: the caller vouches for `vm`, which stays valid for the life of the process.
    let process = unsafe { Process { jvmti: Jvmti::new(vm)?, vm: jni::JavaVM::from_raw(vm) } };
    Ok(Some(PROCESS.get_or_init(|| process).jvmti))
}

/// The JVM as one attached thread sees it, for the length of one native call.
#[derive(Clone, Copy)]
pub struct Jvm<'a> {
    env: *mut JNIEnv,
    pub jvmti: Jvmti,
    call: PhantomData<&'a ()>,
}

impl Jvm<'_> {
    /// # Safety
    /// `env` belongs to the current thread, and the result does not outlive the native call that received it.
    pub unsafe fn from_raw(env: *mut JNIEnv) -> Option<Self> {
        Some(Jvm { env, jvmti: PROCESS.get()?.jvmti, call: PhantomData })
    }

    pub fn exception_pending(self) -> bool {
        // SAFETY: `env` is valid, and this function may be called at any time.
        unsafe { jni!(self, v1_2.ExceptionCheck()) }
    }

    /// Announces local references, so that `-Xcheck:jni` does not take them for a leak.
    pub fn expect_locals(self, count: usize) {
        // HotSpot refuses more, although it never runs out.
        const MOST: usize = 65_536;
        // SAFETY: `env` is valid, and the count is not negative.
        if unsafe { jni!(self, v1_2.EnsureLocalCapacity(count.min(MOST) as i32)) } != 0 {
            self.clear_exception();
        }
    }

    /// Frees, when `work` ends, the room that its local references took. HotSpot would otherwise keep that for good.
    pub fn with_frame<T: Send>(self, work: impl for<'f> FnOnce(Jvm<'f>) -> Result<T> + Send) -> Result<T> {
        struct Frame<'f>(Jvm<'f>);
        impl Drop for Frame<'_> {
            fn drop(&mut self) {
                // SAFETY: this ends the frame pushed below, and no reference made within it outlives `work`: being
                // `Send`, that can neither capture another `Jvm` nor hand a local reference out.
                unsafe { jni!(self.0, v1_2.PopLocalFrame(std::ptr::null_mut())) };
            }
        }
        // SAFETY: `env` is valid, and the count is positive.
        if unsafe { jni!(self, v1_2.PushLocalFrame(4096)) } != 0 {
            self.clear_exception();
            return Err("the JVM has no room for local references".into());
        }
        let frame = Frame(self);
        work(frame.0)
    }

    fn clear_exception(self) {
        // SAFETY: `env` is valid, and this function may be called at any time.
        unsafe { jni!(self, v1_1.ExceptionClear()) }
    }

    /// Runs calls that can throw. Their local references, and any exception, end with the closure.
    fn with_env<T>(self, calls: impl FnOnce(&mut jni::Env) -> jni::errors::Result<T>) -> Result<T> {
        // SAFETY: `env` is this thread's, and the guard ends within this function.
        let mut guard = unsafe { jni::AttachGuard::from_unowned(self.env) };
        guard.borrow_env_mut().with_local_frame(16, calls).map_err(|error| {
            self.clear_exception();
            error.to_string()
        })
    }

    /// As [`Jvm::with_env`], for calls that end in an object. `None` if that is null, or the JVM has no room to keep it.
    fn keep_result(
        self,
        calls: impl for<'l> FnOnce(&mut jni::Env<'l>) -> jni::errors::Result<JObject<'l>>,
    ) -> Result<Option<Global>> {
        self.with_env(|env| {
            let result = calls(env)?;
            // SAFETY: it is null, or a local reference that lasts until this closure ends.
            Ok(unsafe { Ref::from_raw(result.as_raw()) }.and_then(|result| self.global(result)))
        })
    }
}
