//! Wrappers around the JDK's own native methods. Each calls the original with the same arguments and returns its
//! result, whatever happens to our part.
//!
//! A method is wrapped only if its descriptor is in [`HOOKS`], with a wrapper of exactly that signature.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use jni::sys::{JNIEnv, jobject};

use crate::capture::{class_errors, libraries, link_errors};
use crate::jvm::{Jvm, KnownClass, Listener, Local, Method, MethodId, Ref, Result};
use crate::leaks::canary;
use crate::lifecycle::agent;
use crate::parts::{self, Part};
use crate::queue::Queue;
use crate::{faults, heal};

const THROWABLE: &CStr = c"java/lang/Throwable";
/// Up to JDK 14, and from JDK 15.
const LIBRARY_CLASSES: [&CStr; 2] = [c"java/lang/ClassLoader$NativeLibrary", c"jdk/internal/loader/NativeLibraries"];
const CLASS_LOADER: &CStr = c"java/lang/ClassLoader";
const FILE_SYSTEM: &CStr = if cfg!(windows) { c"java/io/WinNTFileSystem" } else { c"java/io/UnixFileSystem" };

struct Watched {
    runtime: KnownClass,
    cast: KnownClass,
    not_found: KnownClass,
    error: KnownClass,
    unsatisfied_link: KnownClass,
    linkage: KnownClass,
}

static WATCHED: OnceLock<Watched> = OnceLock::new();

struct Hook {
    part: Part,
    class: &'static CStr,
    method: &'static str,
    is_static: bool,
    descriptor: &'static str,
    /// The original's address, and the wrapper's.
    addresses: fn() -> (&'static AtomicPtr<c_void>, *mut c_void),
}

impl Hook {
    fn fits(&self, method: &Method) -> bool {
        (self.method, self.descriptor, self.is_static) == (&method.name, &method.descriptor, method.is_static)
    }

