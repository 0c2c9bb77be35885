//! The JVM refused a library to one loader because another owns it.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Library, Loader, LoaderState, Party, Refusal, Role};
use loaderwatch_protocol::natives::{Heal, HealMode};

use super::advice;
use super::evidence::{self, item};
use super::lifetime::{current, still_matters};
use super::verdict::{self, Judged};
use super::{holders, loader_leak};
use crate::model::Jvm;
use crate::names;
use crate::report::{Evidence, Finding, HolderReport, Involved, Relation, Severity, Verdict, timestamp, word};

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    jvm.facts.refusals.values().map(|refusal| explain(jvm, refusal, now)).collect()
}

pub fn is_open(jvm: &Jvm, refusal: &Refusal, now: Millis) -> bool {
    refusal.overcome_at.is_none() && still_matters(jvm, &refusal.requester.loader, refusal.last_at, now)
}

fn relation(owner: &Party, owner_now: &Loader, requester: &Party) -> Relation {
    let (then, new) = (&owner.loader, &requester.loader);
    // A loader that is dropped without being closed shows that it was done only by being collected.
    let was_dropped =
        owner_now.collected_at.is_some() && owner_now.stopped_at.is_none() && then.lineage() == new.lineage();
    let is_same_application = then.app == new.app && (then.role != Role::Module || then.lineage() == new.lineage());
    if requester.ancestors.contains(&then.id) {
        Relation::Ancestor
    } else if owner.ancestors.contains(&new.id) {
        Relation::Descendant
    } else if is_same_application && (then.state() != LoaderState::Running || was_dropped) {
        Relation::Predecessor
    } else {
        Relation::Sibling
    }
}

struct Conflict<'a> {
    refusal: &'a Refusal,
    relation: Relation,
    library: &'a Library,
    owner_then: &'a Loader,
    owner: Loader,
    is_released: bool,
    /// The examination of a stopped owner.
    judged: Option<Judged<'a>>,
    holders: Vec<HolderReport>,
}

pub fn explain(jvm: &Jvm, refusal: &Refusal, now: Millis) -> Finding {
    let requester = current(jvm, &refusal.requester.loader, refusal.last_at);
    let conflict = refusal.owner.as_ref().map(|(party, library)| {
        let owner = current(jvm, &party.loader, refusal.last_at);
        let on_record = jvm.facts.libraries.get(&library.id);
        let judged = jvm.facts.suspect_of(owner.id).and_then(|suspect| verdict::judge(jvm, suspect.id));
        Conflict {
            holders: judged.as_ref().map(|judged| holders::describe_all(jvm, judged)).unwrap_or_default(),
            judged,
            refusal,
            relation: relation(party, &owner, &refusal.requester),
            library: on_record.unwrap_or(library),
            owner_then: &party.loader,
            is_released: on_record.is_none_or(|library| library.unloaded_at.is_some()) && !refusal.still_loading,
            owner,
        }
    });
    let conflict = conflict.as_ref();

    let mut evidence = vec![item("library", [refusal.path.clone()])];
    evidence.extend(conflict.map(|conflict| {
        let did = if refusal.still_loading { "was loading the library" } else { "loaded the library" };
        evidence::party("owner", &conflict.owner, did, conflict.library.call.as_ref(), now)
    }));
    evidence.push(evidence::party("requester", &requester, "was refused", Some(&refusal.call), now));
    evidence.extend(conflict.into_iter().flat_map(Conflict::held_by));
    let is_its_heal =
        |heal: &&Heal| heal.by.is_none() && heal.path == refusal.path && heal.requester.loader.id == requester.id;
    evidence.extend(jvm.facts.heals.values().find(is_its_heal).map(|heal| item("not healed", heal.obstacles.clone())));
    evidence.push(item("JVM says", [refusal.message.clone()]));

    let cause = conflict.map_or("another loader owns it".into(), Conflict::cause);
    let unknown_owner = || {
        let cure = advice::share_library(jvm, &requester, &refusal.path, None);
        format!(
            "The owner is not on record: the load was not a JNI load, or it has ended since. To share the library, {cure}."
        )
    };
    let owner_words =
        conflict.map(|conflict| format!("{} {}", word(conflict.relation), names::loader_identity(&conflict.owner)));
    Finding {
        severity: Severity::Error,
        summary: format!("{} cannot load {}: {cause}", names::loader(&requester), names::file_name(&refusal.path)),
        fix: conflict
            .map_or_else(unknown_owner, |conflict| conflict.fix(jvm) + conflict.heal_hint(jvm.facts.health.heal)),
        fingerprint: format!(
            "{} {} {}",
            names::library_label(&refusal.path),
            names::loader_identity(&requester),
            owner_words.unwrap_or_default()
        ),
        count: refusal.count,
        first_seen: timestamp(refusal.first_at),
        last_seen: timestamp(refusal.last_at),
        resolved: !is_open(jvm, refusal, now),
        evidence,
        app: requester.app.clone(),
        library: Some(refusal.path.clone()),
        relation: conflict.map(|conflict| conflict.relation),
        owner: conflict.map(|conflict| Involved::new(&conflict.owner, conflict.library.call.as_ref())),
        verdict: conflict.and_then(|conflict| Some(conflict.judged.as_ref()?.verdict)),
        holders: conflict.filter(|conflict| conflict.judged.is_some()).map(|conflict| conflict.holders.clone()),
        requester: Some(Involved::new(&requester, Some(&refusal.call))),
        ..Finding::default()
    }
}

