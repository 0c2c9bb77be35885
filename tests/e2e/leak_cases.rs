//! Every row of `java-harness/leaks/cases.tsv`: proved on a bare JVM, then named.

use crate::support::*;

#[test]
fn each_case_is_what_the_table_says_on_a_bare_jvm() {
    side_by_side(&feature_jdks().flat_map(LeakCase::all).collect::<Vec<_>>(), |case| {
        let mut host = Host::leaks(case.jdk, &[]);
        let hold = match host.ask(&["deploy", case.name]).as_str() {
            "ok" if host.ask(&["alive"]) == "alive 0" => "none".into(),
            "ok" if host.ask(&["alive-hard"]) == "alive 0" => "soft".into(),
            "ok" => "strong".into(),
            other => other.split(' ').next().unwrap().to_owned(),
        };
        assert_eq!(hold, case.hold, "{} on {:?}", case.name, case.jdk);
    });
}

#[test]
fn each_leak_gets_its_holder_and_each_clean_case_no_alarm() {
    let daemon = Daemon::running();
    let cases: Vec<_> = feature_jdks().flat_map(LeakCase::all).filter(|case| case.hold != "unsupported").collect();
    side_by_side(&cases, |case| {
        let mut host = Host::leaks(case.jdk, &[&daemon.agent("")]);
        let pid = host.pid();
        case.assert_explained(&mut host, |deep| if deep { daemon.check_deeply(pid) } else { daemon.check(pid) });
    });
}
