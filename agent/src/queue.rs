//! The lock-free way from the application's threads to the observer.
//!
//! The observer drains with `try_recv` and sleeps in `park`: to wake a receiver that is blocked in `recv`, a sender
//! would take a mutex.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::LoaderId;
use loaderwatch_protocol::messages::ClassEvent;

use crate::capture::class_errors::ClassError;
use crate::capture::classes::ClassKey;
use crate::capture::libraries::Owned;
use crate::capture::link_errors::LinkError;
use crate::capture::loaders::Birth;
use crate::heal::Attempt;

const CAPACITY: usize = 16_384;
/// Class events leave this much room, so that a flood of them cannot crowd out the rare events that matter more.
const RESERVE: usize = 4_096;
/// A sleeping observer is woken when this many events wait.
const WAKE_AT: usize = 4_096;
/// An observer that sleeps no longer than this is not worth a system call on an application's thread.
const NAP: Duration = Duration::from_millis(5);

pub enum Event {
    ClassLoaded(LoaderId, ClassKey),
    ClassPrepared(LoaderId, ClassKey),
    /// Only while someone follows class loads.
    ClassNamed(Box<ClassEvent>),
    Birth(Box<Birth>),
    /// With its file, opened before the application could delete it. Without, when more is known about the library.
    LibraryLoaded(Arc<Owned>, Option<File>),
    LibraryUnloaded {
        id: u64,
        at: Millis,
        lingers: bool,
    },
    LinkError(Box<LinkError>),
    ClassError(Box<ClassError>),
    FailedLookup(Box<ClassError>),
    Heal(Box<Attempt>),
}

pub struct Queue {
    events: Sender<Event>,
    /// Unbounded, because a collection cannot be seen again later. It never holds more than one entry per loader.
    collected: Sender<LoaderId>,
    dropped: AtomicU64,
    observer: OnceLock<Thread>,
    is_napping: AtomicBool,
    is_gathering: AtomicBool,
}

pub struct Inbox {
    pub events: Receiver<Event>,
    pub collected: Receiver<LoaderId>,
}

impl Queue {
    pub fn new() -> (Queue, Inbox) {
        let (events, collected) = (crossbeam_channel::bounded(CAPACITY), crossbeam_channel::unbounded());
        let queue = Queue {
            events: events.0,
            collected: collected.0,
            dropped: 0.into(),
            observer: OnceLock::new(),
            is_napping: false.into(),
            is_gathering: false.into(),
        };
        (queue, Inbox { events: events.1, collected: collected.1 })
    }

    /// Never waits. An event that finds no room is counted, which makes the observer resync.
    pub fn send(&self, event: Event) -> bool {
        let is_alone = || !self.is_gathering.load(Ordering::SeqCst);
        let (room, is_urgent) = match event {
            Event::ClassLoaded(..) | Event::ClassPrepared(..) | Event::ClassNamed(_) => (CAPACITY - RESERVE, false),
            Event::Birth(_) => (CAPACITY - RESERVE / 2, false),
            Event::FailedLookup(_) => (CAPACITY - RESERVE, is_alone()),
            Event::ClassError(_) => (CAPACITY - RESERVE / 4, is_alone()),
            Event::LinkError(_) => (CAPACITY - RESERVE / 4, true),
            _ => (CAPACITY, true),
        };
        let waiting = self.events.len();
        let sent = waiting < room && self.events.try_send(event).is_ok();
        if !sent {
            self.dropped.fetch_add(1, Ordering::Release);
        }
        if waiting >= WAKE_AT || (is_urgent && !self.is_napping.load(Ordering::SeqCst)) {
            self.wake();
        }
        sent
    }

    pub fn send_collected(&self, loader: LoaderId) {
        // It fails only once the observer has ended.
        let _ = self.collected.send(loader);
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Acquire)
    }

    pub fn register_observer(&self) {
        self.observer.get_or_init(std::thread::current);
    }

    /// While it is on, the observer comes soon enough by itself, and class errors do not wake it.
    pub fn set_gathering(&self, is_on: bool) {
        self.is_gathering.store(is_on, Ordering::SeqCst);
    }

    /// For the observer, which drains the queue next.
    pub fn sleep(&self, time: Duration) {
        self.is_napping.store(time <= NAP, Ordering::SeqCst);
        std::thread::park_timeout(time);
        self.is_napping.store(false, Ordering::SeqCst);
    }

    pub fn wake(&self) {
        self.observer.get().map(Thread::unpark);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_classes_is_counted_and_leaves_room_for_libraries() {
        let (queue, inbox) = Queue::new();
        let sent = (0..CAPACITY).filter(|_| queue.send(Event::ClassLoaded(1, ClassKey::of(b"La;")))).count();
        assert_eq!(queue.dropped() as usize, CAPACITY - sent);
        assert!(queue.send(Event::LibraryUnloaded { id: 1, at: 0, lingers: false }));
        assert_eq!(inbox.events.len(), sent + 1);
    }
}
