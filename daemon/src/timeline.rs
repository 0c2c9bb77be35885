//! Events, derived from facts, so that a daemon that starts late tells the same history.

use jiff::Timestamp;
use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::Fault;
use loaderwatch_protocol::facts::{Fact, LoaderId, Role};
use loaderwatch_protocol::messages::ClassEvent;
use loaderwatch_protocol::natives::Heal;
use serde::{Deserialize, Serialize};

use crate::model::{Jvm, Status};
use crate::names;
use crate::report::{timestamp, word};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// Missing for a class that was loaded before anyone asked.
    pub at: Option<Timestamp>,
    pub jvm: String,
    pub pid: u32,
    pub kind: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loader: Option<LoaderId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

fn event(jvm: &Jvm, at: Option<Millis>, kind: &str, text: String) -> Event {
    Event { at: at.map(timestamp), jvm: jvm.name.clone(), pid: jvm.pid, kind: kind.into(), text, ..Event::default() }
}

fn loader_name(jvm: &Jvm, id: LoaderId) -> String {
    jvm.facts.loaders.get(&id).map_or("a loader that has been collected".into(), names::loader_with_generation)
}

/// All that a fact says has happened.
fn told_by(jvm: &Jvm, fact: &Fact) -> Vec<Event> {
    let (moments, text, loader, library) = match fact {
        Fact::Loader(loader)
            if matches!(loader.role, Role::Deployment | Role::Plain)
                || (loader.role == Role::Module && (loader.generation > 1 || loader.stopped_at.is_some())) =>
        {
            let moments = vec![
                ("loader_started", Some(loader.born_at)),
                ("loader_stopped", loader.stopped_at),
                ("loader_collected", loader.collected_at),
            ];
            (moments, names::loader_with_generation(loader), loader.id, None)
        }
        Fact::Library(library) if !jvm.is_jdk_library(library) => {
            let moments = vec![("library_loaded", Some(library.loaded_at)), ("library_unloaded", library.unloaded_at)];
            (
                moments,
                format!("{} by {}", library.path, loader_name(jvm, library.loader)),
                library.loader,
                Some(&library.path),
            )
        }
        Fact::Refusal(refusal) => {
            let requester = &refusal.requester.loader;
            let mut text = format!("{} refused to {}", refusal.path, names::loader_with_generation(requester));
            if let Some((owner, _)) = &refusal.owner {
                text += &format!("; owned by {}", names::loader_with_generation(&owner.loader));
            }
            if refusal.count > 1 {
                text += &format!(" (refusal {} of this kind)", refusal.count);
            }
            (vec![("native_conflict", Some(refusal.last_at))], text, requester.id, Some(&refusal.path))
        }
        Fact::Failure(failure) => {
            let (requester, message) = (&failure.requester.loader, &failure.message);
            let text = format!("{} in {}: {message}", failure.wanted, names::loader_with_generation(requester));
            (vec![("library_failed", Some(failure.last_at))], text, requester.id, Some(&failure.wanted))
        }
        Fact::Unbound(unbound) => {
            let requester = &unbound.requester.loader;
            let text = format!("{}.{} in {}", unbound.class, unbound.method, names::loader_with_generation(requester));
            (vec![("method_unbound", Some(unbound.last_at))], text, requester.id, None)
        }
        Fact::LinkageError(error) if error.fault != Fault::NotFound => {
            let requester = &error.requester.loader;
            let text =
                format!("{} about {} in {}", error.thrown, error.class, names::loader_with_generation(requester));
            (vec![("linkage_error", Some(error.last_at))], text, requester.id, None)
        }
        Fact::Heal(heal @ Heal { by: Some(by), .. }) => {
            let requester = &heal.requester.loader;
            let text = format!("{} for {}, by heal={}", heal.path, names::loader_with_generation(requester), word(by));
            (vec![("native_healed", Some(heal.last_at))], text, requester.id, Some(&heal.path))
        }
        _ => return Vec::new(),
    };
    let happened = moments.into_iter().filter(|(_, at)| at.is_some());
    happened
        .map(|(kind, at)| Event {
            loader: Some(loader),
            library: library.cloned(),
            ..event(jvm, at, kind, text.clone())
        })
        .collect()
}

/// What a fact tells that its earlier form did not.
pub fn news(jvm: &Jvm, earlier: Option<&Fact>, fact: &Fact) -> Vec<Event> {
    let old = earlier.map(|earlier| told_by(jvm, earlier)).unwrap_or_default();
    told_by(jvm, fact).into_iter().filter(|event| !old.contains(event)).collect()
}

pub fn start(jvm: &Jvm) -> Event {
    event(jvm, Some(jvm.hello.started_at), "jvm_started", format!("pid {}, Java {}", jvm.pid, jvm.hello.java_version))
}

pub fn end(jvm: &Jvm) -> Option<Event> {
    match jvm.status {
        Status::Running => None,
        Status::Exited => Some(event(jvm, jvm.ended_at, "jvm_exited", format!("pid {}", jvm.pid))),
        Status::Lost => Some(event(jvm, jvm.ended_at, "jvm_lost", format!("pid {} was killed, or crashed", jvm.pid))),
    }
}

pub fn history(jvm: &Jvm) -> impl Iterator<Item = Event> {
    let told = jvm.facts.keys().filter_map(|key| jvm.facts.get(key)).flat_map(|fact| told_by(jvm, &fact));
    std::iter::once(start(jvm)).chain(told).chain(end(jvm))
}

pub fn classes(jvm: &Jvm, classes: &[ClassEvent]) -> Vec<Event> {
    let mut events = Vec::with_capacity(classes.len());
    for run in classes.chunk_by(|one, next| (one.loader, &one.source) == (next.loader, &next.source)) {
        let (loader, source) = (run[0].loader, run[0].source.as_deref().map(names::location));
        let from = source.as_ref().map(|source| format!(" from {source}")).unwrap_or_default();
        let origin = format!(" in {}{from}", loader_name(jvm, loader));
        events.extend(run.iter().map(|class| {
            let kind = if class.prepared { "class_prepared" } else { "class_loaded" };
            let event = event(jvm, class.at, kind, [class.name.as_str(), &origin].concat());
            Event { loader: Some(loader), class: Some(class.name.clone()), source: source.clone(), ..event }
        }));
    }
    events
}
