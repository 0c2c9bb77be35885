//! Makes a load succeed that the JDK is about to refuse. It runs on the loading thread, just before the JDK's check
//! and outside its locks.
//!
//! The JDK first asks whether the library is built in, and then whether its file exists. The first call tells us that a
//! load begins, and the second shows the file, which a copy can then stand in for. On a JVM whose errors we cannot see,
//! this is also where a refusal is foreseen.

mod collect;
mod copies;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Instant;

use loaderwatch_protocol::facts::{Call, LoaderId, LoaderState};
use loaderwatch_protocol::natives::{Heal, HealMode};
use loaderwatch_protocol::{Millis, now};

pub use self::copies::{remove as remove_copy, remove_all as remove_copies};
use crate::capture::libraries::{self, Owned};
use crate::capture::{calls, link_errors, loaders};
use crate::jvm::{Jvm, Local, Ref};
use crate::lifecycle::Agent;
use crate::parts::Part;
use crate::queue::{Event, Queue};
use crate::{faults, link_messages, mapped};

static MODE: AtomicU8 = AtomicU8::new(0);

// Neither has a destructor, whose registration would wait for any `dlopen` in the process. Both are empty between loads.
thread_local! {
    /// The file name of the library that this thread has begun to load.
    static BEGUN: RefCell<ManuallyDrop<Option<String>>> = const { RefCell::new(ManuallyDrop::new(None)) };
    /// It counts once the load has shown that it worked.
    static UNDER_WAY: RefCell<ManuallyDrop<Option<Attempt>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

pub struct Attempt {
    pub heal: Heal,
    pub requester: LoaderId,
    pub owner: (LoaderId, LoaderState),
    pub at: Millis,
}

struct Requester<'a> {
    id: LoaderId,
    loader: Local<'a>,
    call: Call,
}

pub fn mode() -> Option<HealMode> {
    [None, Some(HealMode::Collect), Some(HealMode::Copy)][usize::from(MODE.load(Ordering::Relaxed))]
}

pub fn set_mode(mode: HealMode) {
    MODE.store(mode as u8 + 1, Ordering::Relaxed);
}

pub fn begin_load(file_name: Option<String>) {
    BEGUN.with_borrow_mut(|begun| **begun = file_name);
}

pub fn has_begun_load() -> bool {
    BEGUN.with_borrow(|begun| begun.is_some())
}

pub fn before_check(jvm: Jvm, agent: &Agent, file: Ref) -> Option<()> {
    let given = jvm.text_at(file, "File#path")?;
    // Another agent's class transformer can look at files in between.
    BEGUN.with_borrow_mut(|begun| begun.take_if(|name| Path::new(&given).ends_with(name)))?;
    take_attempt();
    faults::site("heal");
    let path = Path::new(&given).exists().then(|| jvm.canonical_path(file))??;
    let calls::Seen { call, caller, .. } = calls::current(jvm);
    let class = caller?;
    let requester =
        Requester { id: loaders::of_class(jvm, &agent.queue, class.get())?, loader: jvm.loader_of(class.get())?, call };
    if let Some(copy) = copies::existing(requester.id, &path) {
        return jvm.redirect_file(file, &copy).ok();
    }

    let (start, at) = (Instant::now(), now());
    let owned = libraries::owner_of(&path);
    let foresee_refusal = |call| link_errors::foresee_refusal(jvm, &agent.queue, &path, requester.id, call);
    if mode().is_none() {
        owned.filter(|owned| !owned.is_owned_by(jvm, requester.id, requester.loader.get()))?;
        foresee_refusal(requester.call);
        return Some(());
    }
    let owner = match &owned {
        Some(owned) if owned.is_owned_by(jvm, requester.id, requester.loader.get()) => return None,
        Some(owned) => {
            owned.meet(jvm, requester.loader.get());
            (owned.library().loader, owned.current_owner_state(jvm))
        }
        None => (copies::claim(&path, requester.id)?, LoaderState::Running),
    };
    let mut heal = Heal { path: path.clone(), ..Heal::default() };
    match owned.as_ref().map_or(Err("another loader had just begun to load it".into()), |owned| {
        collect::release(jvm, agent, owned, owner.1, &requester)
    }) {
        // Two loaders can have waited for the same release.
        Ok(()) if copies::claim(&heal.path, requester.id).is_none() => heal.by = Some(HealMode::Collect),
        Ok(()) => heal.obstacles.push("another loader took it as soon as it was free".into()),
        Err(obstacle) => heal.obstacles.push(obstacle),
    }
    if heal.by.is_none() && mode() == Some(HealMode::Copy) {
        let safe = owned.map_or(Ok(()), |owned| check_copy_binds_right(jvm, &owned, &requester));
        match safe
            .and_then(|()| copies::make(jvm, requester.id, &heal.path))
            .and_then(|copy| jvm.redirect_file(file, &copy))
        {
            Ok(()) => heal.by = Some(HealMode::Copy),
            Err(obstacle) => heal.obstacles.push(obstacle),
        }
    }
    if heal.by.is_none() && Part::Errors.is_unsupported() {
        foresee_refusal(requester.call.clone());
    }
    (heal.call, heal.took_ms) = (requester.call, start.elapsed().as_secs_f64() * 1000.0);
    let attempt = Attempt { heal, requester: requester.id, owner, at };
    match attempt.heal.by {
        Some(_) => UNDER_WAY.with_borrow_mut(|under_way| **under_way = Some(attempt)),
        None => drop(agent.queue.send(Event::Heal(Box::new(attempt)))),
    }
    Some(())
}

