//! What must stay flat, and how it is read.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::e2e::support::*;

/// Until the bounded lists are full and the JVM is warm.
const WARM_UP_STAGES: usize = 2;
/// The daemon gives memory back a second after it has become free.
const SWEEP_LIMIT: Duration = Duration::from_secs(3);

/// Each with the growth that passes for noise.
const GAUGES: [(&str, u64); 10] = [
    ("JVM and agent, resident KB", 8 << 10),
    ("JNI global references", 16),
    ("JNI weak references", 16),
    ("JVM descriptors", 8),
    ("JVM threads", 8),
    ("Daemon, resident KB", 8 << 10),
    ("Daemon descriptors", 2),
    ("Daemon threads", 2),
    ("Series", 0),
    ("Loaders on record", 16),
];

pub struct Readings<'d> {
    jdk: Jdk,
    daemon: &'d Daemon,
    pid: u32,
    smallest_daemon: Option<u64>,
    stages: Vec<[u64; GAUGES.len()]>,
}

fn number_after(text: &str, label: &str) -> u64 {
    let rest = text.split_once(label).unwrap_or_else(|| panic!("{label:?} is missing from:\n{text}")).1;
    rest.trim_start().split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
}

fn status(pid: u32, label: &str) -> u64 {
    number_after(&std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap(), label)
}

fn descriptors(pid: u32) -> u64 {
    std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64
}

impl<'d> Readings<'d> {
    pub fn new(jdk: Jdk, daemon: &'d Daemon, pid: u32) -> Self {
        Readings { jdk, daemon, pid, smallest_daemon: None, stages: Vec::new() }
    }

    fn jcmd(&self, command: &str) -> String {
        let done =
            outcome(Command::new(format!("{}/bin/jcmd", self.jdk.home())).args([&self.pid.to_string(), command]));
        assert_eq!(done.status, 0, "{done:?}");
        done.stdout
    }

    /// It waits for the daemon to be as small as it has ever been, or for the sweep to be surely over.
    fn size_once_swept(&mut self, daemon: u32) -> u64 {
        let start = Instant::now();
        let size = eventually("the sweep", || {
            Some(status(daemon, "VmRSS:"))
                .filter(|size| *size <= self.smallest_daemon.unwrap_or(0) || start.elapsed() > SWEEP_LIMIT)
        });
        self.smallest_daemon = self.smallest_daemon.into_iter().chain([size]).min();
        size
    }

    /// After collections, so that garbage does not count.
    pub fn take(&mut self) {
        let (jvm, daemon) = (self.pid, self.daemon.process.as_ref().unwrap().pid());
        self.jcmd("GC.run");
        // The first collection may have met a search, or left finalizers.
        self.daemon.check(jvm);
        self.jcmd("GC.run");
        let report = self.daemon.check(jvm);
        assert_no_alarm(&report);
        self.jcmd("System.trim_native_heap");
        let (threads, daemon_size) = (self.jcmd("Thread.print"), self.size_once_swept(daemon));
        let stage = [
            status(jvm, "VmRSS:"),
            number_after(&threads, "JNI global refs:"),
            number_after(&threads, "weak refs:"),
            descriptors(jvm),
            status(jvm, "Threads:"),
            daemon_size,
            descriptors(daemon),
            status(daemon, "Threads:"),
            self.daemon.metrics().len() as u64,
            report["loaders"].as_array().unwrap().len() as u64,
        ];
        eprintln!("stage {}: {stage:?}", self.stages.len() + 1);
        self.stages.push(stage);
    }

    /// Prints a table, and returns whether all is flat: a leak would raise the lowest reading of the late stages.
    pub fn judge(&self, title: &str, jvm: &Value) -> bool {
        let (dropped, resyncs) = (&jvm["agent"]["events_dropped"], &jvm["agent"]["resyncs"]);
        println!("\n{title}, with {dropped} events dropped and {resyncs} resyncs\n");
        println!("| Gauge | Lowest early | Lowest late | Highest | Flat |\n|---|---|---|---|---|");
        let warm = &self.stages[WARM_UP_STAGES..];
        let (early, late) = warm.split_at(warm.len() / 2);
        let judge_gauge = |(index, (name, noise)): (usize, (&str, u64))| {
            let lowest = |stages: &[[u64; GAUGES.len()]]| stages.iter().map(|stage| stage[index]).min().unwrap();
            let (early, late, highest) =
                (lowest(early), lowest(late), warm.iter().map(|stage| stage[index]).max().unwrap());
            let is_flat = late <= early + noise;
            println!("| {name} | {early} | {late} | {highest} | {} |", if is_flat { "yes" } else { "NO" });
            is_flat
        };
        GAUGES.into_iter().enumerate().map(judge_gauge).filter(|is_flat| !is_flat).count() == 0
    }
}
