//! Real processes under kill-on-drop guards, and waiting for conditions.

mod boot;
mod browser;
mod class_path_table;
mod daemon;
mod eap6;
mod host;
mod jars;
mod jdk;
mod jetty;
mod leak_table;
mod liberty;
mod osgi;
mod process;
mod procfs;
mod server;
mod tomcat;
mod web;
mod wildfly;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use boot::Boot;
pub use browser::{Browser, key};
pub use class_path_table::ClassPathCase;
pub use daemon::Daemon;
pub use eap6::Eap6;
pub use host::Host;
pub use jars::{class_file, write_jar};
pub use jdk::{Jdk, every_jdk, feature_jdks};
pub use jetty::Jetty;
pub use leak_table::LeakCase;
pub use liberty::Liberty;
pub use osgi::Osgi;
pub use process::Process;
pub use procfs::*;
pub use serde_json::{Value, json};
pub use server::{Server, call_servlet};
use tempfile::TempDir;
pub use tomcat::Tomcat;
pub use web::Api;
pub use wildfly::Wildfly;

pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn existing(path: PathBuf) -> String {
    assert!(path.exists(), "{} is missing: run the tests with scripts/test", path.display());
    text(&path)
}

pub fn text(path: &Path) -> String {
    path.to_str().unwrap().to_owned()
}

pub fn built(path: &str) -> String {
    existing(root().join("target").join(path))
}

pub fn harness(path: &str) -> String {
    built(&format!("harness/{path}"))
}

pub fn native(path: &str) -> String {
    harness(&format!("natives/{path}"))
}

pub fn cached(path: &str) -> String {
    existing(std::env::var_os("LOADERWATCH_CACHE").map_or(root().join(".cache"), PathBuf::from).join(path))
}

pub fn agent(options: &str) -> String {
    format!("-agentpath:{}={options}", built("release/libloaderwatch_agent.so"))
}

/// In `/tmp`, because a socket's path must be short.
pub fn scratch() -> TempDir {
    tempfile::Builder::new().prefix("lw-").tempdir_in("/tmp").unwrap()
}

pub fn loaderwatch(arguments: &[&str]) -> Command {
    let mut command = Command::new(built("release/loaderwatch"));
    command.args(arguments).env("XDG_DATA_HOME", root().join("target/test-data"));
    command
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn outcome(command: &mut Command) -> Outcome {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: status.code().unwrap_or(-1), stdout: text(stdout), stderr: text(stderr) }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// The body of a loopback server's answer. The password is the one in `java-harness/tomcat/conf`.
pub fn http_get(port: u16, path: &str) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let request = format!("GET {path} HTTP/1.0\r\nAuthorization: Basic aGFybmVzczpoYXJuZXNz\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer.split_once("\r\n\r\n").map_or(answer.clone(), |(_, body)| body.to_owned())
}

/// The elements of `list` whose `field` is `value`.
pub fn matching<'v>(list: &'v Value, field: &str, value: impl Into<Value>) -> Vec<&'v Value> {
    let value = value.into();
    list.as_array().unwrap().iter().filter(|element| element[field] == value).collect()
}

#[track_caller]
pub fn the<'v>(list: &'v Value, field: &str, value: impl Into<Value>) -> &'v Value {
    let value = value.into();
    let found = matching(list, field, value.clone());
    assert_eq!(found.len(), 1, "expected one with {field} = {value} in {list:#}");
    found[0]
}

#[track_caller]
pub fn finding<'v>(jvm: &'v Value, kind: &str) -> &'v Value {
    the(&jvm["findings"], "kind", kind)
}

#[track_caller]
pub fn assert_no_alarm(jvm: &Value) {
    let findings = jvm["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["severity"] == "info"), "{:#}", jvm["findings"]);
}

/// Runs each item on one of a few threads, and fails at the end if any has.
pub fn side_by_side<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    let (next, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if catch_unwind(AssertUnwindSafe(|| work(item))).is_err() {
                        failed.fetch_add(1, Ordering::Relaxed);
                    }
                }
            });
        }
    });
    assert_eq!(failed.into_inner(), 0, "of {} cases", items.len());
}
