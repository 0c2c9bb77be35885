//! Whatever goes wrong, the application runs on unharmed and the counts end up exact. See docs/guarantees.md.

mod broken_daemons;
mod fake_agent;
mod neighbours;
mod noisy_peers;
mod panics;
mod resyncs;
mod sick_jvms;

use crate::support::*;

/// A host with `java-harness/faults` as its plug-in.
fn troubled(jdk: Jdk, options: &[&str]) -> Host {
    let mut host = Host::natives(jdk, options);
    host.tell(&["open", "faults", &harness("faults/plugin.jar")]);
    host
}

/// Returns how many classes the plug-in's own loader has defined so far.
#[track_caller]
fn trouble(host: &mut Host, method: &str, argument: &str) -> u64 {
    let answer = host.ask(&["call", "faults", "faults.Trouble", method, argument]);
    answer.parse().unwrap_or_else(|_| panic!("{method} answered {answer:?}"))
}

/// Every part still watches: the count is exact, and a conflict from now on is seen once.
#[track_caller]
fn assert_watched(daemon: &Daemon, host: &mut Host) {
    let defined = trouble(host, "define", "10");
    let jvm = daemon.report(host.reload_conflict().pid());
    assert!(jvm["agent"]["parts"].as_object().unwrap().values().all(|part| part == "on"), "{}", jvm["agent"]);
    assert_eq!(the(&jvm["loaders"], "class", "faults.Maker")["classes"], defined);
    let conflict = finding(&jvm, "native_conflict");
    assert_eq!(json!([conflict["relation"], conflict["count"]]), json!(["predecessor", 1]));
}
