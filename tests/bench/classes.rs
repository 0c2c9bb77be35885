//! What watching costs: for each class load, and for a JVM's start-up and exit.

use std::process::Stdio;
use std::time::Instant;

use crate::machine::print_header;
use crate::options::{Options, Suite};
use crate::support::{Daemon, Jdk, cached, harness};
use crate::table::{self, spread};
use crate::watchers::Watcher;

/// One JVM's life.
struct Run {
    lifetime_ms: f64,
    loading: Option<Loading>,
    events_dropped: Option<f64>,
}

struct Loading {
    classes: f64,
    wall_us: f64,
    cpu_us: f64,
}

/// One run for each of `Watcher::ALL`.
type Round = Vec<Run>;

struct Bench<'o> {
    options: &'o Options,
    jdk: Jdk,
    daemon: Daemon,
}

/// JDK 8 cannot read Tomcat 10.
pub fn tomcat_for(jdk: Jdk) -> &'static str {
    if jdk == Jdk(8) { "tomcat9" } else { "tomcat10" }
}

pub fn run(options: &Options) {
    print_header("Class loading", Suite::Classes, options);
    println!("The first column of figures is the whole cost. The others are what is added to it in the same round.\n");
    for jdk in options.jdks(Suite::Classes) {
        let bench = Bench { options, jdk, daemon: Daemon::running() };
        bench.class_loads();
        bench.start_up();
    }
}

impl Bench<'_> {
    fn class_loads(&self) {
        let (jar, tomcat) = (harness("bench/classes.jar"), tomcat_for(self.jdk));
        let sources = [
            ("tiny", "generated", self.options.generated_classes.to_string()),
            (tomcat, "jars", cached(&format!("{tomcat}/lib"))),
        ];
        let mut workloads = Vec::new();
        for (kind, source, argument) in &sources {
            for threads in &self.options.loading_threads {
                eprintln!("JDK {}: {kind} classes, threads: {threads}", self.jdk.0);
                let rounds = self.rounds(&["-cp", &jar, "bench.LoadClasses", &threads.to_string(), source, argument]);
                let classes = rounds[0][0].loading().classes;
                workloads.push((format!("{classes} {kind} classes, threads: {threads}"), rounds));
            }
        }
        self.print("wall time per class, µs", &workloads, |run| run.loading().wall_us / run.loading().classes);
        self.print("the JVM's CPU time per class, µs", &workloads, |run| run.loading().cpu_us / run.loading().classes);

        // An agent that drops events does less while the clock runs, and catches up later.
        let runs = workloads.iter().flat_map(|(_, rounds)| rounds).flatten();
        let dropped = spread(runs.filter_map(|run| run.events_dropped));
        println!("Events that loaderwatch dropped in a run: {dropped}.\n");
    }

    fn start_up(&self) {
        eprintln!("JDK {}: hello world", self.jdk.0);
        let rounds = self.rounds(&["-cp", &harness("bench/hello.jar"), "bench.Hello"]);
        self.print("start-up and exit, ms", &[("Hello world".into(), rounds)], |run| run.lifetime_ms);
    }

    fn rounds(&self, program: &[&str]) -> Vec<Round> {
        // Warms the page cache.
        self.launch(Watcher::Nothing, program);
        let round = |number: usize| {
            // Each round starts with another watcher, so that none always runs first.
            let (mut order, shift) = (Watcher::ALL, number % Watcher::ALL.len());
            order.rotate_left(shift);
            let mut runs = Vec::from(order.map(|watcher| self.launch(watcher, program)));
            runs.rotate_right(shift);
            runs
        };
        (0..self.options.rounds(Suite::Classes)).map(round).collect()
    }

    fn launch(&self, watcher: Watcher, program: &[&str]) -> Run {
        let mut java = self.options.java(self.jdk);
        // A fixed heap, so that its growth is not timed.
        java.args(["-Xms1g", "-Xmx1g"]).args(watcher.jvm_options(self.jdk, &self.daemon)).args(program);
        // Not a `Process`: that polls for the end, which is too coarse for a hello world.
        let start = Instant::now();
        let child = java.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (pid, output) = (child.id(), child.wait_with_output().unwrap());
        let lifetime_ms = start.elapsed().as_secs_f64() * 1e3;
        assert!(output.status.success(), "{java:?} failed: {output:?}");

        if let Some(file) = watcher.output(&self.daemon) {
            assert!(file.metadata().is_ok_and(|file| file.len() > 0), "{java:?} recorded nothing: {output:?}");
            std::fs::remove_file(file).unwrap();
        }
        let loading = Loading::parse(&String::from_utf8_lossy(&output.stdout));
        let events_dropped = (watcher == Watcher::Loaderwatch).then(|| {
            let jvm = self.daemon.report(pid);
            let seen: f64 = jvm["loaders"].as_array().unwrap().iter().flat_map(|each| each["classes"].as_f64()).sum();
            assert!(seen > loading.as_ref().map_or(0.0, |loading| loading.classes), "classes were missed: {jvm:#}");
            jvm["agent"]["events_dropped"].as_f64().unwrap()
        });
        Run { lifetime_ms, loading, events_dropped }
    }

    fn print(&self, title: &str, workloads: &[(String, Vec<Round>)], cost: impl Fn(&Run) -> f64) {
        let columns = [&["Workload"][..], &Watcher::ALL.map(|watcher| watcher.name(self.jdk))].concat();
        let rows = workloads.iter().map(|(name, rounds)| {
            let whole = spread(rounds.iter().map(|round| cost(&round[0])));
            let added = |index: usize| spread(rounds.iter().map(|round| cost(&round[index]) - cost(&round[0])));
            [name.clone(), whole].into_iter().chain((1..Watcher::ALL.len()).map(added)).collect()
        });
        table::print(&format!("JDK {}: {title}", self.jdk.0), &columns, rows);
    }
}

impl Run {
    fn loading(&self) -> &Loading {
        self.loading.as_ref().expect("the program printed no result")
    }
}

impl Loading {
    fn parse(stdout: &str) -> Option<Loading> {
        let line = stdout.lines().find_map(|line| line.strip_prefix("loaded "))?;
        let mut numbers = line.split(' ').flat_map(str::parse::<f64>);
        Some(Loading { classes: numbers.next()?, wall_us: numbers.next()? / 1e3, cpu_us: numbers.next()? / 1e3 })
    }
}
