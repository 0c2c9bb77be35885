//! Every command, on a small JVM and on one with 10,000 loaders and a million classes.

use std::fs::File;
use std::process::Command;

use crate::loading::Loading;
use crate::machine::{print_header, timed};
use crate::options::{Options, Suite};
use crate::support::{Api, Daemon, Jdk, loaderwatch, text};
use crate::table::{self, spread};
use crate::watchers::Watcher;

const COMMANDS: [&str; 12] = [
    "jvms",
    "tree",
    "tree --all",
    "libs",
    "check",
    "check --json",
    "which bench.Tiny00000001",
    "which bench.*1",
    "events",
    "events --classes",
    "doctor",
    "ui",
];
const REQUESTS: [&str; 3] = ["report", "events", "classes?name=bench.Tiny00000001"];

pub fn run(options: &Options) {
    print_header("Commands", Suite::Commands, options);
    let [small, large] = [3, 10_000].map(|loaders| measure(options, loaders));
    let rows = small.into_iter().zip(large).map(|((label, small), (_, large))| vec![label, small, large]);
    table::print("Milliseconds", &["", "3 loaders, 300 classes", "10,000 loaders, a million classes"], rows);
}

fn measure(options: &Options, loaders: u32) -> Vec<(String, String)> {
    let daemon = Daemon::running();
    let mut jvm =
        Loading::start(options, Jdk(17), Watcher::Loaderwatch, &daemon, &["-Xmx2g"], &["1", "generated", "100"]);
    for first in (0..loaders).step_by(1000) {
        jvm.load((loaders - first).min(1000));
    }
    let saved = daemon.path("report.json");
    std::fs::write(&saved, daemon.cli(&["check", "--json"]).stdout).unwrap();

    let time = |label: String, work: &dyn Fn()| {
        eprintln!("{loaders} loaders: {label}");
        (label, spread((0..options.rounds(Suite::Commands)).map(|_| timed(work).1)))
    };
    let run = |mut command: Command| {
        let output = || File::create(daemon.path("output")).unwrap();
        assert!(command.stdout(output()).stderr(output()).status().unwrap().code() < Some(2), "{command:?}");
    };
    let mut rows = Vec::from(
        COMMANDS.map(|words| time(format!("`{words}`"), &|| run(daemon.command(&Vec::from_iter(words.split(' ')))))),
    );
    rows.push(time("`attach`, again".into(), &|| run(daemon.command(&["attach", &jvm.pid().to_string()]))));
    rows.push(time("`show`".into(), &|| run(loaderwatch(&["show", &text(&saved)]))));
    rows.push(time("`show --html`".into(), &|| run(loaderwatch(&["show", &text(&saved), "--html"]))));
    rows.push(time("`/metrics`".into(), &|| drop(daemon.get("/metrics"))));
    let api = Api::of(&daemon);
    rows.extend(
        REQUESTS.map(|path| time(format!("`/api/v1/{path}`"), &|| assert_eq!(api.call("GET", path).status(), 200))),
    );
    rows
}