    /// The first original stays. Another agent may later bind a wrapper of its own that calls ours, and taking that for
    /// the original would loop.
    fn around(&self, original: *mut c_void) -> Option<*mut c_void> {
        let (slot, wrapper) = (self.addresses)();
        let first = slot.compare_exchange(std::ptr::null_mut(), original, Ordering::AcqRel, Ordering::Acquire);
        (first.is_ok() || first == Err(original)).then_some(wrapper)
    }
}

/// One row of [`HOOKS`], with a wrapper that hands the named arguments and a call of the original to `$around`.
/// A `jboolean` is a `u8` here, so that any value passes through unchanged.
macro_rules! hook {
    ($part:ident, $class:expr, $method:expr, static: $is_static:literal, $descriptor:expr,
     fn($($argument:ident: $type:ty),*) -> $result:ty, $around:ident($($passed:expr),*)) => {{
        static ORIGINAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        unsafe extern "system" fn wrapper(env: *mut JNIEnv, $($argument: $type),*) -> $result {
            type Original = unsafe extern "system" fn(*mut JNIEnv, $($type),*) -> $result;
            // SAFETY: `Hook::around` stores the original before it hands out this wrapper, and only for a method with
            // this signature. The JVM passes this thread's environment, and references that last for the call.
            unsafe {
                let original = std::mem::transmute::<*mut c_void, Original>(ORIGINAL.load(Ordering::Acquire));
                let call = || original(env, $($argument),*);
                match Jvm::from_raw(env) {
                    Some(jvm) => $around(jvm, $(Ref::from_raw($passed),)* call),
                    None => call(),
                }
            }
        }
        Hook {
            part: Part::$part,
            class: $class,
            method: $method,
            is_static: $is_static,
            descriptor: $descriptor,
            addresses: || (&ORIGINAL, wrapper as *mut c_void),
        }
    }};
}

macro_rules! with_record {
    ($rest:literal) => {
        concat!("(Ljdk/internal/loader/NativeLibraries$NativeLibraryImpl;Ljava/lang/String;", $rest)
    };
}

const OLD: &CStr = LIBRARY_CLASSES[0];
const NEW: &CStr = LIBRARY_CLASSES[1];
/// These are wrapped only for `heal`, and where they must stand in for the errors.
const FIND_BUILTIN: &str = "findBuiltinLib";
/// The second is the native one in older JDKs for Windows.
const FILE_ATTRIBUTES: [&str; 2] = ["getBooleanAttributes0", "getBooleanAttributes"];

#[rustfmt::skip]
static HOOKS: &[Hook] = &[
    hook!(Errors, THROWABLE, "fillInStackTrace", static: false, "(I)Ljava/lang/Throwable;",
        fn(this: jobject, unused: i32) -> jobject, fill_in_stack_trace(this)),

    hook!(Natives, OLD, "load", static: false, "(Ljava/lang/String;Z)V",
        fn(record: jobject, path: jobject, a: u8) -> (), load(record)),
    hook!(Natives, OLD, "load", static: false, "(Ljava/lang/String;ZZ)V",
        fn(record: jobject, path: jobject, a: u8, b: u8) -> (), load(record)),
    hook!(Natives, OLD, "load0", static: false, "(Ljava/lang/String;Z)Z",
        fn(record: jobject, path: jobject, a: u8) -> u8, load(record)),
    hook!(Natives, OLD, "load0", static: false, "(Ljava/lang/String;ZZ)Z",
        fn(record: jobject, path: jobject, a: u8, b: u8) -> u8, load(record)),
    hook!(Natives, NEW, "load", static: true, with_record!("Z)Z"),
        fn(class: jobject, record: jobject, path: jobject, a: u8) -> u8, load(record)),
    hook!(Natives, NEW, "load", static: true, with_record!("ZZ)Z"),
        fn(class: jobject, record: jobject, path: jobject, a: u8, b: u8) -> u8, load(record)),
    hook!(Natives, NEW, "load", static: true, with_record!("ZZZ)Z"),
        fn(class: jobject, record: jobject, path: jobject, a: u8, b: u8, c: u8) -> u8, load(record)),

    hook!(Natives, OLD, "unload", static: false, "(Ljava/lang/String;Z)V",
        fn(record: jobject, path: jobject, a: u8) -> (), unload(path)),
    hook!(Natives, OLD, "unload", static: true, "(Ljava/lang/String;ZJ)V",
        fn(class: jobject, path: jobject, a: u8, handle: i64) -> (), unload(path)),
    hook!(Natives, NEW, "unload", static: true, "(Ljava/lang/String;ZJ)V",
        fn(class: jobject, path: jobject, a: u8, handle: i64) -> (), unload(path)),
    hook!(Natives, NEW, "unload", static: true, "(Ljava/lang/String;ZZJ)V",
        fn(class: jobject, path: jobject, a: u8, b: u8, handle: i64) -> (), unload(path)),

    hook!(Natives, CLASS_LOADER, FIND_BUILTIN, static: true, "(Ljava/lang/String;)Ljava/lang/String;",
        fn(class: jobject, name: jobject) -> jobject, find_builtin(name)),
    hook!(Natives, NEW, FIND_BUILTIN, static: true, "(Ljava/lang/String;)Ljava/lang/String;",
        fn(class: jobject, name: jobject) -> jobject, find_builtin(name)),
    hook!(Natives, FILE_SYSTEM, FILE_ATTRIBUTES[0], static: false, "(Ljava/io/File;)I",
        fn(this: jobject, file: jobject) -> i32, file_attributes(file)),
    hook!(Natives, FILE_SYSTEM, FILE_ATTRIBUTES[1], static: false, "(Ljava/io/File;)I",
        fn(this: jobject, file: jobject) -> i32, file_attributes(file)),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// No application thread runs yet.
    Start,
    Attach,
}

/// Has the hooked methods bound to their wrappers. The `NativeMethodBind` event must be on, for those that are not
/// bound yet.
pub fn install(jvm: Jvm, moment: Moment) {
    Part::Errors.run(|| {
        let _ = WATCHED.set(Watched {
            runtime: find(jvm, c"java/lang/RuntimeException")?,
            cast: find(jvm, c"java/lang/ClassCastException")?,
            not_found: find(jvm, c"java/lang/ClassNotFoundException")?,
            error: find(jvm, c"java/lang/Error")?,
            unsatisfied_link: find(jvm, c"java/lang/UnsatisfiedLinkError")?,
            linkage: find(jvm, c"java/lang/LinkageError")?,
        });
        jvm.learn_backtraces();
        Ok(())
    });
    Part::Natives.run(|| {
        LIBRARY_CLASSES
            .iter()
            .find_map(|name| jvm.boot_class(name))
            .ok_or_else(|| "this JVM does not keep native libraries where HotSpot does".into())
    });
    match moment {
        Moment::Start => rebind(jvm, Moment::Start),
        // From JDK 17, registering a method of the JDK prints a warning unless the JDK's own code is the caller.
        Moment::Attach
            if canary::has_room(jvm)
                .and_then(|_| jvm.call_back_from_jdk::<Rebinder>(canary::CLASS, canary::CLASS_FILE))
                .is_ok() => {}
        Moment::Attach => rebind(jvm, Moment::Attach),
    }
}

struct Rebinder;

impl Listener for Rebinder {
    fn class_load<'a>(jvm: Jvm<'a>, class: &Local<'a>) {
        if parts::catch(|| Ok(jvm.class_name(class.get()).as_deref() == Some(canary::CLASS))) == Ok(true) {
            rebind(jvm, Moment::Attach);
        }
    }
}

