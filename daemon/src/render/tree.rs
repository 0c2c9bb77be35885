//! The loader tree.

use std::collections::{HashMap, HashSet};

use loaderwatch_protocol::facts::{LoaderId, LoaderState, Role};
use loaderwatch_protocol::servers;

use super::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::names;
use crate::report::{FEW_MODULES, JvmReport, LibraryState, LoaderReport, Report, Verdict, word};

/// Deeper loaders are indented no further, so that a long chain does not take quadratic room.
const DEEPEST_INDENT: usize = 120;

pub fn tree(report: &Report, all: bool) -> Page {
    let mut page = Page::default();
    report.jvms.iter().for_each(|jvm| draw(page.heading(jvm), jvm, all));
    page
}

fn draw(page: &mut Page, jvm: &JvmReport, all: bool) {
    let known: HashMap<LoaderId, &LoaderReport> = jvm.loaders.iter().map(|loader| (loader.id, loader)).collect();
    let mut children: HashMap<Option<LoaderId>, Vec<&LoaderReport>> = HashMap::new();
    for loader in &jvm.loaders {
        children.entry(loader.parent.filter(|parent| known.contains_key(parent))).or_default().push(loader);
    }
    let mut libraries: HashMap<LoaderId, Vec<&str>> = HashMap::new();
    for library in jvm.libraries.iter().filter(|library| library.state == LibraryState::Loaded && (all || !library.jdk))
    {
        libraries.entry(library.loader).or_default().push(names::file_name(&library.path));
    }
    let has_many_modules = jvm.loaders.iter().filter(|loader| loader.role == Role::Module).count() > FEW_MODULES;
    let deployments = jvm.loaders.iter().filter(|loader| loader.role == Role::Deployment);
    let asked: HashSet<LoaderId> = deployments.flat_map(|loader| loader.delegates.iter().copied()).collect();
    let is_shown = |loader: &&LoaderReport| {
        let is_dull = match loader.role {
            Role::Helper => true,
            Role::Module if has_many_modules && loader.state == LoaderState::Running && loader.generation == 1 => {
                !asked.contains(&loader.id) || is_stock(loader)
            }
            _ => false,
        };
        let has_live_child = || {
            children
                .get(&Some(loader.id))
                .into_iter()
                .flatten()
                .any(|child| child.state != LoaderState::Collected && child.role != Role::Helper)
        };
        all || libraries.contains_key(&loader.id)
            || (loader.state != LoaderState::Collected && (!is_dull || has_live_child()))
    };

    // Each entry is a loader, what leads its own line, and what leads its children's.
    let roots = children.get(&None).into_iter().flatten().copied().filter(is_shown);
    let mut pending: Vec<_> = roots.rev().map(|root| (root, String::new(), String::new())).collect();
    while let Some((loader, lead, indent)) = pending.pop() {
        let (shown, folded): (Vec<_>, Vec<_>) =
            children.get(&Some(loader.id)).into_iter().flatten().copied().partition(is_shown);
        line(page.text(DIM, &lead), loader, libraries.get(&loader.id), &folded);
        if !loader.delegates.is_empty() && loader.state == LoaderState::Running {
            let asks = asks(loader, loader.delegates.iter().filter_map(|id| known.get(id).copied()), &is_shown);
            page.line(DIM, &format!("{indent}{}asks {asks}", if shown.is_empty() { "   " } else { "│  " }));
        }
        for (index, child) in shown.iter().rev().enumerate() {
            let (branch, trunk) = if index == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let trunk = if indent.len() < DEEPEST_INDENT { trunk } else { "" };
            pending.push((child, format!("{indent}{branch}"), format!("{indent}{trunk}")));
        }
    }
}

/// Whether a module comes with its server, as those without files do.
fn is_stock(module: &LoaderReport) -> bool {
    let server = servers::servers().find(|server| module.server.as_ref() == Some(&server.id));
    let is_within = |folder: &String| module.class_path.iter().all(|entry| entry.contains(folder));
    server.and_then(|server| server.stock_folder.as_ref()).is_some_and(is_within)
}

/// The delegates in order, with each run of folded ones as a count.
fn asks<'r>(
    loader: &LoaderReport,
    delegates: impl Iterator<Item = &'r LoaderReport>,
    is_shown: &dyn Fn(&&'r LoaderReport) -> bool,
) -> String {
    let delegates: Vec<_> = delegates.collect();
    let run = |run: &[&'r LoaderReport]| match run[0] {
        only if only.id == loader.id => "itself".into(),
        only if is_shown(&only) => only.name.clone().unwrap_or(only.description.clone()),
        _ => names::count(run.len(), "module"),
    };
    delegates.chunk_by(|one, next| !is_shown(one) && !is_shown(next)).map(run).collect::<Vec<_>>().join(", ")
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
    let modules =
        folded.iter().filter(|loader| loader.role == Role::Module && loader.state != LoaderState::Collected).count();
    for (count, noun) in
        [(modules, "module"), (folded.len() - modules - collected, "helper"), (collected, "collected loader")]
    {
        if count > 0 {
            page.text(DIM, &format!("  +{}", names::count(count, noun)));
        }
    }
    page.end_line();
}
