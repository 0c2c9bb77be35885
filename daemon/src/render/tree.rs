//! The loader tree.

use std::collections::{HashMap, HashSet};

use loaderwatch_protocol::facts::{LoaderId, LoaderState, Role};

use super::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::names;
use crate::report::{JvmReport, LibraryState, LoaderReport, Report, Verdict, word};

/// Deeper loaders are indented no further, so that a long chain does not take quadratic room.
const DEEPEST_INDENT: usize = 120;

pub fn tree(report: &Report, all: bool) -> Page {
    let mut page = Page::default();
    report.jvms.iter().for_each(|jvm| draw(page.heading(jvm), jvm, all));
    page
}

fn draw(page: &mut Page, jvm: &JvmReport, all: bool) {
    let known: HashSet<LoaderId> = jvm.loaders.iter().map(|loader| loader.id).collect();
    let mut children: HashMap<Option<LoaderId>, Vec<&LoaderReport>> = HashMap::new();
    for loader in &jvm.loaders {
        children.entry(loader.parent.filter(|parent| known.contains(parent))).or_default().push(loader);
    }
    let mut libraries: HashMap<LoaderId, Vec<&str>> = HashMap::new();
    for library in jvm.libraries.iter().filter(|library| library.state == LibraryState::Loaded && (all || !library.jdk))
    {
        libraries.entry(library.loader).or_default().push(names::file_name(&library.path));
    }
    let is_shown = |loader: &&LoaderReport| {
        let is_idle_helper = loader.role == Role::Helper && !children.contains_key(&Some(loader.id));
        all || libraries.contains_key(&loader.id) || !(is_idle_helper || loader.state == LoaderState::Collected)
    };

    // Each entry is a loader, what leads its own line, and what leads its children's.
    let roots = children.get(&None).into_iter().flatten().copied().filter(is_shown);
    let mut pending: Vec<_> = roots.rev().map(|root| (root, String::new(), String::new())).collect();
    while let Some((loader, lead, indent)) = pending.pop() {
        let (shown, folded): (Vec<_>, Vec<_>) =
            children.get(&Some(loader.id)).into_iter().flatten().copied().partition(is_shown);
        line(page.text(DIM, &lead), loader, libraries.get(&loader.id), &folded);
        for (index, child) in shown.iter().rev().enumerate() {
            let (branch, trunk) = if index == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let trunk = if indent.len() < DEEPEST_INDENT { trunk } else { "" };
            pending.push((child, format!("{indent}{branch}"), format!("{indent}{trunk}")));
        }
    }
}

fn line(page: &mut Page, loader: &LoaderReport, libraries: Option<&Vec<&str>>, folded: &[&LoaderReport]) {
    page.text(if loader.role == Role::Deployment { BOLD } else { PLAIN }, &loader.description);
    if loader.state != LoaderState::Running {
        page.text(
            if loader.state == LoaderState::Stopped { YELLOW } else { DIM },
            &format!("  {}", word(loader.state)),
        );
    }
    if let Some(verdict) = loader.verdict {
        page.text(
            if verdict == Verdict::Leaked { RED } else { PLAIN },
            &format!(", {}", word(verdict).replace('_', " ")),
        );
    }
    page.text(DIM, &format!("  {}", names::count(loader.classes, "class")));
    if let Some(libraries) = libraries {
        page.text(GREEN, &format!("  owns {}", libraries.join(", ")));
    }
    let collected = folded.iter().filter(|loader| loader.state == LoaderState::Collected).count();
    for (count, noun) in [(folded.len() - collected, "helper"), (collected, "collected loader")] {
        if count > 0 {
            page.text(DIM, &format!("  +{}", names::count(count, noun)));
        }
    }
    page.end_line();
}
