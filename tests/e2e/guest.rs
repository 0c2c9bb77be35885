//! The agent is a guest: the application cannot tell that it is there, even when the agent fails.

use rustix::process::Signal;

use crate::support::*;

/// All that a JVM prints while its plug-ins succeed and fail.
pub fn transcript(command: &mut std::process::Command, before_exit: impl FnOnce(&Host)) -> String {
    let (mut host, library) = (Host::start(command), harness("natives/libanswer.so"));
    host.reload_conflict().plugin("new", "trace", &library);
    host.plugin("new", "trace", "/no/such/library.so");
    host.tell(&["drop", "old"]).ask(&["collect"]);
    host.open("last");
    eventually("the unload", || (host.plugin("last", "swallow", &library) == "loaded").then_some(()));
    host.ask(&["threads"]);
    before_exit(&host);
    assert_eq!(host.process.finish(), 0);
    host.process.output().replace("swallowed\n", "")
}

#[test]
fn the_application_sees_and_prints_the_same() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let run = |options: &[&str]| transcript(&mut Host::natives_command(jdk, options), |_| {});
        assert_eq!(run(&["-Xcheck:jni", "-Xshare:on", &daemon.agent("")]), run(&["-Xcheck:jni", "-Xshare:on"]));
    }
}

#[test]
fn a_panic_turns_its_part_off_and_the_report_says_so() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let bare = transcript(&mut Host::natives_command(jdk, &[]), |_| {});
        for (site, part) in [
            ("class", "classes"),
            ("observer", "classes"),
            ("load", "natives"),
            ("unload", "natives"),
            ("error", "errors"),
        ] {
            let library = built("faults/debug/libloaderwatch_agent.so");
            let mut command =
                Host::natives_command(jdk, &[&format!("-agentpath:{library}=socket={},name={site}", daemon.socket())]);
            let with_fault = transcript(command.env("LOADERWATCH_PANIC", site), |host| {
                daemon.await_metric(&format!("agent_part_failed{{jvm=\"{site}\",part=\"{part}\"}}"), 1.0);
                let check = daemon.cli(&["check", &host.pid().to_string()]);
                assert_has(&check.stdout, &["not watched", &format!("injected at {site}")]);
                assert_ne!(check.status, 0);
            });
            assert_eq!(with_fault, bare);
        }
    }
}

#[test]
fn a_part_that_is_off_is_not_mistaken_for_health() {
    let daemon = Daemon::running();
    let mut host = Host::natives(Jdk(17), &[&daemon.agent("name=blind,off=natives,off=leaks")]);
    assert_eq!(daemon.check(host.reload_conflict().pid())["libraries"], json!([]));
    let check = daemon.cli(&["check"]);
    assert_has(&check.stdout, &["not watched  native libraries", "off=natives", "no findings in what is watched"]);
    assert_eq!(daemon.metrics()["agent_part_enabled{jvm=\"blind\",part=\"natives\"}"], 0.0);
}

#[test]
fn no_loader_stays_alive_on_our_account() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        for collector in ["-XX:+UseG1GC", if jdk >= Jdk(17) { "-XX:+UseZGC" } else { "-XX:+UseParallelGC" }] {
            let mut host = Host::natives(jdk, &[&daemon.agent(""), collector, "-XX:+ExplicitGCInvokesConcurrent"]);
            host.reload_conflict().open("unclosed").plugin("unclosed", "lambda", "x");
            daemon.check(host.pid());
            host.tell(&["drop", "old"]).tell(&["drop", "new"]).tell(&["drop", "unclosed"]);
            assert_eq!(host.ask(&["collect"]), "alive 0", "{collector}");
        }
    }
}

#[test]
fn a_frozen_daemon_holds_up_neither_work_nor_exit() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::natives(jdk, &[&daemon.agent("")]);
        daemon.report(host.pid());
        daemon.signal(Signal::STOP);
        // Far more than the socket's buffer takes.
        host.tell(&["race", "5000"]).reload_conflict();
        assert_eq!(host.process.finish(), 0);
        daemon.signal(Signal::CONT);
    }
}

#[test]
fn a_wrong_option_stops_the_jvm_and_lists_the_right_ones() {
    for jdk in feature_jdks() {
        let start = outcome(jdk.java().args([&agent("sokcet=/x"), "-version"]));
        assert_ne!(start.status, 0);
        assert_has(&start.stderr, &["sokcet=/x", "socket=PATH", "name=NAME", "off=PART"]);
    }
}

#[test]
fn the_aot_cache_stays_on() {
    let daemon = Daemon::running();
    let cache = daemon.path("host.aot");
    let training = outcome(&mut Host::natives_command(Jdk(25), &[&format!("-XX:AOTCacheOutput={}", cache.display())]));
    assert_eq!(training.status, 0, "{training:?}");
    let mut host =
        Host::natives(Jdk(25), &[&daemon.agent(""), "-XX:AOTMode=on", &format!("-XX:AOTCache={}", cache.display())]);
    assert_eq!(finding(&daemon.report(host.reload_conflict().pid()), "native_conflict")["relation"], "predecessor");
}
