//! A panic in each callback, hook and link thread. `guest.rs` and `leaks.rs` have the class events, loads, errors, the
//! observer and the search.

use std::process::Command;

use super::{assert_watched, trouble};
use crate::guest::transcript;
use crate::support::*;

fn with_panic(daemon: &Daemon, jdk: Jdk, options: &str, panic: &str) -> Command {
    let library = built("faults/debug/libloaderwatch_agent.so");
    let mut command =
        Host::natives_command(jdk, &[&format!("-agentpath:{library}=socket={},{options}", daemon.socket())]);
    command.env("LOADERWATCH_PANIC", panic);
    command
}

fn turns_part_off(jdks: impl Iterator<Item = Jdk>, options: &str, sites: &[(&str, &str)]) {
    let daemon = Daemon::running();
    for jdk in jdks {
        let bare = transcript(&mut Host::natives_command(jdk, &[]), |_| {});
        side_by_side(sites, |(site, part)| {
            let mut pid = 0;
            let with_fault = transcript(&mut with_panic(&daemon, jdk, options, site), |host| {
                pid = host.pid();
                daemon.report(pid);
            });
            assert_eq!(with_fault, bare, "{site}");
            let jvm = eventually("the end", || Some(daemon.report(pid)).filter(|jvm| jvm["status"] != "running"));
            assert_eq!(
                json!([jvm["status"], jvm["agent"]["parts"][part]]),
                json!(["exited", {"failed": format!("internal error: injected at {site}")}])
            );
        });
    }
}

#[test]
fn in_a_callback() {
    let sites = [
        ("start", "classes"),
        ("vm_death", "classes"),
        ("thread_start", "classes"),
        ("object_free", "classes"),
        ("native_bind", "natives"),
    ];
    turns_part_off(feature_jdks(), "", &sites);
}

/// It shows too that each collector tells of its pauses, which the count of prepared classes relies on.
#[test]
fn in_a_pause_of_each_collector() {
    let daemon = Daemon::running();
    side_by_side(&Vec::from_iter(feature_jdks().flat_map(Jdk::collectors)), |(jdk, collector)| {
        let library = built("faults/debug/libloaderwatch_agent.so");
        let agent = format!("-agentpath:{library}=socket={}", daemon.socket());
        let mut command = Host::natives_command(*jdk, &[&agent, collector]);
        let mut host = Host::start(command.env("LOADERWATCH_PANIC", "collector_pause"));
        assert_eq!(host.ask(&["collect"]), "alive 0");
        let parts = &daemon.report(host.pid())["agent"]["parts"];
        assert_has(&parts["classes"]["failed"], &["injected at collector_pause"]);
        assert_eq!(host.process.finish(), 0);
    });
}

#[test]
fn in_a_hook() {
    let sites = ["find_builtin", "file_attributes", "heal", "loaded"].map(|site| (site, "natives"));
    turns_part_off(every_jdk(), "heal=collect", &sites);
}

#[test]
fn in_a_link_thread() {
    let daemon = Daemon::running();
    for (jdk, site) in feature_jdks().flat_map(|jdk| [(jdk, "speak"), (jdk, "listen")]) {
        let trigger = daemon.path("panic");
        let mut host = Host::start(&mut with_panic(&daemon, jdk, "", &format!("{site}:{}", text(&trigger))));
        daemon.report(host.tell(&["open", "faults", &harness("faults/plugin.jar")]).pid());
        std::fs::write(&trigger, "").unwrap();
        trouble(&mut host, "define", "100");
        eventually("the panic and the next connection", || {
            daemon.report(host.pid());
            (!trigger.exists() && daemon.report(host.pid())["status"] == "running").then_some(())
        });
        assert_watched(&daemon, &mut host);
    }
}
