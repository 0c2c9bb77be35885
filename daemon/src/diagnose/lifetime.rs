//! What has become of a loader since something went wrong for it.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Loader, LoaderState, Role};

use crate::model::{Jvm, Status};

/// How long a finding stays open once its loader is gone, in case the application tries again.
pub const LINGER: Millis = 10 * 60 * 1000;

/// Whether what went wrong for a loader at one time is still a problem.
pub fn still_matters(jvm: &Jvm, loader: &Loader, at: Millis, now: Millis) -> bool {
    let requester = current(jvm, loader, at);
    // A JVM's end stops everything, which cures nothing.
    if requester.state() == LoaderState::Running || requester.stopped_by_shutdown || jvm.status != Status::Running {
        return true;
    }
    // A deployment that fails to start is stopped at once, and stays a problem until one of its kind runs again.
    let is_replacement = |loader: &Loader| {
        let is_same = match loader.role {
            Role::Deployment => loader.app == requester.app,
            Role::Module => loader.name == requester.name,
            _ => false,
        };
        is_same && loader.born_at > at
    };
    let is_replaced = jvm.facts.loaders.values().any(is_replacement);
    let gone_at = requester.stopped_at.or(requester.collected_at).unwrap_or(now).max(at);
    !is_replaced && now < gone_at + LINGER
}

/// The loader as it is now. One that is off the record has been collected.
pub fn current(jvm: &Jvm, then: &Loader, at: Millis) -> Loader {
    let mut loader =
        jvm.facts.loaders.get(&then.id).cloned().unwrap_or(Loader { collected_at: Some(at), ..then.clone() });
    loader.collected_at = then.collected_at.or(loader.collected_at);
    loader
}
