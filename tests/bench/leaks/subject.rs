//! The JVM that leaks, with its daemon, and the instruments on it.

use std::process::Command;

use crate::machine::timed;
use crate::options::{Options, Scenario};
use crate::support::{Daemon, Host, Jdk, Outcome, harness, outcome, resident_bytes, root};

const BASE_HEAP_MB: u64 = 512;
/// About twice what an object of `fill` takes.
const HEAP_BYTES_PER_OBJECT: u64 = 80;

pub struct Subject {
    pub host: Host,
    pub daemon: Daemon,
    /// The text by which a tool shows that it has found the holder.
    pub holder: String,
    jdk: Jdk,
}

pub struct Watched<T> {
    pub result: T,
    pub wall_ms: f64,
    pub stall_ms: f64,
}

fn expected_holder(leak: &str) -> String {
    let cases = std::fs::read_to_string(root().join("java-harness/leaks/cases.tsv")).unwrap();
    let mut rows = cases.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let column = rows.next().unwrap().iter().position(|&name| name == "holder").unwrap();
    rows.find(|row| row[0] == leak).unwrap()[column].to_owned()
}

impl Subject {
    /// Returns a JVM that is full and busy, but has no leak yet.
    pub fn start(options: &Options, Scenario { jdk, objects, threads }: Scenario, leak: &str) -> Subject {
        let daemon = Daemon::running();
        let heap = BASE_HEAP_MB + ((u64::from(objects) * HEAP_BYTES_PER_OBJECT) >> 20);
        let mut java = options.java(jdk);
        // The whole heap is resident from the start, so that a change in RSS is native memory.
        java.args([format!("-Xms{heap}m"), format!("-Xmx{heap}m"), "-XX:+AlwaysPreTouch".into(), daemon.agent("")]);
        java.args(["-cp", &harness("leaks/host.jar"), "host.LeakHost", &harness("leaks/app.jar")]);
        let mut host = Host::start(&mut java);
        host.tell(&["fill", &objects.to_string()]).tell(&["threads", &threads.to_string()]).tell(&["gc"]);
        // Waits for the agent to connect.
        daemon.report(host.pid());
        Subject { host, daemon, holder: expected_holder(leak), jdk }
    }

    pub fn after_gc(&mut self) -> &mut Subject {
        self.host.tell(&["gc"]);
        self
    }

    /// Times `action`, and measures the longest that a thread of the JVM stands still meanwhile.
    pub fn watch<T>(&mut self, action: impl FnOnce(&Subject) -> T) -> Watched<T> {
        self.host.tell(&["stall-start"]);
        let (result, wall_ms) = timed(|| action(self));
        let answer = self.host.ask(&["stall-stop"]);
        let micros: f64 = answer.strip_prefix("stall ").expect(&answer).parse().unwrap();
        Watched { result, wall_ms, stall_ms: micros / 1e3 }
    }

    pub fn jcmd(&self, arguments: &[&str]) -> Outcome {
        let mut jcmd = Command::new(format!("{}/bin/jcmd", self.jdk.home()));
        outcome(jcmd.arg(self.host.pid().to_string()).args(arguments))
    }

    /// The JVM's own count, because a leak and the JDK add to what `fill` made.
    pub fn count_objects(&self) -> f64 {
        let histogram = self.jcmd(&["GC.class_histogram"]);
        let total = histogram.stdout.lines().find_map(|line| line.strip_prefix("Total")?.split_whitespace().next());
        total.unwrap_or_else(|| panic!("jcmd gave no histogram: {histogram:?}")).parse().unwrap()
    }

    pub fn resident_bytes(&self) -> f64 {
        resident_bytes(self.host.pid(), "VmRSS")
    }

    /// The kernel keeps the peak, so no sampling thread competes with the JVM or misses a spike.
    pub fn peak_resident_bytes(&self) -> f64 {
        resident_bytes(self.host.pid(), "VmHWM")
    }

    pub fn reset_peak(&self) {
        const RESET_PEAK_RSS: &str = "5";
        std::fs::write(format!("/proc/{}/clear_refs", self.host.pid()), RESET_PEAK_RSS).unwrap();
    }
}
