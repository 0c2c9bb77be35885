//! Reads from the JVM what no event told: all from before the agent started, and what a full queue dropped.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use loaderwatch_protocol::now;

use super::Observer;
use crate::capture::classes::ClassKey;
use crate::capture::{libraries, loaders};
use crate::jvm::{Local, Result};
use crate::parts::Part;

/// A resync touches every loader, so under lasting overload the gaps between resyncs grow by this much each.
const GAP_STEP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Schedule {
    /// Resyncs after the first.
    pub repairs: u64,
    dropped_before: u64,
    last: Option<Instant>,
}

impl Schedule {
    pub fn is_due(&mut self, dropped: u64, needs_pruning: bool, thorough: bool) -> bool {
        if let Some(last) = self.last {
            let has_rested = last.elapsed() >= GAP_STEP * self.repairs.min(600) as u32;
            let has_dropped = dropped != self.dropped_before;
            if !(has_dropped && thorough || has_rested && (has_dropped || needs_pruning)) {
                return false;
            }
            self.repairs += 1;
        }
        (self.dropped_before, self.last) = (dropped, Some(Instant::now()));
        true
    }
}

impl Observer<'_> {
    pub(super) fn resync(&mut self) -> Result<()> {
        let (jvm, queue) = (self.jvm, &self.agent.queue);
        let mut hidden = HashSet::default();
        let mut met = HashSet::default();
        let mut classes = Vec::new();
        // HotSpot lists the newest loader first, and generations count from the oldest.
        for class in jvm.loaded_classes()?.into_iter().rev() {
            let Some(signature) = jvm.signature(class.get()).filter(|signature| signature.starts_with(b"L")) else {
                continue;
            };
            let Some(id) = loaders::of_class(jvm, queue, class.get()) else { continue };
            if met.insert(id) {
                let loader = jvm.loader_of(class.get());
                Part::Natives.run(|| {
                    libraries::adopt_earlier(jvm, queue, loader.as_ref().map(Local::get));
                    Ok(())
                });
            }
            if !self.loaders.is_tracked(id) {
                self.drain();
            }
            classes.push((id, ClassKey::of(&signature), jvm.is_prepared(class.get())));
        }
        for (id, key, prepared) in classes {
            hidden.extend(key.is_hidden().then_some(key));
            self.loaders.count(id, |classes| classes.meet(key, prepared));
        }
        if self.loaders.needs_pruning() {
            self.loaders.prune_hidden(&hidden);
        }
        self.resync_libraries();
        Ok(())
    }

    fn resync_libraries(&mut self) {
        let owned = libraries::all();
        let on_record: Vec<u64> = self.agent.outbox.edit(|ledger| {
            let loaded = ledger.facts().libraries.values().filter(|library| library.unloaded_at.is_none());
            loaded.map(|library| library.id).collect()
        });
        for id in on_record.iter().copied().filter(|id| owned.iter().all(|owned| owned.library().id != *id)) {
            self.library_unloaded(id, now(), false);
        }
        for owned in owned.iter().filter(|owned| owned.is_loaded.load(Ordering::Acquire)) {
            let is_new = !on_record.contains(&owned.library().id);
            self.library_loaded(owned.library(), is_new.then(|| libraries::open(owned)).flatten());
        }
    }
}
