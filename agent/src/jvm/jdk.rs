//! The JDK's own exported functions, which do without class loading and Java code what JNI cannot.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use jni::objects::{JClass, JObject};
use jni::sys::{JNIEnv, jobject};
use libloading::Library;

use super::classes::KnownClass;
use super::{Jvm, Jvmti, Local, Method, Ref, Result};
use crate::platform;

type FindBootClass = unsafe extern "system" fn(*mut JNIEnv, *const c_char) -> jobject;
type GetProtectionDomain = unsafe extern "system" fn(*mut JNIEnv, jobject) -> jobject;

pub struct Jdk {
    libraries: Libraries,
    find_boot_class: FindBootClass,
    /// JDK 25 has a field instead. So has OpenJ9, whose function is a stub that aborts the process.
    get_protection_domain: Option<GetProtectionDomain>,
}

/// libjava, and libjvm for systems on which a look-up does not go on into a library's dependencies.
struct Libraries(Vec<Library>);

impl Libraries {
    /// # Safety
    /// `F` is the function's type.
    unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the libraries stay open for good.
        self.0.iter().find_map(|library| unsafe { library.get::<F>(name) }.ok().map(|symbol| *symbol))
    }
}

static JDK: OnceLock<Jdk> = OnceLock::new();
static STRING: OnceLock<KnownClass> = OnceLock::new();

/// Opens one of the JDK's own libraries.
pub(super) fn open(jvmti: Jvmti, name: &str) -> Result<Library> {
    let folders = jvmti.property("sun.boot.library.path").unwrap_or_default();
    let path: PathBuf = std::env::split_paths(&folders)
        .map(|folder| folder.join(libloading::library_filename(name)))
        .find(|path| path.exists())
        .ok_or_else(|| format!("the JDK's library \"{name}\" is not in {folders}"))?;
    // SAFETY: the JDK's libraries run nothing when they are opened.
    unsafe { Library::new(&path) }.map_err(|error| format!("{}: {error}", path.display()))
}

impl Jdk {
    pub fn open(jvm: Jvm, is_openj9: bool) -> Result<()> {
        let libjvm = platform::open_mapped(&libloading::library_filename("jvm").to_string_lossy());
        let libraries = Libraries([open(jvm.jvmti, "java")?].into_iter().chain(libjvm).collect());
        // SAFETY: these are the types that `jvm.h` declares.
        let (find_boot_class, get_protection_domain) = unsafe {
            (
                libraries.function("JVM_FindClassFromBootLoader").ok_or("the JVM lacks JVM_FindClassFromBootLoader")?,
                libraries.function("JVM_GetProtectionDomain").filter(|_| !is_openj9),
            )
        };
        JDK.get_or_init(|| Jdk { libraries, find_boot_class, get_protection_domain });
        let string = jvm.boot_class(c"java/lang/String").ok_or("java.lang.String was not found")?;
        STRING.get_or_init(|| string);
        Ok(())
    }

    pub(super) fn string_class() -> Option<&'static KnownClass> {
        STRING.get()
    }

    /// A function of libjava or libjvm.
    ///
    /// # Safety
    /// `F` is its type.
    pub(super) unsafe fn function<F: Copy>(name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type.
        unsafe { JDK.get()?.libraries.function(name) }
    }

    fn exports(&self, symbol: &str) -> bool {
        // SAFETY: the address is not used.
        unsafe { self.libraries.function::<*const c_void>(symbol) }.is_some()
    }
}

impl<'a> Jvm<'a> {
    /// Finds a class of the JDK. Unlike `FindClass`, this initialises nothing and asks no application loader.
    pub fn boot_class(self, name: &CStr) -> Option<KnownClass> {
        // SAFETY: `name` is a C string, and the answer is null or a new local reference to a class.
        let class = unsafe { self.own((JDK.get()?.find_boot_class)(self.env, name.as_ptr())) };
        if self.exception_pending() {
            self.clear_exception();
        }
        self.global(class?.get()).map(KnownClass)
    }

