//! `java-harness/classpath/cases.tsv`.

use super::{Jdk, Process, Value};

pub struct ClassPathCase {
    pub name: &'static str,
    jdks: &'static str,
    pub arguments: &'static str,
    thrown: &'static str,
    kind: &'static str,
    mentions: &'static str,
}

impl ClassPathCase {
    pub fn all() -> impl Iterator<Item = ClassPathCase> {
        include_str!("../../../java-harness/classpath/cases.tsv").lines().skip(1).map(|line| {
            let [name, jdks, arguments, thrown, kind, mentions] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            ClassPathCase { name, jdks, arguments, thrown, kind, mentions }
        })
    }

    pub fn on(jdk: Jdk) -> impl Iterator<Item = (Jdk, ClassPathCase)> {
        let applies = move |case: &ClassPathCase| case.jdks == "all" || (case.jdks == "8") == (jdk == Jdk(8));
        ClassPathCase::all().filter(applies).map(move |case| (jdk, case))
    }

    /// The process runs the case with `-Xcheck:jni`.
    pub fn assert_explained(&self, jdk: Jdk, process: &Process, check: impl FnOnce() -> Value) {
        assert_eq!(process.await_output("ready "), self.thrown, "{}", self.name);
        let jvm = check();
        let alarms: Vec<_> =
            jvm["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "info").collect();
        let told = format!("{} on {jdk:?}: {:#}", self.name, jvm["findings"]);
        // The table has slashes, and JSON doubles the backslashes of Windows.
        let has = |finding: &Value, part| finding.to_string().replace(r"\\", "/").contains(part);
        let is_right =
            |finding: &&Value| finding["kind"] == self.kind && self.mentions.split('|').all(|part| has(finding, part));
        assert!(if self.kind == "none" { alarms.is_empty() } else { alarms.iter().any(is_right) }, "{told}");
        assert!(
            !told.contains("hunter2") && jvm["agent"]["parts"].as_object().unwrap().values().all(|part| part == "on"),
            "{told}"
        );
        // JDK 8 finds fault with its own launcher.
        assert!(jdk == Jdk(8) || !process.output().contains("WARNING"), "{}", process.output());
    }
}
