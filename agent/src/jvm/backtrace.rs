//! The record that HotSpot keeps of where a throwable was made. Reading it costs a fraction of a second walk.

use std::sync::OnceLock;

use jni::jni_sig;
use jni::objects::JClass;
use jni::sys::jfieldID;

use super::{Jvm, KnownClass, Local, Ref};

/// The record's first chunk has 32.
const MOST_PLACES: usize = 8;

/// The field `Throwable.backtrace`, in a JVM where it starts with the methods' numbers and the bytecode indexes.
struct Backtrace(KnownClass, jfieldID);

// SAFETY: a field's id is only a number, and JNI lets every thread use it.
unsafe impl Send for Backtrace {}
// SAFETY: as for `Send`.
unsafe impl Sync for Backtrace {}

static BACKTRACE: OnceLock<Option<Backtrace>> = OnceLock::new();

impl<'a> Jvm<'a> {
    /// JDK 8 hides this field from JVMTI.
    pub(super) fn backtrace_field(self, throwable: Ref) -> Option<jfieldID> {
        // SAFETY: the class is `Throwable`, which the JVM initialised as it started, and both names are C strings.
        let id = unsafe {
            jni!(self, v1_1.GetFieldID(throwable.raw(), c"backtrace".as_ptr(), c"Ljava/lang/Object;".as_ptr()))
        };
        if id.is_null() {
            self.clear_exception();
        }
        (!id.is_null()).then_some(id)
    }

    /// Learns the form of the record from a throwable of our own.
    pub fn learn_backtraces(self) {
        let learn = || {
            let class = self.boot_class(c"java/lang/Throwable")?;
            let field = self.backtrace_field(class.get())?;
            let sample = self.with_env(|env| {
                // SAFETY: it is a class, it outlives this closure, and the wrapper does not delete it.
                let class = unsafe { JClass::from_raw(env, class.get().raw()) };
                let sample = env.new_object(&class, jni_sig!("()V"), &[])?;
                // SAFETY: it is a local reference that lasts until this closure ends.
                Ok(unsafe { Ref::from_raw(sample.as_raw()) }.and_then(|sample| self.global(sample)))
            });
            let sample = sample.ok()??;
            // SAFETY: the sample is a `Throwable`, and the field holds a reference.
            let record = unsafe { self.own(jni!(self, v1_1.GetObjectField(sample.get().raw(), field))) }?;
            let mut arrays = self.array_elements(record.get())?;
            let has_room_for = |array: Local, signature: &[u8]| {
                let is_it = *self.signature(self.class_of(array.get())?.get())? == *signature;
                // SAFETY: its signature says that it is an array.
                (is_it && unsafe { jni!(self, v1_1.GetArrayLength(array.get().raw())) } >= MOST_PLACES as i32)
                    .then_some(())
            };
            has_room_for(arrays.next()?, b"[S")?;
            has_room_for(arrays.next()?, b"[I")?;
            Some(Backtrace(class, field))
        };
        BACKTRACE.get_or_init(learn);
    }

    /// A number for each of the top frames below the constructors, which differs from place to place in the code.
    /// `None` in a JVM that keeps no such record.
    pub fn places(self, throwable: Ref) -> Option<[u64; MOST_PLACES]> {
        let Backtrace(class, field) = BACKTRACE.get()?.as_ref()?;
        self.is_instance(throwable, class).then_some(())?;
        let (mut methods, mut indexes) = ([0; MOST_PLACES], [0; MOST_PLACES]);
        // SAFETY: it is a `Throwable`. Only the JVM writes the field, and always a record of the form that the sample
        // had. So both arrays have these types and enough elements, as the buffers have, and nothing is thrown.
        unsafe {
            let record = self.own(jni!(self, v1_1.GetObjectField(throwable.raw(), *field)))?;
            let array = |index| self.own(jni!(self, v1_1.GetObjectArrayElement(record.get().raw(), index)));
            let (shorts, ints, count) = (array(0)?, array(1)?, MOST_PLACES as i32);
            jni!(self, v1_1.GetShortArrayRegion(shorts.get().raw(), 0, count, methods.as_mut_ptr()));
            jni!(self, v1_1.GetIntArrayRegion(ints.get().raw(), 0, count, indexes.as_mut_ptr()));
        }
        Some(std::array::from_fn(|at| u64::from(methods[at] as u16) << 32 | u64::from(indexes[at] as u32)))
    }
}
