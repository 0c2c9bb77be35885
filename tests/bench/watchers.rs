//! The ways to watch a JVM that are compared.

use std::net::TcpListener;

use crate::support::{Daemon, Jdk, cached, harness, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Watcher {
    Nothing,
    Loaderwatch,
    Log,
    JavaAgent,
    FlightRecorder,
    JmxExporter(u16),
    Arthas,
}

impl Watcher {
    pub fn jmx_exporter() -> Watcher {
        Watcher::JmxExporter(free_port())
    }

    pub fn name(self, jdk: Jdk) -> &'static str {
        match self {
            Watcher::Nothing => "No agent",
            Watcher::Loaderwatch => "loaderwatch",
            Watcher::Log if jdk == Jdk(8) => "-XX:+TraceClassLoading",
            Watcher::Log => "-Xlog:class+load",
            Watcher::JavaAgent => "Empty -javaagent",
            Watcher::FlightRecorder => "JFR",
            Watcher::JmxExporter(_) => "jmx_exporter",
            Watcher::Arthas => "Arthas",
        }
    }

    pub fn jvm_options(self, jdk: Jdk, daemon: &Daemon) -> Vec<String> {
        let file = |name| text(&daemon.path(name));
        match self {
            Watcher::Nothing => vec![],
            Watcher::Loaderwatch => vec![daemon.agent("")],
            Watcher::Log if jdk == Jdk(8) => {
                ["+UnlockDiagnosticVMOptions", "+TraceClassLoading", "-DisplayVMOutput", "+LogVMOutput"]
                    .into_iter()
                    .chain([format!("LogFile={}", file("classes.log")).as_str()])
                    .map(|flag| format!("-XX:{flag}"))
                    .collect()
            }
            Watcher::Log => vec![format!("-Xlog:class+load:file={}", file("classes.log"))],
            Watcher::JavaAgent => vec![format!("-javaagent:{}", harness("bench/transformer.jar"))],
            Watcher::FlightRecorder => {
                let settings = harness("bench/class-loads.jfc");
                vec![
                    format!("-XX:StartFlightRecording=settings={settings},filename={}", file("classes.jfr")),
                    format!("-Djava.io.tmpdir={}", file("")),
                ]
            }
            Watcher::JmxExporter(port) => {
                std::fs::write(file("jmx.yaml"), "rules:\n- pattern: \".*\"\n").unwrap();
                let jar = cached("jmx-exporter/jmx_prometheus_javaagent.jar");
                vec![format!("-javaagent:{jar}=127.0.0.1:{port}:{}", file("jmx.yaml"))]
            }
            Watcher::Arthas => {
                let options =
                    format!(";ip=127.0.0.1;telnetPort={};httpPort=-1;outputPath={}", free_port(), file("arthas"));
                vec![
                    format!("-javaagent:{}={options}", cached("arthas/arthas-agent.jar")),
                    format!("-Duser.home={}", file("")),
                ]
            }
        }
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Measures each in turn, starting with another in each round so that none always runs first.
pub fn in_turn<T>(count: usize, round: usize, measure: impl FnMut(usize) -> T) -> Vec<T> {
    let mut results: Vec<T> = (0..count).map(|index| (index + round) % count).map(measure).collect();
    results.rotate_right(round % count);
    results
}
