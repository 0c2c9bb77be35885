//! A static initialiser failed. The JVM tells why only once, and says "Could not initialize class" ever after.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::{Cause, Fault, LinkageError};
use loaderwatch_protocol::facts::{Call, Frame, Party};

use super::evidence::{self, item};
use super::linkage;
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Severity, timestamp};

const FRAMES_SHOWN: usize = 3;

struct First<'j> {
    at: Millis,
    thread: &'j str,
    causes: Vec<Cause>,
}

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    let of = |fault| linkage::errors(jvm, fault).map(|(error, _)| error);
    let is_about = |later: &LinkageError, first: &LinkageError| {
        is_related(&later.requester, &first.requester)
            && first.causes.iter().any(|cause| initialises(&cause.stack, &later.class))
    };
    let is_for = |later: &LinkageError, first: &LinkageError| {
        (later.class == first.class && is_related(&later.requester, &first.requester)) || is_about(later, first)
    };
    let firsts = of(Fault::InitFailed).map(|error| {
        let first = First { at: error.last_at, thread: &error.call.thread, causes: error.causes.clone() };
        explain(
            jvm,
            error,
            Some(first),
            &of(Fault::StillUninitialised).filter(|later| is_for(later, error)).collect::<Vec<_>>(),
            now,
        )
    });
    // An initialiser that throws an Error of its own gets no ExceptionInInitializerError.
    let orphans =
        of(Fault::StillUninitialised).filter(|later| !of(Fault::InitFailed).any(|first| is_for(later, first)));
    firsts.chain(orphans.map(|later| explain(jvm, later, first_error(jvm, later), &[later], now))).collect()
}

fn initialises(stack: &[Frame], class: &str) -> bool {
    stack.iter().any(|frame| frame.method == "<clinit>" && frame.class == class)
}

/// Not two applications that each have a class of this name.
fn is_related(one: &Party, other: &Party) -> bool {
    let (own, others) = (&one.loader, &other.loader);
    own.id == others.id
        || one.ancestors.contains(&others.id)
        || other.ancestors.contains(&own.id)
        || own.lineage() == others.lineage()
}

/// The latest error that we saw within the class's initialiser, or else what the JVM remembers.
fn first_error<'j>(jvm: &'j Jvm, later: &'j LinkageError) -> Option<First<'j>> {
    const LINK: &str = "java.lang.UnsatisfiedLinkError";
    let facts = &jvm.facts;
    let linkage = facts.linkage_errors.values().filter(|error| error.fault != Fault::NotFound && error.id != later.id);
    let seen =
        linkage.map(|error| (&error.requester, &error.call, error.last_at, error.thrown.as_str(), &error.message));
    let seen = seen.chain(facts.refusals.values().map(|it| (&it.requester, &it.call, it.last_at, LINK, &it.message)));
    let seen = seen.chain(facts.failures.values().map(|it| (&it.requester, &it.call, it.last_at, LINK, &it.message)));
    let within = seen.filter(|(party, call, ..): &(&Party, &Call, _, _, _)| {
        initialises(&call.stack, &later.class) && is_related(party, &later.requester)
    });
    let latest = within
        .max_by_key(|(_, _, at, ..)| *at)
        .filter(|(.., thrown, _)| later.causes.first().is_none_or(|cause| cause.class == *thrown));
    match latest {
        Some((_, call, at, thrown, message)) => Some(First {
            at,
            thread: &call.thread,
            causes: vec![Cause { class: thrown.into(), message: Some(message.clone()), stack: call.stack.clone() }],
        }),
        None => (!later.causes.is_empty()).then(|| First { at: 0, thread: "", causes: later.causes.clone() }),
    }
}

fn explain(jvm: &Jvm, error: &LinkageError, first: Option<First>, later: &[&LinkageError], now: Millis) -> Finding {
    let mut evidence = Vec::from_iter(
        error.definitions.first().map(|defined| item("class", [linkage::definition(jvm, defined, now)])),
    );
    let first_at = first.as_ref().map(|first| first.at).filter(|at| *at > 0);
    evidence.extend(first.as_ref().zip(first_at).map(|(first, at)| {
        item("first", [format!("{}, {}, on thread \"{}\"", timestamp(at), names::ago(at, now), first.thread)])
    }));
    let causes = first.as_ref().map_or(&[][..], |first| &first.causes);
    for cause in causes {
        let title = cause.message.as_ref().map_or(cause.class.clone(), |message| format!("{}: {message}", cause.class));
        evidence.push(item(
            "caused by",
            std::iter::once(title)
                .chain(cause.stack.iter().take(FRAMES_SHOWN).map(|frame| format!("  at {}", names::frame(frame)))),
        ));
    }
    let repeats: u64 = later.iter().map(|later| later.count).sum();
    let latest = later.iter().max_by_key(|later| later.last_at);
    evidence.extend(latest.map(|latest| {
        item(
            "since then",
            [format!(
                "\"Could not initialize class\" {}, last at {}",
                names::count(repeats, "time"),
                evidence::place_of(Some(&latest.call))
            )],
        )
    }));
    let root = causes.last();
    let place = root
        .and_then(|cause| {
            cause.stack.iter().find(|frame| !frame.class.starts_with("java.") && !frame.class.starts_with("jdk."))
        })
        .map(names::frame);
    let is_probe = later.is_empty() && linkage::is_probing(jvm, error) && linkage::is_probing_class(jvm, &error.class);
    let base = linkage::finding(jvm, error, &error.class, now, evidence);
    Finding {
        severity: if is_probe || linkage::is_aftermath(error) { Severity::Info } else { Severity::Error },
        summary: format!("{} could not be initialised{}", error.class, root.map(|cause| format!(": {}", cause.class)).unwrap_or_default()),
        fix: match root {
            Some(cause) => format!("Mend what throws {}{}, and restart the application: the JVM never runs an initialiser twice.", cause.class, place.map(|place| format!(" at {place}")).unwrap_or_default()),
            None => "The first failure came before the agent, or was an Error that this JDK does not remember. Look for it in the log, and restart the application.".into(),
        },
        fingerprint: format!("{} {}", error.class, names::loader_identity(&error.requester.loader)),
        count: repeats + if error.fault == Fault::InitFailed { error.count } else { 0 },
        first_seen: timestamp(first_at.unwrap_or(error.first_at)),
        last_seen: timestamp(latest.map_or(error.last_at, |latest| latest.last_at)),
        ..base
    }
}