    pub fn boot_static(self, class: &CStr, field: &str) -> Option<Local<'a>> {
        self.static_field(self.boot_class(class)?.get(), field)?.object()
    }

    /// The path under which the JDK would record a library. On Windows that is not the system's own idea of it.
    pub fn canonical_path(self, file: Ref) -> Option<String> {
        self.layout(file).filter(|layout| layout.name() == "java.io.File")?;
        let path = self.with_env(|env| {
            // SAFETY: it outlives this closure, and the wrapper does not delete it.
            let file = unsafe { JObject::from_raw(env, file.raw()) };
            let name = jni::jni_str!("getCanonicalPath");
            let path = env.call_method(&file, name, jni::jni_sig!("()Ljava/lang/String;"), &[])?.l()?;
            // SAFETY: it is null, or a local reference that lasts until this closure ends.
            Ok(unsafe { Ref::from_raw(path.as_raw()) }.and_then(|path| self.string(path)))
        });
        path.ok()?
    }

    pub(super) fn protection_domain(self, class: Ref) -> Option<Local<'a>> {
        self.signature(class)?;
        match JDK.get()?.get_protection_domain {
            // SAFETY: it has a signature, so it is a class. The answer is null or a new local reference.
            Some(get) => unsafe { self.own(get(self.env, class.raw())) },
            None => self.object_at(class, "protectionDomain"),
        }
    }

    /// Binds a native method of the JDK to what `wrap` makes of the JDK's own function, in one step.
    ///
    /// # Safety
    /// `wrap` returns a function for that method's signature.
    pub unsafe fn wrap_native(
        self,
        class: &KnownClass,
        method: &Method,
        wrap: impl FnOnce(*mut c_void) -> Option<*mut c_void>,
    ) -> Result<()> {
        let (symbol, text) = (self.symbol(class, method), |text: &str| CString::new(text).unwrap_or_default());
        let (name, signature) = (text(&method.name), text(&method.descriptor));
        // SAFETY: it is only passed on as an address.
        let original = unsafe { Jdk::function::<*mut c_void>(&symbol) }
            .ok_or_else(|| format!("this JDK does not export {symbol}"))?;
        // Without a wrapper, ours is in place already, around another agent's.
        let Some(wrapper) = wrap(original) else { return Ok(()) };
        let entry = jni::sys::JNINativeMethod {
            name: name.as_ptr().cast_mut(),
            signature: signature.as_ptr().cast_mut(),
            fnPtr: wrapper,
        };
        // SAFETY: the caller vouches for the function, and the JVM only reads the two names.
        if unsafe { jni!(self, v1_1.RegisterNatives(class.get().raw(), &entry, 1)) } != 0 {
            self.clear_exception();
            return Err(format!("this JDK did not let {symbol} be registered"));
        }
        Ok(())
    }

    fn symbol(self, class: &KnownClass, method: &Method) -> String {
        format!(
            "Java_{}_{}",
            self.class_name(class.get()).unwrap_or_default().replace('.', "_").replace('$', "_00024"),
            method.name
        )
    }

    /// Makes the JVM bind a JDK class's native methods again at their next call, which lets a listener wrap them. No
    /// other thread may be calling one of them.
    pub fn rebind_natives(self, class: &KnownClass) -> Result<()> {
        let jdk = JDK.get().ok_or("the JDK's library is not open")?;
        // A method that the JVM could not find again by name would be unbound for good.
        let methods = self.methods(class.get())?.into_iter().filter(|method| method.is_native);
        if let Some(symbol) = methods.map(|method| self.symbol(class, &method)).find(|symbol| !jdk.exports(symbol)) {
            return Err(format!("this JDK does not export {symbol}"));
        }
        self.with_env(|env| {
            // SAFETY: it is a class, it outlives this closure, and the wrapper does not delete it.
            let class = unsafe { JClass::from_raw(env, class.get().raw()) };
            env.unregister_native_methods(&class)
        })
    }
}
