//! An error is held until its constructor has set its message. The leak search must not name that as a holder, and the
//! JVM does not tell whose a global reference is.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::jvm::{Global, Jvm, KnownClass, Ref, Result, Weak};
use crate::lifecycle::{Agent, agent};

/// `None` while nobody asks. Only the agent's own threads come here.
static NOTED: Mutex<Option<Vec<Weak>>> = Mutex::new(None);

fn noted() -> MutexGuard<'static, Option<Vec<Weak>>> {
    NOTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For the observer, whenever it looks at an error that it holds.
pub fn note(jvm: Jvm, error: Ref) {
    if let Some(noted) = &mut *noted() {
        noted.extend(jvm.weak(error));
    }
}

/// Those that were held at some time since it was made.
pub struct HeldErrors {
    throwable: KnownClass,
    errors: Option<Vec<Global>>,
}

impl HeldErrors {
    pub fn watch(jvm: Jvm) -> Result<HeldErrors> {
        let throwable = jvm.boot_class(c"java/lang/Throwable").ok_or("java.lang.Throwable was not found")?;
        *noted() = Some(Vec::new());
        // The observer may be busy with an error that it looked at just before.
        agent()?.await_round();
        Ok(HeldErrors { throwable, errors: None })
    }

    /// The first question about an error ends the watch.
    pub fn include(&mut self, jvm: Jvm, object: Ref) -> bool {
        let end_watch = || {
            // Some may still be in the queue.
            let _ = agent().map(Agent::await_round);
            let noted = noted().take().unwrap_or_default();
            noted.iter().filter_map(|error| jvm.global(jvm.upgrade(error)?.get())).collect()
        };
        jvm.is_instance(object, &self.throwable)
            && self.errors.get_or_insert_with(end_watch).iter().any(|error| jvm.same(error.get(), object))
    }
}

impl Drop for HeldErrors {
    fn drop(&mut self) {
        *noted() = None;
    }
}
