//! What an agent knows about its JVM. The agent holds the original, and a daemon holds a mirror.
//!
//! Each fact is sent whole and replaces the one with its key, so a message that repeats changes nothing.

use std::collections::{BTreeMap, BTreeSet};

pub use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::class_path::LinkageError;
use crate::leaks::{Examination, Suspect};
use crate::natives::{Failure, Heal, HealMode, Unbound};

pub type LoaderId = u64;
pub const BOOTSTRAP: LoaderId = 1;
/// This many live generations of a loader that never says it has stopped are worth a look.
pub const PILE: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// One of the JDK's own, which lives as long as the JVM.
    Builtin,
    /// An application that a server deploys and reloads.
    Deployment,
    /// A module or bundle, which its server holds until it replaces it.
    Module,
    /// Made in numbers on behalf of its parent: one per JSP, or per reflective method.
    Helper,
    #[default]
    #[serde(other)]
    Plain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoaderState {
    #[default]
    Running,
    Stopped,
    Collected,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Loader {
    pub id: LoaderId,
    pub parent: Option<LoaderId>,
    pub class: String,
    pub role: Role,
    /// The id of its server in the server table.
    pub server: Option<String>,
    /// What its users call one of its kind, such as "bundle".
    pub noun: Option<String>,
    pub name: Option<String>,
    /// The end of a deployment's name that tells it from parallel versions, or a bundle's version.
    pub version: Option<String>,
    /// The loaders that it asks besides its parent, in order. It is among them if it does not come first.
    pub delegates: Vec<LoaderId>,
    /// The application that it deploys or works for: the same for all generations and parallel versions.
    pub app: Option<String>,
    /// The first entries, as URLs or paths.
    pub class_path: Vec<String>,
    pub first_class: Option<String>,
    /// Counts from 1 among the loaders of one lineage.
    pub generation: u32,
    pub born_at: Millis,
    pub stopped_at: Option<Millis>,
    pub stopped_by_shutdown: bool,
    /// For a loader that does not tell of its stop: when so many had followed it that it became a suspect.
    pub outnumbered_at: Option<Millis>,
    pub collected_at: Option<Millis>,
    pub defined: u64,
    pub prepared: u64,
    /// The other ids that its tag may hold, if two threads met it at once. Only the agent needs them.
    #[serde(skip)]
    pub aliases: Vec<LoaderId>,
}

impl Loader {
    pub fn state(&self) -> LoaderState {
        match (self.collected_at, self.stopped_at) {
            (Some(_), _) => LoaderState::Collected,
            (None, Some(_)) => LoaderState::Stopped,
            (None, None) => LoaderState::Running,
        }
    }

    /// Whether its life ends with its parent's: it is a helper, or part of the same application.
    pub fn stops_with(&self, parent: &Loader) -> bool {
        self.role == Role::Helper || (parent.app.is_some() && (self.role != Role::Deployment || self.app == parent.app))
    }

    /// Since when it should be on its way out.
    pub fn ended_at(&self) -> Option<Millis> {
        self.stopped_at.or(self.outnumbered_at)
    }

    /// Whether a server holds it for as long as it runs.
    pub fn is_managed(&self) -> bool {
        matches!(self.role, Role::Deployment | Role::Module)
    }

    /// Whether nothing but its successors can tell that it is done with.
    pub fn can_pile_up(&self) -> bool {
        self.role == Role::Plain && self.app.is_none() && self.state() == LoaderState::Running
    }

    /// Equal for loaders that load the same thing, one after another or side by side.
    pub fn lineage(&self) -> String {
        let (app, class) = (self.app.as_deref().unwrap_or_default(), &self.class);
        match &self.name {
            Some(name) if self.role == Role::Deployment => {
                self.version.as_ref().and_then(|version| name.strip_suffix(version)).unwrap_or(name).to_owned()
            }
            Some(name) => format!("{app} {class} {name}"),
            None if self.class_path.is_empty() => {
                format!("{app} {class} {}", self.first_class.as_deref().unwrap_or(""))
            }
            None => format!("{app} {class} {}", self.class_path.join(" ")),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub class: String,
    pub method: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub is_native: bool,
}

/// The call that loaded a library, or that failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub thread: String,
    /// From the caller outwards, without the JDK's own loading frames.
    pub stack: Vec<Frame>,
    /// The jar or folder of the calling class.
    pub source: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    pub id: u64,
    pub path: String,
    pub loader: LoaderId,
    /// Missing for a library that was loaded before the agent started.
    pub call: Option<Call>,
    /// The jar or folder that has its native methods, once one of them has been bound.
    pub natives_from: Option<String>,
    /// The class of that first method.
    pub natives_class: Option<String>,
    pub content: Option<Content>,
    /// The JVM has unloaded it, but the system has kept it mapped, with its static state.
    pub lingers: bool,
    /// The file was written after its loader was made.
    pub unpacked: bool,
    pub loaded_at: Millis,
    pub unloaded_at: Option<Millis>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub hash: u64,
    pub bytes: u64,
}

/// A loader as it was at one moment, kept so that a record outlives the loaders that it names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Party {
    pub loader: Loader,
    /// With the loaders that it or they delegate to.
    pub ancestors: Vec<LoaderId>,
}

/// The JVM refused a library to one loader because another owns it. Repeats between the same two
/// lineages fold into one record, which describes the latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Refusal {
    pub id: u64,
    pub path: String,
    /// The JVM's own words.
    pub message: String,
    pub requester: Party,
    pub call: Call,
    /// The owner and its load. Missing if the agent never saw either.
    pub owner: Option<(Party, Library)>,
    /// The owner was still inside its own load.
    pub still_loading: bool,
    pub count: u64,
    pub first_at: Millis,
    pub last_at: Millis,
    /// When the requester, or a later generation of it, got the library after all.
    pub overcome_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartState {
    On,
    Off,
    Failed(String),
    /// This kind of JVM lacks what it needs.
    Unsupported(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    pub parts: BTreeMap<String, PartState>,
    /// What the server table asks for and a loader does not have.
    pub mismatches: Vec<String>,
    pub events_dropped: u64,
    pub resyncs: u64,
    pub heal: Option<HealMode>,
}

/// A failed lookup of a class that no loader has defined.
pub type Probe = LinkageError;

/// Declares each kind of fact once: its record type, its key, and its table in [`Facts`].
macro_rules! facts {
    ($($kind:ident in $table:ident: $map:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[allow(clippy::large_enum_variant, reason = "a fact lives only between a table and the wire")]
        pub enum Fact { Health(Health), $($kind($kind)),* }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Key { Health, $($kind(u64)),* }

        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Facts {
            pub health: Health,
            $(pub $table: $map<u64, $kind>),*
        }

        impl Fact {
            pub fn key(&self) -> Key {
                match self {
                    Fact::Health(_) => Key::Health,
                    $(Fact::$kind(record) => Key::$kind(record.id)),*
                }
            }
        }

        impl Facts {
            /// Stores a fact and returns the one that it replaces.
            pub fn put(&mut self, fact: Fact) -> Option<Fact> {
                match fact {
                    Fact::Health(health) => Some(Fact::Health(std::mem::replace(&mut self.health, health))),
                    $(Fact::$kind(record) => self.$table.insert(record.id, record).map(Fact::$kind)),*
                }
            }

            pub fn get(&self, key: Key) -> Option<Fact> {
                match key {
                    Key::Health => Some(Fact::Health(self.health.clone())),
                    $(Key::$kind(id) => self.$table.get(&id).cloned().map(Fact::$kind)),*
                }
            }

            pub fn forget(&mut self, key: Key) {
                match key {
                    Key::Health => {}
                    $(Key::$kind(id) => drop(self.$table.remove(&id))),*
                }
            }

            pub fn keys(&self) -> impl Iterator<Item = Key> {
                std::iter::once(Key::Health)$(.chain(self.$table.keys().map(|id| Key::$kind(*id))))*
            }
        }
    };
}

// A short table is a sorted list, because each kind of tree adds 10 KB to the agent.
facts! {
    Loader in loaders: BTreeMap,
    Library in libraries: LiteMap,
    Refusal in refusals: LiteMap,
    Failure in failures: LiteMap,
    Unbound in unbound: LiteMap,
    Heal in heals: LiteMap,
    LinkageError in linkage_errors: LiteMap,
    Probe in probes: LiteMap,
    Suspect in suspects: BTreeMap,
    Examination in examinations: LiteMap,
}

impl Facts {
    /// Whether a loader should be gone by now, on its own account and not as a part of a stopped parent.
    pub fn is_suspect(&self, loader: &Loader) -> bool {
        let parent = loader.parent.and_then(|parent| self.loaders.get(&parent));
        loader.ended_at().is_some()
            && loader.collected_at.is_none()
            && !loader.stopped_by_shutdown
            && !parent.is_some_and(|parent| parent.stopped_at.is_some() && loader.stops_with(parent))
    }

    /// The nearest suspect among a loader and its ancestors.
    pub fn suspect_of(&self, id: LoaderId) -> Option<&Loader> {
        self.ancestry(id).find(|loader| self.is_suspect(loader))
    }

    /// A loader and its ancestors, each followed by those that it delegates to.
    pub fn sources(&self, id: LoaderId) -> Vec<LoaderId> {
        let with_delegates = |loader: &Loader| [&[loader.id], &loader.delegates[..]].concat();
        let mut seen = BTreeSet::new();
        self.ancestry(id).flat_map(with_delegates).filter(|id| seen.insert(*id)).collect()
    }

    /// A loader, then its parent, and so on up.
    pub fn ancestry(&self, id: LoaderId) -> impl Iterator<Item = &Loader> {
        // The bound keeps a corrupt mirror from looping.
        std::iter::successors(self.loaders.get(&id), |loader| self.loaders.get(&loader.parent?))
            .take(self.loaders.len())
    }
}
