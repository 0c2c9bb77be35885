//! The agent's parts. One that fails turns itself off and says why, and no panic reaches the JVM.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use loaderwatch_protocol::facts::PartState;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// Classes and loaders. Every other part builds on it.
    Classes,
    Errors,
    Natives,
    Leaks,
    ClassPath,
}

const ALL: [(Part, &str); 5] = [
    (Part::Classes, "classes"),
    (Part::Errors, "errors"),
    (Part::Natives, "natives"),
    (Part::Leaks, "leaks"),
    (Part::ClassPath, "classpath"),
];

struct Switch {
    off: AtomicBool,
    /// Lets only the first of several failing threads write the cause, so that none waits for another.
    failed: AtomicBool,
    state: OnceLock<PartState>,
}

static SWITCHES: [Switch; ALL.len()] =
    [const { Switch { off: AtomicBool::new(false), failed: AtomicBool::new(false), state: OnceLock::new() } };
        ALL.len()];

impl Part {
    /// A part that the user may turn off.
    pub fn optional(name: &str) -> Option<Part> {
        ALL.iter().find(|(part, known)| *known == name && *part != Part::Classes).map(|(part, _)| *part)
    }

    pub fn is_on(self) -> bool {
        !SWITCHES[self as usize].off.load(Ordering::Acquire)
    }

    pub fn turn_off(self) {
        SWITCHES[self as usize].off.store(true, Ordering::Release);
    }

    /// Only before the first event.
    pub fn set_unsupported(self, why: &str) {
        if self.is_on() {
            let _ = SWITCHES[self as usize].state.set(PartState::Unsupported(why.into()));
            self.turn_off();
        }
    }

    pub fn is_unsupported(self) -> bool {
        matches!(SWITCHES[self as usize].state.get(), Some(PartState::Unsupported(_)))
    }

    pub fn fail(self, cause: String) {
        let switch = &SWITCHES[self as usize];
        if self.is_on() && !switch.failed.swap(true, Ordering::AcqRel) {
            let _ = switch.state.set(PartState::Failed(cause));
            self.turn_off();
            if self == Part::Classes {
                ALL.iter().for_each(|(part, _)| part.fail("it needs the part \"classes\"".into()));
            }
        }
    }

    /// Runs `work` if the part is on. An error or a panic turns the part off.
    pub fn run<T>(self, work: impl FnOnce() -> Result<T, String>) -> Option<T> {
        if !self.is_on() {
            return None;
        }
        catch(work).map_err(|cause| self.fail(cause)).ok()
    }
}

/// Turns a panic into an error.
pub fn catch<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("internal error: {}", message.unwrap_or("a panic")))
    })
}

pub fn states() -> BTreeMap<String, PartState> {
    let state = |part: Part| match (part.is_on(), SWITCHES[part as usize].state.get()) {
        (true, _) => PartState::On,
        (false, None) => PartState::Off,
        (false, Some(state)) => state.clone(),
    };
    // `collect` would bring a sort of its own into the agent.
    let mut states = BTreeMap::new();
    states.extend(ALL.iter().map(|(part, name)| (name.to_string(), state(*part))));
    states
}

/// Only the agent's own threads come here.
static MISMATCHES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn add_mismatches(new: impl Iterator<Item = String>) {
    let new: Vec<_> = new.collect();
    MISMATCHES.lock().unwrap_or_else(PoisonError::into_inner).extend(new);
}

pub fn mismatches() -> Vec<String> {
    MISMATCHES.lock().unwrap_or_else(PoisonError::into_inner).clone()
}
