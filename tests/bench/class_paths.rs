//! Indexing a class path beside ClassGraph's duplicate finder, `which`, and the cost to an unrelated exception.

use std::path::Path;
use std::process::Command;

use crate::machine::{print_header, timed};
use crate::options::{Options, Suite};
use crate::support::*;
use crate::table::{self, spread};

const CLASSES_PER_JAR: u32 = 400;
/// Every so many jars repeat the classes of the one before, in another version.
const DUPLICATE_EVERY: u32 = 25;
const EXCEPTIONS: &str = "3000000";

fn write_jars(folder: &Path, jars: u32) {
    for jar in 0..jars {
        let package = if jar % DUPLICATE_EVERY == 1 { jar - 1 } else { jar };
        let class = |number| {
            let name = format!("com/example/library{package}/component{}/Service{number}", number / 20);
            (format!("{name}.class"), class_file(&name, &jar.to_string()))
        };
        write_jar(
            &folder.join(format!("library-{jar}.jar")),
            b"",
            &(0..CLASSES_PER_JAR).map(class).collect::<Vec<_>>(),
        );
    }
}

/// The last number that a program prints.
fn last_number(command: &mut Command) -> f64 {
    let run = outcome(command);
    run.stdout.split_whitespace().last().and_then(|word| word.parse().ok()).unwrap_or_else(|| panic!("{run:?}"))
}

/// Milliseconds for our first check, `which`, a glob, ClassGraph's scan; and the daemon's megabytes.
fn round(options: &Options, jdk: Jdk, folder: &Path) -> [f64; 5] {
    let (daemon, jars) = (Daemon::running(), format!("{}/*", folder.display()));
    let class_path = format!("{}:{jars}", native("host.jar"));
    daemon.cli(&["jvms"]);
    let mut host = Host::start(options.java(jdk).args([&daemon.agent(""), "-cp", &class_path, "host.NativeHost"]));
    let used = "com.example.library0.component0.Service0";
    host.open("a").ask(&["call", "a", used, "none", "-"]);
    let (jvm, check) = timed(|| daemon.check(host.pid()));
    finding(&jvm, "class_shadowed");
    let which = |class| {
        let (answer, time) = timed(|| daemon.cli(&["which", class]));
        assert_has(answer.stdout, &["library-1.jar"]);
        time
    };
    let (exact, glob) = (which(used), which("*.library0.*.Service1"));
    let megabytes = resident_bytes(daemon.process.as_ref().unwrap().pid(), "VmHWM") / 1e6;
    let finder = format!("{}:{}", harness("bench/duplicates.jar"), cached("classgraph/classgraph.jar"));
    [
        check,
        exact,
        glob,
        last_number(options.java(jdk).args(["-cp", &finder, "bench.DuplicateFinder", &jars])),
        megabytes,
    ]
}

pub fn run(options: &Options) {
    let (rounds, mut indexing, mut throwing) = (options.rounds(Suite::ClassPaths), Vec::new(), Vec::new());
    for jdk in options.jdks(Suite::ClassPaths) {
        for &jars in &options.jars {
            let folder = scratch();
            write_jars(folder.path(), jars);
            let results: Vec<_> = (0..rounds).map(|_| round(options, jdk, folder.path())).collect();
            let mut row = vec![format!("JDK {}, {jars} jars, {} classes", jdk.0, jars * CLASSES_PER_JAR)];
            row.extend((0..5).map(|column| spread(results.iter().map(|round| round[column]))));
            row.push(spread(results.iter().map(|round| round[3] / round[0])));
            indexing.push(row);
        }
        let daemon = Daemon::running();
        let cost = |agent: Option<String>| {
            last_number(options.java(jdk).args(agent).args([
                "-cp",
                &harness("bench/throws.jar"),
                "bench.ThrowCost",
                EXCEPTIONS,
            ]))
        };
        let pairs: Vec<_> = (0..rounds).map(|_| (cost(None), cost(Some(daemon.agent(""))))).collect();
        throwing.push(vec![
            format!("JDK {}", jdk.0),
            spread(pairs.iter().map(|pair| pair.0)),
            spread(pairs.iter().map(|(bare, ours)| ours - bare)),
        ]);
    }
    print_header("Class paths", Suite::ClassPaths, options);
    let columns = [
        "Class path",
        "Our first check",
        "which",
        "which with a glob",
        "ClassGraph's scan",
        "Daemon's peak, MB",
        "Theirs / ours",
    ];
    table::print("Time, ms", &columns, indexing);
    table::print("An unrelated exception, ns", &["JVM", "Without the agent", "Added"], throwing);
}
