//! Who made the call that the JDK is working on.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Mutex;

use foldhash::fast::FixedState;
use loaderwatch_protocol::facts::{Call, Frame};
use loaderwatch_protocol::{Millis, now, servers};

use crate::jvm::{Jvm, Local, StackFrame};

pub const MOST_FRAMES: usize = 64;

const MOST_REMEMBERED: usize = 500;
/// It is short, because a debugger may give a method other lines.
const MEMORY: Millis = 1000;

/// Errors come in bursts, with much the same frames. Nobody waits for the lock.
static RECENT: Mutex<Recent> = Mutex::new(Recent {
    since: 0,
    frames: HashMap::with_hasher(FixedState::with_seed(0)),
    sources: HashMap::with_hasher(FixedState::with_seed(0)),
});

/// By the number of a method.
#[derive(Default)]
struct Recent {
    since: Millis,
    frames: HashMap<(u64, i64), Frame, FixedState>,
    sources: HashMap<u64, Option<String>, FixedState>,
}

pub struct Seen<'a> {
    pub call: Call,
    /// The class that made it.
    pub caller: Option<Local<'a>>,
    pub context_loader: Option<Local<'a>>,
}

/// The frames between the caller and the JDK's native method.
const LOADING_CODE: &[&str] = &[
    "java.io.File",
    "java.io.UnixFileSystem",
    "java.io.WinNTFileSystem",
    "java.security.AccessController",
    "java.lang.ClassLoader",
    "java.lang.Runtime",
    "java.lang.System",
    "java.lang.Throwable",
    "java.lang.Error",
    "java.lang.LinkageError",
    "java.lang.UnsatisfiedLinkError",
    "java.lang.invoke.",
    "java.lang.reflect.",
    "jdk.internal.loader.",
    "jdk.internal.reflect.",
    "sun.reflect.",
];

/// The frames between the code that needed a class and the error.
const LOOKUP_METHODS: &[&str] =
    &["findClass", "findClassInternal", "loadClass", "loadClassOrNull", "forName", "forName0"];

/// The current call to `System.load` or its kin.
pub fn current(jvm: Jvm) -> Seen {
    from(jvm, &jvm.own_stack(MOST_FRAMES), MOST_FRAMES, is_loading_code)
}

/// The call that fails. `stack` starts below the frames that construct its error.
pub fn of_error<'a>(jvm: Jvm<'a>, stack: &[StackFrame], most: usize) -> Seen<'a> {
    from(jvm, stack, most, |frame| {
        LOOKUP_METHODS.contains(&frame.method.as_str())
            || frame.method.starts_with("defineClass")
            || servers::tables().flat_map(|table| &table.lookup_code).any(|prefix| frame.class.starts_with(prefix))
    })
}

fn from<'a>(jvm: Jvm<'a>, stack: &[StackFrame], most: usize, is_machinery: fn(&Frame) -> bool) -> Seen<'a> {
    let (mut shared, mut own, time) = (RECENT.try_lock(), Recent::default(), now());
    let recent = shared.as_deref_mut().unwrap_or(&mut own);
    if time.abs_diff(recent.since) > MEMORY || recent.frames.len() >= MOST_REMEMBERED {
        recent.frames.clear();
        recent.sources.clear();
        recent.since = time;
    }
    let (mut frames, mut top) = (Vec::new(), None);
    for at in stack {
        let frame = match recent.frames.entry((at.method.number(), at.location)) {
            Entry::Occupied(known) => Some(known.into_mut()),
            Entry::Vacant(new) => jvm.describe_frame(*at).map(|frame| new.insert(frame)),
        };
        if let Some(frame) = frame.filter(|frame| top.is_some() || !is_machinery(frame)) {
            top.get_or_insert(at.method);
            frames.push(frame.clone());
        }
        if frames.len() == most {
            break;
        }
    }
    let caller = top.and_then(|method| jvm.declaring_class(method));
    let source = top.zip(caller.as_ref()).and_then(|(method, class)| {
        recent.sources.entry(method.number()).or_insert_with(|| jvm.source_of(class.get())).clone()
    });
    let (thread, context_loader) = jvm.own_thread().unwrap_or_default();
    Seen { call: Call { thread, stack: frames, source }, caller, context_loader }
}

fn is_loading_code(frame: &Frame) -> bool {
    LOADING_CODE.iter().any(|prefix| frame.class.starts_with(prefix))
}
