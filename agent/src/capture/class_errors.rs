//! Linkage errors, failed lookups and failed casts, seen as they are constructed.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::FixedState;
use loaderwatch_protocol::facts::{BOOTSTRAP, Call, LoaderId};
use loaderwatch_protocol::{Millis, now};

use super::{calls, loaders};
use crate::jvm::{Global, Jvm, MethodId, Ref, StackFrame};
use crate::queue::{Event, Queue};

const DEPTH: usize = 20;
/// Enough to recognise the failures that the usual loaders catch, of which there is one or more for each class.
const GLANCE: usize = 10;
/// More than this in a second from one place in the code are only counted.
const MOST_PER_SECOND: u64 = 32;

/// By a hash of the place: the second in the upper half, and how many came in it.
static SITES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

/// By a hash of the method: its id, and its role in the lowest three bits.
static ROLES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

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

/// Whether a loader further out will catch this failure and go on looking, as happens for nearly every class.
fn is_step_of_lookup(roles: &[Role]) -> bool {
    let is_caught = |pair: &[Role]| match pair {
        [callee, Role::Delegation] => *callee != Role::FindClass,
        [Role::FindClass | Role::Relay, Role::OwnLoadClass] => true,
        _ => false,
    };
    roles.windows(2).any(is_caught)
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

pub fn on_error(jvm: Jvm, queue: &Queue, error: Ref, is_lookup: bool) -> Option<()> {
    let is_step = |stack: &[StackFrame]| {
        let roles = stack.iter().map(|frame| role(jvm, frame.method)).skip_while(|role| *role == Role::Construction);
        is_step_of_lookup(&Vec::from_iter(roles.take_while(|role| *role != Role::Other)))
    };
    (!(is_lookup && is_step(&jvm.own_stack(GLANCE)))).then_some(())?;
    let stack = jvm.own_stack(DEPTH);
    (!(is_lookup && is_step(&stack))).then_some(())?;
    let construction = stack.iter().position(|frame| role(jvm, frame.method) != Role::Construction)?;
    let at = now();
    let count = admit(&stack, at)?;
    let (call, caller) = calls::of_error(jvm, construction);
    let requester = caller.map_or(Some(BOOTSTRAP), |class| loaders::of_class(jvm, queue, class.get()))?;
    let context_loader = jvm
        .current_thread()
        .and_then(|thread| loaders::known_id(jvm, jvm.object_at(thread.get(), "Thread#contextClassLoader")?.get()));
    let error = Box::new(ClassError { error: jvm.global(error)?, requester, context_loader, call, at, count });
    queue.send(if is_lookup { Event::FailedLookup(error) } else { Event::ClassError(error) });
    Some(())
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    #[test]
    fn only_the_outermost_loaders_failure_counts() {
        assert!(!is_step_of_lookup(&[FindClass, Delegation, JdkLoadClass, Relay, Relay]));
        assert!(!is_step_of_lookup(&[FindClass, Delegation, OwnLoadClass, JdkLoadClass]));
        assert!(is_step_of_lookup(&[JdkLoadClass, JdkLoadClass, Delegation, JdkLoadClass]));
        assert!(is_step_of_lookup(&[FindClass, OwnLoadClass]));
    }

    #[test]
    fn a_storm_is_counted_into_the_next_second() {
        let counts: Vec<_> = [5_000; 100].into_iter().chain([6_000]).filter_map(|at| admit(&[], at)).collect();
        assert_eq!((counts.len() as u64, counts.iter().sum::<u64>()), (MOST_PER_SECOND + 1, 101));
    }
}