fn rebind(jvm: Jvm, moment: Moment) {
    let mut unregistered = Vec::new();
    for hook in HOOKS.iter().filter(|hook| is_wanted(hook.method)) {
        if unregistered.contains(&hook.class) {
            continue;
        }
        hook.part.run(|| {
            let Some(class) = jvm.boot_class(hook.class).filter(|class| jvm.is_prepared(class.get())) else {
                return Ok(());
            };
            // Unregistering crashes a thread that is just entering the method, and loses most of `ClassLoader`'s for good.
            if moment == Moment::Start && hook.class != CLASS_LOADER {
                unregistered.push(hook.class);
                return jvm.rebind_natives(&class);
            }
            let methods = jvm.methods(class.get())?;
            let named = || methods.iter().filter(|method| method.is_native && method.name == hook.method);
            if let Some(method) =
                named().find(|method| HOOKS.iter().all(|other| other.class != hook.class || !other.fits(method)))
            {
                return Err(unknown_form(method));
            }
            // SAFETY: the row's wrapper has the signature of the method that it fits.
            named()
                .find(|method| hook.fits(method))
                .map_or(Ok(()), |method| unsafe { jvm.wrap_native(&class, method, |original| hook.around(original)) })
        });
    }
}

fn is_wanted(method: &str) -> bool {
    heal::mode().is_some()
        || Part::Errors.is_unsupported()
        || (method != FIND_BUILTIN && !FILE_ATTRIBUTES.contains(&method))
}

fn unknown_form(method: &Method) -> String {
    format!("this JDK has an unknown form of {}: {}", method.name, method.descriptor)
}

fn find(jvm: Jvm, class: &CStr) -> Result<KnownClass> {
    jvm.boot_class(class).ok_or_else(|| format!("{class:?} was not found"))
}

/// The wrapper to bind in place of `original`, if the method is one of ours.
pub fn wrapper_for(jvm: Jvm, id: MethodId, original: *mut c_void) -> Option<*mut c_void> {
    let name = jvm.method_name(id)?;
    is_wanted(&name).then_some(())?;
    let mut hooks = HOOKS.iter().filter(|hook| hook.method == name).peekable();
    hooks.peek()?;
    let class = jvm.declaring_class(id).filter(|class| jvm.loader_of(class.get()).is_none())?;
    let signature = jvm.signature(class.get())?;
    let class_name = signature.strip_prefix(b"L")?.strip_suffix(b";")?;
    let mut hooks = hooks.filter(|hook| hook.class.to_bytes() == class_name).peekable();
    hooks.peek()?.part.run(|| -> Result<_> {
        let method = jvm.method(id).ok_or("a method's descriptor could not be read")?;
        let hook = hooks.find(|hook| hook.fits(&method)).ok_or_else(|| unknown_form(&method))?;
        Ok(hook.around(original))
    })?
}

