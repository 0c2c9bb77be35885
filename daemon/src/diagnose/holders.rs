//! Words each holder of a stopped loader: what it is, its chain, and its fix.

use loaderwatch_protocol::causes;
use loaderwatch_protocol::facts::Role;
use loaderwatch_protocol::leaks::{Holder, Hop, Reprieve};

use super::verdict::Judged;
use super::{chain, evidence};
use crate::model::Jvm;
use crate::names;
use crate::report::{Evidence, HolderReport, Link};

const CLASSES_SHOWN: usize = 3;

/// Those that last come first.
pub fn describe_all(jvm: &Jvm, judged: &Judged) -> Vec<HolderReport> {
    let mut holders: Vec<_> = judged.holders.iter().map(|holder| describe(jvm, judged, holder)).collect();
    holders.sort_by_key(|holder| holder.lets_go.is_some());
    holders
}

fn describe(jvm: &Jvm, judged: &Judged, holder: &Holder) -> HolderReport {
    let (cause, cut) = causes::classify(holder);
    let (hop, subject) = (cut.map(|hop| &holder.hops[hop]), cause.subject(holder, cut));
    let jar = holder.source.as_deref().map(names::location);
    let classes = holder.classes.iter().take(CLASSES_SHOWN).map(|class| names::without_lambda_number(class));
    let classes =
        classes.chain((holder.classes.len() > CLASSES_SHOWN).then_some("others")).collect::<Vec<_>>().join(", ");
    let frame = holder.root.frame.as_ref().map_or("native code".into(), names::method);
    let fill = |template: &str| {
        names::fill(template, |key| match key {
            "field" => hop.map(chain::field).unwrap_or_default(),
            "from" => hop.and_then(|hop| origin(jvm, hop)).map(|origin| format!(" ({origin})")).unwrap_or_default(),
            "name" => subject.unwrap_or_default().into(),
            "class" if holder.ends_at_loader => "class loader".into(),
            "class" => classes.clone(),
            "jar" => jar.as_deref().map_or("the application", names::file_name).into(),
            _ => frame.clone(),
        })
    };

    let mut chain = chain::links(holder, cut);
    let loader = jvm.facts.loaders.get(&holder.loader).filter(|loader| loader.id != judged.loader.id);
    let which = if judged.loader.stopped_at.is_some() { "stopped" } else { "old" };
    let loader = loader.map_or(format!("the {which} loader"), |loader| {
        format!("{}, a loader below the {which} one", names::loader(loader))
    });
    if !holder.ends_at_loader {
        let from = jar.as_deref().map(|jar| format!(", from {}", names::file_name(jar))).unwrap_or_default();
        chain.push(Link {
            text: format!("{classes}{from}"),
            class: holder.classes.first().cloned().unwrap_or_default(),
            ..Link::default()
        });
    }
    chain.push(Link { text: loader, class: judged.loader.class.clone(), ..Link::default() });

    let place = hop.map(chain::field).or(holder.root.frame.as_ref().map(names::method)).unwrap_or_default();
    let described = HolderReport {
        cause: cause.id.clone(),
        what: fill(&cause.what),
        fix: fill(&cause.fix),
        fingerprint: super::fingerprint(&format!(
            "{} {place} {}",
            cause.id,
            subject.map(names::without_numbers).unwrap_or_default()
        )),
        root: holder.root.kind,
        soft: holder.is_soft,
        lets_go: judged.reprieve(holder).map(|reprieve| lets_go(reprieve).into()),
        references: holder.references,
        thread_count: holder.thread_count,
        threads: holder.threads.clone(),
        chain,
    };
    match holder.through.and_then(|other| jvm.facts.loaders.get(&other)) {
        None => described,
        Some(other) => HolderReport {
            cause: "stopped_loader".into(),
            what: format!("another stopped loader, {}", names::loader_with_generation(other)),
            fix: format!(
                "Only {} holds it. Fix what holds that one, and both go.",
                names::loader_with_generation(other)
            ),
            fingerprint: super::fingerprint(&format!("through {}", names::loader_identity(other))),
            ..described
        },
    }
}

fn lets_go(reprieve: Reprieve) -> &'static str {
    match reprieve {
        Reprieve::Renewal => "the server is about to replace these threads",
        Reprieve::Request => "a request is still ending",
        Reprieve::Collection => "the next collection should run it",
        Reprieve::Bounded => "the server keeps a few generations this way, and no more",
    }
}

/// Whose field it is, which says who has to change what.
fn origin(jvm: &Jvm, hop: &Hop) -> Option<String> {
    let source = names::location(hop.source.as_ref().filter(|_| !hop.is_jdks())?);
    let loader = jvm.facts.loaders.get(&hop.loader)?;
    let is_on_server = jvm.facts.loaders.values().any(|loader| loader.role == Role::Deployment);
    let whose = match &loader.app {
        Some(app) => format!("a part of the application {app}"),
        None if is_on_server => "a library of the server".into(),
        None => "a shared library".into(),
    };
    Some(format!("in {}, {whose}", names::file_name(&source)))
}

pub fn evidence(holder: &HolderReport) -> Evidence {
    let line = |(index, link): (usize, &Link)| {
        format!("{}{}{}", if index > 0 { "-> " } else { "" }, link.text, if link.cut { "  <- cut here" } else { "" })
    };
    let lets_go = holder.lets_go.iter().map(|why| format!("for now: {why}"));
    evidence::item("held by", holder.chain.iter().enumerate().map(line).chain(lets_go))
}

/// The fixes of all holders, numbered if there are several.
pub fn fixes(holders: &[HolderReport]) -> String {
    let mut fixes: Vec<&str> = holders.iter().map(|holder| holder.fix.as_str()).collect();
    fixes.dedup();
    match fixes[..] {
        [only] => only.into(),
        _ => fixes.iter().zip(1..).map(|(fix, number)| format!("({number}) {fix}")).collect::<Vec<_>>().join(" "),
    }
}
