//! Tells each finding once, as it comes: on the terminal under `run`, and in a JVM's own log with `log=stderr`.

use std::collections::HashSet;
use std::time::Duration;

use loaderwatch_protocol::facts::PartState;
use loaderwatch_protocol::messages::FromDaemon;
use loaderwatch_protocol::{Millis, now};

use super::Daemon;
use super::hub::Hub;
use crate::diagnose;
use crate::model::{JvmKey, Status};
use crate::render::{self, Page};
use crate::report::{Finding, Severity};

/// Lets the facts that belong together arrive before a finding is told.
pub const SETTLE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Announcer {
    /// By pid, fingerprint and severity.
    told: HashSet<(u32, String, Severity)>,
    seen_revision: u64,
    seen_at: Millis,
}

impl Announcer {
    pub fn tell(&mut self, page: &mut Page, jvm: &str, pid: u32, finding: &Finding) {
        // A heal changes what the application does, so it never goes unsaid.
        let is_worth_telling = finding.severity > Severity::Info || finding.healed_by.is_some();
        if is_worth_telling && self.told.insert((pid, finding.fingerprint.clone(), finding.severity)) {
            render::announce(page, jvm, pid, finding);
        }
    }

    /// The new findings of one running JVM, or of all.
    pub fn news(&mut self, hub: &Hub, only: Option<JvmKey>) -> Page {
        let mut page = Page::default();
        let wanted = hub
            .model
            .jvms
            .iter()
            .filter(|(key, jvm)| jvm.status == Status::Running && only.is_none_or(|only| only == **key));
        let jvms: Vec<_> = wanted.map(|(_, jvm)| jvm).collect();
        let is_ripening =
            jvms.iter().filter_map(|jvm| diagnose::ripe_at(jvm)).any(|(_, ripe_at)| ripe_at > self.seen_at);
        if std::mem::replace(&mut self.seen_revision, hub.revision) == hub.revision && !is_ripening {
            return page;
        }
        self.seen_at = now();
        for jvm in jvms {
            // An error is told once the class paths have told their part of it.
            let awaits_survey = jvm.facts.health.parts.get("classpath") == Some(&PartState::On)
                && jvm.facts.linkage_errors.keys().next_back() > jvm.class_paths.last_error.as_ref();
            let findings = diagnose::findings(jvm, self.seen_at);
            for finding in findings.iter().filter(|finding| finding.thrown.is_none() || !awaits_survey) {
                self.tell(&mut page, &jvm.name, jvm.pid, finding);
            }
        }
        page
    }
}

/// Ends with the JVM's connection.
pub(super) fn log_in_jvm(daemon: &Daemon, key: JvmKey, is_current: impl Fn(&Hub) -> bool) {
    let mut announcer = Announcer::default();
    loop {
        std::thread::sleep(SETTLE);
        let hub = daemon.hub();
        let Some(link) = hub.links.get(&key).filter(|_| is_current(&hub)) else { return };
        let text = announcer.news(&hub, Some(key)).plain();
        if !text.is_empty() {
            link.send(FromDaemon::Log(text));
        }
    }
}
