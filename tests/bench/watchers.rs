//! The ways to watch class loads that are compared.

use std::path::PathBuf;

use crate::support::{Daemon, Jdk, harness, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Watcher {
    Nothing,
    Loaderwatch,
    Log,
    JavaAgent,
    FlightRecorder,
}

impl Watcher {
    pub const ALL: [Watcher; 5] =
        [Watcher::Nothing, Watcher::Loaderwatch, Watcher::Log, Watcher::JavaAgent, Watcher::FlightRecorder];

    pub fn name(self, jdk: Jdk) -> &'static str {
        match self {
            Watcher::Nothing => "No agent",
            Watcher::Loaderwatch => "loaderwatch",
            Watcher::Log if jdk == Jdk(8) => "-XX:+TraceClassLoading",
            Watcher::Log => "-Xlog:class+load",
            Watcher::JavaAgent => "Empty -javaagent",
            Watcher::FlightRecorder => "JFR",
        }
    }

    /// The file that it must leave behind.
    pub fn output(self, daemon: &Daemon) -> Option<PathBuf> {
        match self {
            Watcher::Log => Some(daemon.path("classes.log")),
            Watcher::FlightRecorder => Some(daemon.path("classes.jfr")),
            _ => None,
        }
    }

    pub fn jvm_options(self, jdk: Jdk, daemon: &Daemon) -> Vec<String> {
        let output = text(&self.output(daemon).unwrap_or_default());
        match self {
            Watcher::Nothing => vec![],
            Watcher::Loaderwatch => vec![daemon.agent("")],
            Watcher::Log if jdk == Jdk(8) => {
                ["+UnlockDiagnosticVMOptions", "+TraceClassLoading", "-DisplayVMOutput", "+LogVMOutput"]
                    .into_iter()
                    .chain([format!("LogFile={output}").as_str()])
                    .map(|flag| format!("-XX:{flag}"))
                    .collect()
            }
            Watcher::Log => vec![format!("-Xlog:class+load:file={output}")],
            Watcher::JavaAgent => vec![format!("-javaagent:{}", harness("bench/transformer.jar"))],
            Watcher::FlightRecorder => {
                vec![format!(
                    "-XX:StartFlightRecording=settings={},filename={output}",
                    harness("bench/class-loads.jfc")
                )]
            }
        }
    }
}
