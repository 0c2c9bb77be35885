//! What watching costs: for each class load, and for a JVM's start-up and exit.

use std::process::Stdio;

use crate::loading::Loading;
use crate::machine::{confine_to_one_core, cpu_us, print_header, timed};
use crate::options::{Options, Suite};
use crate::support::{Daemon, Jdk, cached, harness};
use crate::table::{self, confidence, median, spread};
use crate::watchers::{Watcher, in_turn};

const WATCHERS: [Watcher; 5] =
    [Watcher::Nothing, Watcher::Loaderwatch, Watcher::Log, Watcher::JavaAgent, Watcher::FlightRecorder];
/// No collection, and no compilation once the first passes are over.
const STEADY: [&str; 4] = ["-Xms1g", "-Xmn800m", "-XX:MetaspaceSize=1g", "-XX:TieredStopAtLevel=1"];
const WARM_UP_PASSES: usize = 3;
/// Starts differ by more than our agent adds.
const STARTS_PER_ROUND: usize = 60;

/// JDK 8 cannot read Tomcat 10.
pub fn tomcat_for(jdk: Jdk) -> &'static str {
    if jdk == Jdk(8) { "tomcat9" } else { "tomcat10" }
}

pub fn run(options: &Options) {
    print_header("Class loading", Suite::Classes, options);
    println!("The first column of figures is the whole cost. The others are what is added to it.\n");
    for jdk in options.jdks(Suite::Classes) {
        let daemon = Daemon::running();
        class_loads(options, jdk, &daemon);
        start_up(options, jdk, &daemon);
    }
}

fn class_loads(options: &Options, jdk: Jdk, daemon: &Daemon) {
    let (tiny, jars) = (options.generated_classes.to_string(), cached(&format!("{}/lib", tomcat_for(jdk))));
    let (mut wall, mut cpu) = (Vec::new(), Vec::new());
    let workloads = [
        ("Tiny classes", "generated", &tiny, 30),
        ("Tomcat's classes", "sound", &jars, 6),
        ("With those that fail", "jars", &jars, 6),
    ];
    for (kind, source, argument, passes) in workloads {
        for threads in options.loading_threads.iter().map(u32::to_string) {
            eprintln!("JDK {}: {kind}, threads: {threads}", jdk.0);
            let round = |_| side_by_side(options, jdk, daemon, &[&threads, source, argument], passes);
            let rounds: Vec<_> = (0..options.rounds(Suite::Classes)).map(round).collect();
            for (rows, measure) in [(&mut wall, 0), (&mut cpu, 1)] {
                let cells =
                    (0..WATCHERS.len()).map(|watcher| spread(rounds.iter().map(|round| round[watcher][measure])));
                rows.push([format!("{kind}, threads: {threads}")].into_iter().chain(cells).collect());
            }
        }
    }
    let columns = [&["Workload"][..], &WATCHERS.map(|watcher| watcher.name(jdk))].concat();
    table::print(&format!("JDK {}: wall time per class, µs", jdk.0), &columns, wall);
    table::print(&format!("JDK {}: CPU time of all threads per class, µs", jdk.0), &columns, cpu);
}

/// One JVM for each watcher, which the machine's moods must hit alike. For the wall time they take turns at short passes.
/// For the CPU time they share one core, where the system makes those turns a hundred times shorter.
fn side_by_side(options: &Options, jdk: Jdk, daemon: &Daemon, workload: &[&str], passes: usize) -> Vec<[f64; 2]> {
    let mut jvms = WATCHERS.map(|watcher| Loading::start(options, jdk, watcher, daemon, &STEADY, workload));
    let mut classes = 0.0;
    // It makes our agent finish what it has left to its own threads.
    let catch_up = || daemon.cli(&["jvms"]);
    let mut take_turns = |number: usize| {
        let loads = in_turn(WATCHERS.len(), number, |index| jvms[index].load(1));
        catch_up();
        classes += loads[0].0;
        Vec::from_iter(loads.into_iter().map(|(classes, us)| us / classes))
    };
    let wall = Vec::from_iter((0..WARM_UP_PASSES + passes).map(&mut take_turns)).split_off(WARM_UP_PASSES);

    jvms.iter().for_each(|jvm| confine_to_one_core(jvm.pid()));
    let mut share_a_core = |_| {
        let before = jvms.each_ref().map(|jvm| cpu_us(jvm.pid()));
        jvms.iter_mut().for_each(|jvm| jvm.begin(1));
        let loaded = jvms.each_mut().map(|jvm| jvm.finish().0);
        catch_up();
        classes += loaded[0];
        Vec::from_iter((0..WATCHERS.len()).map(|index| (cpu_us(jvms[index].pid()) - before[index]) / loaded[index]))
    };
    let cpu = Vec::from_iter((0..passes).map(&mut share_a_core));

    let jvm = daemon.report(jvms[1].pid());
    let seen: f64 = jvm["loaders"].as_array().unwrap().iter().flat_map(|loader| loader["classes"].as_f64()).sum();
    // An agent that drops events does less while the clock runs.
    assert!(seen > classes && jvm["agent"]["events_dropped"] == 0, "{seen} of {classes} classes, {}", jvm["agent"]);
    let added = |watcher: usize, passes: &[Vec<f64>]| {
        median(passes.iter().map(|pass| pass[watcher] - if watcher == 0 { 0.0 } else { pass[0] }))
    };
    (0..WATCHERS.len()).map(|watcher| [added(watcher, &wall), added(watcher, &cpu)]).collect()
}

fn start_up(options: &Options, jdk: Jdk, daemon: &Daemon) {
    eprintln!("JDK {}: hello world", jdk.0);
    let watchers =
        [Watcher::Nothing, Watcher::Loaderwatch, Watcher::JavaAgent, Watcher::FlightRecorder, Watcher::jmx_exporter()];
    let lifetime = |index: usize| {
        let mut java = options.java(jdk);
        java.args(watchers[index].jvm_options(jdk, daemon)).args(["-cp", &harness("bench/hello.jar"), "bench.Hello"]);
        // Not a `Process`: that polls for the end, which is too coarse for a hello world.
        let (status, ms) = timed(|| java.stdout(Stdio::null()).status().unwrap());
        assert!(status.success(), "{java:?}");
        ms
    };
    let starts = options.rounds(Suite::Classes) * STARTS_PER_ROUND;
    let rounds: Vec<_> = (0..starts).map(|round| in_turn(watchers.len(), round, lifetime)).collect();
    let cell =
        |index: usize| confidence(rounds.iter().map(|round| round[index] - if index == 0 { 0.0 } else { round[0] }));
    let title = format!(
        "JDK {}: start-up and exit of a hello world, ms; median of {starts} and its 95% confidence interval",
        jdk.0
    );
    table::print(&title, &watchers.map(|watcher| watcher.name(jdk)), [(0..watchers.len()).map(cell).collect()]);
}
