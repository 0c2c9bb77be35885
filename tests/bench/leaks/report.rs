//! The tables of the leak benchmark. Each has one row for each JVM.

use std::collections::BTreeSet;

use super::{Measured, Round};
use crate::options::Options;
use crate::table::{self, figure, spread};

const MEGABYTE: f64 = 1e6;

type Column<'c> = (&'c str, &'c dyn Fn(&Measured) -> String);

pub fn print(results: &[Measured], options: &Options) {
    let dump = if options.dump_all { "GC.heap_dump -all" } else { "GC.heap_dump" };
    println!("Ours is `loaderwatch check`. Theirs is `jcmd {dump}`, then shark.");
    println!("A ratio is taken within a round, and only if the holder was named.\n");
    print_stalls(results);
    print_times(results);
    print_searches(results);
    print_memory(results);
    if !options.skip_automatic {
        print_automatic(results);
    }
}

fn print_table(title: &str, results: &[Measured], columns: &[Column]) {
    let names: Vec<_> = ["Scenario"].into_iter().chain(columns.iter().map(|&(name, _)| name)).collect();
    let row =
        |jvm: &Measured| [jvm.label.clone()].into_iter().chain(columns.iter().map(|(_, cell)| cell(jvm))).collect();
    table::print(title, &names, results.iter().map(row));
}

fn print_stalls(results: &[Measured]) {
    let ratio = |round: &Round| round.ours.named_holder.then(|| round.theirs.stall_ms / round.ours.stall_ms);
    let columns: &[Column] = &[
        ("Nothing running", &|jvm| jvm.spread(|round| round.baseline_stall_ms)),
        ("Ours", &|jvm| jvm.spread(|round| round.ours.stall_ms)),
        ("Ours for roots, as reported", &|jvm| jvm.spread(|round| round.reported("roots_stall_ms"))),
        ("Heap dump", &|jvm| jvm.spread(|round| round.theirs.stall_ms)),
        ("Theirs / ours", &|jvm| jvm.spread(ratio)),
    ];
    print_table("Longest stall, ms", results, columns);
}

fn print_times(results: &[Measured]) {
    let columns: &[Column] = &[
        ("Our first holder", &|jvm| jvm.spread(|round| round.reported("first_holder_ms"))),
        ("Our command", &|jvm| jvm.spread(|round| round.ours.wall_ms)),
        ("Heap dump", &|jvm| jvm.spread(|round| round.theirs.wall_ms)),
        ("Shark", &shark_cell),
        ("Theirs / our first holder", &|jvm| jvm.spread(|round| round.time_ratio(round.reported("first_holder_ms")?))),
        ("Theirs / our command", &|jvm| jvm.spread(|round| round.time_ratio(round.ours.wall_ms))),
    ];
    print_table("Time, ms", results, columns);
}

fn shark_cell(jvm: &Measured) -> String {
    let times = jvm.spread(|round| round.theirs.shark_ms.clone().ok());
    let failures = jvm.distinct(|round| round.theirs.shark_ms.as_ref().err().map(String::as_str));
    [times, failures].into_iter().filter(|part| part != "-").collect::<Vec<_>>().join("; ")
}

fn print_searches(results: &[Measured]) {
    let named = |jvm: &Measured| jvm.rounds.iter().filter(|round| round.ours.named_holder).count();
    let columns: &[Column] = &[
        ("Named the holder", &|jvm| format!("{} of {}", named(jvm), jvm.rounds.len())),
        ("Search, ms", &|jvm| jvm.spread(|round| round.reported("duration_ms"))),
        ("Objects in the heap, millions", &|jvm| figure(jvm.heap_objects / 1e6)),
        ("Objects visited, millions", &|jvm| jvm.spread(|round| Some(round.reported("objects")? / 1e6))),
        ("Cut short", &|jvm| jvm.distinct(|round| round.ours.examination["cut_short"].as_str())),
    ];
    print_table("Our search", results, columns);
}

fn print_memory(results: &[Measured]) {
    let columns: &[Column] = &[
        ("RSS before", &|jvm| jvm.spread(|round| round.ours.resident_before / MEGABYTE)),
        ("Added at peak", &|jvm| jvm.spread(|round| round.ours.added_at_peak / MEGABYTE)),
        ("Bytes per heap object", &|jvm| jvm.spread(|round| round.ours.added_at_peak / jvm.heap_objects)),
        ("As reported", &|jvm| jvm.spread(|round| Some(round.reported("memory_bytes")? / MEGABYTE))),
        ("Not returned", &|jvm| jvm.spread(|round| round.ours.not_returned / MEGABYTE)),
        ("Kept by deployment and first search", &|jvm| figure(jvm.kept_by_first_search / MEGABYTE)),
        ("Their dump file", &|jvm| jvm.spread(|round| round.theirs.bytes / MEGABYTE)),
    ];
    print_table("Memory of our search, MB", results, columns);
}

fn print_automatic(results: &[Measured]) {
    let named_after = |jvm: &Measured| jvm.automatic.as_ref()?.named_after_ms;
    let columns: &[Column] = &[
        ("From deployment to finding", &|jvm| named_after(jvm).map_or("not named".into(), figure)),
        ("Longest stall", &|jvm| spread(jvm.automatic.iter().map(|automatic| automatic.stall_ms))),
    ];
    print_table("Ours without a command, measured once, ms", results, columns);
}

impl Measured {
    fn spread<S: Into<Option<f64>>>(&self, sample: impl Fn(&Round) -> S) -> String {
        spread(self.rounds.iter().map(sample))
    }

    fn distinct(&self, remark: impl Fn(&Round) -> Option<&str>) -> String {
        let remarks: BTreeSet<_> = self.rounds.iter().filter_map(remark).collect();
        if remarks.is_empty() { "-".into() } else { Vec::from_iter(remarks).join("; ") }
    }
}

impl Round {
    fn reported(&self, field: &str) -> Option<f64> {
        self.ours.examination[field].as_f64()
    }

    fn time_ratio(&self, our_ms: f64) -> Option<f64> {
        let their_ms = self.theirs.wall_ms + self.theirs.shark_ms.as_ref().ok()?;
        // A report in whole milliseconds can say 0.
        self.ours.named_holder.then(|| their_ms / our_ms.max(1.0))
    }
}
