//! What a report says about stopped loaders.

use jiff::Timestamp;
use loaderwatch_protocol::leaks::{Examination, RootKind};
use serde::{Deserialize, Serialize};

use super::timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Leaked,
    /// Strongly, but by something that is expected to let go.
    HeldForNow,
    SoftlyHeld,
    AwaitingCollection,
    Undetermined,
    /// Of a loader that does not tell of its stop: it is held, and so are many later generations.
    PilingUp,
}

impl Verdict {
    pub const ALL: [Verdict; 6] = [
        Verdict::Leaked,
        Verdict::HeldForNow,
        Verdict::SoftlyHeld,
        Verdict::AwaitingCollection,
        Verdict::Undetermined,
        Verdict::PilingUp,
    ];
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HolderReport {
    pub cause: String,
    pub what: String,
    pub fix: String,
    pub fingerprint: String,
    pub root: RootKind,
    pub soft: bool,
    /// Why it is expected to let go by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lets_go: Option<String>,
    pub references: u64,
    pub thread_count: u64,
    pub threads: Vec<String>,
    pub chain: Vec<Link>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Of the object that it leads to.
    pub class: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    pub generations: u64,
    pub classes: u64,
    pub metaspace_bytes: u64,
    pub metaspace_measured: bool,
    pub redeploys_left: Option<u64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExaminationReport {
    pub at: Timestamp,
    pub duration_ms: f64,
    pub first_holder_ms: Option<f64>,
    pub objects: u64,
    pub memory_bytes: u64,
    pub roots_stall_ms: Option<f64>,
    pub cut_short: Option<String>,
}

impl ExaminationReport {
    pub fn new(examination: &Examination) -> ExaminationReport {
        let Examination { at, duration_ms, first_holder_ms, objects, memory_bytes, roots_stall_ms, cut_short, .. } =
            examination.clone();
        ExaminationReport {
            at: timestamp(at),
            duration_ms,
            first_holder_ms,
            objects,
            memory_bytes,
            roots_stall_ms,
            cut_short,
        }
    }
}
