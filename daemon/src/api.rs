//! What a command and the daemon say to each other: one query, then replies until `End` or `Failed`.

use serde::{Deserialize, Serialize};

use crate::class_path::which::Whereabouts;
use crate::report::Report;
use crate::timeline::Event;

#[derive(Debug, Serialize, Deserialize)]
pub struct Query {
    pub jvm: Option<String>,
    pub ask: Ask,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ask {
    Which(String),
    /// The report, after the agents have caught up.
    Report,
    /// The report, after the agents have examined their JVMs.
    Check {
        deep: bool,
    },
    Events {
        follow: bool,
        classes: bool,
    },
    /// The way into the web page. With `reset`, the user's earlier token stops working.
    Pass {
        reset: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Pass {
    /// Where the daemon serves HTTP, such as `http://127.0.0.1:10719`.
    pub origin: String,
    pub token: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Report(Report),
    Which(Whereabouts),
    Events(Vec<Event>),
    Pass(Pass),
    /// Shows each side that the other is still there.
    Heartbeat,
    /// What a search has found so far.
    Progress(String),
    Failed(String),
    End,
}
