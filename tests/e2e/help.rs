//! `doctor`, and findings in the JVM's own log.

use rustix::process::Signal;

use crate::support::*;

#[test]
fn doctor_says_why_a_jvm_is_not_listed_or_not_fully_watched() {
    let (mut daemon, elsewhere) = (Daemon::absent(), Daemon::absent());
    let start = |options: &[&str]| Host::natives(Jdk(17), options);
    let (watched, partly) = (start(&[&daemon.agent("")]), start(&[&daemon.agent("off=leaks")]));
    let (bare, astray) = (start(&[]), start(&[&elsewhere.agent("")]));
    let doctor = |daemon: &Daemon, host: &Host, status, told: &[&str]| {
        let outcome = daemon.cli(&["doctor", &host.pid().to_string()]);
        assert_has(&outcome.stdout, told);
        assert_eq!(outcome.status, status, "{outcome:?}");
    };
    doctor(&daemon, &watched, 1, &["no daemon was reached", &format!("serve --socket '{}'", daemon.socket())]);

    daemon.start();
    [&watched, &partly].iter().for_each(|host| drop(daemon.report(host.pid())));
    doctor(&daemon, &watched, 0, &["answers on", "fully watched"]);
    doctor(&daemon, &partly, 1, &["not watched: loader leaks", "without off=leaks"]);
    doctor(&daemon, &bare, 1, &["runs without the agent", &format!("loaderwatch attach {}", bare.pid())]);
    doctor(&daemon, &astray, 1, &[&format!("looks for a daemon at {}", elsewhere.socket())]);
    astray.process.signal(Signal::STOP);
    eventually("the signal", || {
        daemon.cli(&["doctor", &astray.pid().to_string()]).stdout.contains("is suspended").then_some(())
    });
    astray.process.signal(Signal::CONT);

    let all: Value = serde_json::from_str(&daemon.cli(&["doctor", "--json"]).stdout).unwrap();
    let is_fine = [&watched, &bare].map(|host| the(&all["observations"], "pid", host.pid())["is_fine"].clone());
    assert_eq!(json!(is_fine), json!([true, false]));
    let own = daemon.cli(&["doctor", &std::process::id().to_string()]);
    assert_eq!((own.status, own.stderr.contains("is not a JVM")), (2, true), "{own:?}");

    assert_eq!(daemon.cli(&["attach", &astray.pid().to_string()]).status, 0);
    doctor(&daemon, &astray, 0, &["fully watched"]);
}

#[test]
#[ignore = "needs root"]
fn doctor_sees_that_a_jvm_has_its_own_view_of_the_sockets_folder() {
    let (daemon, mut command) = (Daemon::running(), std::process::Command::new("unshare"));
    let java = Host::natives_command(Jdk(17), &[&daemon.agent("")]);
    command.args(["--mount", "sh", "-c", r#"mount -t tmpfs none "$0" && exec "$@""#]).arg(daemon.folder.path());
    let host = Host::start(command.arg(java.get_program()).args(java.get_args()));
    assert_has(daemon.cli(&["doctor", &host.pid().to_string()]).stdout, &["it has its own file system"]);
}

#[test]
fn findings_reach_the_jvms_own_log_once_and_only_if_asked() {
    for jdk in feature_jdks() {
        let mut daemon = Daemon::absent();
        let mut logging = Host::natives(jdk, &[&daemon.agent("log=stderr")]);
        logging.process.await_output("Start `loaderwatch serve`");
        daemon.start();
        let mut silent = Host::natives(jdk, &[&daemon.agent("")]);
        daemon.check(silent.reload_conflict().pid());
        logging.reload_conflict().refused("third").process.await_output("finding     native_conflict");
        daemon.check(logging.pid());
        assert_eq!((logging.process.finish(), silent.process.finish()), (0, 0));
        let log = logging.process.output();
        assert_eq!((log.matches("its predecessor still owns it").count(), log.contains('\u{1b}')), (1, false), "{log}");
        assert!(!log.contains(&format!("pid {}", silent.pid())) && !silent.process.output().contains("loaderwatch"));
    }
}
