//! References to Java objects. None of them is ever null.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering};

use jni::sys::{_jobject, JNI_VERSION_1_6, JNIEnv, jobject};

use super::{Jvm, PROCESS};

/// A borrowed strong reference.
#[derive(Clone, Copy)]
pub struct Ref<'r>(NonNull<_jobject>, PhantomData<&'r ()>);

impl Ref<'_> {
    /// # Safety
    /// `raw` is null, or a local or global reference that outlives the result.
    pub unsafe fn from_raw(raw: jobject) -> Option<Self> {
        Some(Ref(NonNull::new(raw)?, PhantomData))
    }

    pub(super) fn raw(self) -> jobject {
        self.0.as_ptr()
    }
}

/// Deleted when dropped, because the agent's threads never return to Java to have it done for them.
pub struct Local<'a> {
    raw: NonNull<_jobject>,
    env: *mut JNIEnv,
    call: PhantomData<&'a ()>,
}

impl Local<'_> {
    pub fn get(&self) -> Ref<'_> {
        Ref(self.raw, PhantomData)
    }

    /// Where the object is just now. A collection may move it at any moment, so this is a hint and never a pointer.
    pub fn address(&self) -> u64 {
        // ZGC keeps its colours above these bits.
        const PLACE: u64 = (1 << 42) - 1;
        // SAFETY: a local reference points at an aligned slot that lives as long as it does. The collector only ever
        // replaces the whole word.
        (unsafe { AtomicUsize::from_ptr(self.raw.as_ptr().cast()) }.load(Ordering::Relaxed) as u64) & PLACE
    }
}

impl Drop for Local<'_> {
    fn drop(&mut self) {
        // SAFETY: this owns the reference, and cannot leave its thread or native call. An exception may be pending.
        unsafe { jni!(self, v1_1.DeleteLocalRef(self.raw.as_ptr())) }
    }
}

pub struct Global(NonNull<_jobject>);

/// Upgrading one during concurrent marking keeps its object alive for that cycle, so never poll one.
pub struct Weak(NonNull<_jobject>);

// SAFETY: JNI lets every thread use a global reference.
unsafe impl Send for Global {}
// SAFETY: as for `Send`.
unsafe impl Sync for Global {}
// SAFETY: JNI lets every thread use a weak global reference.
unsafe impl Send for Weak {}
// SAFETY: as for `Send`.
unsafe impl Sync for Weak {}

impl Global {
    pub fn get(&self) -> Ref<'_> {
        Ref(self.0, PhantomData)
    }
}

/// Runs `work` if this thread is attached, as every thread that holds a reference is until the JVM ends.
pub fn if_attached<T>(work: impl FnOnce(Jvm) -> T) -> Option<T> {
    let (vm, mut env) = (PROCESS.get()?.vm.get_raw(), ptr::null_mut());
    // SAFETY: `vm` is valid for the life of the process, and `GetEnv` answers only with this thread's environment.
    unsafe {
        (((**vm).v1_2.GetEnv)(vm, &mut env, JNI_VERSION_1_6) == 0).then_some(())?;
        Jvm::from_raw(env.cast()).map(work)
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: this owns the reference. An exception may be pending.
        if_attached(|jvm| unsafe { jni!(jvm, v1_1.DeleteGlobalRef(self.0.as_ptr())) });
    }
}

impl Drop for Weak {
    fn drop(&mut self) {
        // SAFETY: this owns the reference. An exception may be pending.
        if_attached(|jvm| unsafe { jni!(jvm, v1_2.DeleteWeakGlobalRef(self.0.as_ptr())) });
    }
}

impl<'a> Jvm<'a> {
    /// # Safety
    /// `raw` is null, or a new local reference of this thread that nothing else deletes.
    pub(super) unsafe fn own(self, raw: jobject) -> Option<Local<'a>> {
        Some(Local { raw: NonNull::new(raw)?, env: self.env, call: PhantomData })
    }

    /// # Safety
    /// As for [`Jvm::own`], for each element.
    pub(super) unsafe fn own_all(self, all: &[jobject]) -> Vec<Local<'a>> {
        self.expect_locals(all.len() + 64);
        // SAFETY: the caller vouches for each.
        all.iter().filter_map(|raw| unsafe { self.own(*raw) }).collect()
    }

    pub fn local(self, object: Ref) -> Option<Local<'a>> {
        // SAFETY: `object` is valid, and the answer is a new local reference.
        unsafe { self.own(jni!(self, v1_2.NewLocalRef(object.raw()))) }
    }

    pub fn global(self, object: Ref) -> Option<Global> {
        // SAFETY: `object` is valid.
        NonNull::new(unsafe { jni!(self, v1_1.NewGlobalRef(object.raw())) }).map(Global)
    }

    pub fn weak(self, object: Ref) -> Option<Weak> {
        // SAFETY: `object` is valid.
        let weak = NonNull::new(unsafe { jni!(self, v1_2.NewWeakGlobalRef(object.raw())) }).map(Weak);
        if weak.is_none() {
            self.clear_exception();
        }
        weak
    }

    pub fn upgrade(self, weak: &Weak) -> Option<Local<'a>> {
        // SAFETY: `NewLocalRef` takes a weak reference, and answers null once its object is gone.
        unsafe { self.own(jni!(self, v1_2.NewLocalRef(weak.0.as_ptr()))) }
    }

    pub fn same(self, one: Ref, other: Ref) -> bool {
        // SAFETY: both are valid.
        unsafe { jni!(self, v1_1.IsSameObject(one.raw(), other.raw())) }
    }

    /// Zero for an object that has no tag.
    pub fn tag(self, object: Ref) -> i64 {
        let mut tag = 0;
        // SAFETY: `object` is valid, and `tag` is a place for the answer.
        let _ = unsafe { self.jvmti.GetTag(object.raw(), &mut tag) };
        tag
    }

    pub fn set_tag(self, object: Ref, tag: i64) -> super::Result<()> {
        // SAFETY: `object` is valid.
        Ok(unsafe { self.jvmti.SetTag(object.raw(), tag) }?)
    }

    pub fn identity_hash(self, object: Ref) -> i32 {
        let mut hash = 0;
        // SAFETY: `object` is valid, and `hash` is a place for the answer.
        let _ = unsafe { self.jvmti.GetObjectHashCode(object.raw(), &mut hash) };
        hash
    }
}
