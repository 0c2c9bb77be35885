//! The model as Prometheus metrics. Each scrape starts afresh, so no series outlives its subject.
//!
//! Every series that can become non-zero exists at zero before, so that `increase()` sees its first step.

mod family;

use std::collections::{BTreeMap, BTreeSet};

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Loader, LoaderState, PartState};
use loaderwatch_protocol::natives::HealMode;
use prometheus::TextEncoder;
use prometheus::proto::{MetricFamily, MetricType};

use self::family::Family;
use crate::diagnose::leak_cost::Prices;
use crate::diagnose::verdict::{self, Judged};
use crate::model::{Jvm, Model, Status};
use crate::report::{Finding, Severity, Verdict, word};
use crate::{diagnose, names};

/// Declares each metric once: its field, which is also its name, its type, its labels after `jvm`, and its help.
macro_rules! metrics {
    ($($name:ident: $type:ident [$($label:ident),*] $help:literal;)*) => {
        struct Metrics { $($name: Family<{ ["jvm", $(stringify!($label)),*].len() }>),* }

        impl Metrics {
            fn new() -> Metrics {
                Metrics { $($name: {
                    let labels = ["jvm", $(stringify!($label)),*];
                    Family::new(concat!("loaderwatch_", stringify!($name)), $help, MetricType::$type, labels)
                }),* }
            }

            fn finish(self) -> impl Iterator<Item = MetricFamily> {
                [$(self.$name.finish()),*].into_iter().flatten()
            }
        }
    };
}

metrics! {
    agent_connected: GAUGE [] "1 while the agent is connected, 0 once it is lost. Absent after an orderly exit.";
    agent_silent_seconds: GAUGE [] "How long the connected agent has not answered, as in a frozen JVM. 0 while it answers.";
    agent_events_dropped_total: COUNTER [] "Events that found the agent's queue full. A resync repairs the counts.";
    agent_resyncs_total: COUNTER [] "Times that the agent has read its facts from the JVM again.";
    agent_part_enabled: GAUGE [part] "1 if this part of the agent is watching, 0 if it is turned off or has failed.";
    agent_part_failed: GAUGE [part] "1 if this part of the agent has turned itself off.";
    loaders: GAUGE [app, state] "Class loaders that have not been collected.";
    classes: GAUGE [app, state] "Classes defined by loaders that have not been collected.";
    classes_prepared: GAUGE [app, state] "Those of the defined classes that have been prepared for use.";
    native_libraries: GAUGE [app, library, state] "Loaded native libraries, other than the JDK's, by their owner's application and state.";
    native_conflicts_total: COUNTER [app, library] "Loads that the JVM refused because another loader owns the library.";
    native_heals_total: COUNTER [app, library, outcome] "Attempts to heal a conflict, by what worked: collect, copy, or failed. Absent without heal.";
    stopped_loaders: GAUGE [app, verdict] "Stopped loaders that have been examined and not collected, by what holds them.";
    leaked_loaders: GAUGE [app] "Stopped generations that are strongly held, or that have outlived two collections.";
    leaked_classes: GAUGE [app] "Classes of the leaked generations.";
    leaked_metaspace_bytes: GAUGE [app] "Metaspace of the leaked generations: measured by a check, or else estimated.";
    redeploys_left: GAUGE [app] "Leaking redeploys that still fit below the Metaspace limit. Absent without a leak or a limit.";
    findings: GAUGE [kind, severity] "Open findings.";
    app_findings: GAUGE [app, kind, library, severity] "Open warnings and errors, by what they are about. Absent without one.";
}

/// Of an application and a library, whose counters start at zero.
const MOST_PAIRS: usize = 2000;
const LIVE_STATES: [(LoaderState, &str); 2] = [(LoaderState::Running, "running"), (LoaderState::Stopped, "stopped")];

