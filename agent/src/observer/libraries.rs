//! Keeps the record of native libraries.

use std::fs::File;
use std::path::Path;

use loaderwatch_protocol::facts::{Call, Fact, Key, Library, Loader, Refusal};
use loaderwatch_protocol::natives::{Failure, is_same_library};
use loaderwatch_protocol::{Millis, millis};

use super::Observer;
use crate::files;

/// How soon after a failed load the same code loads its fallback, without and with unpacking it.
const NEXT_TRY_LIMIT: Millis = 1_000;
const UNPACKING_LIMIT: Millis = 60_000;
const MOST_UNLOADED: usize = 200;
/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Millis = 10;

impl Observer<'_> {
    pub(super) fn library_loaded(&mut self, library: Library, file: Option<File>) {
        // A refusal that came before this load must be on record before the load can overcome it.
        self.read_link_errors(false);
        let mut library = Library { loader: self.loaders.canonical(library.loader), ..library };
        let id = library.id;
        // A file that is gone already was unpacked just for this load.
        let written_at =
            Path::new(&library.path).metadata().and_then(|file| file.modified()).map_or(Millis::MAX, millis);
        self.agent.outbox.edit(|ledger| {
            let facts = ledger.facts();
            if let Some(known) = facts.libraries.get(&library.id) {
                let Library { natives_from, natives_class, .. } = library;
                return ledger.put(Fact::Library(Library { natives_from, natives_class, ..known.clone() }));
            }
            let Some(loader) = facts.loaders.get(&library.loader) else { return };
            // The age of a loader from before the agent is not known.
            let is_new = library.call.is_none() || written_at >= loader.born_at - CLOCK_SLACK;
            library.unpacked = Path::new(&library.path).is_absolute() && is_new;
            let failures: Vec<_> =
                facts.failures.values().filter(|failure| is_fallback_for(&library, loader, failure)).cloned().collect();
            let overcome = facts.refusals.values().filter(|refusal| overcomes(&library, loader, refusal));
            for refusal in overcome.cloned().collect::<Vec<_>>() {
                ledger.put(Fact::Refusal(Refusal { overcome_at: Some(library.loaded_at), ..refusal }));
            }
            for failure in failures {
                ledger.put(Fact::Failure(Failure { overcome_at: Some(library.loaded_at), ..failure }));
            }
            ledger.put(Fact::Library(library));
        });
        if let Some(file) = file {
            self.files.run(move |agent| files::identify(agent, id, &file));
        }
    }

    pub(super) fn library_unloaded(&mut self, id: u64, at: Millis, lingers: bool) {
        self.agent.outbox.edit(|ledger| {
            let Some(library) = ledger.facts().libraries.get(&id).cloned() else { return };
            ledger.put(Fact::Library(Library { unloaded_at: library.unloaded_at.or(Some(at)), lingers, ..library }));
            let unloaded = || ledger.facts().libraries.values().filter(|library| library.unloaded_at.is_some());
            let oldest =
                unloaded().min_by_key(|library| (library.lingers, library.unloaded_at)).map(|library| library.id);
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
    let is_fallback = library.unpacked && has_same_caller(library, &refusal.call);
    let requester = &refusal.requester.loader;
    (loader.id == requester.id && is_fallback) || (same_file_name && loader.lineage() == requester.lineage())
}

/// Whether this load is what a failed one was after: the same library in another place or a later generation, or the
/// next thing that the same code tried.
fn is_fallback_for(library: &Library, loader: &Loader, failure: &Failure) -> bool {
    let (requester, waited) = (&failure.requester.loader, library.loaded_at.checked_sub(failure.last_at));
    let patience = if library.unpacked { UNPACKING_LIMIT } else { NEXT_TRY_LIMIT };
    let is_same_thread = library.call.as_ref().is_some_and(|call| call.thread == failure.call.thread);
    let is_next_try = loader.id == requester.id
        && is_same_thread
        && has_same_caller(library, &failure.call)
        && waited <= Some(patience);
    let is_wanted =
        is_same_library(&library.path, &failure.wanted) && (is_same_thread || loader.lineage() == requester.lineage());
    failure.overcome_at.is_none() && waited.is_some() && (is_next_try || is_wanted)
}

fn has_same_caller(library: &Library, call: &Call) -> bool {
    let caller = |call: &Call| call.stack.first().map(|frame| frame.class.clone());
    library.call.as_ref().is_some_and(|own| caller(own) == caller(call))
}
