//! Different copies of a class compete, and the class is in use.

use loaderwatch_protocol::Millis;

use super::advice;
use super::evidence::{self, item};
use super::lifetime::still_matters;
use crate::class_path::{Grade, Precedence, Shadow};
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Severity, timestamp};

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    jvm.class_paths.shadows.iter().filter_map(|shadow| explain(jvm, shadow, now)).collect()
}

fn explain(jvm: &Jvm, shadow: &Shadow, now: Millis) -> Option<Finding> {
    let loader =
        jvm.facts.loaders.get(&shadow.loader).filter(|loader| still_matters(jvm, loader, loader.born_at, now))?;
    let (won, lost, name) =
        (names::file_name(&shadow.winner.source), names::file_name(&shadow.loser.source), names::loader(loader));
    let prefer_own = || {
        advice::prefer_own(jvm, loader.id, shadow.winner.loader).map(|fix| format!(", or {fix}")).unwrap_or_default()
    };
    let (why, fix) = match shadow.why {
        Precedence::Order => (
            "it comes first in the loader's search path",
            format!(
                "Keep only one of {won} and {lost}. The order within a folder or a wildcard can differ from one machine to the next."
            ),
        ),
        Precedence::Module => (
            "a module comes before the class path",
            format!("Keep only one of {won} on the module path and {lost} on the class path."),
        ),
        Precedence::ParentFirst => (
            "the parent loader is asked first",
            format!(
                "{name} never uses these classes of its own {lost}. Remove that, or replace the parent's {won} with it{}.",
                prefer_own()
            ),
        ),
        Precedence::Dependency => (
            "a module that the loader depends on is asked first",
            format!("{name} never uses these classes of its own {lost}. Remove that{}.", prefer_own()),
        ),
        Precedence::ChildFirst => (
            "the loader looks in its own jars before it asks its parent",
            format!(
                "This works until an object of these classes passes between the two loaders. If one may, keep only one of {won} and {lost}."
            ),
        ),
        Precedence::NotMultiRelease => (
            "the jar's manifest lacks Multi-Release: true",
            format!("Add \"Multi-Release: true\" to the manifest of {won}. Repacking a jar often loses it."),
        ),
    };
    let grade = match shadow.grade {
        Grade::DifferentApi => "different API",
        Grade::SameApi | Grade::Identical => "same API, different code",
    };
    let more =
        (shadow.in_use > shadow.classes.len()).then(|| format!("and {} more", shadow.in_use - shadow.classes.len()));
    let counts = format!(
        "{grade}; {} in both, {} of them different and in use",
        names::count(shadow.in_both, "class"),
        shadow.in_use
    );
    let classes = if shadow.in_use == 1 { shadow.classes.concat() } else { names::count(shadow.in_use, "class") };
    // Old libraries bundle what the JDK has taken in since, and the JDK's copy is the right one.
    let is_jdks = !jvm.hello.java_home.is_empty() && shadow.winner.source.starts_with(&jvm.hello.java_home);
    Some(Finding {
        severity: if is_jdks { Severity::Info } else { Severity::Warning },
        summary: match shadow.why {
            Precedence::NotMultiRelease => {
                format!("{name} ignores the copy of {classes} that {won} has for this Java release")
            }
            _ => format!("{name} takes {classes} from {won}, and not from {lost} ({grade})"),
        },
        fix: format!("{fix} If this is a patch on purpose, list its fingerprint in the file for --ignore."),
        fingerprint: format!(
            "{} {} {}",
            names::loader_identity(loader),
            names::without_random_parts(won),
            names::without_random_parts(lost)
        ),
        count: 1,
        first_seen: timestamp(loader.born_at),
        last_seen: timestamp(loader.born_at),
        evidence: vec![
            item("won", [evidence::copy(jvm, &shadow.winner), format!("because {why}")]),
            item("lost", [evidence::copy(jvm, &shadow.loser)]),
            item("they have", std::iter::once(counts).chain(shadow.difference.clone())),
            item("in use", shadow.classes.iter().cloned().chain(more)),
        ],
        app: loader.app.clone(),
        class: shadow.classes.first().cloned(),
        shadow: Some(shadow.clone()),
        ..Finding::default()
    })
}
