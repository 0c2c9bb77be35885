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

type Described = HashMap<(u64, i64), Frame, FixedState>;

/// Errors come in bursts, with much the same frames. Nobody waits for the lock.
static RECENT: Mutex<(Millis, Described)> = Mutex::new((0, Described::with_hasher(FixedState::with_seed(0))));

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

/// The current call to `System.load` or its kin, and the class that made it.
pub fn current<'a>(jvm: Jvm<'a>) -> (Call, Option<Local<'a>>) {
    from(jvm, &jvm.own_stack(MOST_FRAMES), MOST_FRAMES, is_loading_code)
}

/// The call that fails. `stack` starts below the frames that construct its error.
pub fn of_error<'a>(jvm: Jvm<'a>, stack: &[StackFrame], most: usize) -> (Call, Option<Local<'a>>) {
    from(jvm, stack, most, |frame| {
        LOOKUP_METHODS.contains(&frame.method.as_str())
            || frame.method.starts_with("defineClass")
            || servers::tables().flat_map(|table| &table.lookup_code).any(|prefix| frame.class.starts_with(prefix))
    })
}

fn from<'a>(
    jvm: Jvm<'a>,
    stack: &[StackFrame],
    most: usize,
    is_machinery: fn(&Frame) -> bool,
) -> (Call, Option<Local<'a>>) {
    let time = now();
    let described = stack.iter().filter_map(|at| Some((at, describe(jvm, *at, time)?)));
    let frames: Vec<_> = described.skip_while(|(_, frame)| is_machinery(frame)).take(most).collect();
    let caller = frames.first().and_then(|(at, _)| jvm.declaring_class(at.method));
    let call = Call {
        thread: jvm.own_thread_name().unwrap_or_default(),
        stack: frames.into_iter().map(|(_, frame)| frame).collect(),
        source: caller.as_ref().and_then(|class| jvm.source_of(class.get())),
    };
    (call, caller)
}

fn describe(jvm: Jvm, at: StackFrame, time: Millis) -> Option<Frame> {
    let Ok(mut recent) = RECENT.try_lock() else { return jvm.describe_frame(at) };
    let (since, frames) = &mut *recent;
    if time.abs_diff(*since) > MEMORY || frames.len() >= MOST_REMEMBERED {
        frames.clear();
        *since = time;
    }
    Some(match frames.entry((at.method.number(), at.location)) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(new) => new.insert(jvm.describe_frame(at)?).clone(),
    })
}

fn is_loading_code(frame: &Frame) -> bool {
    LOADING_CODE.iter().any(|prefix| frame.class.starts_with(prefix))
}
