//! The conversation between an agent and a daemon.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::class_path::{Answer, Query};
use crate::facts::{Fact, Key, LoaderId};
use crate::leaks::Progress;
use crate::servers::Lore;

/// What `Agent_OnAttach` returns if the agent is there already, and reports to a daemon.
pub const ATTACHED_AND_CONNECTED: i32 = 20;

/// On each connect an agent sends `Hello`, every fact and `Synced`. Changes follow as they happen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "nearly every message is a fact")]
pub enum FromAgent {
    Hello(Hello),
    Fact(Fact),
    Forget(Key),
    Synced,
    /// Classes listed for a request, or, without one, followed as they load.
    Classes {
        request: Option<u64>,
        events: Vec<ClassEvent>,
    },
    /// A search is under way, which every open request is waiting for.
    Progress(Progress),
    /// Follows every fact that the request brought to light.
    Done {
        request: u64,
        error: Option<String>,
    },
    Answer {
        request: u64,
        answer: Answer,
    },
    /// With `exit=examine`: the last chance to ask for bytes. The JVM waits for `MayExit`.
    AboutToExit,
    /// The JVM exits in an orderly way.
    Bye,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    /// Tells this JVM from every other, whatever its pid.
    pub instance: u64,
    /// Counts its connections, so that a daemon that was frozen can tell the latest from abandoned ones.
    pub connection: u64,
    pub pid: u32,
    pub name: String,
    /// The name that the last daemon gave it, which it would like to keep.
    pub given_name: Option<String>,
    pub java_version: String,
    pub agent_version: String,
    pub java_home: String,
    pub temp_dir: String,
    /// The processor that it runs on, as Rust names it.
    pub machine: String,
    pub started_at: Millis,
    /// From the user's table of loaders.
    pub lore: Lore,
    /// With `log=stderr`.
    pub wants_log: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClassEvent {
    pub at: Option<Millis>,
    pub name: String,
    pub loader: LoaderId,
    pub source: Option<String>,
    pub prepared: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FromDaemon {
    Welcome {
        name: String,
    },
    FollowClasses(bool),
    Request {
        id: u64,
        request: Request,
    },
    Query {
        id: u64,
        query: Query,
    },
    MayExit,
    /// The daemon had no room for some facts, and now wants all of them and `Synced` again.
    Resend,
    /// Findings as text, for the JVM's standard error.
    Log(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Drain the queue and see which loaders have stopped.
    CatchUp,
    ListClasses,
    /// Search for what holds each stopped loader.
    Examine,
    /// That, after forced collections and with a walk of the whole heap at a safepoint.
    ExamineDeeply,
    /// From a later daemon. It still gets an answer.
    #[serde(other)]
    Unknown,
}