pub fn render(model: &Model, now: Millis) -> prometheus::Result<String> {
    let mut metrics = Metrics::new();
    let help = "Always 1. Marks a target as a loaderwatch daemon, even with no JVM.";
    let mut build = Family::new("loaderwatch_build_info", help, MetricType::GAUGE, ["version"]);
    build.add([env!("CARGO_PKG_VERSION")], 1);
    // A name belongs to the JVM that runs under it, or else to the last that did.
    let mut jvms: Vec<&Jvm> = model.jvms.values().collect();
    jvms.sort_by_key(|jvm| jvm.ended_at.unwrap_or(Millis::MAX));
    let by_name: BTreeMap<&str, &Jvm> = jvms.into_iter().map(|jvm| (jvm.name.as_str(), jvm)).collect();
    for jvm in by_name.into_values() {
        let apps = by_app(jvm);
        metrics.counters(jvm, &apps);
        if jvm.status != Status::Exited {
            metrics.agent_connected.add([&jvm.name], (jvm.status == Status::Running).into());
        }
        if jvm.status == Status::Running {
            metrics.agent_silent_seconds.add([&jvm.name], jvm.silent_for.as_secs());
            metrics.parts(jvm);
            metrics.loaders(jvm, &apps);
            metrics.libraries(jvm);
            let (ignored, open): (Vec<_>, Vec<_>) =
                diagnose::findings(jvm, now).into_iter().partition(|finding| finding.ignored.is_some());
            metrics.leaks(jvm, &apps, &ignored);
            metrics.findings(jvm, &open);
        }
    }
    let mut families: Vec<_> = metrics.finish().chain(build.finish()).collect();
    families.sort_by(|one, other| one.name().cmp(other.name()));
    TextEncoder::new().encode_to_string(&families)
}

fn app(loader: &Loader) -> &str {
    loader.app.as_deref().unwrap_or_default()
}

type Apps<'j> = BTreeMap<&'j str, Vec<&'j Loader>>;

fn by_app(jvm: &Jvm) -> Apps<'_> {
    // Most loaders have no application, and comparing empty strings is slow on some processors.
    let mut apps: BTreeMap<Option<&str>, Vec<&Loader>> = BTreeMap::new();
    for loader in jvm.facts.loaders.values() {
        apps.entry(Some(app(loader)).filter(|app| !app.is_empty())).or_default().push(loader);
    }
    apps.into_iter().map(|(app, loaders)| (app.unwrap_or_default(), loaders)).collect()
}

impl Metrics {
    fn counters(&mut self, jvm: &Jvm, apps: &Apps) {
        let (name, health) = (jvm.name.as_str(), &jvm.facts.health);
        self.agent_events_dropped_total.add([name], health.events_dropped);
        self.agent_resyncs_total.add([name], health.resyncs);

        let mut conflicts =
            |app: &str, library: &str, count| self.native_conflicts_total.add([name, app, library], count);
        let libraries = jvm.facts.libraries.values().filter(|library| !jvm.is_jdk_library(library));
        let libraries: BTreeSet<String> = libraries.map(|library| names::library_label(&library.path)).collect();
        conflicts("", "", 0);
        let pairs = || apps.keys().flat_map(|app| libraries.iter().map(move |library| (app, library))).take(MOST_PAIRS);
        pairs().for_each(|(app, library)| conflicts(app, library, 0));
        jvm.conflicts.iter().for_each(|((app, library), count)| conflicts(app, library, *count));

        let mut heals = |app: &str, library: &str, by: Option<HealMode>, count| {
            self.native_heals_total.add([name, app, library, &by.map_or("failed".into(), word)], count)
        };
        for by in [None, Some(HealMode::Collect), Some(HealMode::Copy)].into_iter().filter(|_| health.heal.is_some()) {
            pairs().for_each(|(app, library)| heals(app, library, by, 0));
        }
        jvm.heals.iter().for_each(|(((app, library), by), count)| heals(app, library, *by, *count));
    }

    fn parts(&mut self, jvm: &Jvm) {
        for (part, state) in &jvm.facts.health.parts {
            self.agent_part_enabled.add([&jvm.name, part], (*state == PartState::On).into());
            self.agent_part_failed.add([&jvm.name, part], matches!(state, PartState::Failed(_)).into());
        }
    }

    fn loaders(&mut self, jvm: &Jvm, apps: &Apps) {
        for (&app, loaders) in apps {
            for (state, state_label) in LIVE_STATES {
                let labels = [&jvm.name, app, state_label];
                let sum = |of: fn(&Loader) -> u64| {
                    loaders.iter().filter(|loader| loader.state() == state).map(|loader| of(loader)).sum()
                };
                self.loaders.add(labels, sum(|_| 1));
                self.classes.add(labels, sum(|loader| loader.defined));
                self.classes_prepared.add(labels, sum(|loader| loader.prepared));
            }
        }
    }

    fn libraries(&mut self, jvm: &Jvm) {
        for library in jvm.facts.libraries.values().filter(|library| !jvm.is_jdk_library(library)) {
            let Some(owner) = jvm.owner(library) else { continue };
            let label = names::library_label(&library.path);
            for (state, state_label) in LIVE_STATES {
                let is_counted = library.unloaded_at.is_none() && owner.state().min(LoaderState::Stopped) == state;
                self.native_libraries.add([&jvm.name, app(owner), &label, state_label], is_counted.into());
            }
        }
    }

