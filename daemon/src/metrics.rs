//! The model as Prometheus metrics. Each scrape starts afresh, so no series outlives its subject.
//!
//! Every series that can become non-zero exists at zero before, so that `increase()` sees its first step.

use std::collections::{BTreeMap, BTreeSet};

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Loader, LoaderState, PartState};
use loaderwatch_protocol::natives::HealMode;
use prometheus::core::Collector;
use prometheus::{IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder};

use crate::diagnose::leak_cost::Prices;
use crate::diagnose::verdict::{self, Judged};
use crate::model::{Jvm, Model, Status};
use crate::report::{Finding, Severity, Verdict, word};
use crate::{diagnose, names};

/// Declares each metric once: its field, which is also its name, its type, its labels and its help.
macro_rules! metrics {
    ($($name:ident: $type:ident [$($label:ident),*] $help:literal;)*) => {
        struct Metrics { $($name: $type),* }

        impl Metrics {
            fn register(registry: &Registry) -> prometheus::Result<Metrics> {
                Ok(Metrics { $($name: {
                    let options = Opts::new(stringify!($name), $help).namespace("loaderwatch");
                    registered(registry, $type::new(options, &["jvm", $(stringify!($label)),*])?)?
                }),* })
            }
        }
    };
}

metrics! {
    agent_connected: IntGaugeVec [] "1 while the agent is connected, 0 once it is lost. Absent after an orderly exit.";
    agent_silent_seconds: IntGaugeVec [] "How long the connected agent has not answered, as in a frozen JVM. 0 while it answers.";
    agent_events_dropped_total: IntCounterVec [] "Events that found the agent's queue full. A resync repairs the counts.";
    agent_resyncs_total: IntCounterVec [] "Times that the agent has read its facts from the JVM again.";
    agent_part_enabled: IntGaugeVec [part] "1 if this part of the agent is watching, 0 if it is turned off or has failed.";
    agent_part_failed: IntGaugeVec [part] "1 if this part of the agent has turned itself off.";
    loaders: IntGaugeVec [app, state] "Class loaders that have not been collected.";
    classes: IntGaugeVec [app, state] "Classes defined by loaders that have not been collected.";
    classes_prepared: IntGaugeVec [app, state] "Those of the defined classes that have been prepared for use.";
    native_libraries: IntGaugeVec [app, library, state] "Loaded native libraries, other than the JDK's, by their owner's application and state.";
    native_conflicts_total: IntCounterVec [app, library] "Loads that the JVM refused because another loader owns the library.";
    native_heals_total: IntCounterVec [app, library, outcome] "Attempts to heal a conflict, by what worked: collect, copy, or failed. Absent without heal.";
    stopped_loaders: IntGaugeVec [app, verdict] "Stopped loaders that have been examined and not collected, by what holds them.";
    leaked_loaders: IntGaugeVec [app] "Stopped generations that are strongly held, or that have outlived two collections.";
    leaked_classes: IntGaugeVec [app] "Classes of the leaked generations.";
    leaked_metaspace_bytes: IntGaugeVec [app] "Metaspace of the leaked generations: measured by a check, or else estimated.";
    redeploys_left: IntGaugeVec [app] "Leaking redeploys that still fit below the Metaspace limit. Absent without a leak or a limit.";
    findings: IntGaugeVec [kind, severity] "Open findings.";
    app_findings: IntGaugeVec [app, kind, library, severity] "Open warnings and errors, by what they are about. Absent without one.";
}

/// Of an application and a library, whose counters start at zero.
const MOST_PAIRS: usize = 2000;
const LIVE_STATES: [(LoaderState, &str); 2] = [(LoaderState::Running, "running"), (LoaderState::Stopped, "stopped")];

fn registered<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

