//! Turns JVMTI's callbacks into calls on a [`Listener`].

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;

use jni::sys::{JNIEnv, jlong, jmethodID, jobject};

use super::jvmti::{RawEnv, Scratch};
use super::{Jvm, Jvmti, Local, MethodId, Ref, Result};

/// A native method that is about to be bound to a function.
pub struct Binding<'a> {
    pub method: MethodId<'a>,
    function: *mut c_void,
}

impl Binding<'_> {
    pub fn function(&self) -> *mut c_void {
        self.function
    }

    pub fn library(&self) -> Option<String> {
        // SAFETY: the JVM is about to call the function, so its library is mapped.
        unsafe { crate::platform::library_of(self.function) }
    }
}

/// Each function must catch its own panics.
pub trait Listener {
    fn vm_init(_: Jvm) {}
    fn vm_death(_: Jvm) {}
    fn thread_start(_: Jvm, _thread: Ref) {}
    fn class_load<'a>(_: Jvm<'a>, _class: &Local<'a>) {}
    fn class_prepare<'a>(_: Jvm<'a>, _class: &Local<'a>) {}
    /// Answers with another address to bind.
    fn native_bind(_: Jvm, _: &Binding) -> Option<*mut c_void> {
        None
    }
    /// May run inside the collector, where the JVM must not be called.
    fn object_free(_tag: i64) {}
    /// A pause of the collector begins or ends. The JVM must not be called.
    fn collector_pause(_begins: bool) {}
}

macro_rules! notifications {
    ($($name:ident = $number:literal),* $(,)?) => {
        #[derive(Clone, Copy)]
        #[allow(clippy::upper_case_acronyms, reason = "these are the specification's names")]
        pub enum Notification { $($name = $number),* }

        #[cfg(test)]
        pub(super) const EVENTS: &[(&str, i32)] = &[$((stringify!($name), $number)),*];
    };
}

notifications! {
    VMInit = 50,
    VMDeath = 51,
    ThreadStart = 52,
    ClassLoad = 55,
    ClassPrepare = 56,
    NativeMethodBind = 67,
    GarbageCollectionStart = 81,
    GarbageCollectionFinish = 82,
    ObjectFree = 83,
}

const FIRST: usize = Notification::VMInit as usize;
/// The size of JDK 8's table.
const SLOTS: usize = 35;

impl Jvmti {
    pub fn listen<L: Listener>(self) -> Result<()> {
        let mut table = [ptr::null(); SLOTS];
        for (event, callback) in [
            (Notification::VMInit, vm_init::<L> as *const c_void),
            (Notification::VMDeath, vm_death::<L> as *const c_void),
            (Notification::ThreadStart, thread_start::<L> as *const c_void),
            (Notification::ClassLoad, class_event::<L, false> as *const c_void),
            (Notification::ClassPrepare, class_event::<L, true> as *const c_void),
            (Notification::NativeMethodBind, native_bind::<L> as *const c_void),
            (Notification::GarbageCollectionStart, collector_pause::<L, true> as *const c_void),
            (Notification::GarbageCollectionFinish, collector_pause::<L, false> as *const c_void),
            (Notification::ObjectFree, object_free::<L> as *const c_void),
        ] {
            table[event as usize - FIRST] = callback;
        }
        // SAFETY: each slot is null or has its event's signature, and the JVM copies the table.
        Ok(unsafe { self.SetEventCallbacks(table.as_ptr(), size_of_val(&table) as i32) }?)
    }

    pub fn notify(self, event: Notification, on: bool) -> Result<()> {
        self.set_notification(event as i32, on, None)
    }
}

impl Jvm<'_> {
    /// Has the JDK's own code define a class, and `L` hear of it on this thread, with only the JDK's frames below.
    pub fn call_back_from_jdk<L: Listener>(self, name: &str, bytes: &[u8]) -> Result<()> {
        let (scratch, thread) = (Scratch::new()?, self.current_thread().ok_or("the JVM does not know this thread")?);
        scratch.0.listen::<L>()?;
        scratch.0.set_notification(Notification::ClassLoad as i32, true, Some(thread.get()))?;
        self.define_in_new_loader(name, bytes).map(drop)
    }
}

unsafe extern "system" fn vm_init<L: Listener>(_: RawEnv, env: *mut JNIEnv, _: jobject) {
    // SAFETY: the JVM passes this thread's environment.
    unsafe { Jvm::from_raw(env) }.map(L::vm_init);
}

unsafe extern "system" fn vm_death<L: Listener>(_: RawEnv, env: *mut JNIEnv) {
    // SAFETY: the JVM passes this thread's environment.
    unsafe { Jvm::from_raw(env) }.map(L::vm_death);
}

unsafe extern "system" fn thread_start<L: Listener>(_: RawEnv, env: *mut JNIEnv, thread: jobject) {
    // SAFETY: the JVM passes this thread's environment, and a local reference that lasts for the call.
    if let (Some(jvm), Some(thread)) = unsafe { (Jvm::from_raw(env), Ref::from_raw(thread)) } {
        L::thread_start(jvm, thread);
    }
}

unsafe extern "system" fn class_event<L: Listener, const PREPARE: bool>(
    _: RawEnv,
    env: *mut JNIEnv,
    _: jobject,
    class: jobject,
) {
    // SAFETY: the JVM passes this thread's environment.
    let Some(jvm) = (unsafe { Jvm::from_raw(env) }) else { return };
    // SAFETY: it is a local reference that lasts for the call. It stays the JVM's, since it is never dropped.
    if let Some(class) = unsafe { jvm.own(class) }.map(ManuallyDrop::new) {
        if PREPARE { L::class_prepare(jvm, &class) } else { L::class_load(jvm, &class) }
    }
}

unsafe extern "system" fn native_bind<L: Listener>(
    _: RawEnv,
    env: *mut JNIEnv,
    _: jobject,
    method: jmethodID,
    address: *mut c_void,
    new_address: *mut *mut c_void,
) {
    // SAFETY: the event is enabled only once the JVM is live, so `env` is this thread's.
    let Some(jvm) = (unsafe { Jvm::from_raw(env) }) else { return };
    if let Some(wrapper) = L::native_bind(jvm, &Binding { method: MethodId(method, PhantomData), function: address }) {
        // SAFETY: the JVM passes a place for the answer.
        unsafe { *new_address = wrapper };
    }
}

unsafe extern "system" fn object_free<L: Listener>(_: RawEnv, tag: jlong) {
    L::object_free(tag);
}

unsafe extern "system" fn collector_pause<L: Listener, const BEGINS: bool>(_: RawEnv) {
    L::collector_pause(BEGINS);
}
