//! Wording that several diagnoses share.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Call, Library, Loader};

use crate::class_path::Copy;
use crate::model::Jvm;
use crate::names;
use crate::report::Evidence;

/// People get this many frames. Programs get all that the agent kept.
const FRAMES_SHOWN: usize = 4;

pub fn item(label: &str, lines: impl IntoIterator<Item = String>) -> Evidence {
    Evidence { label: label.into(), lines: lines.into_iter().collect() }
}

pub fn loader_with_state(loader: &Loader, now: Millis) -> String {
    let state = match (loader.stopped_at, loader.collected_at) {
        (_, Some(at)) => format!("collected {}", names::ago(at, now)),
        (Some(at), None) if at == loader.born_at => "stopped before the agent first saw it".into(),
        (Some(at), None) => format!("stopped {}", names::ago(at, now)),
        (None, None) => "running".into(),
    };
    format!("{}, {state}", names::loader_with_generation(loader))
}

/// `did` reads like "loaded the library".
pub fn call(did: &str, call: Option<&Call>) -> Vec<String> {
    let Some(call) = call else { return vec![format!("{did} before the agent started")] };
    let frames = call.stack.iter().take(FRAMES_SHOWN).map(|frame| format!("  at {}", names::frame(frame)));
    std::iter::once(format!("{did} on thread \"{}\"", call.thread)).chain(frames).collect()
}

/// A loader, and what it `did`.
pub fn party(label: &str, loader: &Loader, did: &str, its_call: Option<&Call>, now: Millis) -> Evidence {
    item(label, std::iter::once(loader_with_state(loader, now)).chain(call(did, its_call)))
}

pub fn copy(jvm: &Jvm, copy: &Copy) -> String {
    names::copy(
        copy,
        &jvm.facts.loaders.get(&copy.loader).map_or("a loader that is gone".into(), names::loader_with_generation),
    )
}

pub fn place_of(call: Option<&Call>) -> String {
    call.and_then(|call| call.stack.first()).map_or("the place that loads it".into(), names::frame)
}

/// The jar that has a library's native methods.
pub fn jar_of(library: Option<&Library>) -> String {
    let source = library.and_then(|library| library.natives_from.as_deref()).map(names::location);
    match source {
        Some(folder) if folder.ends_with(std::path::is_separator) => {
            format!("the classes with the native methods (now in {folder})")
        }
        Some(jar) => names::file_name(&jar).into(),
        None => "the jar with the native methods".into(),
    }
}
