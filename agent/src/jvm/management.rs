//! What the JVM tells about its own memory, asked without loading a class or running Java code.

use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

use jni::sys::{JNIEnv, JavaVM, jint, jlong, jobject};
use libloading::Library;

use super::{Jdk, Jvm, Jvmti, PROCESS, jdk};

type Execute = unsafe extern "system" fn(*mut JNIEnv, jobject, jobject) -> jobject;
type OnLoad = unsafe extern "system" fn(*mut JavaVM, *mut c_void) -> jint;

/// From JDK 9, and on JDK 8.
const HOMES: [(&str, &str); 2] = [
    ("management_ext", "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand"),
    ("management", "Java_sun_management_DiagnosticCommandImpl_executeDiagnosticCommand"),
];

static COMMANDS: OnceLock<Option<(Library, Execute)>> = OnceLock::new();

fn open_commands(jvmti: Jvmti) -> Option<(Library, Execute)> {
    let (library, symbol) = HOMES.iter().find_map(|(name, symbol)| Some((jdk::open(jvmti, name).ok()?, *symbol)))?;
    // SAFETY: these are the types in the JDK's source. Its `JNI_OnLoad` only stores the JVM's management interface,
    // so it may run again when the JDK loads the library for itself.
    let execute = unsafe {
        (library.get::<OnLoad>("JNI_OnLoad").ok()?(PROCESS.get()?.vm.get_raw(), ptr::null_mut()) > 0).then_some(())?;
        *library.get::<Execute>(symbol).ok()?
    };
    Some((library, execute))
}

impl Jvm<'_> {
    /// The bytes that the heap can still give without a collection, and its limit.
    pub fn heap_room(self) -> Option<(u64, u64)> {
        static FUNCTIONS: OnceLock<[Option<unsafe extern "system" fn() -> jlong>; 3]> = OnceLock::new();
        let names = ["JVM_FreeMemory", "JVM_TotalMemory", "JVM_MaxMemory"];
        // SAFETY: `jvm.h` declares all three with this type, and they may be called on any attached thread.
        let [free, total, most] =
            unsafe { FUNCTIONS.get_or_init(|| names.map(|name| Jdk::function(name))).map(|ask| Some(ask?() as u64)) };
        let (free, total, most) = (free?, total?, most?);
        Some(((most + free).saturating_sub(total), most))
    }

    /// Runs a command as `jcmd` would. Its answer is a string on the Java heap, so check for room first.
    pub fn diagnostic_command(self, command: &str) -> Option<String> {
        let (_, execute) = COMMANDS.get_or_init(|| open_commands(self.jvmti)).as_ref()?;
        let answer = self.with_env(|env| {
            let command = env.new_string(command)?;
            // SAFETY: the function ignores its receiver. It answers with a string, or null if it has thrown.
            let answer =
                unsafe { jni::objects::JString::from_raw(env, execute(self.env, ptr::null_mut(), command.as_raw())) };
            if self.exception_pending() { Err(jni::errors::Error::JavaException) } else { answer.try_to_string(env) }
        });
        answer.ok()
    }
}
