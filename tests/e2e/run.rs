//! `loaderwatch run`.

use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

pub fn under_run(options: &[&str], command: &Command) -> Command {
    let mut run = loaderwatch(&["run"]);
    run.args(options).arg("--").arg(command.get_program()).args(command.get_args());
    run
}

#[test]
fn prints_findings_as_they_come_saves_the_report_and_fails_on_request() {
    for jdk in feature_jdks() {
        let folder = scratch();
        let report = text(&folder.path().join("보고서 1.json"));
        let mut host =
            Host::start(&mut under_run(&["--report", &report, "--fail-on", "ERROR"], &Host::natives_command(jdk, &[])));
        host.owner("a").refused("b").process.await_output("cannot load libanswer.so");
        assert_eq!(host.process.finish(), 1);
        assert_has(host.process.output(), &["NativeHost (pid ", "): 1 error"]);

        let saved: Value = serde_json::from_str(&std::fs::read_to_string(&report).unwrap()).unwrap();
        assert_eq!(
            (&saved["schema"], &finding(&saved["jvms"][0], "native_conflict")["relation"]),
            (&json!(1), &json!("sibling"))
        );
        assert_has(outcome(&mut loaderwatch(&["show", &report])).stdout, &["cannot load libanswer.so"]);
    }
}

#[test]
fn a_conflict_in_the_last_moment_is_not_lost() {
    let (folder, library, jar) = (scratch(), harness("natives/libanswer.so"), harness("natives/plugin.jar"));
    let input = folder.path().join("input");
    let load = |loader| format!("open\t{loader}\t{jar}\ncall\t{loader}\tplugin.Plugin\tswallow\t{library}\n");
    std::fs::write(&input, format!("{}{}halt\t0\n", load("a"), load("b"))).unwrap();
    for jdk in every_jdk() {
        let run = outcome(under_run(&[], &Host::natives_command(jdk, &[])).stdin(std::fs::File::open(&input).unwrap()));
        assert_eq!((run.status, &*run.stdout), (0, "ready\nok\nloaded\nok\nswallowed\n"));
        assert_has(run.stderr, &["cannot load libanswer.so"]);
    }
}

#[test]
fn passes_on_the_exit_status_signals_and_other_options() {
    let shell = |script| outcome(loaderwatch(&["run", "--", "sh", "-c", script]).env("JAVA_TOOL_OPTIONS", "-Dmine=1"));
    let exited = shell("echo $JAVA_TOOL_OPTIONS; exit 7");
    assert_eq!(exited.status, 7);
    assert_has(exited.stdout + &exited.stderr, &["-agentpath:", " -Dmine=1", "no JVM reported"]);
    assert_eq!(shell("kill -9 $$").status, 137);
    assert_eq!(outcome(&mut loaderwatch(&["run", "--", "no-such-program"])).status, 127);

    let mut host = Host::start(&mut under_run(&[], &Host::natives_command(Jdk(17), &[])));
    host.process.signal(Signal::TERM);
    assert_eq!(host.process.wait(), 143);
    assert_has(host.process.output(), &["no findings in 1 JVM"]);
}

#[test]
fn a_report_that_cannot_be_saved_stops_the_run_before_it_starts() {
    let run = outcome(&mut loaderwatch(&["run", "--report", "/no/such/folder/report.json", "--", "echo", "started"]));
    assert_eq!((run.status, &*run.stdout), (2, ""));
    assert_has(run.stderr, &["cannot write the report to /no/such/folder/report.json"]);
}
