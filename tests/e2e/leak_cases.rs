//! Every row of `java-harness/leaks/cases.tsv`: proved on a bare JVM, then named.

use crate::support::*;

struct Case {
    jdk: Jdk,
    name: &'static str,
    /// `strong`, `soft`, `none` or `unsupported`.
    hold: &'static str,
    holders: Vec<&'static str>,
    cause: &'static str,
}

fn cases(jdk: Jdk) -> Vec<Case> {
    let table = include_str!("../../java-harness/leaks/cases.tsv");
    let mut rows = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let column = rows.next().unwrap().iter().position(|heading| *heading == format!("jdk{}", jdk.0)).unwrap();
    rows.map(|row| Case { jdk, name: row[0], hold: row[column], holders: row[6].split('|').collect(), cause: row[7] })
        .collect()
}

#[test]
fn each_case_is_what_the_table_says_on_a_bare_jvm() {
    side_by_side(&feature_jdks().flat_map(cases).collect::<Vec<_>>(), |case| {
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
    let cases: Vec<_> = feature_jdks().flat_map(cases).filter(|case| case.hold != "unsupported").collect();
    side_by_side(&cases, |case| {
        let mut host = Host::leaks(case.jdk, &[&daemon.agent("")]);
        host.deploy(case.name);
        // Only a walk of the whole heap shows the stack of a virtual thread.
        let jvm =
            if case.name == "VirtualStackLocal" { daemon.check_deeply(host.pid()) } else { daemon.check(host.pid()) };
        let told = format!("{} on {:?}: {:#}", case.name, case.jdk, jvm["findings"]);
        if case.hold != "strong" {
            assert!(matching(&jvm["findings"], "severity", "error").is_empty(), "{told}");
        }
        if case.hold == "none" {
            assert_eq!(host.ask(&["alive"]), "alive 0", "{told}");
            return assert_eq!(daemon.check(host.pid())["findings"], json!([]), "{told}");
        }
        let leak = matching(&jvm["findings"], "kind", "loader_leak").pop().unwrap_or_else(|| panic!("{told}"));
        assert_eq!(leak["verdict"], if case.hold == "soft" { "softly_held" } else { "leaked" }, "{told}");
        assert!(!matching(&leak["holders"], "cause", case.cause).is_empty(), "{told}");
        let holders = leak["holders"].to_string();
        assert!(case.holders.iter().all(|holder| holders.contains(holder)), "{told}");
        for holder in leak["holders"].as_array().unwrap() {
            assert_eq!(matching(&holder["chain"], "cut", true).len(), 1, "{told}");
        }
    });
}
