//! Each `UnsatisfiedLinkError`, seen as it is constructed, so that it does not matter what the application does with it.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use loaderwatch_protocol::facts::{BOOTSTRAP, Call, LoaderId, LoaderState};
use loaderwatch_protocol::natives::{FoundFile, Unbound};
use loaderwatch_protocol::{Millis, now};

use super::libraries::{self, Owned};
use super::{calls, loaders};
use crate::jvm::{Global, Jvm, Ref};
use crate::queue::{Event, Queue};
use crate::{link_messages, platform};

/// The JDK methods that throw only for a conflict: on 8, on 11, from 15, and on OpenJ9.
const REFUSERS: &[(&str, &str)] = &[
    ("java.lang.ClassLoader", "loadLibrary0"),
    ("java.lang.ClassLoader$NativeLibrary", "loadLibrary"),
    ("jdk.internal.loader.NativeLibraries", "loadLibrary"),
    ("java.lang.ClassLoader", "loadLibraryWithPath"),
];
/// The JDK classes that throw for any other failure of a load.
const LOADERS: &[&str] = &[
    "java.lang.ClassLoader",
    "java.lang.ClassLoader$NativeLibrary",
    "java.lang.Runtime",
    "jdk.internal.loader.NativeLibraries",
];

/// Enough for the two `fillInStackTrace` frames, four constructors and the thrower.
const THROWER_DEPTH: usize = 8;
/// A DLL names its machine after a stub for DOS.
const HEADER_BYTES: u64 = 1024;

pub struct LinkError {
    pub words: Words,
    pub requester: LoaderId,
    pub call: Call,
    pub at: Millis,
    pub thrower: Thrower,
}

pub enum Words {
    /// The constructor sets its message only after we return. It pins the requester, so it is held only until then.
    Of(Global),
    Foreseen(String),
}

pub enum Thrower {
    Jdk {
        /// Every library with its owner's state, because the message that tells which one is meant comes later.
        owners: Vec<(Arc<Owned>, LoaderState)>,
        /// The file that the system was asked to load. It may be deleted as soon as we return.
        file: Option<Inspected>,
    },
    /// With the symbol that the method has if it is overloaded.
    NativeMethod(Box<Unbound>, String),
}

pub struct Inspected {
    pub path: String,
    pub found: FoundFile,
    pub imports: Option<Vec<String>>,
}

pub fn on_unsatisfied_link(jvm: Jvm, queue: &Queue, error: Ref) -> Option<()> {
    let mut frames =
        jvm.own_stack(THROWER_DEPTH).into_iter().filter_map(|at| Some((at.method, jvm.method(at.method)?)));
    let (id, method) = frames.find(|(_, method)| method.name != "fillInStackTrace" && method.name != "<init>")?;
    let class = jvm.declaring_class(id)?;
    let name = jvm.class_name(class.get())?;
    let thrower = if LOADERS.contains(&name.as_str()) {
        let loading = libraries::being_loaded().filter(|_| method.is_native);
        let may_refuse = loading.is_some() || REFUSERS.contains(&(&name, &method.name));
        let owners = if may_refuse { owners(jvm) } else { Vec::new() };
        Thrower::Jdk { owners, file: loading.map(|owned| inspect(owned.path())) }
    } else {
        method.is_native.then_some(())?;
        let (symbol, overloaded) = symbols(&name, &method.name, &method.descriptor);
        let unbound = Unbound {
            class: name,
            method: method.name,
            symbol,
            source: jvm.source_of(class.get()),
            ..Unbound::default()
        };
        Thrower::NativeMethod(Box::new(unbound), overloaded)
    };
    let calls::Seen { call, caller, .. } = calls::current(jvm);
    let requester = caller.map_or(Some(BOOTSTRAP), |class| loaders::of_class(jvm, queue, class.get()))?;
    queue.send(Event::LinkError(Box::new(LinkError {
        words: Words::Of(jvm.global(error)?),
        requester,
        call,
        at: now(),
        thrower,
    })));
    Some(())
}

/// The JDK is about to refuse a library, on a JVM that will not show us the error.
pub fn foresee_refusal(jvm: Jvm, queue: &Queue, path: &str, requester: LoaderId, call: Call) {
    let (words, thrower) =
        (Words::Foreseen(link_messages::refusal(path)), Thrower::Jdk { owners: owners(jvm), file: None });
    queue.send(Event::LinkError(Box::new(LinkError { words, requester, call, at: now(), thrower })));
}

fn owners(jvm: Jvm) -> Vec<(Arc<Owned>, LoaderState)> {
    libraries::all().into_iter().map(|owned| (owned.clone(), owned.owner_state(jvm))).collect()
}

pub fn inspect(path: &str) -> Inspected {
    let mut header = Vec::new();
    let read = File::open(path).and_then(|file| (&file).take(HEADER_BYTES).read_to_end(&mut header).map(|_| file));
    let noexec_mount = platform::noexec_mount(path.as_ref()).map(|mount| mount.to_string_lossy().into_owned());
    let found = FoundFile { header, unreadable: read.as_ref().err().map(ToString::to_string), noexec_mount };
    Inspected { path: path.into(), found, imports: read.ok().and_then(|file| platform::imports(&file)) }
}

/// The two names under which JNI looks for a method.
fn symbols(class: &str, method: &str, descriptor: &str) -> (String, String) {
    let mangle = |text: &str| -> String {
        let unit = |unit: u16| match u8::try_from(unit).unwrap_or(0) {
            b'.' | b'/' => "_".into(),
            b'_' => "_1".into(),
            b';' => "_2".into(),
            b'[' => "_3".into(),
            byte if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("_0{unit:04x}"),
        };
        text.encode_utf16().map(unit).collect()
    };
    let short = format!("Java_{}_{}", mangle(class), mangle(method));
    let arguments = descriptor.trim_start_matches('(').split(')').next().unwrap_or_default();
    (short.clone(), format!("{short}__{}", mangle(arguments)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_mangled_as_jni_does() {
        let (short, long) = symbols("a.b_c.D$E", "값", "([Ljava/lang/String;I)V");
        assert_eq!(short, "Java_a_b_1c_D_00024E__0ac12");
        assert_eq!(long, format!("{short}___3Ljava_lang_String_2I"));
    }
}
