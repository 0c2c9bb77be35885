//! The JVMTI functions that the agent uses, declared by their place in the function table.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;
use std::ptr::{self, NonNull};

use jni::sys::{JNIEnv, JavaVM, jboolean, jfieldID, jint, jlong, jmethodID, jobject};

use super::{PROCESS, Ref, Result};

const VERSION_1_2: jint = 0x3001_0200;

pub(super) type RawEnv = *mut *const *const c_void;

#[derive(Clone, Copy)]
pub struct Jvmti(RawEnv);

// SAFETY: the specification lets every thread use a JVMTI environment. A `Scratch` is used only until its end.
unsafe impl Send for Jvmti {}
// SAFETY: as for `Send`.
unsafe impl Sync for Jvmti {}

#[derive(Debug)]
pub struct Error {
    function: &'static str,
    code: jint,
}

impl From<Error> for String {
    fn from(error: Error) -> String {
        format!("{} failed with JVMTI error {}", error.function, error.code)
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct FrameInfo {
    pub method: jmethodID,
    pub location: jlong,
}

#[repr(C)]
pub(super) struct LineEntry {
    pub start: jlong,
    pub line: jint,
}

#[repr(C)]
pub(super) struct ThreadInfo {
    pub name: *mut c_char,
    pub priority: jint,
    pub is_daemon: jboolean,
    pub group: jobject,
    pub context_loader: jobject,
}

#[repr(C)]
pub(super) struct StackInfo {
    pub thread: jobject,
    pub state: jint,
    pub frames: *const FrameInfo,
    pub frame_count: jint,
}

/// How the records of a stack local and of a JNI local both begin.
#[repr(C)]
pub(super) struct LocalInfo {
    pub thread_tag: jlong,
    pub thread_id: jlong,
    pub depth: jint,
    pub method: jmethodID,
}

pub(super) type HeapCallbacks = [*const c_void; 16];
pub(super) const REFERENCE_CALLBACK: usize = 1;

pub(super) type ThreadBody = unsafe extern "system" fn(RawEnv, *mut JNIEnv, *mut c_void);

macro_rules! functions {
    ($($place:literal $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        impl Jvmti {
            $(
                /// # Safety
                /// The arguments meet the specification of the JVMTI function of this name.
                pub(super) unsafe fn $name(self, $($argument: $type),*) -> std::result::Result<(), Error> {
                    type Function = unsafe extern "system" fn(RawEnv $(, $type)*) -> jint;
                    // SAFETY: a test holds the place against `jvmti.h`, and the caller vouches for the arguments.
                    let code = unsafe { (*(*self.0).add($place - 1).cast::<Function>())(self.0 $(, $argument)*) };
                    if code == 0 { Ok(()) } else { Err(Error { function: stringify!($name), code }) }
                }
            )*
        }

        #[cfg(test)]
        const PLACES: &[(&str, usize)] = &[$((stringify!($name), $place)),*];
    };
}

type Text = *mut *mut c_char;

functions! {
    4 GetAllThreads(count: *mut jint, threads: *mut *mut jobject);
    9 GetThreadInfo(thread: jobject, info: *mut ThreadInfo);
    12 RunAgentThread(thread: jobject, body: ThreadBody, argument: *mut c_void, priority: jint);
    13 GetTopThreadGroups(count: *mut jint, groups: *mut *mut jobject);
    18 GetCurrentThread(thread: *mut jobject);
    47 Deallocate(memory: *mut c_void);
    48 GetClassSignature(class: jobject, signature: Text, generic: Text);
    49 GetClassStatus(class: jobject, status: *mut jint);
    50 GetSourceFileName(class: jobject, name: Text);
    52 GetClassMethods(class: jobject, count: *mut jint, methods: *mut *mut jmethodID);
    53 GetClassFields(class: jobject, count: *mut jint, fields: *mut *mut jfieldID);
    54 GetImplementedInterfaces(class: jobject, count: *mut jint, interfaces: *mut *mut jobject);
    57 GetClassLoader(class: jobject, loader: *mut jobject);
    58 GetObjectHashCode(object: jobject, hash: *mut jint);
    60 GetFieldName(class: jobject, field: jfieldID, name: Text, signature: Text, generic: Text);
    62 GetFieldModifiers(class: jobject, field: jfieldID, modifiers: *mut jint);
    64 GetMethodName(method: jmethodID, name: Text, signature: Text, generic: Text);
    65 GetMethodDeclaringClass(method: jmethodID, class: *mut jobject);
    66 GetMethodModifiers(method: jmethodID, modifiers: *mut jint);
    70 GetLineNumberTable(method: jmethodID, count: *mut jint, table: *mut *mut LineEntry);
    78 GetLoadedClasses(count: *mut jint, classes: *mut *mut jobject);
    79 GetClassLoaderClasses(loader: jobject, count: *mut jint, classes: *mut *mut jobject);
    100 GetAllStackTraces(most: jint, stacks: *mut *mut StackInfo, count: *mut jint);
    104 GetStackTrace(thread: jobject, start: jint, most: jint, frames: *mut FrameInfo, count: *mut jint);
    106 GetTag(object: jobject, tag: *mut jlong);
    107 SetTag(object: jobject, tag: jlong);
    108 ForceGarbageCollection();
    114 GetObjectsWithTags(tag_count: jint, tags: *const jlong, count: *mut jint, objects: *mut *mut jobject,
        found_tags: *mut *mut jlong);
    115 FollowReferences(filter: jint, class: jobject, start: jobject, callbacks: *const HeapCallbacks,
        data: *mut c_void);
    122 SetEventCallbacks(callbacks: *const *const c_void, size: jint);
    127 DisposeEnvironment();
    131 GetSystemProperty(name: *const c_char, value: Text);
    142 AddCapabilities(capabilities: *const [u32; 4]);
}

const SET_EVENT_NOTIFICATION_MODE: usize = 2;

/// Only what costs nothing until it is used: none of these slows compiled code or turns off class sharing.
const CAPABILITIES: &[(&str, usize)] = &[
    ("can_tag_objects", 0),
    ("can_get_source_file_name", 11),
    ("can_get_line_numbers", 12),
    ("can_generate_native_method_bind_events", 30),
    ("can_generate_garbage_collection_events", 31),
    ("can_generate_object_free_events", 32),
];

impl Jvmti {
    /// # Safety
    /// `vm` is valid.
    pub(super) unsafe fn new(vm: *mut JavaVM) -> Result<Jvmti> {
        let mut env = ptr::null_mut();
        // SAFETY: the caller vouches for `vm`, and `env` is a place for the answer.
        match unsafe { ((**vm).v1_2.GetEnv)(vm, &mut env, VERSION_1_2) } {
            0 => Ok(Jvmti(env.cast())),
            code => Err(format!("this JVM offers no JVMTI 1.2 (error {code})")),
        }
    }

    /// Call this once the JVM is live: on JDK 8, adding any capability earlier turns class sharing off.
    pub fn add_capabilities(self) -> Result<()> {
        let mut bits = [0u32; 4];
        for (_, bit) in CAPABILITIES {
            bits[bit / 32] |= if cfg!(target_endian = "little") { 1 << (bit % 32) } else { 1 << (31 - bit % 32) };
        }
        // SAFETY: `jvmtiCapabilities` is 128 one-bit fields.
        Ok(unsafe { self.AddCapabilities(&bits) }?)
    }

    pub(super) fn set_notification(self, event: jint, on: bool, thread: Option<Ref>) -> Result<()> {
        type Variadic = unsafe extern "C" fn(RawEnv, jint, jint, jobject, ...) -> jint;
        // SAFETY: this is the function's declared type, and a null thread means all threads.
        let code = unsafe {
            let function = *(*self.0).add(SET_EVENT_NOTIFICATION_MODE - 1).cast::<Variadic>();
            function(self.0, jint::from(on), event, thread.map_or(ptr::null_mut(), Ref::raw))
        };
        if code == 0 { Ok(()) } else { Err(Error { function: "SetEventNotificationMode", code }.into()) }
    }

    pub fn collect_garbage(self) -> Result<()> {
        // SAFETY: it takes no arguments.
        Ok(unsafe { self.ForceGarbageCollection() }?)
    }

    /// A property of the VM or of its command line.
    pub fn property(self, name: &str) -> Option<String> {
        let name = std::ffi::CString::new(name).ok()?;
        // SAFETY: `name` is a C string, and the function allocates its answer.
        let value = unsafe { self.text(|out| self.GetSystemProperty(name.as_ptr(), out)) }?;
        Some(crate::platform::decode(&value))
    }

    /// # Safety
    /// `call` leaves null in its argument, or a string that JVMTI allocated.
    pub(super) unsafe fn text(self, call: impl FnOnce(Text) -> std::result::Result<(), Error>) -> Option<Owned<u8>> {
        let mut text = ptr::null_mut();
        call(&mut text).ok()?;
        let start = NonNull::new(text)?;
        // SAFETY: JVMTI strings end in a zero.
        let length = unsafe { CStr::from_ptr(text) }.count_bytes();
        Some(Owned { jvmti: self, start: Some(start.cast()), length })
    }

    /// # Safety
    /// On success, `call` leaves in its arguments the length and start of an array that JVMTI allocated.
    pub(super) unsafe fn array<T>(
        self,
        call: impl FnOnce(*mut jint, *mut *mut T) -> std::result::Result<(), Error>,
    ) -> Result<Owned<T>> {
        let (mut length, mut start) = (0, ptr::null_mut());
        call(&mut length, &mut start)?;
        Ok(Owned { jvmti: self, start: NonNull::new(start), length: length as usize })
    }
}

/// An environment for one job. It keeps its tags and events apart from the agent's, and takes them away with it.
pub(super) struct Scratch(pub Jvmti);

impl Scratch {
    pub fn new() -> Result<Scratch> {
        // SAFETY: the pointer is valid for the life of the process.
        unsafe { Jvmti::new(PROCESS.get().ok_or("the agent has not started")?.vm.get_raw()) }.map(Scratch)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: this owns the environment, and nothing uses it afterwards.
        let _ = unsafe { self.0.DisposeEnvironment() };
    }
}

/// Memory that JVMTI allocated.
pub struct Owned<T> {
    jvmti: Jvmti,
    start: Option<NonNull<T>>,
    length: usize,
}

impl Owned<u8> {
    pub fn decode(&self) -> String {
        simd_cesu8::mutf8::decode_lossy(self).into_owned()
    }
}

impl<T> Deref for Owned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: JVMTI filled `length` elements, and they live until `drop`.
        self.start.map_or(&[], |start| unsafe { std::slice::from_raw_parts(start.as_ptr(), self.length) })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if let Some(start) = self.start {
            // SAFETY: JVMTI allocated it, and nothing else frees it.
            let _ = unsafe { self.jvmti.Deallocate(start.as_ptr().cast()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;
    use std::mem::offset_of;
    use std::process::Command;

    use super::*;
    use crate::jvm::callbacks::EVENTS;
    use crate::jvm::roots::CONSTANTS;

    /// Has the C compiler hold every number that we declare against the JDK's header.
    #[test]
    fn declarations_match_the_header() {
        let mut checks = String::new();
        let mut check = |condition: String| writeln!(checks, "if (!({condition})) puts(\"{condition}\");").unwrap();
        for (name, place) in PLACES.iter().chain(&[("SetEventNotificationMode", SET_EVENT_NOTIFICATION_MODE)]) {
            check(format!("offsetof(struct jvmtiInterface_1_, {name}) == {} * sizeof(void *)", place - 1));
        }
        for (name, number) in EVENTS {
            check(format!("offsetof(jvmtiEventCallbacks, {name}) == ({number} - 50) * sizeof(void *)"));
        }
        for (name, bit) in CAPABILITIES {
            check(format!("((unsigned *) &(jvmtiCapabilities) {{.{name} = 1}})[{}] == 1u << {}", bit / 32, bit % 32));
        }
        check(format!("sizeof(jvmtiFrameInfo) == {}", size_of::<FrameInfo>()));
        check(format!("sizeof(jvmtiLineNumberEntry) == {}", size_of::<LineEntry>()));
        check(format!("sizeof(jvmtiThreadInfo) == {}", size_of::<ThreadInfo>()));
        check(format!("sizeof(jvmtiStackInfo) == {}", size_of::<StackInfo>()));
        check(format!("offsetof(jvmtiStackInfo, frame_count) == {}", offset_of!(StackInfo, frame_count)));
        for record in ["jvmtiHeapReferenceInfoStackLocal", "jvmtiHeapReferenceInfoJniLocal"] {
            check(format!("offsetof({record}, thread_id) == {}", offset_of!(LocalInfo, thread_id)));
            check(format!("offsetof({record}, method) == {}", offset_of!(LocalInfo, method)));
        }
        check(format!("sizeof(jvmtiHeapCallbacks) == {}", size_of::<HeapCallbacks>()));
        check(format!(
            "offsetof(jvmtiHeapCallbacks, heap_reference_callback) == {REFERENCE_CALLBACK} * sizeof(void *)"
        ));
        for (name, number) in CONSTANTS {
            check(format!("JVMTI_{name} == {number}"));
        }
        check(format!("JVMTI_VERSION_1_2 == {VERSION_1_2}"));

        let folder = tempfile::tempdir().unwrap();
        let (source, program) = (folder.path().join("check.c"), folder.path().join("check"));
        let includes = "#include <stddef.h>\n#include <stdio.h>\n#include <jvmti.h>";
        std::fs::write(&source, format!("{includes}\nint main(void) {{\n{checks}}}")).unwrap();
        let home = std::env::var("JAVA_HOME").expect("set JAVA_HOME to a JDK, as scripts/test does");
        let compiled = Command::new("cc")
            .args([format!("-I{home}/include"), format!("-I{home}/include/{}", std::env::consts::OS)])
            .arg(&source)
            .arg("-o")
            .arg(&program)
            .status();
        assert!(compiled.unwrap().success());
        assert_eq!(String::from_utf8_lossy(&Command::new(program).output().unwrap().stdout), "");
    }
}
