//! Refused loads, seen as the JDK constructs its error, so that it does not matter what the application does with it.

use std::sync::Arc;

use loaderwatch_protocol::facts::{BOOTSTRAP, Call, LoaderId, LoaderState};
use loaderwatch_protocol::{Millis, now};

use super::libraries::{self, Owned};
use super::{calls, loaders};
use crate::jvm::{Global, Jvm, Ref};
use crate::queue::{Event, Queue};

/// The JDK methods that throw an `UnsatisfiedLinkError` only for a conflict: on 8, on 11, and from 15.
const REFUSERS: &[(&str, &str)] = &[
    ("java.lang.ClassLoader", "loadLibrary0"),
    ("java.lang.ClassLoader$NativeLibrary", "loadLibrary"),
    ("jdk.internal.loader.NativeLibraries", "loadLibrary"),
];

/// Enough for the two `fillInStackTrace` frames, four constructors and the thrower.
const THROWER_DEPTH: usize = 8;

pub struct Refused {
    /// The constructor sets its message only after we return. It pins the requester, so it is held only until then.
    pub error: Global,
    pub requester: LoaderId,
    pub call: Call,
    /// Every library with its owner's state, because the message that tells which one is meant comes later.
    pub owners: Vec<(Arc<Owned>, LoaderState)>,
    pub at: Millis,
}

pub fn on_unsatisfied_link(jvm: Jvm, queue: &Queue, error: Ref) -> Option<()> {
    let mut frames = jvm.own_stack(THROWER_DEPTH).into_iter().filter_map(|at| jvm.describe_frame(at));
    let thrower = frames.find(|frame| frame.method != "fillInStackTrace" && frame.method != "<init>")?;
    REFUSERS.contains(&(&thrower.class, &thrower.method)).then_some(())?;

    let (call, caller) = calls::current(jvm);
    let requester = caller.map_or(Some(BOOTSTRAP), |class| loaders::of_class(jvm, queue, class.get()))?;
    let with_state = |owned: Arc<Owned>| (owned.clone(), owned.owner_state(jvm));
    let owners = libraries::all().into_iter().map(with_state).collect();
    queue.send(Event::Refused(Box::new(Refused { error: jvm.global(error)?, requester, call, owners, at: now() })));
    Some(())
}

/// The path in the JDK's message, and whether its owner was still loading it.
pub fn parse_message(message: &str) -> Option<(&str, bool)> {
    let rest = message.strip_prefix("Native Library ")?.strip_suffix(" loaded in another classloader")?;
    rest.strip_suffix(" already").map(|path| (path, false)).or(rest.strip_suffix(" is being").map(|path| (path, true)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_of_the_jdks_messages() {
        let parse = parse_message;
        assert_eq!(parse("Native Library /a b/x.so already loaded in another classloader"), Some(("/a b/x.so", false)));
        assert_eq!(parse("Native Library /x.so is being loaded in another classloader"), Some(("/x.so", true)));
        assert_eq!(parse("no x in java.library.path"), None);
    }
}