fn fill_in_stack_trace<T>(jvm: Jvm, throwable: Option<Ref>, original: impl FnOnce() -> T) -> T {
    let (Some(throwable), Some(watched)) = (throwable, WATCHED.get().filter(|_| Part::Errors.is_on())) else {
        return original();
    };
    // Before the original, no exception is pending, so an unrelated throwable pays for two or three JNI calls only.
    let is = |class| jvm.is_instance(throwable, class);
    // Loading this one's class to compare with would show in the application's class-load log.
    let is_service_error = || {
        jvm.class_of(throwable)
            .and_then(|class| jvm.signature(class.get()))
            .is_some_and(|name| *name == *b"Ljava/util/ServiceConfigurationError;")
    };
    let capture: fn(Jvm, &Queue, Ref) -> Option<()> = match () {
        () if is(&watched.runtime) => match is(&watched.cast) {
            true => class_errors::on_error,
            false => return original(),
        },
        () if is(&watched.not_found) => class_errors::on_failed_lookup,
        () if !is(&watched.error) => return original(),
        () if is(&watched.unsatisfied_link) => match Part::Natives.is_on() {
            true => link_errors::on_unsatisfied_link,
            false => return original(),
        },
        () if is(&watched.linkage) || is_service_error() => class_errors::on_error,
        () => return original(),
    };
    let result = original();
    if !jvm.exception_pending() {
        Part::Errors.run(|| {
            faults::site("error");
            Ok(capture(jvm, &agent()?.queue, throwable))
        });
    }
    result
}

fn find_builtin<T>(jvm: Jvm, name: Option<Ref>, original: impl FnOnce() -> T) -> T {
    Part::Natives.run(|| {
        faults::site("find_builtin");
        heal::begin_load(name.and_then(|name| jvm.string(name)));
        Ok(())
    });
    original()
}

fn file_attributes<T>(jvm: Jvm, file: Option<Ref>, original: impl FnOnce() -> T) -> T {
    if let Some(file) = file.filter(|_| heal::has_begun_load()) {
        Part::Natives.run(|| {
            faults::site("file_attributes");
            Ok(heal::before_check(jvm, agent()?, file))
        });
    }
    original()
}

fn load<T>(jvm: Jvm, record: Option<Ref>, original: impl FnOnce() -> T) -> T {
    let Some(record) = record else { return original() };
    let begun = Part::Natives.run(|| {
        faults::site("load");
        heal::begin_load(None);
        Ok(libraries::before_load(jvm, &agent()?.queue, record).map(|owned| (owned, heal::take_attempt())))
    });
    let result = original();
    if let Some((owned, attempt)) = begun.flatten() {
        Part::Natives.run(|| {
            faults::site("loaded");
            let (queue, is_loaded) = (&agent()?.queue, libraries::has_loaded(jvm, record));
            heal::after_load(jvm, queue, attempt, &owned, is_loaded);
            libraries::after_load(queue, owned, is_loaded);
            Ok(())
        });
    }
    result
}

fn unload<T>(jvm: Jvm, path: Option<Ref>, original: impl FnOnce() -> T) -> T {
    let path = Part::Natives.run(|| Ok(path.and_then(|path| jvm.string(path))));
    let result = original();
    if let Some(path) = path.flatten() {
        Part::Natives.run(|| {
            faults::site("unload");
            libraries::after_unload(&agent()?.queue, &path);
            heal::remove_copy(&path);
            Ok(())
        });
    }
    result
}
