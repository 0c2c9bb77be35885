//! Diagnoses: pure functions from what is known about a JVM to findings. Each has a file, and a row in [`ALL`].

mod advice;
mod chain;
mod class_missing;
mod class_path_unreadable;
mod class_shadowed;
mod class_split;
mod evidence;
mod holders;
mod init_failed;
pub mod leak_cost;
mod lifetime;
mod linkage;
mod load_cause;
mod loader_leak;
mod machines;
mod member_missing;
mod native_at_risk;
mod native_conflict;
mod native_copies;
mod native_healed;
mod native_load_failed;
mod native_wrong_loader;
#[cfg(test)]
pub mod samples;
pub mod verdict;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use loaderwatch_protocol::facts::Refusal;
use loaderwatch_protocol::leaks::Holder;
use loaderwatch_protocol::{Millis, causes};

pub use self::linkage::is_probing;
pub use self::native_load_failed::{FALLBACK_TIME, ripe_at};
use crate::model::{Jvm, Status};
use crate::report::{Finding, Severity};

pub const FINGERPRINT_LENGTH: usize = 12;

pub struct Diagnosis {
    pub kind: &'static str,
    /// Those that its open findings can have. Each has a series in the metrics from the start.
    pub severities: &'static [Severity],
    /// Leaves the kind empty, and puts in `fingerprint` the words that identify the cause.
    find: fn(&Jvm, Millis) -> Vec<Finding>,
}

pub const ALL: &[Diagnosis] = &[
    Diagnosis { kind: "native_conflict", severities: &[Severity::Error], find: native_conflict::find },
    Diagnosis { kind: "native_at_risk", severities: &[Severity::Warning, Severity::Info], find: native_at_risk::find },
    Diagnosis { kind: "native_wrong_loader", severities: &[Severity::Error], find: native_wrong_loader::find },
    Diagnosis {
        kind: "native_load_failed",
        severities: &[Severity::Error, Severity::Info],
        find: native_load_failed::find,
    },
    Diagnosis { kind: "native_copies", severities: &[Severity::Warning, Severity::Info], find: native_copies::find },
    Diagnosis { kind: "native_healed", severities: &[Severity::Info], find: native_healed::find },
    Diagnosis {
        kind: "loader_leak",
        severities: &[Severity::Error, Severity::Warning, Severity::Info],
        find: loader_leak::find,
    },
    Diagnosis { kind: "class_path_unreadable", severities: &[Severity::Warning], find: class_path_unreadable::find },
    Diagnosis { kind: "class_shadowed", severities: &[Severity::Warning, Severity::Info], find: class_shadowed::find },
    Diagnosis { kind: "class_split", severities: &[Severity::Error], find: class_split::find },
    Diagnosis {
        kind: "class_missing",
        severities: &[Severity::Error, Severity::Warning, Severity::Info],
        find: class_missing::find,
    },
    Diagnosis { kind: "member_missing", severities: &[Severity::Error, Severity::Info], find: member_missing::find },
    Diagnosis { kind: "init_failed", severities: &[Severity::Error, Severity::Info], find: init_failed::find },
];

/// Worst first. Repeats are folded, and described by the latest that is still open.
pub fn findings(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    let mut by_fingerprint: BTreeMap<String, Finding> = BTreeMap::new();
    for diagnosis in ALL {
        for mut finding in (diagnosis.find)(jvm, now) {
            finding.kind = diagnosis.kind.into();
            finding.fingerprint = fingerprint(&format!("{} {}", finding.kind, finding.fingerprint));
            match by_fingerprint.entry(finding.fingerprint.clone()) {
                Entry::Vacant(place) => drop(place.insert(finding)),
                Entry::Occupied(mut known) => fold(known.get_mut(), finding),
            }
        }
    }
    let is_listed = |finding: &Finding| !finding.resolved || jvm.status != Status::Running;
    let mut findings: Vec<_> = by_fingerprint.into_values().filter(is_listed).collect();
    for finding in &mut findings {
        finding.ignored = jvm.ignored.get(&finding.fingerprint).cloned();
        if finding.resolved || finding.ignored.is_some() {
            finding.severity = Severity::Info;
        }
    }
    findings.sort_by_key(|finding| (Reverse(finding.severity), finding.first_seen));
    findings
}

pub fn is_ignored_refusal(jvm: &Jvm, refusal: &Refusal) -> bool {
    let print = || {
        fingerprint(&format!("native_conflict {}", native_conflict::explain(jvm, refusal, refusal.last_at).fingerprint))
    };
    !jvm.ignored.is_empty() && jvm.ignored.contains_key(&print())
}

/// A holder in a few words, for a search that is still under way.
pub fn first_impression(holder: &Holder) -> String {
    let (_, cut) = causes::classify(holder);
    chain::links(holder, cut).into_iter().find(|link| link.cut).map(|link| link.text).unwrap_or_default()
}

fn fold(known: &mut Finding, repeat: Finding) {
    let (count, first_seen) = (known.count + repeat.count, known.first_seen.min(repeat.first_seen));
    let rank = |finding: &Finding| (!finding.resolved, finding.severity, finding.last_seen);
    if rank(&repeat) >= rank(known) {
        *known = repeat;
    }
    (known.count, known.first_seen) = (count, first_seen);
}

/// People keep these in files, so the hash must never change.
fn fingerprint(words: &str) -> String {
    format!("{:0FINGERPRINT_LENGTH$x}", xxhash_rust::xxh3::xxh3_64(words.as_bytes()) >> 16)
}
