//! Keeps the record of refused and failed loads, of unbound native methods, and of heals.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use loaderwatch_protocol::facts::{Library, LoaderId, LoaderState, Party, Refusal};
use loaderwatch_protocol::natives::{Failure, Heal, HealMode, Unbound, stem};
use loaderwatch_protocol::{Millis, now};

use super::records::{Failures, Heals, Refusals, UnboundMethods, fold, party, same_in};
use super::{MESSAGE_PAUSE, Observer};
use crate::capture::libraries::{self, Owned};
use crate::capture::link_errors::{Inspected, LinkError, Thrower, Words};
use crate::files;
use crate::heal::Attempt;
use crate::leaks::held_errors;
use crate::link_messages::{self, Message};

/// A constructor that has not finished by then has died, of a stack overflow for instance.
const MESSAGE_LIMIT: Millis = 5_000;
/// A thorough round waits this long for a constructor that is under way.
const THOROUGH_WAIT: Duration = Duration::from_millis(20);

impl Observer<'_> {
    /// Records the errors that have their messages by now, and lets go of them.
    pub(super) fn read_link_errors(&mut self, thorough: bool) {
        let tries = if thorough { THOROUGH_WAIT.div_duration_f32(MESSAGE_PAUSE) as u32 } else { 0 };
        for tried in 0..=tries {
            if self.unread_errors.is_empty() {
                return;
            }
            if tried > 0 {
                std::thread::sleep(MESSAGE_PAUSE);
            }
            for error in std::mem::take(&mut self.unread_errors) {
                let message = match &error.words {
                    Words::Of(error) => {
                        held_errors::note(self.jvm, error.get());
                        self.jvm.text_at(error.get(), "Throwable#detailMessage")
                    }
                    Words::Foreseen(message) => Some(message.clone()),
                };
                match message {
                    Some(message) => drop(self.record(error, message)),
                    None if now() < error.at + MESSAGE_LIMIT => self.unread_errors.push(error),
                    None => {}
                }
            }
        }
    }

    pub(super) fn party(&self, id: LoaderId, at: Millis) -> Option<Party> {
        self.agent.outbox.edit(|ledger| party(ledger.facts(), self.loaders.canonical(id), at))
    }

    /// An owner that was seen in this state. A stop is news to us, and worth an examination.
    fn owner(&mut self, id: LoaderId, state: LoaderState, at: Millis) -> Option<Party> {
        if state == LoaderState::Stopped {
            let id = self.loaders.canonical(id);
            self.agent.outbox.edit(|ledger| self.loaders.stop(ledger, id, at, false));
        }
        let mut owner = self.party(id, at)?;
        owner.loader.stopped_at = owner.loader.stopped_at.or((state == LoaderState::Stopped).then_some(at));
        owner.loader.collected_at = (state == LoaderState::Collected).then_some(at);
        Some(owner)
    }

    fn record(&mut self, LinkError { words, requester, call, at, thrower }: LinkError, message: String) -> Option<()> {
        drop(words);
        self.link_loader(requester);
        let requester = self.party(requester, at)?;
        match (thrower, link_messages::parse(&message)) {
            (Thrower::Jdk { owners, .. }, Message::Refused { path, still_loading }) => {
                let refusal = Refusal {
                    path: path.into(),
                    message: message.clone(),
                    requester,
                    call,
                    still_loading,
                    ..Refusal::default()
                };
                self.record_refusal(refusal, &owners, at);
            }
            (Thrower::Jdk { file, .. }, _) => {
                self.record_failure(Failure { message, requester, call, since: at, ..Failure::default() }, file, at)?
            }
            // Native code can throw this error too, with a message of its own.
            (Thrower::NativeMethod(unbound, overloaded), _)
                if message.contains(&format!("{}.{}(", unbound.class, unbound.method)) =>
            {
                self.record_unbound(Unbound { requester, call, ..*unbound }, overloaded, at);
            }
            (Thrower::NativeMethod(..), _) => {}
        }
        Some(())
    }

    fn record_refusal(&mut self, mut refusal: Refusal, owners: &[(Arc<Owned>, LoaderState)], at: Millis) {
        // OpenJ9 names a library as the application did.
        let by_name = || {
            owners
                .iter()
                .find(|(owned, _)| !Path::new(&refusal.path).is_absolute() && stem(owned.path()) == stem(&refusal.path))
        };
        if let Some((owned, state)) = owners.iter().find(|(owned, _)| owned.path() == refusal.path).or_else(by_name) {
            refusal.path = owned.path().into();
            let owner = self.owner(owned.library().loader, *state, at);
            self.has_stopped_owner |= owner.as_ref().is_some_and(|owner| owner.loader.state() == LoaderState::Stopped);
            refusal.owner = owner.map(|owner| (owner.clone(), Library { loader: owner.loader.id, ..owned.library() }));
        }
        let kind = |refusal: &Refusal| {
            let owner = refusal.owner.as_ref().map(|(owner, _)| &owner.loader);
            let owner = owner.map(|owner| (owner.lineage(), owner.state() == LoaderState::Running));
            (refusal.path.clone(), refusal.requester.loader.lineage(), owner, refusal.still_loading)
        };
        self.agent.outbox.edit(|ledger| fold(Refusals, ledger, refusal, at, same_in(kind), |_, _| {}));
    }

    fn record_failure(&mut self, mut failure: Failure, file: Option<Inspected>, at: Millis) -> Option<()> {
        let parent = |path: &str| {
            Path::new(path)
                .parent()
                .filter(|parent| parent.is_absolute())
                .map(|parent| parent.to_string_lossy().into_owned())
        };
        let mut needs = None;
        let folders: Vec<String> = match (file, link_messages::parse(&failure.message)) {
            (Some(Inspected { path, found, imports }), _) => {
                let folders = parent(&path).into_iter().chain(libraries::search_path(self.jvm));
                (failure.wanted, failure.file, needs) = (path, Some(found), imports);
                folders.collect()
            }
            (None, Message::NotOnPath(name)) => {
                failure.wanted = libloading::library_filename(name).to_string_lossy().into_owned();
                libraries::search_path(self.jvm)
            }
            (None, Message::NoFile(path)) => {
                failure.wanted = path.into();
                parent(path).into_iter().collect()
            }
            (None, _) => return None,
        };
        let kind =
            |failure: &Failure| (failure.wanted.clone(), failure.requester.loader.lineage(), failure.message.clone());
        let inherit = |failure: &mut Failure, earlier: &Failure| {
            (failure.folders, failure.dependency) = (earlier.folders.clone(), earlier.dependency.clone());
            // The JDK skips a second load of the fallback, so we would not see that work again.
            if failure.requester.loader.id == earlier.requester.loader.id {
                (failure.since, failure.overcome_at) = (earlier.since, earlier.overcome_at);
            }
        };
        let (id, count) = self.agent.outbox.edit(|ledger| fold(Failures, ledger, failure, at, same_in(kind), inherit));
        if count.is_power_of_two() {
            self.files.run(move |agent| files::look_into(agent, id, needs.unwrap_or_default(), folders));
        }
        Some(())
    }

    fn record_unbound(&mut self, unbound: Unbound, overloaded: String, at: Millis) {
        let symbols = [unbound.symbol.clone(), overloaded];
        let kind = |unbound: &Unbound| (unbound.symbol.clone(), unbound.requester.loader.lineage());
        let mut is_new_loader = false;
        let inherit = |unbound: &mut Unbound, earlier: &Unbound| {
            is_new_loader = unbound.requester.loader.id != earlier.requester.loader.id;
            unbound.exported_by.clone_from(&earlier.exported_by);
        };
        let (id, count) =
            self.agent.outbox.edit(|ledger| fold(UnboundMethods, ledger, unbound, at, same_in(kind), inherit));
        if is_new_loader || count.is_power_of_two() {
            self.files.run(move |agent| files::find_exporters(agent, id, &symbols));
        }
    }

    pub(super) fn record_heal(
        &mut self,
        Attempt { heal, requester, owner: (owner, state), at }: Attempt,
    ) -> Option<()> {
        let heal = Heal { requester: self.party(requester, at)?, owner: self.owner(owner, state, at), ..heal };
        // A copy must not hide what holds a stopped owner.
        self.has_stopped_owner |= state == LoaderState::Stopped && heal.by == Some(HealMode::Copy);
        let kind = |heal: &Heal| (heal.path.clone(), heal.requester.loader.lineage(), heal.by);
        self.agent.outbox.edit(|ledger| fold(Heals, ledger, heal, at, same_in(kind), |_, _| {}));
        Some(())
    }
}