pub fn render(model: &Model, now: Millis) -> prometheus::Result<String> {
    let registry = Registry::new();
    let metrics = Metrics::register(&registry)?;
    let build =
        Opts::new("loaderwatch_build_info", "Always 1. Marks a target as a loaderwatch daemon, even with no JVM.");
    registered(&registry, IntGauge::with_opts(build.const_label("version", env!("CARGO_PKG_VERSION")))?)?.set(1);
    // A name belongs to the JVM that runs under it, or else to the last that did.
    let mut jvms: Vec<&Jvm> = model.jvms.values().collect();
    jvms.sort_by_key(|jvm| jvm.ended_at.unwrap_or(Millis::MAX));
    let by_name: BTreeMap<&str, &Jvm> = jvms.into_iter().map(|jvm| (jvm.name.as_str(), jvm)).collect();
    for jvm in by_name.into_values() {
        metrics.counters(jvm);
        if jvm.status != Status::Exited {
            metrics.agent_connected.with_label_values(&[&jvm.name]).set((jvm.status == Status::Running).into());
        }
        if jvm.status == Status::Running {
            metrics.agent_silent_seconds.with_label_values(&[&jvm.name]).set(jvm.silent_for.as_secs() as i64);
            metrics.parts(jvm);
            metrics.loaders(jvm);
            metrics.libraries(jvm);
            let (ignored, open): (Vec<_>, Vec<_>) =
                diagnose::findings(jvm, now).into_iter().partition(|finding| finding.ignored.is_some());
            metrics.leaks(jvm, &ignored);
            metrics.findings(jvm, &open);
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}

fn app(loader: &Loader) -> &str {
    loader.app.as_deref().unwrap_or_default()
}

impl Metrics {
    fn counters(&self, jvm: &Jvm) {
        let (name, health) = (jvm.name.as_str(), &jvm.facts.health);
        self.agent_events_dropped_total.with_label_values(&[name]).inc_by(health.events_dropped);
        self.agent_resyncs_total.with_label_values(&[name]).inc_by(health.resyncs);

        let conflicts = |app: &str, library: &str| self.native_conflicts_total.with_label_values(&[name, app, library]);
        let apps: BTreeSet<&str> = jvm.facts.loaders.values().map(app).collect();
        let libraries = jvm.facts.libraries.values().filter(|library| !jvm.is_jdk_library(library));
        let libraries: BTreeSet<String> = libraries.map(|library| names::library_label(&library.path)).collect();
        conflicts("", "");
        let pairs = || apps.iter().flat_map(|app| libraries.iter().map(move |library| (app, library))).take(MOST_PAIRS);
        pairs().for_each(|(app, library)| drop(conflicts(app, library)));
        jvm.conflicts.iter().for_each(|((app, library), count)| conflicts(app, library).inc_by(*count));

        let heals = |app: &str, library: &str, by: Option<HealMode>| {
            self.native_heals_total.with_label_values(&[name, app, library, &by.map_or("failed".into(), word)])
        };
        for by in [None, Some(HealMode::Collect), Some(HealMode::Copy)].into_iter().filter(|_| health.heal.is_some()) {
            pairs().for_each(|(app, library)| drop(heals(app, library, by)));
        }
        jvm.heals.iter().for_each(|(((app, library), by), count)| heals(app, library, *by).inc_by(*count));
    }

    fn parts(&self, jvm: &Jvm) {
        for (part, state) in &jvm.facts.health.parts {
            let labels = [&jvm.name, part];
            self.agent_part_enabled.with_label_values(&labels).set((*state == PartState::On).into());
            self.agent_part_failed.with_label_values(&labels).set(matches!(state, PartState::Failed(_)).into());
        }
    }

    fn loaders(&self, jvm: &Jvm) {
        let mut by_app: BTreeMap<&str, Vec<&Loader>> = BTreeMap::new();
        jvm.facts.loaders.values().for_each(|loader| by_app.entry(app(loader)).or_default().push(loader));
        for (app, loaders) in by_app {
            for (state, state_label) in LIVE_STATES {
                let labels = [&jvm.name, app, state_label];
                let sum = |of: fn(&Loader) -> u64| {
                    loaders.iter().filter(|loader| loader.state() == state).map(|loader| of(loader)).sum::<u64>() as i64
                };
                self.loaders.with_label_values(&labels).set(sum(|_| 1));
                self.classes.with_label_values(&labels).set(sum(|loader| loader.defined));
                self.classes_prepared.with_label_values(&labels).set(sum(|loader| loader.prepared));
            }
        }
    }

    fn libraries(&self, jvm: &Jvm) {
        for library in jvm.facts.libraries.values().filter(|library| !jvm.is_jdk_library(library)) {
            let Some(owner) = jvm.owner(library) else { continue };
            let label = names::library_label(&library.path);
            for (state, state_label) in LIVE_STATES {
                let is_counted = library.unloaded_at.is_none() && owner.state().min(LoaderState::Stopped) == state;
                self.native_libraries
                    .with_label_values(&[jvm.name.as_str(), app(owner), &label, state_label])
                    .add(is_counted.into());
            }
        }
    }

    fn leaks(&self, jvm: &Jvm, ignored: &[Finding]) {
        let mut by_app: BTreeMap<&str, Vec<Judged>> =
            jvm.facts.loaders.values().map(|loader| (app(loader), Vec::new())).collect();
        let is_ignored =
            |id| ignored.iter().any(|finding| finding.kind == "loader_leak" && finding.loaders.contains(&id));
        verdict::all(jvm)
            .filter(|judged| !is_ignored(judged.loader.id))
            .for_each(|judged| by_app.entry(app(judged.loader)).or_default().push(judged));
        let prices = Prices::new(jvm);
        for (app, judged) in &by_app {
            let with = |verdict| judged.iter().filter(move |judged| judged.verdict == verdict);
            for verdict in Verdict::ALL {
                self.stopped_loaders
                    .with_label_values(&[jvm.name.as_str(), *app, &word(verdict)])
                    .set(with(verdict).count() as i64);
            }
            let (labels, cost) = ([&jvm.name, *app], prices.of(with(Verdict::Leaked)));
            self.leaked_loaders.with_label_values(&labels).set(cost.generations as i64);
            self.leaked_classes.with_label_values(&labels).set(cost.classes as i64);
            self.leaked_metaspace_bytes.with_label_values(&labels).set(cost.metaspace_bytes as i64);
            cost.redeploys_left
                .into_iter()
                .for_each(|left| self.redeploys_left.with_label_values(&labels).set(left as i64));
        }
    }

    fn findings(&self, jvm: &Jvm, open: &[Finding]) {
        let series =
            |kind: &str, severity| self.findings.with_label_values(&[jvm.name.as_str(), kind, &word(severity)]);
        for diagnosis in diagnose::ALL {
            diagnosis.severities.iter().for_each(|severity| drop(series(diagnosis.kind, *severity)));
        }
        open.iter().for_each(|finding| series(&finding.kind, finding.severity).inc());
        for finding in open.iter().filter(|finding| finding.severity > Severity::Info) {
            let app = finding.app.as_deref().unwrap_or_default();
            let library = finding.library.as_deref().map(names::library_label).unwrap_or_default();
            self.app_findings
                .with_label_values(&[jvm.name.as_str(), app, &finding.kind, &library, &word(finding.severity)])
                .inc();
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
    fn every_kind_of_error_has_an_alert() {
        let rules = include_str!("../../deploy/prometheus/alerts.yml");
        let kinds = diagnose::ALL.iter().filter(|diagnosis| diagnosis.severities.contains(&Severity::Error));
        // The alert for leaks counts generations, and not findings.
        for kind in kinds.map(|diagnosis| diagnosis.kind).filter(|kind| *kind != "loader_leak") {
            assert!(rules.contains(kind), "no alert matches {kind}");
        }
    }
}
