//! Classes: their names, loaders and status.

use std::ptr;

use jni::objects::{JClass, JObject};
use jni::{JValue, jni_sig};

use loaderwatch_protocol::class_path::Progress;

use super::jvmti::Owned;
use super::{Global, Jvm, Local, Ref, Result};

const STATUS_PREPARED: i32 = 2;
const STATUS_INITIALIZED: i32 = 4;
const STATUS_ERROR: i32 = 8;

/// An object that is known to be a class. JNI, unlike JVMTI, crashes on one that is not.
pub struct KnownClass(pub(super) Global);

impl KnownClass {
    pub fn get(&self) -> Ref<'_> {
        self.0.get()
    }
}

impl<'a> Jvm<'a> {
    pub fn class_of(self, object: Ref) -> Option<Local<'a>> {
        // SAFETY: `object` is valid and not null, and the answer is a new local reference.
        unsafe { self.own(jni!(self, v1_1.GetObjectClass(object.raw()))) }
    }

    pub fn is_instance(self, object: Ref, class: &KnownClass) -> bool {
        // SAFETY: both are valid, and `class` is a class.
        unsafe { jni!(self, v1_1.IsInstanceOf(object.raw(), class.get().raw())) }
    }

    /// `Ljava/lang/String;`, or `None` if the object is not a class.
    pub fn signature(self, class: Ref) -> Option<Owned<u8>> {
        // SAFETY: JVMTI checks that `class` is one, and allocates its answer.
        unsafe { self.jvmti.text(|out| self.jvmti.GetClassSignature(class.raw(), out, ptr::null_mut())) }
    }

    pub fn class_name(self, class: Ref) -> Option<String> {
        Some(dotted_name(&self.signature(class)?))
    }

    pub(super) fn superclass(self, class: Ref) -> Option<Local<'a>> {
        self.signature(class)?;
        // SAFETY: it has a signature, so it is a class. The answer is null or a new local reference.
        unsafe { self.own(jni!(self, v1_1.GetSuperclass(class.raw()))) }
    }

    /// `None` for the bootstrap loader.
    pub fn loader_of(self, class: Ref) -> Option<Local<'a>> {
        let mut loader = ptr::null_mut();
        // SAFETY: JVMTI checks that `class` is one, and `Shapes` lets no class that was never loaded get here. The
        // answer is null or a new local reference.
        unsafe {
            self.jvmti.GetClassLoader(class.raw(), &mut loader).ok()?;
            self.own(loader)
        }
    }

    /// For a callback, whose references the JVM frees when it returns.
    pub fn loader_for_now(self, class: &Local<'a>) -> Option<Ref<'a>> {
        let loader = std::mem::ManuallyDrop::new(self.loader_of(class.get())?);
        // SAFETY: nothing deletes the reference, so it lasts as long as this native call.
        unsafe { Ref::from_raw(loader.get().raw()) }
    }

    fn status(self, class: Ref) -> i32 {
        let mut status = 0;
        // SAFETY: JVMTI checks that `class` is one, and `status` is a place for the answer.
        let _ = unsafe { self.jvmti.GetClassStatus(class.raw(), &mut status) };
        status
    }

    pub fn is_prepared(self, class: Ref) -> bool {
        self.status(class) & STATUS_PREPARED != 0
    }

    pub fn progress(self, class: Ref) -> Progress {
        let (status, steps) = (
            self.status(class),
            [
                (STATUS_ERROR, Progress::Failed),
                (STATUS_INITIALIZED, Progress::Initialised),
                (STATUS_PREPARED, Progress::Linked),
            ],
        );
        steps.into_iter().find(|(bit, _)| status & bit != 0).map_or(Progress::Loaded, |(_, progress)| progress)
    }

    /// The superclass, and for a prepared class its own interfaces.
    pub fn supertypes(self, class: Ref) -> Vec<Local<'a>> {
        // SAFETY: JVMTI checks that `class` is one, and allocates an array of new local references.
        let mut types = unsafe {
            let interfaces =
                self.jvmti.array(|count, out| self.jvmti.GetImplementedInterfaces(class.raw(), count, out));
            interfaces.map(|interfaces| self.own_all(&interfaces)).unwrap_or_default()
        };
        types.extend(self.superclass(class));
        types
    }

    /// Every class, arrays included. This keeps every loader alive through a concurrent collection that is under way.
    pub fn loaded_classes(self) -> Result<Vec<Local<'a>>> {
        // SAFETY: the function allocates an array of new local references.
        unsafe { Ok(self.own_all(&self.jvmti.array(|count, out| self.jvmti.GetLoadedClasses(count, out))?)) }
    }

    pub fn bootstrap_classes(self) -> Result<Vec<Local<'a>>> {
        let list = |count, out| {
            // SAFETY: a null loader is the bootstrap loader, and the other two are places for the answer.
            unsafe { self.jvmti.GetClassLoaderClasses(ptr::null_mut(), count, out) }
        };
        // SAFETY: the function allocates an array of new local references.
        unsafe { Ok(self.own_all(&self.jvmti.array(list)?)) }
    }

    /// Defines a class in a new loader that nothing refers to, and returns that loader.
    pub fn define_in_new_loader(self, name: &str, bytes: &[u8]) -> Result<Global> {
        let class = self.boot_class(c"java/security/SecureClassLoader").ok_or("SecureClassLoader was not found")?;
        let defined = self.keep_result(|env| {
            // SAFETY: it is a class, it outlives this closure, and the wrapper does not delete it.
            let class = unsafe { JClass::from_raw(env, class.get().raw()) };
            let no_parent = JValue::Object(&JObject::null());
            let loader = env.new_object(&class, jni_sig!("(Ljava/lang/ClassLoader;)V"), &[no_parent])?;
            let name = env.new_string(name)?;
            let array = env.byte_array_from_slice(bytes)?;
            let arguments =
                [JValue::Object(&name), JValue::Object(&array), JValue::Int(0), JValue::Int(bytes.len() as i32)];
            env.call_method(
                &loader,
                jni::jni_str!("defineClass"),
                jni_sig!("(Ljava/lang/String;[BII)Ljava/lang/Class;"),
                &arguments,
            )?;
            Ok(loader)
        });
        defined?.ok_or_else(|| "the JVM has no room for a reference".into())
    }

    pub fn defined_class(self, loader: Ref, name: &str) -> Option<Local<'a>> {
        self.find_at(loader, "ClassLoader#classes[]", |class| self.class_name(class).is_some_and(|own| own == name))
    }

    /// The jar or folder that a class came from, as a URL.
    pub fn source_of(self, class: Ref) -> Option<String> {
        self.source_in(self.protection_domain(class)?.get())
    }

    /// [`Jvm::source_of`] for many classes, most of which come from where the one before did.
    pub fn sources(self) -> impl FnMut(Ref) -> Option<String> + 'a {
        let mut last: Option<(Local<'a>, Option<String>)> = None;
        move |class| {
            let domain = self.protection_domain(class)?;
            last.take_if(|(known, _)| !self.same(known.get(), domain.get()));
            let (_, source) = last.get_or_insert_with(|| {
                let source = self.source_in(domain.get());
                (domain, source)
            });
            source.clone()
        }
    }

    fn source_in(self, domain: Ref) -> Option<String> {
        self.text_at(domain, "codesource.location")
    }
}

