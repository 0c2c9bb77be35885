//! Where a class is.

use loaderwatch_protocol::facts::LoaderId;

use super::findings::labelled;
use super::{BOLD, DIM, PLAIN, Page};
use crate::class_path::which::{ClassReport, DefinitionReport, GradedCopy, Lookup, Origin, Whereabouts};
use crate::names;
use crate::report::word;

pub fn which(jvms: &[Whereabouts], wanted: &str) -> Page {
    let mut page = Page::default();
    for jvm in jvms {
        page.gap().text(BOLD, &jvm.name).line(PLAIN, &format!(" (pid {})", jvm.pid));
        jvm.classes.iter().for_each(|each| class(page.gap(), jvm, each));
        if jvm.more > 0 {
            page.gap().line(DIM, &format!("and {} more; narrow the pattern", jvm.more));
        }
        if jvm.classes.is_empty() {
            page.line(PLAIN, &format!("no class path has {wanted}, and no loader has defined it"));
            labelled(&mut page, "near", &jvm.suggestions);
        }
    }
    page
}

fn class(page: &mut Page, jvm: &Whereabouts, class: &ClassReport) {
    let loader = |id: &LoaderId| jvm.loaders.get(id).map_or("a loader that is gone", String::as_str);
    let copy = |GradedCopy { copy, grade }: &GradedCopy| {
        let grade = grade
            .map(|grade| format!("; against the first: {}", word(grade).replace("_api", " API")))
            .unwrap_or_default();
        names::copy(copy, loader(&copy.loader)) + &grade
    };
    let definition = |definition: &DefinitionReport| {
        let from = match (definition.origin, &definition.source) {
            (Origin::ClassPath, Some(source)) => format!("from {source}"),
            (Origin::CdsArchive, _) => "from the CDS archive".into(),
            (Origin::Generated, _) => "generated".into(),
            _ => "from the runtime image".into(),
        };
        format!("{}, {from}; {}", loader(&definition.loader), word(definition.progress))
    };
    let lookup = |lookup: &Lookup| {
        let gets = format!(
            "{} gets {}",
            loader(&lookup.loader),
            lookup.source.as_deref().map_or("that definition", names::file_name)
        );
        [gets, format!("  order: {}", lookup.order.iter().map(loader).collect::<Vec<_>>().join(" -> "))]
    };
    page.line(BOLD, &class.class);
    labelled(page, "copies", &class.copies.iter().map(copy).collect::<Vec<_>>());
    let definitions: Vec<_> = class
        .definitions
        .iter()
        .map(definition)
        .chain(class.definitions.is_empty().then(|| "no loader yet".into()))
        .collect();
    labelled(page, "defined by", &definitions);
    labelled(page, "seen by", &class.lookups.iter().flat_map(lookup).collect::<Vec<_>>());
}
