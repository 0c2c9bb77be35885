//! Who made the call that the JDK is working on.

use loaderwatch_protocol::facts::{Call, Frame};
use loaderwatch_protocol::servers;

use crate::jvm::{Jvm, Local};

const MOST_FRAMES: usize = 64;

/// The frames between the caller and the JDK's native method.
const LOADING_CODE: &[&str] = &[
    "java.io.File",
    "java.io.UnixFileSystem",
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
    from(jvm, 0, is_loading_code)
}

/// The call that fails, below the frames that construct its error.
pub fn of_error<'a>(jvm: Jvm<'a>, construction: usize) -> (Call, Option<Local<'a>>) {
    from(jvm, construction, |frame| {
        LOOKUP_METHODS.contains(&frame.method.as_str())
            || frame.method.starts_with("defineClass")
            || servers::tables().flat_map(|table| &table.lookup_code).any(|prefix| frame.class.starts_with(prefix))
    })
}

fn from<'a>(jvm: Jvm<'a>, start: usize, is_machinery: fn(&Frame) -> bool) -> (Call, Option<Local<'a>>) {
    let described =
        jvm.own_stack(MOST_FRAMES).into_iter().skip(start).filter_map(|at| Some((at, jvm.describe_frame(at)?)));
    let frames: Vec<_> = described.skip_while(|(_, frame)| is_machinery(frame)).collect();
    let caller = frames.first().and_then(|(at, _)| jvm.declaring_class(at.method));
    let call = Call {
        thread: jvm.own_thread_name().unwrap_or_default(),
        stack: frames.into_iter().map(|(_, frame)| frame).collect(),
        source: caller.as_ref().and_then(|class| jvm.source_of(class.get())),
    };
    (call, caller)
}

fn is_loading_code(frame: &Frame) -> bool {
    LOADING_CODE.iter().any(|prefix| frame.class.starts_with(prefix))
}
