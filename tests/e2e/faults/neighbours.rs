//! Another agent runs beside ours.

use std::process::Command;

use super::{assert_watched, troubled};
use crate::support::*;

fn watched_beside(daemon: &Daemon, jdk: Jdk, neighbours: &[&str]) {
    let agent = daemon.agent("");
    for options in [[&[&*agent], neighbours].concat(), [neighbours, &[&*agent]].concat()] {
        let mut host = troubled(jdk, &options);
        assert_watched(daemon, &mut host);
        assert_eq!(host.process.finish(), 0);
    }
}

#[test]
fn the_debugger_and_an_agent_that_redefines_our_hooked_classes() {
    let daemon = Daemon::running();
    let debugger = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0";
    for jdk in every_jdk() {
        watched_beside(&daemon, jdk, &[debugger, &format!("-javaagent:{}", harness("faults/neighbour.jar"))]);
    }
}

#[test]
fn an_attach_overtakes_our_start_behind_a_slow_agent() {
    let (daemon, jdk) = (Daemon::running(), Jdk(17));
    let slow = format!("-javaagent:{}=wait", harness("faults/neighbour.jar"));
    let mut host = Host { process: Process::start(&mut Host::natives_command(jdk, &[&slow, &daemon.agent("")])) };
    assert_eq!(host.process.next_line(), "waiting");
    let (agent, options) =
        (built("release/libloaderwatch_agent.so"), format!("\"heal=copy,socket={}\"", daemon.socket()));
    let mut jcmd = Command::new(cached("jdk17/bin/jcmd"));
    let attach = outcome(jcmd.args([&host.pid().to_string(), "JVMTI.agent_load", &agent, &options]));
    assert_has(attach.stdout, &["return code: 0"]);
    assert_eq!(host.ask(&[]), "ready");
    finding(&daemon.check(host.owner("old").tell(&["close", "old"]).owner("new").pid()), "native_healed");
}

#[test]
fn a_flight_recording() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let recording = daemon.path(&format!("{}.jfr", jdk.0));
        let mut host = troubled(jdk, &[&daemon.agent("")]);
        // It redefines Throwable in the running JVM.
        let mut jcmd = Command::new(format!("{}/bin/jcmd", jdk.home()));
        jcmd.args([&host.pid().to_string(), "JFR.start", "settings=profile", "dumponexit=true"]);
        assert_has(outcome(jcmd.arg(format!("filename={}", text(&recording)))).stdout, &["Started recording"]);
        assert_watched(&daemon, &mut host);
        assert_eq!(host.process.finish(), 0);
        assert!(recording.metadata().unwrap().len() > 0);
    }
}

#[test]
fn a_second_copy_of_our_agent_stands_down() {
    for jdk in every_jdk() {
        let daemon = Daemon::running();
        let (first, copy) = (daemon.agent("name=first"), daemon.path("libcopy.so"));
        std::fs::copy(built("release/libloaderwatch_agent.so"), &copy).unwrap();
        let other = |library: &str| format!("-agentpath:{library}=socket={},name=second,heal=copy", daemon.socket());
        let other_build = built("faults/debug/libloaderwatch_agent.so");
        let mut host =
            troubled(jdk, &[&first, &other(&text(&copy)), &other(&other_build), &daemon.agent("name=again")]);
        assert_watched(&daemon, &mut host);
        assert_eq!(host.process.finish(), 0);
        let all: Value = serde_json::from_str(&daemon.cli(&["jvms", "--json"]).stdout).unwrap();
        assert_eq!(json!([all["jvms"][0]["name"], all["jvms"][1]]), json!(["first", null]));
    }
}
