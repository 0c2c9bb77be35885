//! Gives each loader an id, kept in its JVMTI tag, and describes it from the server table.
//!
//! A loader is described at once, by the thread that first meets it. Later it may be gone, or have dropped its name.

use std::sync::atomic::{AtomicU64, Ordering};

use loaderwatch_protocol::facts::{BOOTSTRAP, Loader, LoaderId, Role};
use loaderwatch_protocol::now;
use loaderwatch_protocol::servers::{LoaderKind, Test};

use super::kinds;
use crate::jvm::{Jvm, Ref, Result, Weak};
use crate::leaks::canary;
use crate::parts::Part;
use crate::queue::{Event, Queue};

static LAST_ID: AtomicU64 = AtomicU64::new(BOOTSTRAP);

pub struct Birth {
    pub loader: Loader,
    pub weak: Weak,
    /// Two threads can announce one loader under two ids. The observer finds the pair by this.
    pub identity_hash: i32,
    pub kind: Option<&'static LoaderKind>,
}

/// The id of a class's defining loader. `None` if the loader is new and the queue has no room for it.
pub fn of_class(jvm: Jvm, queue: &Queue, class: Ref) -> Option<LoaderId> {
    jvm.loader_of(class).map_or(Some(BOOTSTRAP), |loader| of_definer(jvm, queue, loader.get(), class))
}

pub fn of_definer(jvm: Jvm, queue: &Queue, loader: Ref, class: Ref) -> Option<LoaderId> {
    known_id(jvm, loader).or_else(|| announce_with_parents(jvm, queue, loader, Some(class)))
}

pub fn of_loader(jvm: Jvm, queue: &Queue, loader: Ref) -> Option<LoaderId> {
    known_id(jvm, loader).or_else(|| announce_with_parents(jvm, queue, loader, None))
}

/// For an attach, before any event can show a newer loader first. HotSpot lists the newest first.
pub fn announce_earlier(jvm: Jvm, queue: &Queue) -> Result<()> {
    jvm.with_frame(|jvm| {
        jvm.loaded_classes()?.into_iter().rev().for_each(|class| _ = of_class(jvm, queue, class.get()));
        Ok(())
    })
}

/// Parents go first, and one that has defined no class is new to us too.
fn announce_with_parents(jvm: Jvm, queue: &Queue, loader: Ref, first_class: Option<Ref>) -> Option<LoaderId> {
    let (mut new, mut has_met_whole) = (vec![jvm.local(loader)?], false);
    let mut parent = loop {
        let below = new.last()?.get();
        // Only once, since the whole's own parent could be the part.
        let whole = if has_met_whole { None } else { kinds::whole(jvm, below) };
        has_met_whole |= whole.is_some();
        let Some(above) = whole.or_else(|| jvm.object_at(below, "ClassLoader#parent")) else { break BOOTSTRAP };
        match known_id(jvm, above.get()) {
            Some(id) => break id,
            None => new.push(above),
        }
    };
    while let Some(loader) = new.pop() {
        parent = announce(jvm, queue, loader.get(), parent, first_class.filter(|_| new.is_empty()))?;
    }
    Some(parent)
}

pub fn known_id(jvm: Jvm, loader: Ref) -> Option<LoaderId> {
    LoaderId::try_from(jvm.tag(loader)).ok().filter(|id| *id != 0)
}

fn announce(jvm: Jvm, queue: &Queue, object: Ref, parent: LoaderId, first_class: Option<Ref>) -> Option<LoaderId> {
    let kind = kinds::of(jvm, object);
    let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
    let mut loader = Loader {
        id,
        parent: Some(parent),
        class: jvm.class_name(jvm.class_of(object)?.get())?,
        name: jvm.text_at(object, "ClassLoader#name"),
        first_class: first_class.and_then(|class| jvm.class_name(class)),
        born_at: now(),
        ..Loader::default()
    };
    if let Some(kind) = kind {
        kinds::describe(jvm, object, kind, &mut loader);
    }
    if loader.first_class.as_deref() == Some(canary::CLASS) {
        loader.role = Role::Helper;
    }
    let is_told_by_class = loader.role == Role::Plain || kind.is_some_and(|kind| kind.origin.is_some());
    if loader.class_path.is_empty() && is_told_by_class && Part::ClassPath.is_on() {
        loader.class_path.extend(first_class.and_then(|class| jvm.source_of(class)));
    }
    let kind = kind.filter(|_| loader.role != Role::Helper);
    // A host may put a loader on its record only after the first class.
    let stopped = kind.and_then(|kind| kind.stopped.as_ref()).filter(|condition| condition.test != Test::LacksLoader);
    if stopped.is_some_and(|condition| kinds::holds(jvm, object, condition)) {
        loader.stopped_at = Some(loader.born_at);
    }
    let birth = Birth { loader, weak: jvm.weak(object)?, identity_hash: jvm.identity_hash(object), kind };
    // The birth is queued before the tag shows, so no other thread's event can overtake it.
    queue.send(Event::Birth(Box::new(birth))).then(|| jvm.set_tag(object, id as i64).ok())??;
    Some(id)
}
