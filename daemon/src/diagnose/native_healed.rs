//! A conflict was healed.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::natives::{Heal, HealMode};

use super::advice;
use super::evidence::{self, item};
use super::lifetime::current;
use super::{holders, verdict};
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Involved, Severity, timestamp, word};

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    jvm.facts.heals.values().filter_map(|heal| Some(explain(jvm, heal, heal.by?, now))).collect()
}

fn explain(jvm: &Jvm, heal: &Heal, by: HealMode, now: Millis) -> Finding {
    let requester = current(jvm, &heal.requester.loader, heal.last_at);
    let owner = heal.owner.as_ref().map(|owner| current(jvm, &owner.loader, heal.last_at));
    let mut evidence = vec![item("library", [heal.path.clone()])];
    evidence.extend(owner.as_ref().map(|owner| item("owner", [evidence::loader_with_state(owner, now)])));
    let judged = owner.as_ref().and_then(|owner| verdict::judge(jvm, jvm.facts.suspect_of(owner.id)?.id));
    evidence.extend(
        judged.iter().flat_map(|judged| holders::describe_all(jvm, judged)).map(|holder| holders::evidence(&holder)),
    );
    evidence.push(evidence::party("requester", &requester, "loaded the library", Some(&heal.call), now));
    evidence.push(item("heal", heal.obstacles.iter().cloned().chain([format!("took {:.0} ms", heal.took_ms)])));
    let (how, price) = match by {
        HealMode::Collect => {
            ("by collecting its previous owner", "Each such heal pauses the JVM for a full collection.")
        }
        HealMode::Copy => {
            ("as a private copy", "The copy has static state of its own, and shares the libraries that it depends on.")
        }
    };
    let library = jvm.facts.libraries.values().rev().find(|library| library.path == heal.path);
    Finding {
        severity: Severity::Info,
        summary: format!("{} got {} {how}", names::loader(&requester), names::file_name(&heal.path)),
        fix: format!("{price} To do without healing, {}.", advice::share_library(jvm, &requester, &heal.path, library)),
        fingerprint: format!(
            "{} {} {}",
            names::library_label(&heal.path),
            names::loader_identity(&requester),
            word(by)
        ),
        count: heal.count,
        first_seen: timestamp(heal.first_at),
        last_seen: timestamp(heal.last_at),
        evidence,
        app: requester.app.clone(),
        library: Some(heal.path.clone()),
        healed_by: Some(by),
        owner: owner.map(|owner| Involved::new(&owner, None)),
        requester: Some(Involved::new(&requester, Some(&heal.call))),
        ..Finding::default()
    }
}
