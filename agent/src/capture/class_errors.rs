//! Linkage errors, failed lookups and failed casts, seen as they are constructed.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::FixedState;
use loaderwatch_protocol::facts::{BOOTSTRAP, Call, LoaderId};
use loaderwatch_protocol::{Millis, now};

use super::{calls, loaders};
use crate::jvm::{Global, Jvm, MethodId, Ref, StackFrame};
use crate::queue::{Event, Queue};

const ERROR_FRAMES: usize = 32;
/// Frameworks probe for hundreds of classes as they start, so a failed lookup keeps fewer frames than an error.
const LOOKUP_FRAMES: usize = 8;
/// The frames above the caller, with the usual loaders: those that construct the error, and the lookup.
const FRAMES_ABOVE: usize = 14;
/// More than this in a second from one place in the code are only counted.
const MOST_PER_SECOND: u64 = 32;

/// By a hash of the place: the second in the upper half, and how many came in it.
static SITES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

/// By a hash of the method: its id, and its role in the lowest three bits.
static ROLES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

/// Hashes of the ways from a throw to a loader that is known to catch it.
static CAUGHT: [AtomicU64; 256] = [const { AtomicU64::new(0) }; _];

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
            _ => Role::Other,
        })
    };
    use Role::*;
    let (id, slot) = (method.number() << 3, &ROLES[FixedState::default().hash_one(method) as usize % ROLES.len()]);
    match slot.load(Ordering::Relaxed) {
        known if known & !7 == id => {
            [Construction, FindClass, Delegation, JdkLoadClass, OwnLoadClass, Relay, Other][known as usize & 7]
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

/// How many errors this one stands for, or `None` if its place has had its share.
fn admit(site: &[StackFrame], at: Millis) -> Option<u64> {
    let (slot, second) = (&SITES[FixedState::default().hash_one(site) as usize % SITES.len()], (at / 1000) << 32);
    let next = |state: u64| Some(if state >> 32 == second >> 32 { state + 1 } else { second + 1 });
    let before = slot.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).ok()?;
    let seen = before & u64::from(u32::MAX);
    if before >> 32 == second >> 32 {
        (seen < MOST_PER_SECOND).then_some(1)
    } else {
        Some(1 + seen.saturating_sub(MOST_PER_SECOND))
    }
}

/// Call it once the JVM has filled in the stack trace.
pub fn on_failed_lookup(jvm: Jvm, queue: &Queue, error: Ref) -> Option<()> {
    let places = jvm.places(error);
    let ways = || {
        // Zeros follow a trace that -XX:MaxJavaStackTraceDepth has cut short.
        places.iter().flatten().take_while(|place| **place != 0).scan(0, |way, place| {
            *way = FixedState::default().hash_one((*way, place));
            Some((*way, &CAUGHT[*way as usize % CAUGHT.len()]))
        })
    };
    if ways().any(|(way, slot)| slot.load(Ordering::Relaxed) == way) {
        return None;
    }
    let stack = jvm.own_stack(FRAMES_ABOVE + LOOKUP_FRAMES);
    let construction = construction(jvm, &stack)?;
    let roles = stack[construction..].iter().map(|frame| role(jvm, frame.method));
    let lookup = Vec::from_iter(roles.take_while(|role| *role != Role::Other));
    match catcher(&lookup) {
        Some(catcher) => ways().nth(catcher).map(|(way, slot)| slot.store(way, Ordering::Relaxed)),
        None => {
            let error = capture(jvm, queue, error, &stack, construction + lookup.len(), LOOKUP_FRAMES)?;
            queue.send(Event::FailedLookup(error)).then_some(())
        }
    }
}

pub fn on_error(jvm: Jvm, queue: &Queue, error: Ref) -> Option<()> {
    let stack = jvm.own_stack(FRAMES_ABOVE + ERROR_FRAMES);
    let error = capture(jvm, queue, error, &stack, construction(jvm, &stack)?, ERROR_FRAMES)?;
    queue.send(Event::ClassError(error)).then_some(())
}

/// How many frames construct the error.
fn construction(jvm: Jvm, stack: &[StackFrame]) -> Option<usize> {
    stack.iter().position(|frame| role(jvm, frame.method) != Role::Construction)
}

fn capture(
    jvm: Jvm,
    queue: &Queue,
    error: Ref,
    stack: &[StackFrame],
    skipped: usize,
    frames: usize,
) -> Option<Box<ClassError>> {
    let at = now();
    let count = admit(stack, at)?;
    let (mut call, mut caller) = calls::of_error(jvm, &stack[skipped..], frames);
    // A server's own lookup code may have filled the stack that we took.
    if call.stack.len() < frames / 2 && stack.len() == FRAMES_ABOVE + frames {
        (call, caller) = calls::of_error(jvm, jvm.own_stack(calls::MOST_FRAMES).get(skipped..)?, frames);
    }
    let requester = caller.map_or(Some(BOOTSTRAP), |class| loaders::of_class(jvm, queue, class.get()))?;
    let context_loader = jvm
        .current_thread()
        .and_then(|thread| loaders::known_id(jvm, jvm.object_at(thread.get(), "Thread#contextClassLoader")?.get()));
    Some(Box::new(ClassError { error: jvm.global(error)?, requester, context_loader, call, at, count }))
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

    #[test]
    fn a_storm_is_counted_into_the_next_second() {
        let counts: Vec<_> = [5_000; 100].into_iter().chain([6_000]).filter_map(|at| admit(&[], at)).collect();
        assert_eq!((counts.len() as u64, counts.iter().sum::<u64>()), (MOST_PER_SECOND + 1, 101));
    }
}
