//! A stopped loader is still held. Generations that are held in the same way make one finding.

use std::collections::BTreeMap;

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Loader, PILE};

use super::evidence::{self, item};
use super::holders;
use super::leak_cost::Prices;
use super::verdict::{self, Judged};
use crate::model::Jvm;
use crate::names;
use crate::report::{Cost, Finding, HolderReport, Involved, Severity, Verdict, timestamp, word};

const GENERATIONS_SHOWN: usize = 3;
const MOST_REDEPLOYS_SHOWN: u64 = 10_000;

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    // By fingerprint: the generations, oldest first, and the holders of the latest.
    let mut alike: BTreeMap<String, (Vec<Judged>, Vec<HolderReport>)> = BTreeMap::new();
    for judged in verdict::all(jvm).filter(|judged| judged.verdict != Verdict::AwaitingCollection) {
        let holders = holders::describe_all(jvm, &judged);
        let counts = |holder: &&HolderReport| judged.verdict != Verdict::Leaked || holder.lets_go.is_none();
        let mut prints: Vec<&str> = holders.iter().filter(counts).map(|holder| holder.fingerprint.as_str()).collect();
        prints.sort_unstable();
        prints.dedup();
        let fingerprint =
            format!("{} {} {}", names::loader_identity(judged.loader), word(judged.verdict), prints.join(" "));
        let (generations, latest) = alike.entry(fingerprint).or_default();
        generations.push(judged);
        *latest = holders;
    }
    let prices = (!alike.is_empty()).then(|| Prices::new(jvm));
    let explain = |(fingerprint, (generations, holders)): (String, (Vec<Judged>, _))| {
        let finding = explain(&generations, holders, prices.as_ref()?.of(&generations), now)?;
        let finding = if finding.verdict == Some(Verdict::PilingUp) {
            as_pile(jvm, generations[0].loader, finding)?
        } else {
            finding
        };
        Some(Finding { fingerprint, ..finding })
    };
    alike.into_iter().filter_map(explain).collect()
}

fn explain(generations: &[Judged], holders: Vec<HolderReport>, cost: Cost, now: Millis) -> Option<Finding> {
    let (first, latest) = (generations.first()?, generations.last()?);
    let shown =
        generations.iter().rev().take(GENERATIONS_SHOWN).map(|judged| evidence::loader_with_state(judged.loader, now));
    let earlier = generations.len().checked_sub(GENERATIONS_SHOWN).filter(|more| *more > 0);
    let mut evidence = vec![item("loader", shown.chain(earlier.map(|more| format!("and {more} earlier"))))];
    evidence.extend(holders.iter().map(holders::evidence));
    evidence.extend(latest.doubt().map(|doubt| item("not known", [doubt])));
    evidence.push(item("cost", cost_lines(&cost, latest.verdict)));
    Some(Finding {
        severity: if latest.verdict == Verdict::Leaked { Severity::Error } else { Severity::Info },
        summary: format!("{} {}", names::loader(latest.loader), state(latest, &holders, generations.len())),
        fix: advice(latest, &holders),
        count: generations.len() as u64,
        first_seen: timestamp(first.loader.ended_at()?),
        last_seen: timestamp(latest.suspect.examined_at),
        evidence,
        app: latest.loader.app.clone(),
        verdict: Some(latest.verdict),
        loader: Some(Involved::new(latest.loader, None)),
        loaders: generations.iter().map(|judged| judged.loader.id).collect(),
        holders: Some(holders),
        cost: Some(cost),
        ..Finding::default()
    })
}

/// Only a few of a pile are examined, and they stand for all of it.
fn as_pile(jvm: &Jvm, examined: &Loader, mut finding: Finding) -> Option<Finding> {
    let lineage = examined.lineage();
    let is_in_pile =
        |loader: &&Loader| loader.can_pile_up() && loader.class == examined.class && loader.lineage() == lineage;
    let pile: Vec<_> = jvm.facts.loaders.values().filter(is_in_pile).collect();
    (pile.len() >= PILE).then_some(())?;
    let classes = names::count(pile.iter().map(|loader| loader.defined).sum::<u64>(), "class");
    finding.evidence.last_mut()?.lines = vec![format!("{}, {classes}", names::count(pile.len(), "generation"))];
    Some(Finding {
        severity: if pile.len() >= 2 * PILE { Severity::Warning } else { Severity::Info },
        summary: format!("{}; {} generations are alive", finding.summary, pile.len()),
        count: pile.len() as u64,
        cost: None,
        ..finding
    })
}

fn state(judged: &Judged, holders: &[HolderReport], generations: usize) -> String {
    let by = match holders {
        [] => "something that no search has seen".into(),
        [only] => only.what.clone(),
        [first, rest @ ..] => format!("{} and {}", first.what, names::count(rest.len(), "other holder")),
    };
    let loaders = if generations == 1 {
        "its stopped loader is".into()
    } else {
        format!("{generations} stopped generations are")
    };
    match judged.verdict {
        Verdict::Leaked => format!("leaks: {loaders} held by {by}"),
        Verdict::PilingUp => format!("piles up: old generations are held by {by}"),
        Verdict::HeldForNow => format!("is not free yet: {loaders} held for now by {by}"),
        Verdict::SoftlyHeld => format!("is not free yet: {loaders} held only softly, by {by}"),
        Verdict::AwaitingCollection | Verdict::Undetermined => {
            "has stopped, and whether it leaks is not determined".into()
        }
    }
}

