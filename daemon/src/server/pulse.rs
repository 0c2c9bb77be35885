//! Notices agents that are connected and do not answer. A frozen JVM keeps its socket open, so nothing else tells.

use std::collections::HashMap;
use std::time::Duration;

use crossbeam_channel::Receiver;
use loaderwatch_protocol::class_path::Query;
use loaderwatch_protocol::messages::FromDaemon;

use super::Daemon;
use super::hub::{Delivery, Hub};
use crate::model::JvmKey;

const PERIOD: Duration = Duration::from_secs(5);

/// Each agent's one open question, so that none pile up before a frozen JVM.
type Questions = HashMap<JvmKey, (u64, Receiver<Delivery>)>;

pub fn watch(daemon: &Daemon) {
    let mut questions = Questions::new();
    loop {
        std::thread::sleep(PERIOD);
        questions = beat(&mut daemon.hub(), questions);
    }
}

/// Silence is counted in beats and not by the clock, so that a pause of the daemon's own is not held against an agent.
fn beat(hub: &mut Hub, mut earlier: Questions) -> Questions {
    let keys: Vec<JvmKey> = hub.links.keys().copied().collect();
    let open_question = |key| {
        let jvm = hub.model.jvms.get_mut(&key)?;
        if let Some((id, answers)) = earlier.remove(&key) {
            if answers.try_recv().is_err_and(|error| error.is_empty()) {
                jvm.silent_for += PERIOD;
                return Some((key, (id, answers)));
            }
            hub.links.get_mut(&key)?.waiting.remove(&id);
        }
        jvm.silent_for = Duration::ZERO;
        // Every agent answers this at no cost. `CatchUp` would poll its loaders, which can keep them alive.
        Some((key, hub.send(key, |id| FromDaemon::Query { id, query: Query::SearchPaths(Vec::new()) })?))
    };
    keys.into_iter().filter_map(open_question).collect()
}
