//! The model, with the connections that feed it and those that follow it.

use std::collections::HashMap;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use loaderwatch_protocol::messages::{FromAgent, FromDaemon};
use loaderwatch_protocol::socket::{self, Stream, User};
use loaderwatch_protocol::{Millis, frame};

use super::indexer::Indexer;
use super::quota::Lease;
use crate::model::{Jvm, JvmKey, Model};
use crate::timeline::Event;

/// A follower that is this many batches behind is dropped.
const FOLLOWER_BACKLOG: usize = 1024;
const LINK_BACKLOG: usize = 256;

/// An agent's message for whoever asked, with the room that it takes until it is read.
pub(super) type Delivery = (FromAgent, Option<Lease>);

#[derive(Default)]
pub struct Hub {
    pub model: Model,
    /// Grows with every change to the model.
    pub revision: u64,
    pub(super) arrivals: usize,
    pub(super) links: HashMap<JvmKey, Link>,
    /// The room that the facts of ended JVMs take.
    pub(super) remains: HashMap<JvmKey, Lease>,
    followers: HashMap<u64, Follower>,
    last_id: u64,
}

/// The way to an agent.
pub(super) struct Link {
    pub stream: Arc<Stream>,
    pub waiting: HashMap<u64, Sender<Delivery>>,
    pub indexer: Indexer,
    messages: Sender<FromDaemon>,
    follows_classes: bool,
}

impl Link {
    /// A thread does the writing, so that a frozen JVM never holds up the hub.
    pub fn new(stream: Arc<Stream>, indexer: Indexer) -> std::io::Result<Link> {
        let (messages, unsent) = crossbeam_channel::bounded(LINK_BACKLOG);
        let to_agent = stream.clone();
        std::thread::Builder::new()
            .spawn(move || unsent.iter().try_for_each(|message| frame::send(&*to_agent, &message)))?;
        Ok(Link { stream, indexer, waiting: HashMap::new(), messages, follows_classes: false })
    }

    pub fn send(&self, message: FromDaemon) {
        if self.messages.try_send(message).is_err_and(|error| error.is_full()) {
            socket::hang_up(&self.stream);
        }
    }
}

pub(super) struct Interest {
    pub user: User,
    pub jvm: Option<String>,
    pub classes: bool,
}

struct Follower {
    interest: Interest,
    events: Sender<Vec<Event>>,
}

/// A client sees its own user's JVMs, unless it is an administrator or the daemon's user.
pub(super) fn may_see(client: User, jvm: User) -> bool {
    client == jvm || socket::is_administrator(client) || client == socket::current_user()
}

impl Interest {
    fn covers(&self, key: JvmKey, jvm: &Jvm) -> bool {
        may_see(self.user, key.0) && self.jvm.as_ref().is_none_or(|wanted| jvm.is_called(wanted))
    }
}

impl Hub {
    /// Those that ended long ago, and then the oldest until the rest take at most `most` bytes.
    pub(super) fn forget_ended(&mut self, now: Millis, most: usize) {
        self.model.forget_ended(now);
        self.remains.retain(|key, _| self.model.jvms.contains_key(key));
        while self.remains.values().map(Lease::amount).sum::<usize>() > most
            && let Some(oldest) = self.remains.keys().copied().min_by_key(|key| self.model.jvms[key].ended_at)
        {
            self.remains.remove(&oldest);
            self.model.jvms.remove(&oldest);
        }
    }

    /// Sends a request, and returns its id and where its answers arrive. That disconnects if the agent does.
    pub(super) fn send(
        &mut self,
        key: JvmKey,
        message: impl FnOnce(u64) -> FromDaemon,
    ) -> Option<(u64, Receiver<Delivery>)> {
        let link = self.links.get_mut(&key)?;
        let (sender, answers) = crossbeam_channel::unbounded();
        self.last_id += 1;
        link.waiting.insert(self.last_id, sender);
        link.send(message(self.last_id));
        Some((self.last_id, answers))
    }

    pub(super) fn follow(&mut self, interest: Interest) -> (u64, Receiver<Vec<Event>>) {
        let (events, receiver) = crossbeam_channel::bounded(FOLLOWER_BACKLOG);
        self.last_id += 1;
        self.followers.insert(self.last_id, Follower { interest, events });
        self.update_class_following();
        (self.last_id, receiver)
    }

    pub(super) fn unfollow(&mut self, follower: u64) {
        self.followers.remove(&follower);
        self.update_class_following();
    }

    pub(super) fn update_class_following(&mut self) {
        for (key, link) in &mut self.links {
            let Some(jvm) = self.model.jvms.get(key) else { continue };
            let wanted = self
                .followers
                .values()
                .any(|follower| follower.interest.classes && follower.interest.covers(*key, jvm));
            if std::mem::replace(&mut link.follows_classes, wanted) != wanted {
                link.send(FromDaemon::FollowClasses(wanted));
            }
        }
    }

    pub(super) fn has_followers(&self) -> bool {
        !self.followers.is_empty()
    }

    pub(super) fn broadcast(&mut self, key: JvmKey, are_classes: bool, events: impl FnOnce(&Jvm) -> Vec<Event>) {
        let Some(jvm) = self.model.jvms.get(&key).filter(|_| !self.followers.is_empty()) else { return };
        let events = events(jvm);
        self.followers.retain(|_, Follower { interest, events: follower }| {
            let wants = !events.is_empty() && interest.covers(key, jvm) && (interest.classes || !are_classes);
            !wants || follower.try_send(events.clone()).is_ok()
        });
    }
}