pub fn advice(judged: &Judged, holders: &[HolderReport]) -> String {
    let fixes = holders::fixes(holders);
    match judged.verdict {
        Verdict::Leaked if holders.is_empty() => "It has outlived two collections that unloaded classes, and no field, platform \
            thread or JNI reference leads to it. Run `loaderwatch check --deep`, which also sees virtual threads' stacks and \
            linked classes, but pauses the JVM. If that names nothing either, take a heap dump."
            .into(),
        Verdict::Leaked => fixes,
        Verdict::PilingUp => format!("This loader does not tell when it has stopped. If all generations are in use, accept this finding with \
            --ignore. If they are not, close each one that is replaced, or describe the loader for the agent's loaders= option. {fixes}").trim_end().into(),
        Verdict::HeldForNow if judged.holders.iter().all(|holder| holder.is_bounded()) => format!("None is needed. {fixes}"),
        Verdict::HeldForNow => format!("None is needed if it lets go, and this becomes an error if it does not. To free it at once: {fixes}"),
        Verdict::SoftlyHeld => format!("None is needed: the JVM clears soft references before it runs out of memory. To free it sooner: {fixes}"),
        Verdict::AwaitingCollection => "Nothing that we can see holds it, so a collection (jcmd PID GC.run) should free it.".into(),
        Verdict::Undetermined => "Run `loaderwatch check`, which has a larger budget than the automatic search. If that is cut \
            short too, `loaderwatch check --deep` forces a collection, which frees the loader unless it leaks."
            .into(),
    }
}

fn cost_lines(cost: &Cost, verdict: Verdict) -> Vec<String> {
    let how = if cost.metaspace_measured { "measured" } else { "an estimate" };
    let taken = format!(
        "{}, {}, {} of Metaspace ({how})",
        names::count(cost.generations, "generation"),
        names::count(cost.classes, "class"),
        names::bytes(cost.metaspace_bytes)
    );
    let left = cost.redeploys_left.filter(|left| verdict == Verdict::Leaked && *left <= MOST_REDEPLOYS_SHOWN);
    std::iter::once(taken)
        .chain(left.map(|left| format!("about {} left before Metaspace is full", names::count(left, "redeploy"))))
        .collect()
}

#[cfg(test)]
mod tests {
    use loaderwatch_protocol::leaks::{Pool, Suspect};

    use super::*;
    use crate::diagnose::findings;
    use crate::diagnose::samples::{NOW, Sample};

    fn judged_with(change: impl FnOnce(&mut Suspect)) -> Option<(Severity, Verdict)> {
        let mut tomcat = Sample::tomcat();
        let shop = tomcat.deploy("/shop");
        change(tomcat.stop(shop).pin(shop).jvm.facts.suspects.get_mut(&shop).unwrap());
        findings(&tomcat.jvm, NOW).first().map(|finding| (finding.severity, finding.verdict.unwrap()))
    }

    #[test]
    fn only_a_lasting_holder_or_a_canarys_proof_is_an_error() {
        let (leak, note) = (Some((Severity::Error, Verdict::Leaked)), |verdict| Some((Severity::Info, verdict)));
        assert_eq!(judged_with(|_| {}), leak);
        assert_eq!(judged_with(|suspect| suspect.holders[0].is_soft = true), note(Verdict::SoftlyHeld));
        assert_eq!(judged_with(|suspect| suspect.holders[0].root.pool = Pool::Renewing), note(Verdict::HeldForNow));
        assert_eq!(
            judged_with(
                |suspect| (suspect.holders[0].root.pool, suspect.holders[0].seen_at) = (Pool::Renewing, NOW * 2)
            ),
            leak
        );
        assert_eq!(judged_with(|suspect| (suspect.holders, suspect.survived) = (Vec::new(), 1)), None);
        assert_eq!(judged_with(|suspect| (suspect.holders, suspect.survived) = (Vec::new(), 2)), leak);
        let cut_short = |suspect: &mut Suspect| {
            (suspect.holders, suspect.survived, suspect.cut_short) = (Vec::new(), 2, Some("x".into()))
        };
        assert_eq!(judged_with(cut_short), note(Verdict::Undetermined));
    }

    #[test]
    fn generations_that_leak_alike_are_one_finding_that_keeps_its_fingerprint() {
        let mut tomcat = Sample::tomcat();
        let mut leak = |name| {
            let loader = tomcat.deploy(name);
            findings(&tomcat.stop(loader).pin(loader).jvm, NOW)
        };
        let (one, two, other) = (leak("/shop"), leak("/shop"), leak("/blog"));
        assert_eq!((&two[0].fingerprint, two[0].count, two.len(), other.len()), (&one[0].fingerprint, 2, 1, 2));
        let cost = two[0].cost.as_ref().unwrap();
        assert_eq!(
            (cost.classes, cost.metaspace_bytes, cost.metaspace_measured, cost.redeploys_left),
            (700, 7_000_000, false, Some(25))
        );
    }
}
