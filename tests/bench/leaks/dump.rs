//! The alternative: a heap dump, read by LeakCanary's shark.

use std::fs::File;
use std::time::Instant;

use super::subject::Subject;
use crate::options::Options;
use crate::support::{Jdk, cached, harness, outcome, root, text};

const SHARK_JDK: Jdk = Jdk(17);
const SHARK_BASE_HEAP_MB: f64 = 1024.0;
const SHARK_HEAP_BYTES_PER_OBJECT: f64 = 160.0;

pub struct Dump {
    pub wall_ms: f64,
    pub stall_ms: f64,
    pub bytes: f64,
    /// How long shark took to name the holder, or why it did not.
    pub shark_ms: Result<f64, String>,
}

pub fn dump_and_analyse(subject: &mut Subject, options: &Options, heap_objects: f64) -> Dump {
    // Not in `/tmp`, which may be memory.
    let folder = tempfile::Builder::new().prefix("dump-").tempdir_in(root().join("target")).unwrap();
    let path = text(&folder.path().join("heap.hprof"));
    // jcmd joins its arguments and the JVM splits them again.
    let quoted = format!("\"{path}\"");
    let command: Vec<_> =
        ["GC.heap_dump"].into_iter().chain(options.dump_all.then_some("-all")).chain([&*quoted]).collect();
    let watched = subject.watch(|subject| subject.jcmd(&command));
    assert!(watched.result.stdout.contains("Heap dump file created"), "the dump failed: {:?}", watched.result);

    let file = File::open(&path).unwrap();
    // Untimed, so that writing the dump back to disk does not slow shark.
    file.sync_all().unwrap();
    Dump {
        wall_ms: watched.wall_ms,
        stall_ms: watched.stall_ms,
        bytes: file.metadata().unwrap().len() as f64,
        shark_ms: analyse(&path, &subject.holder, heap_objects),
    }
}

fn analyse(dump: &str, holder: &str, heap_objects: f64) -> Result<f64, String> {
    let heap = SHARK_BASE_HEAP_MB + heap_objects * SHARK_HEAP_BYTES_PER_OBJECT / 1e6;
    let class_path = format!("{}:{}/*", harness("bench/shark.jar"), cached("shark"));
    let mut java = SHARK_JDK.java();
    // The collector for throughput, and a heap that need not grow.
    java.args(["-XX:+UseParallelGC", &format!("-Xms{heap:.0}m"), &format!("-Xmx{heap:.0}m")]);
    let start = Instant::now();
    let shark = outcome(java.args(["-cp", &class_path, "bench.FindHolder", dump]));
    let wall_ms = start.elapsed().as_secs_f64() * 1e3;

    match shark.stdout.lines().next() {
        _ if shark.stdout.lines().any(|line| line.starts_with("path ") && line.contains(holder)) => Ok(wall_ms),
        Some(path) if path.starts_with("path ") => Err(format!("named another {path}")),
        Some(failure) => Err(failure.to_owned()),
        None if shark.status == 0 => Err("found no path".into()),
        None => Err(format!("failed: {}", shark.stderr.lines().next().unwrap_or("it was killed"))),
    }
}