    fn leaks(&mut self, jvm: &Jvm, apps: &Apps, ignored: &[Finding]) {
        let mut by_app: BTreeMap<&str, Vec<Judged>> = apps.keys().map(|app| (*app, Vec::new())).collect();
        let is_ignored =
            |id| ignored.iter().any(|finding| finding.kind == "loader_leak" && finding.loaders.contains(&id));
        verdict::all(jvm)
            .filter(|judged| !is_ignored(judged.loader.id))
            .for_each(|judged| by_app.entry(app(judged.loader)).or_default().push(judged));
        let prices = Prices::new(jvm);
        for (app, judged) in &by_app {
            let with = |verdict| judged.iter().filter(move |judged| judged.verdict == verdict);
            for verdict in Verdict::ALL {
                self.stopped_loaders.add([&jvm.name, app, &word(verdict)], with(verdict).count() as u64);
            }
            let (labels, cost) = ([&jvm.name, *app], prices.of(with(Verdict::Leaked)));
            self.leaked_loaders.add(labels, cost.generations);
            self.leaked_classes.add(labels, cost.classes);
            self.leaked_metaspace_bytes.add(labels, cost.metaspace_bytes);
            cost.redeploys_left.into_iter().for_each(|left| self.redeploys_left.add(labels, left));
        }
    }

    fn findings(&mut self, jvm: &Jvm, open: &[Finding]) {
        let mut add = |kind: &str, severity, count| self.findings.add([&jvm.name, kind, &word(severity)], count);
        for diagnosis in diagnose::ALL {
            diagnosis.severities.iter().for_each(|severity| add(diagnosis.kind, *severity, 0));
        }
        open.iter().for_each(|finding| add(&finding.kind, finding.severity, 1));
        for finding in open.iter().filter(|finding| finding.severity > Severity::Info) {
            let app = finding.app.as_deref().unwrap_or_default();
            let library = finding.library.as_deref().map(names::library_label).unwrap_or_default();
            self.app_findings.add([&jvm.name, app, &finding.kind, &library, &word(finding.severity)], 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::samples::{NOW, Sample};

    fn scrape(jvms: impl IntoIterator<Item = Jvm>) -> String {
        render(&Model { jvms: (0..).map(|instance| (0, instance)).zip(jvms).collect(), ..Model::default() }, NOW)
            .unwrap()
    }

    #[test]
    fn golden_scrape() {
        let version = concat!("version=\"", env!("CARGO_PKG_VERSION"));
        insta::assert_snapshot!(scrape([Sample::reload_conflict().jvm]).replace(version, "version=\"X"));
    }

    #[test]
    fn a_restarted_jvm_takes_over_its_series_and_an_exited_one_raises_nothing() {
        let exited = Jvm { status: Status::Exited, ended_at: Some(NOW), ..Sample::reload_conflict().jvm };
        assert_eq!(scrape([Sample::tomcat().jvm, exited.clone()]), scrape([Sample::tomcat().jvm]));
        let alone = scrape([exited]);
        let gauges: Vec<_> = alone.lines().filter(|line| line.ends_with(" gauge")).collect();
        assert_eq!(gauges, ["# TYPE loaderwatch_build_info gauge"]);
    }

    #[test]
    fn each_series_of_several_jvms_appears_once_with_its_labels_escaped() {
        let named = |name: &str| Jvm { name: name.into(), ..Sample::reload_conflict().jvm };
        let text = scrape([named("a\"\\\n"), named("상점")]);
        let series: Vec<_> =
            text.lines().filter_map(|line| line.strip_prefix("loaderwatch_")?.rsplit_once(' ')).collect();
        assert_eq!(series.len(), series.iter().map(|(labels, _)| labels).collect::<BTreeSet<_>>().len());
        let of = |label: &str| series.iter().filter(|(labels, _)| labels.contains(label)).count();
        assert_eq!([of(r#"jvm="a\"\\\n""#), of(r#"jvm="상점""#)], [(series.len() - 1) / 2; 2]);
    }

    #[test]
    fn every_kind_of_error_has_an_alert() {
        let rules = include_str!("../../deploy/prometheus/alerts.yml");
        let kinds = diagnose::ALL.iter().filter(|diagnosis| diagnosis.severities.contains(&Severity::Error));
        // The alert for leaks counts generations, and not findings.
        for kind in kinds.map(|diagnosis| diagnosis.kind).filter(|kind| *kind != "loader_leak") {
            assert!(rules.contains(kind), "no alert matches {kind}");
        }
    }
}
