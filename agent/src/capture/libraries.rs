//! Which loader owns each native library.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow::Continue;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use loaderwatch_protocol::facts::{BOOTSTRAP, Call, Library, Loader, LoaderId, LoaderState, Role};
use loaderwatch_protocol::now;
use loaderwatch_protocol::servers::LoaderKind;

use super::{calls, kinds, loaders};
use crate::jvm::{Binding, Jvm, Local, Ref, Value, Weak};
use crate::mapped;
use crate::queue::{Event, Queue};

/// After this many looks at an owner, they thin out: an application that retries without end must not make us keep
/// its garbage alive.
const FREE_LOOKS: u32 = 16;

/// By path. The lock is never held across a call into the JVM, and is not on the class-load path.
static OWNERS: Mutex<BTreeMap<String, Arc<Owned>>> = Mutex::new(BTreeMap::new());
static LAST_ID: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// More than one if a library's `JNI_OnLoad` loads another.
    /// It has no destructor, whose registration would wait for any `dlopen` in the process, and is empty in the end.
    static BEING_LOADED: RefCell<ManuallyDrop<Vec<Arc<Owned>>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// A library that is loaded, or is being loaded.
pub struct Owned {
    library: Library,
    /// The first class whose native method was bound to it, and that class's jar.
    natives: OnceLock<(Option<String>, Option<String>)>,
    binds_other_loaders: AtomicBool,
    pub is_loaded: AtomicBool,
    /// Missing for a loader that can neither stop nor be collected.
    owner: Option<Weak>,
    kind: Option<&'static LoaderKind>,
    seen_stopped: AtomicBool,
    looks: AtomicU32,
}

impl Owned {
    pub fn path(&self) -> &str {
        &self.library.path
    }

    pub fn library(&self) -> Library {
        let (natives_class, natives_from) = self.natives.get().cloned().unwrap_or_default();
        Library { natives_class, natives_from, ..self.library.clone() }
    }

    /// Whether its `JNI_OnLoad` has registered methods on a class that is not its owner's.
    pub fn binds_other_loaders(&self) -> bool {
        self.binds_other_loaders.load(Ordering::Relaxed)
    }

    /// Whether the owner cannot be garbage while it runs: it is the JDK's or a server's, or loading just now.
    pub fn runs_until_stopped(&self) -> bool {
        let is_managed = self.kind.is_some_and(|kind| matches!(kind.role, Role::Deployment | Role::Module));
        self.owner.is_none() || is_managed || !self.is_loaded.load(Ordering::Acquire)
    }

    pub fn is_owned_by(&self, jvm: Jvm, id: LoaderId, loader: Ref) -> bool {
        // A loader that two threads met at once has two ids.
        let is_same = || {
            self.owner.as_ref().and_then(|owner| jvm.upgrade(owner)).is_some_and(|owner| jvm.same(owner.get(), loader))
        };
        self.library.loader == id || is_same()
    }

    /// The owner's state at this moment, or the last that is known.
    pub fn owner_state(&self, jvm: Jvm) -> LoaderState {
        let looks = self.looks.fetch_add(1, Ordering::Relaxed);
        match self.seen_stopped.load(Ordering::Relaxed) {
            true => LoaderState::Stopped,
            false if looks < FREE_LOOKS || looks.is_power_of_two() => self.current_owner_state(jvm),
            false => LoaderState::Running,
        }
    }

    pub fn current_owner_state(&self, jvm: Jvm) -> LoaderState {
        let Some(owner) = &self.owner else { return LoaderState::Running };
        let Some(owner) = jvm.upgrade(owner) else { return LoaderState::Collected };
        let is_stopped = self.kind.is_some_and(|kind| kinds::has_stopped(jvm, owner.get(), kind));
        let was_stopped = self.seen_stopped.fetch_or(is_stopped, Ordering::Relaxed);
        if is_stopped || was_stopped { LoaderState::Stopped } else { LoaderState::Running }
    }

    /// Notes a stop that no field tells of: this loader is the owner's successor.
    pub fn meet(&self, jvm: Jvm, requester: Ref) -> Option<()> {
        let kind = self.kind.filter(|kind| kind.stopped_by_successor)?;
        let lineage = |object: Ref| {
            let mut loader = Loader::default();
            kinds::describe(jvm, object, kind, &mut loader);
            loader.lineage()
        };
        let is_successor = std::ptr::eq(kinds::of(jvm, requester)?, kind)
            && loaders::known_id(jvm, requester)? > self.library.loader
            && lineage(requester) == lineage(jvm.upgrade(self.owner.as_ref()?)?.get());
        is_successor.then(|| self.seen_stopped.store(true, Ordering::Relaxed))
    }
}

fn owners() -> MutexGuard<'static, BTreeMap<String, Arc<Owned>>> {
    OWNERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn all() -> Vec<Arc<Owned>> {
    owners().values().cloned().collect()
}

pub fn has_mortal_owner() -> bool {
    owners().values().any(|owned| owned.owner.is_some())
}

pub fn owner_of(path: &str) -> Option<Arc<Owned>> {
    owners().get(path).cloned()
}

/// The library that this thread is loading.
pub fn being_loaded() -> Option<Arc<Owned>> {
    BEING_LOADED.try_with(|loads| loads.borrow().last().cloned()).ok()?
}

