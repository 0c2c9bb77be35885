//! `java-harness/leaks/cases.tsv`.

use super::{Host, Jdk, Value, json, matching};

pub struct LeakCase {
    pub jdk: Jdk,
    pub name: &'static str,
    /// `strong`, `soft`, `none` or `unsupported`.
    pub hold: &'static str,
    holders: Vec<&'static str>,
    cause: &'static str,
}

impl LeakCase {
    /// A JDK without a column of its own goes by the next later one.
    pub fn all(jdk: Jdk) -> Vec<LeakCase> {
        let table = include_str!("../../../java-harness/leaks/cases.tsv");
        let mut rows = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let fits =
            |heading: &&str| heading.strip_prefix("jdk").is_some_and(|major| major.parse::<u32>().unwrap() >= jdk.0);
        let column = rows.next().unwrap().iter().position(fits).unwrap();
        rows.map(|row| LeakCase {
            jdk,
            name: row[0],
            hold: row[column],
            holders: row[6].split('|').collect(),
            cause: row[7],
        })
        .collect()
    }

    /// `check` is told whether to go deep.
    pub fn assert_explained(&self, host: &mut Host, check: impl Fn(bool) -> Value) {
        host.deploy(self.name);
        // Only a walk of the whole heap shows the stack of a virtual thread.
        let jvm = check(self.name == "VirtualStackLocal");
        let told = format!("{} on {:?}: {:#}", self.name, self.jdk, jvm["findings"]);
        if self.hold != "strong" {
            assert!(matching(&jvm["findings"], "severity", "error").is_empty(), "{told}");
        }
        if self.hold == "none" {
            assert_eq!(host.ask(&["alive"]), "alive 0", "{told}");
            return assert_eq!(check(false)["findings"], json!([]), "{told}");
        }
        let leak = matching(&jvm["findings"], "kind", "loader_leak").pop().unwrap_or_else(|| panic!("{told}"));
        assert_eq!(leak["verdict"], if self.hold == "soft" { "softly_held" } else { "leaked" }, "{told}");
        assert!(!matching(&leak["holders"], "cause", self.cause).is_empty(), "{told}");
        let holders = leak["holders"].to_string();
        assert!(self.holders.iter().all(|holder| holders.contains(holder)), "{told}");
        for holder in leak["holders"].as_array().unwrap() {
            assert_eq!(matching(&holder["chain"], "cut", true).len(), 1, "{told}");
        }
    }
}