impl Conflict<'_> {
    fn requester(&self) -> &Loader {
        &self.refusal.requester.loader
    }

    fn held_by(&self) -> Vec<Evidence> {
        let Some(judged) = self.judged.as_ref().filter(|_| self.holders.is_empty()) else {
            return self.holders.iter().map(holders::evidence).collect();
        };
        let text = match judged.verdict {
            Verdict::AwaitingCollection => "nothing: the owner only awaits collection".into(),
            Verdict::Leaked => "something that no search has seen".into(),
            _ => format!("not determined: {}", judged.doubt().unwrap_or_default()),
        };
        vec![item("held by", [text])]
    }

    /// How to get a stopped owner collected.
    fn release(&self, again: &str) -> String {
        const WHY: &str = "The JVM releases the library only after it has collected the stopped owner.";
        match self.judged.as_ref().map(|judged| (judged, judged.verdict)) {
            None | Some((_, Verdict::Undetermined)) => {
                format!("{WHY} If nothing holds that, a collection (jcmd PID GC.run) frees it; then {again}.")
            }
            Some((_, Verdict::AwaitingCollection)) => {
                format!(
                    "{WHY} This is timing, not a leak: a collection (jcmd PID GC.run) should free it; then {again}."
                )
            }
            Some((judged, _)) if self.holders.is_empty() => format!("{WHY} {}", loader_leak::advice(judged, &[])),
            Some(_) => format!("{WHY} {}", holders::fixes(&self.holders)),
        }
    }

    fn cause(&self) -> String {
        let owner = names::loader(&self.owner);
        let is_deployment = self.owner.role == Role::Deployment;
        let predecessor = if self.owner.app.is_some() { "its previous deployment" } else { "its predecessor" };
        match self.relation {
            _ if self.refusal.still_loading => format!("{owner} is in the middle of loading it"),
            Relation::Predecessor if self.is_released => format!("{predecessor} had not been collected yet"),
            Relation::Predecessor => format!("{predecessor} still owns it"),
            Relation::Sibling if self.owner_then.state() != LoaderState::Running => {
                format!("{owner} has stopped, but still owns it")
            }
            Relation::Sibling if self.owner.is_managed() && self.owner.lineage() == self.requester().lineage() => {
                format!("{owner}, another version of it, owns it")
            }
            Relation::Sibling if is_deployment && self.owner.app == self.requester().app => {
                format!("{owner}, another part of the application, owns it")
            }
            Relation::Sibling if is_deployment => format!("another application, {owner}, owns it"),
            Relation::Sibling => format!("another loader, {}, owns it", names::loader_with_generation(&self.owner)),
            Relation::Ancestor => format!("a loader above it, {owner}, has loaded it already"),
            Relation::Descendant => format!("a loader below it, {owner}, got there first"),
        }
    }

    /// Names the option only where it would have worked.
    fn heal_hint(&self, mode: Option<HealMode>) -> &'static str {
        let is_free = self.is_released
            || self.judged.as_ref().is_some_and(|judged| judged.verdict == Verdict::AwaitingCollection);
        let is_unknown = self.owner.state() != LoaderState::Running && self.judged.is_none();
        match mode {
            _ if self.refusal.still_loading || self.relation == Relation::Ancestor => "",
            Some(HealMode::Copy) => "",
            None if is_free => " Or have the agent force that collection when it is needed, with heal=collect.",
            None if is_unknown => {
                " Or have the agent make such loads work: heal=collect if nothing holds the owner, heal=copy in any case."
            }
            _ => " Or have the agent give each loader a private copy, with heal=copy.",
        }
    }

    fn fix(&self, jvm: &Jvm) -> String {
        let (requester, jar) = (self.requester(), evidence::jar_of(Some(self.library)));
        let on_server = if requester.server.is_some() { requester } else { &self.owner };
        let share = advice::share_library(jvm, on_server, &self.refusal.path, Some(self.library));
        let again = if requester.app.is_some() { "reload the application" } else { "load it again from a new loader" };
        let (owner_at, requester_at) =
            (evidence::place_of(self.library.call.as_ref()), evidence::place_of(Some(&self.refusal.call)));
        match self.relation {
            _ if self.refusal.still_loading => format!(
                "The library's JNI_OnLoad runs code that loads the same library from another loader, at {requester_at}. \
                 Remove that second load, and keep the classes with native methods in the owner only."
            ),
            Relation::Ancestor => format!(
                "This load is needless: remove it at {requester_at}. Native methods bind only in the owner, so \
                 leave {jar} out of {} and use the owner's copy.",
                names::loader(requester)
            ),
            Relation::Descendant => format!(
                "Load the library in {} before the loaders below it start, and keep {jar} only there. Then remove the load at {owner_at}.",
                names::loader(requester)
            ),
            _ if self.is_released
                && (self.relation == Relation::Predecessor || self.owner_then.state() != LoaderState::Running) =>
            {
                format!(
                    "This was timing, not a leak: the JVM releases a library only after it has collected the owner, and it has \
                 done so since. For now, {again}. To make reloads safe for good, {share}."
                )
            }
            _ if self.is_released => {
                format!("The owner has released the library since, so {again}. For both to use it at once, {share}.")
            }
            _ if self.owner.state() != LoaderState::Running => {
                format!("{} To make reloads safe for good, {share}.", self.release(again))
            }
            _ if self.owner.is_managed() => format!(
                "A library can have only one owner, so no collection or redeploy will help while {} runs. For both to use it, {share}.",
                names::loader(&self.owner)
            ),
            _ => format!(
                "A library can have only one owner, so no collection will help while that loader is in use. If it is done \
                 with, close it and drop it. For both to use the library, {share}."
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use loaderwatch_protocol::facts::Fact;

    use super::*;
    use crate::diagnose::findings;
    use crate::diagnose::lifetime::LINGER;
    use crate::diagnose::samples::{NOW, Sample};
    use crate::model::Status;

    fn only(jvm: &Jvm) -> Finding {
        let mut conflicts = findings(jvm, NOW).into_iter().filter(|finding| finding.kind == "native_conflict");
        let finding = conflicts.next().unwrap();
        assert!(conflicts.next().is_none());
        finding
    }

    #[test]
    fn a_stopped_owner_of_another_application_is_no_predecessor() {
        let mut tomcat = Sample::tomcat();
        let (owner, requester) = (tomcat.deploy("/a"), tomcat.deploy("/b"));
        tomcat.load(owner).stop(owner).refuse(requester);
        let finding = only(&tomcat.jvm);
        assert_eq!(finding.relation, Some(Relation::Sibling));
        assert!(finding.summary.ends_with("/a has stopped, but still owns it"), "{}", finding.summary);
    }

    #[test]
    fn the_relation_is_that_of_the_moment_of_refusal() {
        let mut tomcat = Sample::tomcat();
        let (owner, requester) = (tomcat.deploy("/a##1"), tomcat.deploy("/a##2"));
        tomcat.load(owner).refuse(requester).stop(owner);
        assert_eq!(only(&tomcat.jvm).relation, Some(Relation::Sibling));
    }

    #[test]
    fn a_deployment_that_failed_to_start_stays_a_finding_until_it_is_replaced() {
        let mut tomcat = Sample::tomcat();
        let (owner, requester) = (tomcat.deploy("/a"), tomcat.deploy("/b"));
        tomcat.load(owner).refuse(requester).stop(requester);
        assert!(!only(&tomcat.jvm).resolved);
        assert!(find(&tomcat.jvm, NOW + LINGER)[0].resolved);
        tomcat.deploy("/b");
        assert!(findings(&tomcat.jvm, NOW).iter().all(|finding| finding.kind != "native_conflict"));
    }

    #[test]
    fn an_ended_jvm_keeps_an_overcome_conflict_as_information() {
        let mut tomcat = Sample::reload_conflict();
        let refusal = tomcat.jvm.facts.refusals[&1].clone();
        tomcat.jvm.apply(Fact::Refusal(Refusal { overcome_at: Some(NOW), ..refusal }));
        tomcat.jvm.status = Status::Exited;
        let finding = only(&tomcat.jvm);
        assert_eq!((finding.severity, finding.resolved), (Severity::Info, true));
        assert_eq!(tomcat.jvm.conflicts.values().sum::<u64>(), 1);
    }
}