/// The attempt that the load which begins now will decide.
pub fn take_attempt() -> Option<Attempt> {
    UNDER_WAY.with_borrow_mut(|under_way| under_way.take())
}

pub fn after_load(jvm: Jvm, queue: &Queue, attempt: Option<Attempt>, owned: &Owned, is_loaded: bool) {
    let path = owned.path();
    copies::unclaim(path);
    let Some(mut attempt) = attempt else { return };
    // We cannot know that a library does this if it was loaded before the agent, or is still loading. Those methods
    // now lead into this one, which must therefore outlive its loader.
    if owned.binds_other_loaders() {
        mapped::keep_mapped(path);
    }
    if !is_loaded && attempt.heal.by.take() == Some(HealMode::Copy) {
        attempt.heal.obstacles.push("the copy did not load".into());
        jvm.replace_exception_by_link_error(&link_messages::refusal(&attempt.heal.path));
        copies::remove(path);
    }
    queue.send(Event::Heal(Box::new(attempt)));
}

/// A copy's `JNI_OnLoad` registers its methods on whichever classes the requester sees. If those are not its own, they
/// are taken from the first library, and left dangling once the copy is unloaded.
fn check_copy_binds_right(jvm: Jvm, owned: &Owned, requester: &Requester) -> Result<(), String> {
    let library = owned.library();
    let caller = |call: &Call| call.stack.first().map(|frame| frame.class.clone());
    let has_same_jar = || {
        let owners_call = library.call.as_ref();
        owners_call.is_some_and(|call| {
            caller(call) == caller(&requester.call)
                && library.natives_from.as_ref().is_none_or(|jar| Some(jar) == call.source.as_ref())
        })
    };
    let has_own_class =
        || library.natives_class.as_ref().is_some_and(|name| jvm.defined_class(requester.loader.get(), name).is_some());
    if owned.binds_other_loaders() || (requester.is_below(jvm, library.loader) && !has_own_class() && !has_same_jar()) {
        return Err("a copy would be bound to the native methods of another loader's classes".into());
    }
    Ok(())
}

impl Requester<'_> {
    fn is_below(&self, jvm: Jvm, other: LoaderId) -> bool {
        let parent = |loader: &Local| jvm.object_at(loader.get(), "ClassLoader#parent");
        let mut ancestors = std::iter::successors(parent(&self.loader), parent);
        other == loaderwatch_protocol::facts::BOOTSTRAP
            || ancestors.any(|ancestor| loaders::known_id(jvm, ancestor.get()) == Some(other))
    }
}
