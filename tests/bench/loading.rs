//! A JVM that loads classes when it is told to.

use crate::options::Options;
use crate::support::{Daemon, Host, Jdk, Process, harness};
use crate::watchers::Watcher;

pub struct Loading(Host);

impl Loading {
    /// `workload` is what `bench.LoadClasses` takes.
    pub fn start(
        options: &Options,
        jdk: Jdk,
        watcher: Watcher,
        daemon: &Daemon,
        flags: &[&str],
        workload: &[&str],
    ) -> Loading {
        let mut java = options.java(jdk);
        java.current_dir(daemon.folder.path()).args(flags).args(watcher.jvm_options(jdk, daemon));
        let process =
            Process::start(java.args(["-cp", &harness("bench/classes.jar"), "bench.LoadClasses"]).args(workload));
        // Some watchers introduce themselves first.
        while process.next_line() != "ready" {}
        Loading(Host { process })
    }

    pub fn pid(&self) -> u32 {
        self.0.pid()
    }

    /// Returns the number of classes, and the microseconds that they took.
    pub fn load(&mut self, loaders: u32) -> (f64, f64) {
        self.begin(loaders);
        self.finish()
    }

    pub fn begin(&mut self, loaders: u32) {
        self.0.process.send(&loaders.to_string());
    }

    pub fn finish(&mut self) -> (f64, f64) {
        let answer = self.0.answer();
        let (classes, nanos) = answer.split_once(' ').unwrap();
        (classes.parse().unwrap(), nanos.parse::<f64>().unwrap() / 1e3)
    }
}
