use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use super::{Outcome, Process, Value, agent, cached, eventually, http_get, loaderwatch, outcome, scratch, text};

pub struct Daemon {
    pub process: Option<Process>,
    pub folder: TempDir,
    pub port: u16,
}

impl Daemon {
    /// A place for a daemon, with none running there yet.
    pub fn absent() -> Daemon {
        Daemon { process: None, folder: scratch(), port: 0 }
    }

    pub fn running() -> Daemon {
        let mut daemon = Daemon::absent();
        daemon.start();
        daemon
    }

    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    pub fn start_with(&mut self, options: &[&str]) {
        let process = Process::start(self.command(&["serve", "--listen", "127.0.0.1:0"]).args(options));
        self.port = process.await_output("http://127.0.0.1:").trim_end_matches("/metrics").parse().unwrap();
        self.process = Some(process);
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn signal(&self, signal: Signal) {
        self.process.as_ref().unwrap().signal(signal);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn socket(&self) -> String {
        text(&self.path("소켓 1"))
    }

    /// The JVM option that connects to this daemon.
    pub fn agent(&self, options: &str) -> String {
        agent(&format!("socket={},{options}", self.socket()))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = loaderwatch(arguments);
        command.args(["--socket", &self.socket()]);
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> Outcome {
        outcome(&mut self.command(arguments))
    }

    fn ask(&self, command: &[&str], pid: u32) -> Value {
        eventually("the JVM to be listed", || {
            let outcome = self.cli(&[command, &["--json", &pid.to_string()]].concat());
            Some(serde_json::from_str::<Value>(&outcome.stdout).ok()?["jvms"][0].take())
        })
    }

    pub fn check(&self, pid: u32) -> Value {
        self.ask(&["check"], pid)
    }

    pub fn check_deeply(&self, pid: u32) -> Value {
        self.ask(&["check", "--deep"], pid)
    }

    /// The same document, without examining anything.
    pub fn report(&self, pid: u32) -> Value {
        self.ask(&["tree"], pid)
    }

    pub fn get(&self, path: &str) -> String {
        http_get(self.port, path)
    }

    /// Each series of `/metrics`, without the `loaderwatch_` in front.
    pub fn metrics(&self) -> BTreeMap<String, f64> {
        let series = |line: &str| {
            let (name, value) = line.strip_prefix("loaderwatch_")?.rsplit_once(' ')?;
            Some((name.to_owned(), value.parse().unwrap()))
        };
        self.get("/metrics").lines().filter_map(series).collect()
    }

    #[track_caller]
    pub fn await_metric(&self, series: &str, value: f64) {
        eventually(&format!("{series} = {value}"), || (self.metrics().get(series) == Some(&value)).then_some(()));
    }

    #[track_caller]
    pub fn lint_metrics(&self) {
        let scrape = self.path("scrape");
        std::fs::write(&scrape, self.get("/metrics")).unwrap();
        let mut promtool = Command::new(cached("promtool/promtool"));
        let lint = outcome(promtool.args(["check", "metrics"]).stdin(std::fs::File::open(scrape).unwrap()));
        assert_eq!((lint.status, lint.stdout + &lint.stderr), (0, String::new()));
    }
}