/// The name as `Class.getTypeName` gives it.
pub fn dotted_name(signature: &[u8]) -> String {
    let signature = simd_cesu8::mutf8::decode_lossy(signature);
    let element = signature.trim_start_matches('[');
    let mut name = match element.strip_prefix('L').and_then(|name| name.strip_suffix(';')) {
        Some(name) => match hidden_suffix(name.as_bytes()) {
            Some(at) => format!("{}/{}", name[..at].replace('/', "."), &name[at + 1..]),
            None => name.replace('/', "."),
        },
        None => element.to_owned(),
    };
    name.extend(std::iter::repeat_n("[]", signature.len() - element.len()));
    name
}

/// Where the number starts that the JVM appends to the name of a hidden class, such as a lambda's.
pub fn hidden_suffix(name: &[u8]) -> Option<usize> {
    let at = name.iter().rposition(|byte| matches!(byte, b'/' | b'.'))?;
    name.get(at + 1)?.is_ascii_digit().then_some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_dotted_as_java_prints_them() {
        assert_eq!(dotted_name(b"Ljava/util/Map$Entry;"), "java.util.Map$Entry");
        assert_eq!(dotted_name(b"[[La/B;"), "a.B[][]");
        assert_eq!(dotted_name("La/상점;".as_bytes()), "a.상점");
        assert_eq!(dotted_name(b"La/B$$Lambda$1/1234;"), "a.B$$Lambda$1/1234");
        assert_eq!(dotted_name(b"La/B$$Lambda.0x00007f;"), "a.B$$Lambda/0x00007f");
    }
}
