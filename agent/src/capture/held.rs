//! An error is held until its constructor has set its message. The leak search must not name that as a holder.

use std::sync::atomic::{AtomicU64, Ordering};

use loaderwatch_protocol::{Millis, now};

use crate::jvm::{Global, Jvm, Ref};

/// Far longer than the observer takes to let go.
const LONGEST_HOLD: Millis = 2000;
const WATCHED: [&str; 4] = [
    "java.lang.LinkageError",
    "java.lang.ClassNotFoundException",
    "java.lang.ClassCastException",
    "java.util.ServiceConfigurationError",
];

static LAST_AT: AtomicU64 = AtomicU64::new(0);

pub fn hold(jvm: Jvm, error: Ref) -> Option<Global> {
    LAST_AT.store(now(), Ordering::SeqCst);
    jvm.global(error)
}

/// Whether a global reference to this object, seen at `time` or since, may be ours. The JVM does not tell whose it is.
pub fn may_be_ours(jvm: Jvm, object: Ref, time: Millis) -> bool {
    time < LAST_AT.load(Ordering::SeqCst) + LONGEST_HOLD
        && jvm.layout(object).is_some_and(|layout| WATCHED.iter().any(|class| layout.extends(class)))
}
