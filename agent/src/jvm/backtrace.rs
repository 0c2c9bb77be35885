//! The record that HotSpot keeps of where a throwable was made. Reading it costs a fraction of a second walk.

use std::sync::OnceLock;

use jni::jni_sig;
use jni::objects::JClass;
use jni::sys::jfieldID;

use super::{Jvm, KnownClass, Local, Ref};

/// The record's first chunk has these many.
const MOST_PLACES: usize = 32;
/// How the record begins: the methods' numbers, the bytecode indexes, and the classes.
const ARRAYS: [&[u8]; 3] = [b"[S", b"[I", b"[Ljava/lang/Object;"];

/// The field `Throwable.backtrace`, in a JVM where it has that form.
struct Field(KnownClass, jfieldID);

// SAFETY: a field's id is only a number, and JNI lets every thread use it.
unsafe impl Send for Field {}
// SAFETY: as for `Send`.
unsafe impl Sync for Field {}

static FIELD: OnceLock<Option<Field>> = OnceLock::new();

/// The top frames below a throwable's constructors.
pub struct Backtrace<'a> {
    jvm: Jvm<'a>,
    record: Local<'a>,
    methods: [i16; MOST_PLACES],
    indexes: [i32; MOST_PLACES],
}

impl<'a> Backtrace<'a> {
    /// A number for each frame, which differs from place to place in a class. Zeros follow the last.
    pub fn places(&self) -> impl Iterator<Item = u64> {
        let place = |(method, index): (&i16, &i32)| u64::from(*method as u16) << 32 | u64::from(*index as u32);
        self.methods.iter().zip(&self.indexes).map(place)
    }

    pub fn classes(&self) -> impl Iterator<Item = Local<'a>> {
        // SAFETY: the record has the form of the sample, whose third array holds that many references.
        let classes = unsafe { self.jvm.element(self.record.get(), 2) };
        // SAFETY: as above.
        (0..MOST_PLACES).map_while(move |index| unsafe { self.jvm.element(classes.as_ref()?.get(), index) })
    }
}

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
        let is_array = |array: Ref, signature: &[u8], least: usize| {
            (*self.signature(self.class_of(array)?.get())? == *signature).then_some(())?;
            // SAFETY: its signature says that it is an array.
            (unsafe { jni!(self, v1_1.GetArrayLength(array.raw())) } >= least as i32).then_some(())
        };
        let learn = || {
            let class = self.boot_class(c"java/lang/Throwable")?;
            let field = self.backtrace_field(class.get())?;
            let sample = self.keep_result(|env| {
                // SAFETY: it is a class, it outlives this closure, and the wrapper does not delete it.
                let class = unsafe { JClass::from_raw(env, class.get().raw()) };
                env.new_object(&class, jni_sig!("()V"), &[])
            });
            let sample = sample.ok()??;
            // SAFETY: the sample is a `Throwable`, and the field holds a reference.
            let record = unsafe { self.own(jni!(self, v1_1.GetObjectField(sample.get().raw(), field))) }?;
            is_array(record.get(), b"[Ljava/lang/Object;", ARRAYS.len())?;
            for (index, signature) in ARRAYS.into_iter().enumerate() {
                // SAFETY: the record is an array of references that is long enough.
                is_array(unsafe { self.element(record.get(), index) }?.get(), signature, MOST_PLACES)?;
            }
            Some(Field(class, field))
        };
        FIELD.get_or_init(learn);
    }

    /// `None` in a JVM that keeps no such record.
    pub fn backtrace(self, throwable: Ref) -> Option<Backtrace<'a>> {
        let Field(class, field) = FIELD.get()?.as_ref()?;
        self.is_instance(throwable, class).then_some(())?;
        let (mut methods, mut indexes) = ([0; MOST_PLACES], [0; MOST_PLACES]);
        // SAFETY: it is a `Throwable`. Only the JVM writes the field, and always a record of the form that the sample
        // had. So both arrays have these types and enough elements, as the buffers have, and nothing is thrown.
        unsafe {
            let record = self.own(jni!(self, v1_1.GetObjectField(throwable.raw(), *field)))?;
            let (shorts, ints) = (self.element(record.get(), 0)?, self.element(record.get(), 1)?);
            jni!(self, v1_1.GetShortArrayRegion(shorts.get().raw(), 0, MOST_PLACES as i32, methods.as_mut_ptr()));
            jni!(self, v1_1.GetIntArrayRegion(ints.get().raw(), 0, MOST_PLACES as i32, indexes.as_mut_ptr()));
            Some(Backtrace { jvm: self, record, methods, indexes })
        }
    }
}
