//! The class-load path.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::quality::FixedState;
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};
use loaderwatch_protocol::messages::ClassEvent;
use loaderwatch_protocol::now;

use super::loaders;
use super::recent_classes::RECENT;
use crate::jvm::{Jvm, Local, hidden_suffix};
use crate::queue::{Event, Queue};

/// Names and sources cost more than counts, so they are read only while someone wants them.
pub static FOLLOWED: AtomicBool = AtomicBool::new(false);

/// Tells a class from the others of its loader: a hash of its name, whose lowest bit marks a hidden class. With one
/// byte of state, it makes an entry of eight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassKey([u8; 7]);

impl From<u64> for ClassKey {
    fn from(bits: u64) -> ClassKey {
        let [low @ .., _] = bits.to_le_bytes();
        ClassKey(low)
    }
}

impl From<ClassKey> for u64 {
    fn from(ClassKey(low): ClassKey) -> u64 {
        let mut bytes = [0; 8];
        bytes[..7].copy_from_slice(&low);
        u64::from_le_bytes(bytes)
    }
}

impl Hash for ClassKey {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64((*self).into());
    }
}

impl ClassKey {
    pub fn of(signature: &[u8]) -> ClassKey {
        (FixedState::default().hash_one(signature) << 1 | u64::from(hidden_suffix(signature).is_some())).into()
    }

    pub fn of_name(dotted: &str) -> ClassKey {
        ClassKey::of(&simd_cesu8::mutf8::encode(&format!("L{};", dotted.replace('.', "/"))))
    }

    pub fn is_hidden(self) -> bool {
        self.0[0] & 1 == 1
    }
}

pub fn on_class<'a>(jvm: Jvm<'a>, queue: &Queue, class: &Local<'a>, prepared: bool) {
    let (is_followed, place) = (FOLLOWED.load(Ordering::Relaxed), || RECENT.place(|| class.address()));
    let known = (prepared && !is_followed).then(|| RECENT.recall(place()?)).flatten();
    let Some((loader, key)) = known.or_else(|| identify(jvm, queue, class)) else { return };
    if is_followed && let Some(name) = jvm.class_name(class.get()) {
        let source = jvm.source_of(class.get());
        queue.send(Event::ClassNamed(Box::new(ClassEvent { at: Some(now()), name, loader, source, prepared })));
    }
    if prepared {
        queue.send(Event::ClassPrepared(loader, key));
    } else {
        place().inspect(|place| RECENT.remember(*place, loader, key));
        queue.send(Event::ClassLoaded(loader, key));
    }
}

fn identify<'a>(jvm: Jvm<'a>, queue: &Queue, class: &Local<'a>) -> Option<(LoaderId, ClassKey)> {
    let id = |loader| loaders::of_definer(jvm, queue, loader, class.get());
    Some((jvm.loader_for_now(class).map_or(Some(BOOTSTRAP), id)?, ClassKey::of(&jvm.signature(class.get())?)))
}
