//! The one document that every output shows. Saved reports are stored data: fields may be added, never changed.

mod leaks;

use std::collections::BTreeMap;

use jiff::Timestamp;
use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Call, Library, Loader, LoaderId, LoaderState, PartState, Role};
use loaderwatch_protocol::natives::HealMode;
use serde::{Deserialize, Serialize};

pub use self::leaks::*;
use crate::class_path::{Copy, Shadow};
use crate::diagnose::verdict;
use crate::model::{Jvm, Status};
use crate::{diagnose, names};

pub const SCHEMA: u32 = 1;
/// More modules than this are folded away.
pub const FEW_MODULES: usize = 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub schema: u32,
    #[serde(default)]
    pub created_at: Timestamp,
    pub jvms: Vec<JvmReport>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JvmReport {
    pub pid: u32,
    pub name: String,
    pub status: Status,
    pub java: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub agent: AgentReport,
    pub loaders: Vec<LoaderReport>,
    pub libraries: Vec<LibraryReport>,
    pub findings: Vec<Finding>,
    /// The latest search for the holders of stopped loaders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub examination: Option<ExaminationReport>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentReport {
    pub version: String,
    pub parts: BTreeMap<String, PartState>,
    /// Fields that a table of loaders names, and a loader does not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<String>,
    pub events_dropped: u64,
    pub resyncs: u64,
    pub heal: Option<HealMode>,
    /// Why this report may be behind the JVM.
    pub stale: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoaderReport {
    pub id: LoaderId,
    pub parent: Option<LoaderId>,
    pub name: Option<String>,
    pub class: String,
    pub description: String,
    pub role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The loaders that it asks besides its parent, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub delegates: Vec<LoaderId>,
    pub app: Option<String>,
    pub generation: u32,
    pub state: LoaderState,
    pub classes: u64,
    pub prepared: u64,
    pub class_path: Vec<String>,
    pub born_at: Timestamp,
    pub stopped_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LibraryState {
    #[default]
    Loaded,
    Unloaded,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LibraryReport {
    pub path: String,
    pub loader: LoaderId,
    pub state: LibraryState,
    /// Also true for an unloaded library that the system has kept, with its static state.
    pub mapped: bool,
    pub bytes: Option<u64>,
    pub jdk: bool,
    pub loaded_at: Timestamp,
    pub thread: Option<String>,
    pub stack: Vec<String>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    #[default]
    Info,
    Warning,
    Error,
}

/// What the owner of a library is to the loader that was refused it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Predecessor,
    Sibling,
    Ancestor,
    Descendant,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub kind: String,
    pub severity: Severity,
    pub summary: String,
    pub fix: String,
    pub fingerprint: String,
    pub count: u64,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    /// Only the report of a JVM that has ended lists what is resolved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resolved: bool,
    /// For people. The fields below say the same for programs.
    pub evidence: Vec<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<Relation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Involved>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester: Option<Involved>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The latest of the `loaders` that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loader: Option<Involved>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loaders: Vec<LoaderId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holders: Option<Vec<HolderReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<Copies>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healed_by: Option<HealMode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thrown: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copies_of_class: Vec<Copy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Shadow>,
    /// The comment with which it was accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Copies {
    pub paths: Vec<String>,
    pub bytes_each: Option<u64>,
    pub bytes: Option<u64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub label: String,
    pub lines: Vec<String>,
}

/// A loader that a finding is about, and the call that it made.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Involved {
    #[serde(flatten)]
    pub loader: LoaderReport,
    pub thread: Option<String>,
    pub stack: Vec<String>,
}

pub fn timestamp(millis: Millis) -> Timestamp {
    i64::try_from(millis).ok().and_then(|millis| Timestamp::from_millisecond(millis).ok()).unwrap_or_default()
}

/// An enum's name as JSON has it.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

fn stack(call: Option<&Call>) -> Vec<String> {
    call.iter().flat_map(|call| &call.stack).map(names::frame).collect()
}

impl Report {
    pub fn new(jvms: Vec<JvmReport>, now: Millis) -> Report {
        Report { schema: SCHEMA, created_at: timestamp(now), jvms }
    }
}

impl JvmReport {
    pub fn new(jvm: &Jvm, now: Millis) -> JvmReport {
        let health = &jvm.facts.health;
        let with_verdict = |loader: &Loader| LoaderReport {
            verdict: verdict::judge(jvm, loader.id).map(|judged| judged.verdict),
            ..LoaderReport::new(loader)
        };
        JvmReport {
            pid: jvm.pid,
            name: jvm.name.clone(),
            status: jvm.status,
            java: jvm.hello.java_version.clone(),
            started_at: timestamp(jvm.hello.started_at),
            ended_at: jvm.ended_at.map(timestamp),
            agent: AgentReport {
                version: jvm.hello.agent_version.clone(),
                parts: health.parts.clone(),
                mismatches: health.mismatches.clone(),
                events_dropped: health.events_dropped,
                resyncs: health.resyncs,
                heal: health.heal,
                stale: None,
            },
            loaders: jvm.facts.loaders.values().map(with_verdict).collect(),
            libraries: jvm.facts.libraries.values().map(|library| LibraryReport::new(jvm, library)).collect(),
            findings: diagnose::findings(jvm, now),
            examination: jvm.examination().map(ExaminationReport::new),
        }
    }

    pub fn worst(&self) -> Option<Severity> {
        self.findings.iter().filter(|finding| finding.ignored.is_none()).map(|finding| finding.severity).max()
    }

    /// Whether something other than the user's own choice has kept a part of the JVM from view.
    pub fn is_impaired(&self) -> bool {
        self.loaders.iter().any(|loader| loader.verdict == Some(Verdict::Undetermined))
            || self.agent.stale.is_some()
            || self.agent.parts.values().any(|part| matches!(part, PartState::Failed(_)))
    }
}

impl LoaderReport {
    pub fn new(loader: &Loader) -> LoaderReport {
        LoaderReport {
            id: loader.id,
            parent: loader.parent,
            name: loader.name.clone(),
            class: loader.class.clone(),
            description: names::loader_with_generation(loader),
            role: loader.role,
            server: loader.server.clone(),
            delegates: loader.delegates.clone(),
            app: loader.app.clone(),
            generation: loader.generation,
            state: loader.state(),
            classes: loader.defined,
            prepared: loader.prepared,
            class_path: loader.class_path.iter().map(|entry| names::location(entry)).collect(),
            born_at: timestamp(loader.born_at),
            stopped_at: loader.stopped_at.map(timestamp),
            verdict: None,
        }
    }
}

impl LibraryReport {
    fn new(jvm: &Jvm, library: &Library) -> LibraryReport {
        LibraryReport {
            path: library.path.clone(),
            loader: library.loader,
            state: if library.unloaded_at.is_some() { LibraryState::Unloaded } else { LibraryState::Loaded },
            mapped: library.unloaded_at.is_none() || library.lingers,
            bytes: library.content.map(|content| content.bytes),
            jdk: jvm.is_jdk_library(library),
            loaded_at: timestamp(library.loaded_at),
            thread: library.call.as_ref().map(|call| call.thread.clone()),
            stack: stack(library.call.as_ref()),
        }
    }
}

impl Involved {
    pub fn new(loader: &Loader, call: Option<&Call>) -> Involved {
        Involved { loader: LoaderReport::new(loader), thread: call.map(|call| call.thread.clone()), stack: stack(call) }
    }
}
