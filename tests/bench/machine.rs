//! What the measurements run on.

use std::fs::read_to_string;

use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

use crate::options::{Options, Suite};
use crate::support::{Jdk, outcome, proc_field};

/// With the milliseconds that it took.
pub fn timed<T>(action: impl FnOnce() -> T) -> (T, f64) {
    let start = std::time::Instant::now();
    (action(), start.elapsed().as_secs_f64() * 1e3)
}

pub fn check_collector(jdk: Jdk, options: &Options) -> Result<(), String> {
    let probe = outcome(options.java(jdk).arg("-version"));
    if probe.status == 0 {
        return Ok(());
    }
    let (collector, said) = (options.collector.unwrap_or("its default"), probe.stderr + &probe.stdout);
    Err(format!("JDK {} does not start with {collector} GC: {}", jdk.0, said.lines().next().unwrap_or_default()))
}

fn describe_jdk(jdk: Jdk, options: &Options) -> String {
    let probe = outcome(options.java(jdk).args(["-XX:+PrintCommandLineFlags", "-version"]));
    let version = probe.stderr.split('"').nth(1).unwrap_or("unknown");
    let collector = probe.stdout.split_whitespace().find_map(|flag| flag.strip_prefix("-XX:+Use")?.strip_suffix("GC"));
    format!("JDK {version} with {} GC", collector.unwrap_or("its default"))
}

pub fn print_header(title: &str, suite: Suite, options: &Options) {
    let cpu = proc_field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let cores = std::thread::available_parallelism().unwrap();
    let jdks: Vec<_> = options.jdks(suite).into_iter().map(|jdk| describe_jdk(jdk, options)).collect();
    let (jdks, rounds) = (jdks.join(", "), options.rounds(suite));
    println!("## {title}\n\n{cpu}, {cores} cores, {jdks}. Rounds: {rounds}. Cells show the median (min to max).\n");
}

fn threads(pid: u32) -> impl Iterator<Item = std::fs::DirEntry> {
    std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten()
}

/// Of all its threads that are still there. The process's own counter is too coarse.
pub fn cpu_us(pid: u32) -> f64 {
    let nanos = |thread: std::fs::DirEntry| {
        read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
    };
    threads(pid).filter_map(nanos).sum::<f64>() / 1e3
}

pub fn confine_to_one_core(pid: u32) {
    let (allowed, mut one) = (sched_getaffinity(None).unwrap(), CpuSet::new());
    one.set((0..CpuSet::MAX_CPU).find(|core| allowed.is_set(*core)).unwrap());
    for thread in threads(pid) {
        // The thread may have ended.
        let _ = sched_setaffinity(Pid::from_raw(thread.file_name().to_string_lossy().parse().unwrap()), &one);
    }
}
