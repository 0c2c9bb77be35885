//! JVMs, libraries and events, one to a line.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use loaderwatch_protocol::facts::{LoaderState, PartState};

use super::findings::tally;
use super::{DIM, PLAIN, Page, RED};
use crate::report::{JvmReport, LibraryReport, LibraryState, Report, word};
use crate::timeline::Event;

fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}

pub fn jvms(report: &Report) -> Page {
    let describe = |jvm: &JvmReport| {
        let live = || jvm.loaders.iter().filter(|loader| loader.state != LoaderState::Collected);
        let (loaders, classes) =
            (live().count().to_string(), live().map(|loader| loader.classes).sum::<u64>().to_string());
        let off = jvm.agent.parts.iter().filter(|(_, state)| **state != PartState::On).map(|(part, _)| part.as_str());
        let off = Some(off.collect::<Vec<_>>().join(",")).filter(|off| !off.is_empty()).unwrap_or("-".into());
        let status = if jvm.agent.stale.is_some() { "not answering".into() } else { word(jvm.status) };
        row([&jvm.pid.to_string(), &jvm.name, &jvm.java, &status, &loaders, &classes, &off, &tally(jvm)])
    };
    let mut rows = vec![row(["PID", "NAME", "JAVA", "STATUS", "LOADERS", "CLASSES", "NOT WATCHED", "FINDINGS"])];
    rows.extend(report.jvms.iter().map(describe));
    let mut page = Page::default();
    page.table(&rows);
    page
}

pub fn libraries(report: &Report, all: bool) -> Page {
    let mut page = Page::default();
    for jvm in &report.jvms {
        let loaders: HashMap<_, _> = jvm.loaders.iter().map(|loader| (loader.id, loader)).collect();
        let describe = |library: &LibraryReport| {
            let owner =
                loaders.get(&library.loader).map(|owner| format!("{}, {}", owner.description, word(owner.state)));
            let place = library.stack.first().map_or("-", String::as_str);
            let lingers = if library.mapped && library.state == LibraryState::Unloaded { ", still mapped" } else { "" };
            row([&library.path, &(word(library.state) + lingers), owner.as_deref().unwrap_or("collected"), place])
        };
        let mut rows = vec![row(["LIBRARY", "STATE", "OWNER", "LOADED AT"])];
        rows.extend(jvm.libraries.iter().filter(|library| all || !library.jdk).map(describe));
        page.heading(jvm);
        if rows.len() > 1 {
            page.table(&rows);
        }
        if let hidden @ 1.. = jvm.libraries.len() + 1 - rows.len() {
            let lead = if rows.len() > 1 { "and" } else { "only" };
            page.line(DIM, &format!("{lead} {hidden} of the JDK's own, which --all shows"));
        }
    }
    page
}

pub fn events(events: &[Event]) -> Page {
    let (mut page, zone) = (Page::default(), TimeZone::system());
    for event in events {
        let time = event.at.map(|at| at.to_zoned_datetime(zone.clone()).strftime("%F %T%.3f").to_string());
        let time = time.as_deref().unwrap_or("earlier");
        page.text(DIM, time).spaces(23usize.saturating_sub(time.len()) + 2).text(PLAIN, &event.jvm).spaces(2);
        let is_bad = matches!(
            event.kind.as_str(),
            "native_conflict" | "library_failed" | "method_unbound" | "linkage_error" | "jvm_lost"
        );
        page.text(if is_bad { RED } else { PLAIN }, &event.kind);
        page.spaces(16usize.saturating_sub(event.kind.len()) + 2).line(PLAIN, &event.text);
    }
    page
}
