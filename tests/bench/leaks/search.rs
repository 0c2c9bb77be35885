//! Our side: the search that `loaderwatch check` asks for, and the one that starts by itself.

use std::time::{Duration, Instant};

use super::subject::Subject;
use crate::support::{Value, matching};

const AUTOMATIC_PATIENCE: Duration = Duration::from_secs(45);
const SCRAPE_INTERVAL: Duration = Duration::from_millis(50);

pub struct Check {
    pub wall_ms: f64,
    pub stall_ms: f64,
    pub named_holder: bool,
    pub examination: Value,
    pub resident_before: f64,
    pub added_at_peak: f64,
    pub not_returned: f64,
}

pub struct Automatic {
    pub named_after_ms: Option<f64>,
    pub stall_ms: f64,
}

pub fn check(subject: &mut Subject) -> Check {
    subject.reset_peak();
    let resident_before = subject.resident_bytes();
    let watched = subject.watch(|subject| subject.daemon.cli(&["check", "--json", &subject.host.pid().to_string()]));
    let added_at_peak = subject.peak_resident_bytes() - resident_before;
    let not_returned = subject.resident_bytes() - resident_before;

    let report: Value = serde_json::from_str(&watched.result.stdout)
        .unwrap_or_else(|_| panic!("loaderwatch check gave no report: {:?}", watched.result));
    let jvm = &report["jvms"][0];
    let leaks = matching(&jvm["findings"], "kind", "loader_leak");
    Check {
        wall_ms: watched.wall_ms,
        stall_ms: watched.stall_ms,
        named_holder: leaks.iter().any(|leak| leak.to_string().contains(&subject.holder)),
        examination: jvm["examination"].clone(),
        resident_before,
        added_at_peak,
        not_returned,
    }
}

/// Call it right after the deployment. A scrape examines nothing.
pub fn await_automatic(subject: &mut Subject) -> Automatic {
    let is_leak = |series: &str| {
        series.starts_with("findings{")
            && series.contains(r#"kind="loader_leak""#)
            && series.contains(r#"severity="error""#)
    };
    let watched = subject.watch(|subject| {
        let start = Instant::now();
        while start.elapsed() < AUTOMATIC_PATIENCE {
            if subject.daemon.metrics().iter().any(|(series, &count)| is_leak(series) && count >= 1.0) {
                return true;
            }
            std::thread::sleep(SCRAPE_INTERVAL);
        }
        false
    });
    Automatic { named_after_ms: watched.result.then_some(watched.wall_ms), stall_ms: watched.stall_ms }
}
