//! What watching takes from a JVM of 30,000 classes that is at rest: memory and CPU.

use std::time::Duration;

use crate::loading::Loading;
use crate::machine::{cpu_us, print_header};
use crate::options::{Options, Suite};
use crate::support::{Daemon, Jdk, http_get, resident_bytes};
use crate::table::{self, spread};
use crate::watchers::Watcher;

/// The heap is all resident from the start, so that the difference is not one of chance.
pub const FIXED_HEAP: [&str; 4] = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1"];
pub const THOUSAND_CLASSES: [&str; 3] = ["1", "generated", "1000"];
/// Long enough for the JVM to return its compiler's memory, and for the daemon to have read the class paths.
const SETTLING: Duration = Duration::from_secs(12);
const IDLING: Duration = Duration::from_secs(15);

pub fn run(options: &Options) {
    print_header("Footprint", Suite::Footprint, options);
    for jdk in options.jdks(Suite::Footprint) {
        let rounds: Vec<_> = (0..options.rounds(Suite::Footprint)).map(|_| measure(options, jdk)).collect();
        let row = |(measure, label): (usize, &str)| {
            let cells = (0..rounds[0].len()).map(|column| spread(rounds.iter().map(|round| round[column][measure])));
            [label.to_owned()].into_iter().chain(cells).collect()
        };
        let columns = [&[""][..], &watchers().map(|watcher| watcher.name(jdk)), &["Our daemon"]].concat();
        let rows = ["Resident memory, MB", "Of that, not from files, MB", "Idle CPU, % of a core"]
            .into_iter()
            .enumerate()
            .map(row);
        table::print(&format!("JDK {}: the JVM, what each adds to it, and the daemon", jdk.0), &columns, rows);
    }
}

fn watchers() -> [Watcher; 5] {
    [Watcher::Nothing, Watcher::Loaderwatch, Watcher::FlightRecorder, Watcher::jmx_exporter(), Watcher::Arthas]
}

fn measure(options: &Options, jdk: Jdk) -> Vec<[f64; 3]> {
    let daemon = Daemon::running();
    let jvms = watchers().map(|watcher| {
        let mut jvm = Loading::start(options, jdk, watcher, &daemon, &FIXED_HEAP, &THOUSAND_CLASSES);
        jvm.load(30);
        if let Watcher::JmxExporter(port) = watcher {
            assert!(http_get(port, "/metrics").contains("jvm_classes"));
        }
        jvm
    });
    daemon.report(jvms[1].pid());
    let pids: Vec<u32> =
        jvms.iter().map(Loading::pid).chain(daemon.process.as_ref().map(|process| process.pid())).collect();
    std::thread::sleep(SETTLING);
    let cpu_before: Vec<f64> = pids.iter().map(|pid| cpu_us(*pid)).collect();
    std::thread::sleep(IDLING);
    let read = |(pid, before): (&u32, f64)| {
        let cpu = (cpu_us(*pid) - before) / IDLING.as_micros() as f64 * 100.0;
        [resident_bytes(*pid, "VmRSS") / 1e6, resident_bytes(*pid, "RssAnon") / 1e6, cpu]
    };
    let mut figures: Vec<_> = pids.iter().zip(cpu_before).map(read).collect();
    let bare = figures[0];
    figures[1..jvms.len()]
        .iter_mut()
        .for_each(|own| *own = std::array::from_fn(|measure| own[measure] - bare[measure]));
    figures
}
