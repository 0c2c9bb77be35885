//! Daemons and JVMs come and go in any order.

use rustix::process::Signal;

use crate::support::*;

/// Without what depends on the moment of asking.
fn facts(jvm: &Value) -> Value {
    let conflict = finding(jvm, "native_conflict");
    json!([
        jvm["name"],
        jvm["loaders"],
        jvm["libraries"],
        conflict["fingerprint"],
        conflict["count"],
        conflict["owner"]
    ])
}

#[test]
fn a_late_or_restarted_daemon_misses_nothing() {
    for jdk in every_jdk() {
        let mut daemon = Daemon::absent();
        let mut host = Host::natives(jdk, &[&daemon.agent("name=late")]);
        host.reload_conflict();
        daemon.start();
        // No waiting: the very first command sees the JVM.
        assert_eq!(daemon.cli(&["check", "late"]).status, 1);
        let before = facts(&daemon.report(host.pid()));

        daemon.kill();
        daemon.start();
        assert_eq!(facts(&daemon.report(host.pid())), before);

        daemon.kill();
        host.refused("another");
        daemon.start();
        daemon.await_metric("native_conflicts_total{app=\"\",jvm=\"late\",library=\"libanswer.so\"}", 2.0);
    }
}

#[test]
fn two_jvms_keep_their_own_names_findings_and_series() {
    for jdk in every_jdk() {
        let mut daemon = Daemon::running();
        let mut first = Host::natives(jdk, &[&daemon.agent("")]);
        daemon.report(first.pid());
        let second = Host::natives(jdk, &[&daemon.agent("")]);
        first.reload_conflict();
        for _ in 0..2 {
            assert_eq!(daemon.report(second.pid())["name"], "NativeHost-2");
            assert_eq!(
                (daemon.cli(&["check", "nativehost"]).status, daemon.cli(&["check", "NativeHost-2"]).status),
                (1, 0)
            );
            let errors = |name| {
                daemon.metrics()[&format!("findings{{jvm=\"{name}\",kind=\"native_conflict\",severity=\"error\"}}")]
            };
            assert_eq!((errors("NativeHost"), errors("NativeHost-2")), (1.0, 0.0));
            daemon.kill();
            daemon.start();
        }
    }
}

#[test]
fn an_ended_jvm_stays_visible_and_a_restart_keeps_its_fingerprints() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let ended = |end: &dyn Fn(&mut Host)| {
            let mut host = Host::natives(jdk, &[&daemon.agent("name=shop")]);
            daemon.report(host.pid());
            end(host.reload_conflict());
            eventually("the end", || Some(daemon.report(host.pid())).filter(|jvm| jvm["status"] != "running"))
        };
        let halted = ended(&|host| host.process.send("halt\t3"));
        assert_eq!(halted["status"], "exited");
        assert!(!daemon.metrics().contains_key("agent_connected{jvm=\"shop\"}"));

        let killed = ended(&|host| _ = (daemon.report(host.pid()), host.process.signal(Signal::KILL)));
        assert_eq!(killed["status"], "lost");
        assert_eq!(daemon.metrics()["agent_connected{jvm=\"shop\"}"], 0.0);
        assert_eq!(
            finding(&halted, "native_conflict")["fingerprint"],
            finding(&killed, "native_conflict")["fingerprint"]
        );

        let healthy = Host::natives(jdk, &[&daemon.agent("name=shop")]);
        daemon.report(healthy.pid());
        assert_eq!(daemon.cli(&["check"]).status, 0);
    }
}

#[test]
fn a_suspended_jvm_cannot_be_checked() {
    let daemon = Daemon::running();
    let host = Host::natives(Jdk(17), &[&daemon.agent("")]);
    daemon.report(host.pid());
    host.process.signal(Signal::STOP);
    let check = daemon.cli(&["check"]);
    assert_eq!(check.status, 2);
    assert_has(check.stdout, &["did not answer", "suspended"]);
}
