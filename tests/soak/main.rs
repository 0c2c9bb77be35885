//! Long runs in which nothing may crash, alarm or grow. Run it with scripts/soak; see docs/guarantees.md.

mod gauges;

// An inline module, so that `support` finds its own submodules.
#[path = "../e2e"]
mod e2e {
    #[allow(dead_code, unused_imports, reason = "the tests use the rest")]
    pub mod support;
}

use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use e2e::support::*;
use gauges::Readings;

const JDK: Jdk = Jdk(17);
/// These keep the JVM's own memory still: a heap that is resident from the start, and the small compiler only.
const STEADY: [&str; 5] = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC"];
/// Without it, glibc keeps up to 64 MB of free memory at the end of each arena, even through a trim.
const TRIMMING: (&str, &str) = ("MALLOC_TRIM_THRESHOLD_", "131072");
const PAGES: [&str; 2] = ["/shop/buy", "/shop/page.jsp"];
const STAGES: u64 = 10;
/// Tomcat holds requests back during a redeploy, so redeploys without a break would starve them.
const REQUESTS_PER_GENERATION: u64 = 50;
const LOADERS_AT_A_TIME: u64 = 10_000;

fn main() -> ExitCode {
    let counts: Vec<u64> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let [redeploys, loaders] = counts[..] else {
        eprintln!("run this with scripts/soak");
        return ExitCode::FAILURE;
    };
    let is_tomcat_flat = redeploys == 0 || redeploy(redeploys);
    let is_churn_flat = loaders == 0 || churn(loaders);
    if is_tomcat_flat && is_churn_flat { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn size_of_stage(stage: u64, total: u64) -> u64 {
    total * (stage + 1) / STAGES - total * stage / STAGES
}

/// What Prometheus would see, if it scraped now.
fn assert_no_alert(daemon: &Daemon, pid: u32) {
    let is_alert = |series: &str| {
        ["leaked_loaders", "agent_part_failed"].iter().any(|name| series.starts_with(name))
            || (series.starts_with("findings") && !series.contains("severity=\"info\""))
    };
    if let Some((series, _)) = daemon.metrics().iter().find(|(series, value)| **value > 0.0 && is_alert(series)) {
        panic!("a false alarm in {series}:\n{:#}", daemon.report(pid)["findings"]);
    }
}

fn with_steady(agent: &str) -> Vec<&str> {
    STEADY.into_iter().chain([agent]).collect()
}

fn redeploy(total: u64) -> bool {
    let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(JDK, &["shop"]));
    let mut script = Command::new(tomcat.script());
    let pid = tomcat.start_by(script.arg("run").envs([TRIMMING]), &with_steady(&daemon.agent("")));
    let (mut readings, served, start) = (Readings::new(JDK, &daemon, pid), AtomicU64::new(0), Instant::now());
    for stage in 0..STAGES {
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            for path in PAGES {
                let (tomcat, is_over, served) = (&tomcat, &is_over, &served);
                scope.spawn(move || {
                    while !is_over.load(Ordering::Relaxed) {
                        served.fetch_add(tomcat.get(path).contains("items 1").into(), Ordering::Relaxed);
                    }
                });
            }
            let redeploys = scope.spawn(|| {
                for _ in 0..size_of_stage(stage, total) {
                    tomcat.manage("reload", "/shop");
                    let enough = served.load(Ordering::Relaxed) + REQUESTS_PER_GENERATION;
                    PAGES
                        .iter()
                        .for_each(|path| eventually(path, || tomcat.get(path).contains("items 1").then_some(())));
                    eventually("requests", || (served.load(Ordering::Relaxed) >= enough).then_some(()));
                    assert_no_alert(&daemon, pid);
                }
                assert_no_alarm(&daemon.check(pid));
            });
            let outcome = redeploys.join();
            is_over.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
        readings.take();
    }
    let jvm = daemon.check(pid);
    let shops = matching(&jvm["loaders"], "name", "/shop");
    assert_eq!(shops.iter().filter_map(|shop| shop["generation"].as_u64()).max(), Some(total + 1));
    let (served, seconds) = (served.into_inner(), start.elapsed().as_secs());
    readings.judge(&format!("{total} redeploys beside {served} requests, in {seconds} s"), &jvm)
}

fn churn(total: u64) -> bool {
    let daemon = Daemon::running();
    let mut host = Host::start(Host::natives_command(JDK, &with_steady(&daemon.agent(""))).envs([TRIMMING]));
    let pid = host.tell(&["open", "faults", &harness("faults/plugin.jar")]).pid();
    let (mut readings, start) = (Readings::new(JDK, &daemon, pid), Instant::now());
    for stage in 0..STAGES {
        let mut left = size_of_stage(stage, total);
        while left > 0 {
            let batch = left.min(LOADERS_AT_A_TIME);
            host.tell(&["call", "faults", "faults.Doomed", "churn", &batch.to_string()]);
            assert_no_alert(&daemon, pid);
            left -= batch;
        }
        assert_no_alarm(&daemon.check(pid));
        readings.take();
    }
    let jvm = daemon.check(pid);
    assert!(matching(&jvm["loaders"], "class", "faults.Doomed").iter().all(|loader| loader["state"] == "collected"));
    assert_eq!(host.process.finish(), 0);
    readings.judge(&format!("{total} loaders made and dropped, in {} s", start.elapsed().as_secs()), &jvm)
}
