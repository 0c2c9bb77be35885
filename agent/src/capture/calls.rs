//! Who called `System.load` or one of its kin.

use loaderwatch_protocol::facts::{Call, Frame};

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

/// The current call, and the class that made it.
pub fn current<'a>(jvm: Jvm<'a>) -> (Call, Option<Local<'a>>) {
    let described = jvm.own_stack(MOST_FRAMES).into_iter().filter_map(|at| Some((at, jvm.describe_frame(at)?)));
    let frames: Vec<_> = described.skip_while(|(_, frame)| is_loading_code(frame)).collect();
    let caller = frames.first().and_then(|(at, _)| jvm.declaring_class(at.method));
    let call = Call {
        thread: jvm.thread_name(None).unwrap_or_default(),
        stack: frames.into_iter().map(|(_, frame)| frame).collect(),
        source: caller.as_ref().and_then(|class| jvm.source_of(class.get())),
    };
    (call, caller)
}

fn is_loading_code(frame: &Frame) -> bool {
    LOADING_CODE.iter().any(|prefix| frame.class.starts_with(prefix))
}
