//! The class-load path.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::quality::FixedState;
use loaderwatch_protocol::messages::ClassEvent;
use loaderwatch_protocol::now;

use super::loaders;
use crate::jvm::{Jvm, Ref, dotted_name, hidden_suffix};
use crate::queue::{Event, Queue};

/// Names and sources cost more than counts, so they are read only while someone wants them.
pub static FOLLOWED: AtomicBool = AtomicBool::new(false);

/// Tells a class from the others of its loader: a hash of its name, whose lowest bit marks a hidden class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassKey(u64);

impl ClassKey {
    pub fn of(signature: &[u8]) -> ClassKey {
        ClassKey(FixedState::default().hash_one(signature) << 1 | u64::from(hidden_suffix(signature).is_some()))
    }

    pub fn of_name(dotted: &str) -> ClassKey {
        ClassKey::of(&simd_cesu8::mutf8::encode(&format!("L{};", dotted.replace('.', "/"))))
    }

    pub fn is_hidden(self) -> bool {
        self.0 & 1 == 1
    }
}

pub fn on_class(jvm: Jvm, queue: &Queue, class: Ref, prepared: bool) {
    let (Some(signature), Some(loader)) = (jvm.signature(class), loaders::of_class(jvm, queue, class)) else { return };
    if FOLLOWED.load(Ordering::Relaxed) {
        let (name, source) = (dotted_name(&signature), jvm.source_of(class));
        queue.send(Event::ClassNamed(Box::new(ClassEvent { at: Some(now()), name, loader, source, prepared })));
    }
    let key = ClassKey::of(&signature);
    queue.send(if prepared { Event::ClassPrepared(loader, key) } else { Event::ClassLoaded(loader, key) });
}
