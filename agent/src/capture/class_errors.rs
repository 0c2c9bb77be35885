//! Linkage errors, failed lookups and failed casts, seen as they are constructed.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::FixedState;
use loaderwatch_protocol::facts::{BOOTSTRAP, Call, LoaderId};
use loaderwatch_protocol::{Millis, now};

use super::sites::{CaughtWays, Mark, Site};
use super::{calls, loaders};
use crate::jvm::{Global, Jvm, MethodId, Ref, StackFrame};
use crate::queue::{Event, Queue};

const ERROR_FRAMES: usize = 32;
/// Frameworks probe for hundreds of classes as they start, so a failed lookup keeps fewer frames than an error.
const LOOKUP_FRAMES: usize = 8;
/// The frames above the caller, with the usual loaders: those that construct the error, and the lookup.
const FRAMES_ABOVE: usize = 14;
/// Between the JVM's resolution of a method handle and the JDK's method that catches its failure.
const TRIAL_FRAME: usize = 2;

/// By a hash of the method: its id, and its role in the lowest three bits.
static ROLES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

static CAUGHT_LOOKUPS: CaughtWays = CaughtWays::new();
static CAUGHT_ERRORS: CaughtWays = CaughtWays::new();

pub struct ClassError {
    /// Its constructor has yet to set its message. It pins the loaders on its stack, so it is held only until then.
    pub error: Global,
    pub requester: LoaderId,
    pub context_loader: Option<LoaderId>,
    pub call: Call,
    pub at: Millis,
    /// Itself, and those before it from the same place that were only counted.
    pub count: u64,
}

/// What a frame is to a class lookup.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Construction,
    FindClass,
    /// `ClassLoader.loadClass(String, boolean)`, which catches its parent's failure.
    Delegation,
    JdkLoadClass,
    OwnLoadClass,
    Relay,
    /// The JDK links method handles by trial and error.
    Trial,
    Other,
}

fn role(jvm: Jvm, method: MethodId) -> Role {
    let describe = || {
        let (described, class) = (jvm.method(method)?, jvm.declaring_class(method)?);
        let (name, is_jdks) = (jvm.class_name(class.get())?, jvm.loader_of(class.get()).is_none());
        Some(match described.name.as_str() {
            "fillInStackTrace" => Role::Construction,
            "<init>" if is_jdks && ["Throwable", "Error", "Exception"].iter().any(|end| name.ends_with(end)) => {
                Role::Construction
            }
            "findClass" => Role::FindClass,
            "loadClass" if name == "java.lang.ClassLoader" && described.descriptor.contains(";Z)") => Role::Delegation,
            "loadClass" | "loadClassOrNull" if is_jdks => Role::JdkLoadClass,
            "loadClass" => Role::OwnLoadClass,
            "forName" | "forName0" if is_jdks => Role::Relay,
            "resolveOrNull" if name == "java.lang.invoke.MemberName$Factory" => Role::Trial,
            _ => Role::Other,
        })
    };
    use Role::*;
    let (id, slot) = (method.number() << 3, &ROLES[FixedState::default().hash_one(method) as usize % ROLES.len()]);
    match slot.load(Ordering::Relaxed) {
        known if known & !7 == id => {
            [Construction, FindClass, Delegation, JdkLoadClass, OwnLoadClass, Relay, Trial, Other][known as usize & 7]
        }
        _ => describe().inspect(|role| slot.store(id | *role as u64, Ordering::Relaxed)).unwrap_or(Other),
    }
}

/// The frame of a loader that will catch this failure and go on looking, as happens for nearly every class.
fn catcher(roles: &[Role]) -> Option<usize> {
    let is_caught = |pair: &[Role]| match pair {
        [callee, Role::Delegation] => *callee != Role::FindClass,
        [Role::FindClass | Role::Relay, Role::OwnLoadClass] => true,
        _ => false,
    };
    roles.windows(2).position(is_caught).map(|callee| callee + 1)
}

/// Call this and [`on_error`] once the JVM has filled in the stack trace.
pub fn on_failed_lookup(jvm: Jvm, queue: &Queue, error: Ref) -> Option<()> {
    let error = capture(jvm, queue, error, &CAUGHT_LOOKUPS, LOOKUP_FRAMES, |stack| {
        let roles = stack.iter().map(|frame| role(jvm, frame.method));
        let lookup = Vec::from_iter(roles.take_while(|role| *role != Role::Other));
        catcher(&lookup).map_or(Fate::LeavesAfter(lookup.len()), Fate::CaughtAt)
    })?;
    queue.send(Event::FailedLookup(error)).then_some(())
}

pub fn on_error(jvm: Jvm, queue: &Queue, error: Ref) -> Option<()> {
    let error = capture(jvm, queue, error, &CAUGHT_ERRORS, ERROR_FRAMES, |stack| match stack.get(TRIAL_FRAME) {
        Some(frame) if stack[0].location < 0 && role(jvm, frame.method) == Role::Trial => Fate::CaughtAt(TRIAL_FRAME),
        _ => Fate::LeavesAfter(0),
    })?;
    queue.send(Event::ClassError(error)).then_some(())
}

/// In frames below those that construct the error.
enum Fate {
    CaughtAt(usize),
    LeavesAfter(usize),
}

fn capture(
    jvm: Jvm,
    queue: &Queue,
    error: Ref,
    caught: &CaughtWays,
    frames: usize,
    fate: impl FnOnce(&[StackFrame]) -> Fate,
) -> Option<Box<ClassError>> {
    let trace = jvm.backtrace(error);
    if trace.as_ref().is_some_and(|trace| caught.has(trace)) {
        return None;
    }
    let (mark, at) = (trace.as_ref().and_then(Mark::of), now());
    let count = match mark.and_then(Mark::site) {
        Some(site) => Some(site.admit(at)?),
        None => None,
    };
    let walk = jvm.own_stack(FRAMES_ABOVE + frames);
    let construction = walk.iter().position(|frame| role(jvm, frame.method) != Role::Construction)?;
    let skipped = match fate(&walk[construction..]) {
        Fate::LeavesAfter(lookup) => construction + lookup,
        Fate::CaughtAt(catcher) => {
            trace.inspect(|trace| caught.add(trace, catcher));
            return None;
        }
    };
    let count = count.or_else(|| {
        let site = Site::of(&walk);
        mark.inspect(|mark| mark.stands_for(site));
        site.admit(at)
    })?;
    let mut seen = calls::of_error(jvm, &walk[skipped..], frames);
    // A server's own lookup code may have filled the stack that we took.
    if seen.call.stack.len() < frames / 2 && walk.len() == FRAMES_ABOVE + frames {
        seen = calls::of_error(jvm, jvm.own_stack(calls::MOST_FRAMES).get(skipped..)?, frames);
    }
    let requester = seen.caller.map_or(Some(BOOTSTRAP), |class| loaders::of_class(jvm, queue, class.get()))?;
    let context_loader = seen.context_loader.and_then(|loader| loaders::known_id(jvm, loader.get()));
    Some(Box::new(ClassError { error: jvm.global(error)?, requester, context_loader, call: seen.call, at, count }))
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    #[test]
    fn only_the_outermost_loaders_failure_counts() {
        assert_eq!(catcher(&[FindClass, Delegation, JdkLoadClass, Relay, Relay]), None);
        assert_eq!(catcher(&[FindClass, Delegation, OwnLoadClass, JdkLoadClass]), None);
        assert_eq!(catcher(&[JdkLoadClass, JdkLoadClass, Delegation, JdkLoadClass]), Some(2));
        assert_eq!(catcher(&[FindClass, OwnLoadClass]), Some(1));
    }
}
