//! `loaderwatch attach`.

use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

/// With no JDK tools in reach.
fn attach(daemon: &Daemon, pid: u32, more: &[&str]) -> Outcome {
    outcome(daemon.command(&["attach", &pid.to_string()]).args(more).env("PATH", "").env_remove("JAVA_HOME"))
}

#[track_caller]
fn attached(daemon: &Daemon, pid: u32, more: &[&str]) -> Value {
    let outcome = attach(daemon, pid, &[&["--json"], more].concat());
    assert_eq!(outcome.status, 0, "{outcome:?}");
    serde_json::from_str::<Value>(&outcome.stdout).unwrap()["jvms"][0].take()
}

fn agent_threads(pid: u32) -> usize {
    let name = |task: std::io::Result<std::fs::DirEntry>| std::fs::read_to_string(task.ok()?.path().join("comm")).ok();
    std::fs::read_dir(format!("/proc/{pid}/task"))
        .unwrap()
        .filter_map(name)
        .filter(|name| name.starts_with("loaderwatch-lin"))
        .count()
}

#[test]
fn attach_recovers_the_past_sees_the_future_and_can_be_repeated() {
    for jdk in every_jdk() {
        let mut daemon = Daemon::absent();
        let mut host = Host::natives(jdk, &["-Xcheck:jni"]);
        let pid = host.owner("old").tell(&["close", "old"]).open("new").tell(&["classes", "new", "1", "100"]).pid();
        for _ in 0..2 {
            let jvm = attached(&daemon, pid, &[]);
            let owner = the(&jvm["loaders"], "id", the(&jvm["libraries"], "jdk", false)["loader"].clone());
            assert_eq!(json!([owner["state"], owner["generation"], owner["verdict"]]), json!(["stopped", 1, "leaked"]));
            assert_eq!(the(&jvm["loaders"], "class", "host.ClassFactory")["classes"], 100);
            assert_has(finding(&jvm, "loader_leak"), &["NativeHost.LOADERS"]);
        }

        daemon.start();
        host.refused("third");
        assert_eq!(finding(&daemon.check(pid), "native_conflict")["relation"], "predecessor");
        assert_eq!(attached(&daemon, pid, &["--heal", "copy"])["agent"]["heal"], "copy");
        finding(&daemon.check(host.owner("fourth").pid()), "native_healed");
        assert_eq!(agent_threads(pid), 1);

        let elsewhere = attach(&Daemon::absent(), pid, &[]);
        assert_eq!(elsewhere.status, 2);
        assert_has(elsewhere.stderr, &["reports to another daemon"]);
        assert_eq!(host.process.finish(), 0);
        assert!(["Full thread dump", "Re-registering"].iter().all(|noise| !host.process.output().contains(noise)));
    }
}

#[test]
fn attach_names_the_generations_that_tomcat_stopped_before() {
    for jdk in feature_jdks() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["shop=가게"]));
        crate::tomcat_leaks::without_thread_renewal(&tomcat);
        let (pid, context) = (tomcat.start(&[]), "/%EA%B0%80%EA%B2%8C");
        for _ in 0..2 {
            assert_has(tomcat.get(&format!("{context}/pin")), &["items 1"]);
            tomcat.manage("reload", context);
        }
        tomcat.get(&format!("{context}/buy"));
        let jvm = attached(&daemon, pid, &[]);
        assert_has(finding(&jvm, "loader_leak"), &["/가게 leaks: 2 stopped generations", "com.acme.Basket.CURRENT"]);
        assert_eq!(the(&jvm["loaders"], "generation", 3)["state"], "running");
    }
}

#[test]
fn a_jvm_that_started_with_another_copy_of_the_agent_gets_no_second() {
    let daemon = Daemon::running();
    let host = Host::natives(Jdk(21), &[&daemon.agent("")]);
    daemon.report(host.pid());
    assert_has(attach(&daemon, host.pid(), &[]).stderr, &["had the agent already"]);
    assert_eq!(agent_threads(host.pid()), 1);
}

#[test]
fn what_cannot_take_an_attach_is_refused_with_the_reason_and_left_alone() {
    let daemon = Daemon::absent();
    let refusal = |pid| {
        let outcome = attach(&daemon, pid, &[]);
        assert_eq!(outcome.status, 2, "{outcome:?}");
        outcome.stderr
    };
    let mut cat = Process::start(&mut Command::new("cat"));
    assert_has(refusal(cat.pid()), &["(cat) is not a JVM"]);
    assert_eq!(cat.finish(), 0);
    assert_has(refusal(cat.pid()), &["there is no process"]);

    for (jdk, options, reason) in [
        (Jdk(8), &["-XX:+DisableAttachMechanism"][..], "DisableAttachMechanism"),
        (Jdk(17), &["-XX:+DisableAttachMechanism", "-XX:-UsePerfData"], "DisableAttachMechanism"),
        (Jdk(21), &["-XX:-EnableDynamicAgentLoading"], "EnableDynamicAgentLoading"),
    ] {
        let mut host = Host::natives(jdk, options);
        assert_has(refusal(host.pid()), &[reason, "-agentpath"]);
        assert_eq!((host.process.finish(), host.process.output()), (0, "ready\n".into()));
    }

    // The signal would end this one, so its listener must be there from the start.
    let mut host = Host::natives(Jdk(17), &["-Xrs"]);
    attached(&daemon, host.pid(), &[]);
    std::fs::remove_file(format!("/tmp/.java_pid{}", host.pid())).unwrap();
    assert_has(refusal(host.pid()), &["-Xrs"]);
    host.process.signal(Signal::STOP);
    eventually("the stop", || refusal(host.pid()).contains("is suspended").then_some(()));
    host.process.signal(Signal::CONT);
    assert_eq!(host.process.finish(), 0);
}

#[test]
#[ignore = "needs root"]
fn root_attaches_to_another_users_jvm_in_other_namespaces() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        // Its /tmp is its own and noexec. It may not enter our folders, which may lie under /tmp, so those come first.
        let script = r#"mount -t tmpfs none /run && mkdir /run/jdk /run/natives &&
            mount --bind "$0" /run/jdk && mount --bind "$1" /run/natives &&
            mount -t tmpfs -o noexec none /tmp && mount -t tmpfs none /var/tmp && cd /run &&
            exec setpriv --reuid 2001 --regid 2001 --clear-groups jdk/bin/java -cp natives/host.jar host.NativeHost"#;
        let mut command = Command::new("unshare");
        command.args([
            "--mount",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
            "sh",
            "-c",
            script,
            &jdk.home(),
            &harness("natives"),
        ]);
        let mut host = Host::start(&mut command);
        host.tell(&["open", "a", "/run/natives/plugin.jar"]);
        assert_eq!(host.plugin("a", "load", "/run/natives/libanswer.so"), "42");
        let pid = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", host.pid()))
            .unwrap()
            .trim()
            .parse()
            .unwrap();

        assert_has(attach(&daemon, pid, &[]).stderr, &["cannot reach the daemon's socket"]);
        let jvm = attached(&daemon, pid, &[]);
        assert_eq!(
            json!([jvm["pid"], the(&jvm["libraries"], "jdk", false)["path"]]),
            json!([pid, "/run/natives/libanswer.so"])
        );
        assert_eq!(
            (agent_threads(pid), std::fs::read_dir(format!("/proc/{pid}/root/var/tmp")).unwrap().count()),
            (1, 0)
        );
    }
}
