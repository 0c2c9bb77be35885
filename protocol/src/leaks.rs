//! What a search for the holders of stopped loaders has found.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::causes;
use crate::facts::{Frame, LoaderId};

/// One collection can leave a clean loader to a finalizer, so it takes two to prove a leak.
pub const COLLECTIONS_FOR_PROOF: u32 = 2;
/// How long a server's worker may take to end a request for a stopped application.
const REQUEST_ALLOWANCE: Millis = 60 * 1000;
/// Tomcat renews as few as one idle thread a minute.
const RENEWAL_ALLOWANCE: Millis = 15 * 60 * 1000;

/// The `field` of a hop to an array's element, an object's class, a class's loader, and a loader's class.
pub const ELEMENT: &str = "[]";
pub const ITS_CLASS: &str = "<class>";
pub const ITS_LOADER: &str = "<loader>";
pub const DEFINED_CLASS: &str = "<defined>";
/// The `field` of a hop that stands for `repeats` others, in the middle of a very long chain.
pub const GAP: &str = "...";

/// A stopped loader that has been examined. Its id is the loader's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suspect {
    pub id: LoaderId,
    pub holders: Vec<Holder>,
    /// Why there may be more holders than these.
    pub cut_short: Option<String>,
    /// Why no canary tells whether it outlives collections.
    pub no_canary: Option<String>,
    /// Collections that unloaded classes and left it alive, up to [`COLLECTIONS_FOR_PROOF`].
    pub survived: u32,
    pub metaspace_bytes: Option<u64>,
    pub examined_at: Millis,
}

impl Suspect {
    /// The holders that will not let go by themselves.
    pub fn lasting_holders(&self, stopped_at: Millis) -> impl Iterator<Item = &Holder> {
        self.holders.iter().filter(move |holder| !holder.is_soft && self.reprieve(holder, stopped_at).is_none())
    }

    /// Why a strong holder is expected to let go by itself.
    pub fn reprieve(&self, holder: &Holder, stopped_at: Millis) -> Option<Reprieve> {
        let (held_for, (cause, _)) = (holder.seen_at.saturating_sub(stopped_at), causes::classify(holder));
        // Until a request ends, the server and its libraries refer to the application from all sorts of places.
        let is_in_request = || cause.until_request_ends || self.holders.iter().any(Holder::is_at_work);
        match () {
            () if cause.is_bounded => Some(Reprieve::Bounded),
            () if held_for < REQUEST_ALLOWANCE && is_in_request() => Some(Reprieve::Request),
            () if held_for < RENEWAL_ALLOWANCE && holder.root.pool == Pool::Renewing => Some(Reprieve::Renewal),
            () if cause.until_collection && self.survived < COLLECTIONS_FOR_PROOF => Some(Reprieve::Collection),
            () => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reprieve {
    Renewal,
    Request,
    Collection,
    /// It may stay, but later generations do not pile up behind it.
    Bounded,
}

/// One chain of references into a stopped loader, standing for all that the same fix would cut.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holder {
    pub root: Root,
    pub hops: Vec<Hop>,
    pub is_soft: bool,
    /// Another stopped loader that the chain runs through, for want of a direct one.
    pub through: Option<LoaderId>,
    /// The loader of the chain's last object: the suspect, or one below it.
    pub loader: LoaderId,
    pub ends_at_loader: bool,
    /// The jar or folder of the last object's class.
    pub source: Option<String>,
    pub references: u64,
    /// The first few of the classes held, and of the threads that hold them.
    pub classes: Vec<String>,
    pub threads: Vec<String>,
    pub thread_count: u64,
    pub seen_at: Millis,
}

impl Holder {
    /// Whether it is a server's worker that is still at work for the suspect.
    fn is_at_work(&self) -> bool {
        let is_context_loader = self.hops.first().is_some_and(|hop| hop.field == "contextClassLoader");
        matches!(self.root.pool, Pool::Serving | Pool::Renewing)
            && (self.root.kind.is_stack() || is_context_loader)
            && !self.is_bounded()
    }

    pub fn is_bounded(&self) -> bool {
        causes::classify(self).0.is_bounded
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Root {
    pub kind: RootKind,
    /// The class of the object that the chain starts from.
    pub class: String,
    pub thread: Option<String>,
    pub frame: Option<Frame>,
    pub pool: Pool,
    /// Only a walk of the whole heap shows it.
    pub needs_heap_walk: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RootKind {
    Class,
    Thread,
    /// A hook that the JVM's exit has just started.
    ShutdownHook,
    StackLocal,
    RunningCode,
    JniGlobal,
    ConstantPool,
    #[default]
    #[serde(other)]
    Jvm,
}

impl RootKind {
    /// Whether field reads alone can find it.
    pub fn needs_no_pause(self) -> bool {
        matches!(self, RootKind::Class | RootKind::Thread | RootKind::ShutdownHook)
    }

    pub fn is_stack(self) -> bool {
        matches!(self, RootKind::StackLocal | RootKind::RunningCode)
    }
}

/// What is known about the pool of a root's thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pool {
    /// The server will replace this worker.
    Renewing,
    /// A server's worker that will stay.
    Serving,
    /// An executor or timer that no code outside the suspect refers to.
    Orphaned,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hop {
    /// The class that declares the field, with its loader and its jar.
    pub owner: String,
    pub loader: LoaderId,
    pub source: Option<String>,
    pub field: String,
    pub is_static: bool,
    /// The class of the object that the hop leads to, or `class X` for a class itself.
    pub class: String,
    /// What tells that object from its kind: a thread's name, an MBean's, a ThreadLocal's field.
    pub name: Option<String>,
    /// How many more times the same hop follows.
    pub repeats: u32,
}

impl Hop {
    pub fn is_field(&self) -> bool {
        !self.owner.is_empty()
    }

    /// No other kind of reference is ever followed to its referent.
    pub fn is_soft(&self) -> bool {
        self.owner == "java.lang.ref.Reference" && self.field == "referent"
    }

    pub fn is_jdks(&self) -> bool {
        !self.is_field() || is_jdk_class(&self.owner, self.loader)
    }
}

pub fn is_jdk_class(name: &str, loader: LoaderId) -> bool {
    loader == crate::facts::BOOTSTRAP || name.starts_with("java.")
}

/// The latest search. There is only ever one, under the id zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Examination {
    pub id: u64,
    pub at: Millis,
    pub duration_ms: f64,
    pub first_holder_ms: Option<f64>,
    pub objects: u64,
    pub memory_bytes: u64,
    /// How long the JVM stood still for the pass over JNI references and stacks, if there was one.
    pub roots_stall_ms: Option<f64>,
    pub cut_short: Option<String>,
    pub metaspace: Option<Metaspace>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metaspace {
    pub used: u64,
    /// What `used` can reach before either of the JVM's two limits ends it.
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub objects: u64,
    pub first_holder: Option<Holder>,
}
