//! Keeps the record of native libraries.

use std::path::Path;

use loaderwatch_protocol::facts::{Fact, Key, Library, Loader, Refusal};
use loaderwatch_protocol::{Millis, millis};

use super::Observer;

const MOST_UNLOADED: usize = 200;
/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Millis = 10;

impl Observer<'_> {
    pub(super) fn library_loaded(&mut self, library: Library) {
        // A refusal that came before this load must be on record before the load can overcome it.
        self.read_refusals(false);
        let mut library = Library { loader: self.loaders.canonical(library.loader), ..library };
        // A file that is gone already was unpacked just for this load.
        let written_at =
            Path::new(&library.path).metadata().and_then(|file| file.modified()).map_or(Millis::MAX, millis);
        self.agent.outbox.edit(|ledger| {
            let facts = ledger.facts();
            if let Some(known) = facts.libraries.get(&library.id) {
                return ledger.put(Fact::Library(Library { natives_from: library.natives_from, ..known.clone() }));
            }
            let Some(loader) = facts.loaders.get(&library.loader) else { return };
            library.unpacked = Path::new(&library.path).is_absolute() && written_at >= loader.born_at - CLOCK_SLACK;
            let overcome = facts.refusals.values().filter(|refusal| overcomes(&library, loader, refusal));
            for refusal in overcome.cloned().collect::<Vec<_>>() {
                ledger.put(Fact::Refusal(Refusal { overcome_at: Some(library.loaded_at), ..refusal }));
            }
            ledger.put(Fact::Library(library));
        });
    }

    pub(super) fn library_unloaded(&mut self, id: u64, at: Millis) {
        self.agent.outbox.edit(|ledger| {
            let Some(library) = ledger.facts().libraries.get(&id).cloned() else { return };
            ledger.put(Fact::Library(Library { unloaded_at: library.unloaded_at.or(Some(at)), ..library }));
            let unloaded = || ledger.facts().libraries.values().filter(|library| library.unloaded_at.is_some());
            let oldest = unloaded().min_by_key(|library| library.unloaded_at).map(|library| library.id);
            if let Some(oldest) = oldest.filter(|_| unloaded().count() > MOST_UNLOADED) {
                ledger.forget(Key::Library(oldest));
            }
        });
    }
}

/// Whether this load gives a refused requester what it wanted: the same file, or a copy that it fell back to.
fn overcomes(library: &Library, loader: &Loader, refusal: &Refusal) -> bool {
    let is_owner = refusal.owner.as_ref().is_some_and(|(owner, _)| owner.loader.id == loader.id);
    if refusal.overcome_at.is_some() || is_owner || library.loaded_at < refusal.last_at {
        return false;
    }
    let same_file_name = Path::new(&library.path).file_name() == Path::new(&refusal.path).file_name();
    let caller = library.call.as_ref().and_then(|call| call.stack.first()).map(|frame| &frame.class);
    let is_fallback = library.unpacked && caller == refusal.call.stack.first().map(|frame| &frame.class);
    let requester = &refusal.requester.loader;
    (loader.id == requester.id && is_fallback) || (same_file_name && loader.lineage() == requester.lineage())
}
