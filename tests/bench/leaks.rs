//! The leak search beside a heap dump read by shark, both on the same JVM.

mod dump;
mod report;
mod search;
mod subject;

use std::time::Duration;

use dump::Dump;
use search::{Automatic, Check};
use subject::Subject;

use crate::machine::print_header;
use crate::options::{Options, Scenario, Suite};

const BASELINE_WINDOW: Duration = Duration::from_secs(1);

struct Round {
    baseline_stall_ms: f64,
    ours: Check,
    theirs: Dump,
}

/// All that was measured on one JVM.
struct Measured {
    label: String,
    heap_objects: f64,
    automatic: Option<Automatic>,
    /// Later searches can reuse this memory, so their own figures would hide it.
    kept_by_first_search: f64,
    rounds: Vec<Round>,
}

pub fn run(options: &Options) {
    let mut results = Vec::new();
    for scenario in options.scenarios() {
        results.extend(options.leaks.iter().map(|leak| measure(options, scenario, leak)));
    }
    print_header("Naming the holder of a leaked loader", Suite::Leaks, options);
    report::print(&results, options);
}

fn label(Scenario { jdk, objects, threads }: Scenario, leak: &str) -> String {
    let threads = if threads > 0 { format!(", {threads} threads") } else { String::new() };
    format!("JDK {}, {}M{threads}, {leak}", jdk.0, f64::from(objects) / 1e6)
}

fn measure(options: &Options, scenario: Scenario, leak: &str) -> Measured {
    let label = label(scenario, leak);
    eprintln!("{label}");
    let mut subject = Subject::start(options, scenario, leak);
    let resident_at_first = subject.resident_bytes();
    subject.host.tell(&["deploy", leak]);
    let automatic = (!options.skip_automatic).then(|| search::await_automatic(&mut subject));
    // Untimed, so that the search that the deployment sets off does not run into the rounds.
    search::check(&mut subject);
    let kept_by_first_search = subject.resident_bytes() - resident_at_first;
    let heap_objects = subject.count_objects();

    let round = |number: usize| {
        eprintln!("  round {}", number + 1);
        let baseline_stall_ms = subject.after_gc().watch(|_| std::thread::sleep(BASELINE_WINDOW)).stall_ms;
        // The two take turns to go first.
        let early = number.is_multiple_of(2).then(|| search::check(subject.after_gc()));
        let theirs = dump::dump_and_analyse(subject.after_gc(), options, heap_objects);
        let ours = early.unwrap_or_else(|| search::check(subject.after_gc()));
        Round { baseline_stall_ms, ours, theirs }
    };
    let rounds = (0..options.rounds(Suite::Leaks)).map(round).collect();
    Measured { label, heap_objects, automatic, kept_by_first_search, rounds }
}
