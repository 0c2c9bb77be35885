//! Which loader owns each native library.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Continue;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use loaderwatch_protocol::facts::{Call, Library, LoaderState, Role};
use loaderwatch_protocol::now;
use loaderwatch_protocol::servers::Condition;

use super::{calls, loaders};
use crate::jvm::{Binding, Jvm, Local, Ref, Value, Weak};
use crate::queue::{Event, Queue};

/// After this many looks at an owner, they thin out: an application that retries without end must not make us keep
/// its garbage alive.
const FREE_LOOKS: u32 = 16;

/// By path. The lock is never held across a call into the JVM, and is not on the class-load path.
static OWNERS: Mutex<BTreeMap<String, Arc<Owned>>> = Mutex::new(BTreeMap::new());
static LAST_ID: AtomicU64 = AtomicU64::new(0);

/// A library that is loaded, or is being loaded.
pub struct Owned {
    library: Library,
    /// The jar of the first class whose native method was bound to it.
    natives_from: OnceLock<String>,
    pub is_loaded: AtomicBool,
    /// Missing for a loader that can neither stop nor be collected.
    owner: Option<Weak>,
    stopped_when: Option<&'static Condition>,
    seen_stopped: AtomicBool,
    looks: AtomicU32,
}

impl Owned {
    pub fn path(&self) -> &str {
        &self.library.path
    }

    pub fn library(&self) -> Library {
        Library { natives_from: self.natives_from.get().cloned(), ..self.library.clone() }
    }

    /// The owner's state at this moment, or the last that is known.
    pub fn owner_state(&self, jvm: Jvm) -> LoaderState {
        let looks = self.looks.fetch_add(1, Ordering::Relaxed);
        let may_look = !self.seen_stopped.load(Ordering::Relaxed) && (looks < FREE_LOOKS || looks.is_power_of_two());
        if let Some(owner) = self.owner.as_ref().filter(|_| may_look) {
            let Some(owner) = jvm.upgrade(owner) else { return LoaderState::Collected };
            if self.stopped_when.is_some_and(|condition| loaders::holds(jvm, owner.get(), condition)) {
                self.seen_stopped.store(true, Ordering::Relaxed);
            }
        }
        if self.seen_stopped.load(Ordering::Relaxed) { LoaderState::Stopped } else { LoaderState::Running }
    }
}

fn owners() -> MutexGuard<'static, BTreeMap<String, Arc<Owned>>> {
    OWNERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn all() -> Vec<Arc<Owned>> {
    owners().values().cloned().collect()
}

/// Reads the JDK's own record of a library.
fn describe(jvm: Jvm, queue: &Queue, record: Ref, call: Option<Call>) -> Option<Arc<Owned>> {
    // On JDK 17, foreign-function lookups pass this way too, and they own nothing.
    if matches!(jvm.field(record, "isJNI"), Some(Value::Boolean(false))) {
        return None;
    }
    let class = jvm.object_at(record, "fromClass")?;
    let loader = jvm.loader_of(class.get());
    let kind = loader.as_ref().and_then(|loader| loaders::kind_of(jvm, loader.get()));
    let mortal = loader.filter(|_| kind.is_none_or(|kind| kind.role != Role::Builtin));
    let library = Library {
        id: LAST_ID.fetch_add(1, Ordering::Relaxed) + 1,
        path: jvm.text_at(record, "name")?,
        loader: loaders::of_class(jvm, queue, class.get())?,
        call,
        loaded_at: now(),
        ..Library::default()
    };
    Some(Arc::new(Owned {
        is_loaded: library.call.is_none().into(),
        library,
        natives_from: OnceLock::new(),
        owner: mortal.and_then(|loader| jvm.weak(loader.get())),
        stopped_when: kind.and_then(|kind| kind.stopped.as_ref()),
        seen_stopped: false.into(),
        looks: 0.into(),
    }))
}

/// The library counts as owned from here, because its `JNI_OnLoad` can already be the cause of a refusal.
pub fn before_load(jvm: Jvm, queue: &Queue, record: Ref) -> Option<Arc<Owned>> {
    let owned = describe(jvm, queue, record, Some(calls::current(jvm).0))?;
    let replaced = owners().insert(owned.library.path.clone(), owned.clone());
    drop(replaced);
    Some(owned)
}

pub fn after_load(jvm: Jvm, queue: &Queue, record: Ref, owned: Arc<Owned>) {
    let has_handle = || jvm.field(record, "handle").and_then(Value::number).is_some_and(|handle| handle != 0);
    if !jvm.exception_pending() && has_handle() {
        owned.is_loaded.store(true, Ordering::Release);
        queue.send(Event::LibraryLoaded(owned));
    } else {
        owners().remove(&owned.library.path);
    }
}

pub fn after_unload(queue: &Queue, path: &str) {
    let removed = owners().remove(path);
    if let Some(owned) = removed {
        queue.send(Event::LibraryUnloaded(owned.library.id, now()));
    }
}

/// Learns which jar has a library's native methods. That jar, not the caller's, must go wherever the library goes.
pub fn on_bind(jvm: Jvm, queue: &Queue, binding: &Binding) -> Option<()> {
    let class = jvm.declaring_class(binding.method)?;
    let loader = loaders::known_id(jvm, jvm.loader_of(class.get())?.get())?;
    let is_wanted = |owned: &Arc<Owned>| owned.library.loader == loader && owned.natives_from.get().is_none();
    // The look-up of an address is slow in a large library, so it is done only until it has succeeded.
    owners().values().any(is_wanted).then_some(())?;
    let path = binding.library()?;
    let owned = owners().get(&path).cloned().filter(is_wanted)?;
    owned.natives_from.set(jvm.source_of(class.get())?).ok()?;
    owned.is_loaded.load(Ordering::Acquire).then(|| queue.send(Event::LibraryLoaded(owned))).map(drop)
}

/// Adopts the libraries that a loader, or the bootstrap loader, has loaded unseen.
pub fn adopt_earlier(jvm: Jvm, queue: &Queue, loader: Option<Ref>) {
    let Some(records) = library_records(jvm, loader) else { return };
    let _ = jvm.elements(records.get(), &mut |record| {
        if let Some(owned) = describe(jvm, queue, record.get(), None) {
            owners().entry(owned.library.path.clone()).or_insert_with(|| owned.clone());
        }
        Continue(())
    });
}

/// The collection in which the JDK keeps a loader's libraries: up to JDK 14, or from JDK 15.
fn library_records<'a>(jvm: Jvm<'a>, loader: Option<Ref>) -> Option<Local<'a>> {
    let of_class = |class, field| jvm.static_field(jvm.boot_class(class)?.get(), field)?.object();
    match loader {
        Some(loader) => jvm
            .object_at(loader, "ClassLoader#nativeLibraries")
            .or_else(|| jvm.object_at(loader, "ClassLoader#libraries.libraries")),
        None => of_class(c"java/lang/ClassLoader", "systemNativeLibraries")
            .or_else(|| jvm.object_at(of_class(c"jdk/internal/loader/BootLoader", "NATIVE_LIBS")?.get(), "libraries")),
    }
}