/// The folders in which `System.loadLibrary` looks, from the JDK's own lists, whose place varies.
pub fn search_path(jvm: Jvm) -> Vec<String> {
    const CLASSES: [&std::ffi::CStr; 3] = [
        c"java/lang/ClassLoader",
        c"jdk/internal/loader/NativeLibraries$LibraryPaths",
        c"jdk/internal/loader/LibraryPaths",
    ];
    const FIELDS: [&str; 5] = ["sys_paths", "SYS_PATHS", "SUN_PATHS", "usr_paths", "USER_PATHS"];
    let mut folders = Vec::new();
    for (class, field) in CLASSES.into_iter().flat_map(|class| FIELDS.map(|field| (class, field))) {
        if let Some(list) = jvm.boot_static(class, field) {
            let _ = jvm.elements(list.get(), &mut |folder| {
                folders.extend(jvm.string(folder.get()));
                Continue(())
            });
        }
    }
    folders
}

/// Reads the JDK's own record of a library.
fn describe(jvm: Jvm, queue: &Queue, record: Ref, call: Option<Call>) -> Option<Arc<Owned>> {
    // On JDK 17, foreign-function lookups pass this way too, and they own nothing.
    if matches!(jvm.field(record, "isJNI"), Some(Value::Boolean(false))) {
        return None;
    }
    let class = jvm.object_at(record, "fromClass")?;
    let loader = jvm.loader_of(class.get());
    let kind = loader.as_ref().and_then(|loader| kinds::of(jvm, loader.get()));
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
        natives: OnceLock::new(),
        binds_other_loaders: false.into(),
        owner: mortal.and_then(|loader| jvm.weak(loader.get())),
        kind,
        seen_stopped: false.into(),
        looks: 0.into(),
    }))
}

/// The library counts as owned from here, because its `JNI_OnLoad` can already be the cause of a refusal.
pub fn before_load(jvm: Jvm, queue: &Queue, record: Ref) -> Option<Arc<Owned>> {
    let owned = describe(jvm, queue, record, Some(calls::current(jvm).call))?;
    let replaced = owners().insert(owned.library.path.clone(), owned.clone());
    drop(replaced);
    BEING_LOADED.with_borrow_mut(|loads| loads.push(owned.clone()));
    Some(owned)
}

pub fn has_loaded(jvm: Jvm, record: Ref) -> bool {
    !jvm.exception_pending() && jvm.field(record, "handle").and_then(Value::number).is_some_and(|handle| handle != 0)
}

pub fn after_load(queue: &Queue, owned: Arc<Owned>, is_loaded: bool) {
    BEING_LOADED.with_borrow_mut(|loads| {
        loads.pop();
        loads.shrink_to_fit();
    });
    if is_loaded {
        owned.is_loaded.store(true, Ordering::Release);
        let file = open(&owned);
        queue.send(Event::LibraryLoaded(owned, file));
    } else {
        owners().remove(&owned.library.path);
    }
}

/// The JDK makes no copies of its own libraries.
pub fn open(owned: &Owned) -> Option<File> {
    File::open((owned.library.loader != BOOTSTRAP).then_some(owned.path())?).ok()
}

pub fn after_unload(queue: &Queue, path: &str) {
    // Asked before the path is free, because our handle must not keep the library mapped under its next load.
    let lingers = mapped::is_mapped(path);
    let removed = owners().remove(path);
    if let Some(owned) = removed {
        queue.send(Event::LibraryUnloaded { id: owned.library.id, at: now(), lingers });
    }
}

/// Learns which jar has a library's native methods. That jar, not the caller's, must go wherever the library goes.
pub fn on_bind(jvm: Jvm, queue: &Queue, binding: &Binding) -> Option<()> {
    let class = jvm.declaring_class(binding.method)?;
    let loader = loaders::known_id(jvm, jvm.loader_of(class.get())?.get())?;
    if let Some(loading) =
        being_loaded().filter(|loading| loading.library.loader != loader && !loading.binds_other_loaders())
    {
        loading
            .binds_other_loaders
            .store(binding.library().is_some_and(|path| path == loading.path()), Ordering::Relaxed);
    }
    let is_wanted = |owned: &Arc<Owned>| owned.library.loader == loader && owned.natives.get().is_none();
    // The look-up of an address is slow in a large library, so it is done only until it has succeeded.
    owners().values().any(is_wanted).then_some(())?;
    let owned = owner_of(&binding.library()?).filter(is_wanted)?;
    owned.natives.set((jvm.class_name(class.get()), jvm.source_of(class.get()))).ok()?;
    owned.is_loaded.load(Ordering::Acquire).then(|| queue.send(Event::LibraryLoaded(owned, None))).map(drop)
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
    match loader {
        Some(loader) => jvm
            .object_at(loader, "ClassLoader#nativeLibraries")
            .or_else(|| jvm.object_at(loader, "(ClassLoader#libraries|ClassLoader#nativelibs).libraries")),
        None => jvm.boot_static(c"java/lang/ClassLoader", "systemNativeLibraries").or_else(|| {
            jvm.object_at(jvm.boot_static(c"jdk/internal/loader/BootLoader", "NATIVE_LIBS")?.get(), "libraries")
        }),
    }
}
