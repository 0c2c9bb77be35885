//! Class counts and loader lives, held against the JVM's own log.

use std::collections::BTreeMap;

use crate::support::*;

const FACTORY: &str = "host.ClassFactory";

/// The number of classes in the JVM's class-load log, by source.
fn logged(jdk: Jdk, log: &std::path::Path) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for line in std::fs::read_to_string(log).unwrap().lines() {
        let source = match jdk {
            Jdk(8) => line.strip_prefix("[Loaded ").map(|line| line.split_once(" from ").map_or("", |(_, from)| from)),
            _ => line.split_once(" source: ").map(|(_, source)| source),
        };
        source.into_iter().for_each(|source| *counts.entry(source.trim_end_matches(']').to_owned()).or_default() += 1);
    }
    counts
}

fn total(jvm: &Value, field: &str) -> u64 {
    jvm["loaders"].as_array().unwrap().iter().map(|loader| loader[field].as_u64().unwrap()).sum()
}

#[test]
fn counts_equal_the_jvms_class_load_log() {
    let daemon = Daemon::running();
    for (jdk, sharing) in every_jdk().flat_map(|jdk| [(jdk, "-Xshare:on"), (jdk, "-Xshare:off")]) {
        let log = daemon.path(&format!("{}{sharing}.log", jdk.0).replace(':', ""));
        let logging = match jdk {
            Jdk(8) => format!(
                "-XX:+UnlockDiagnosticVMOptions -XX:+TraceClassLoading -XX:-DisplayVMOutput -XX:+LogVMOutput -XX:LogFile={}",
                log.display()
            ),
            _ => format!("-Xlog:class+load:file={}", log.display()),
        };
        let agent = daemon.agent("");
        let mut host = Host::natives(jdk, &[&agent, sharing].into_iter().chain(logging.split(' ')).collect::<Vec<_>>());
        host.owner("a").plugin("a", "lambda", "x");
        host.tell(&["classes", "a", "4", "2000"]);
        let pid = host.pid();
        assert_eq!(host.process.finish(), 0);

        let (jvm, logged) = (daemon.report(pid), logged(jdk, &log));
        let from =
            |source: &str| logged.iter().filter(|(from, _)| from.contains(source)).map(|(_, count)| count).sum::<u64>();
        assert_eq!(total(&jvm, "classes"), from(""), "{sharing}");
        let plugin = the(&jvm["loaders"], "class", "java.net.URLClassLoader");
        assert_eq!(plugin["classes"], from("plugin.jar") + from("plugin.Plugin"));
        assert_eq!(
            the(&jvm["loaders"], "name", "app")["classes"],
            from("host.jar") + from("host.NativeHost") + from(FACTORY)
        );
        let factory = the(&jvm["loaders"], "class", FACTORY);
        assert_eq!(
            (&factory["classes"], &factory["prepared"], &factory["parent"]),
            (&json!(2000), &json!(1000), &plugin["id"])
        );
    }
}

#[test]
fn counts_end_up_exact_after_the_queue_overflows() {
    let daemon = Daemon::running();
    let stall = daemon.path("stall");
    for jdk in feature_jdks() {
        let agent = format!("-agentpath:{}=socket={}", built("faults/debug/libloaderwatch_agent.so"), daemon.socket());
        let mut command = Host::natives_command(jdk, &[&agent]);
        std::fs::write(&stall, "").unwrap();
        let mut host = Host::start(command.env("LOADERWATCH_STALL", format!("observer:{}", stall.display())));
        // The application goes on while the observer stands still.
        host.open("a").tell(&["classes", "a", "2", "20000"]).tell(&["race", "3000"]).reload_conflict();
        std::fs::remove_file(&stall).unwrap();

        let jvm = daemon.report(host.pid());
        assert!(jvm["agent"]["events_dropped"].as_u64() > Some(10_000), "{}", jvm["agent"]);
        let factories = matching(&jvm["loaders"], "class", FACTORY);
        assert_eq!(factories.len(), 3001);
        assert_eq!(factories.iter().filter(|factory| factory["classes"] == 2).count(), 3000);
        assert_eq!(the(&jvm["loaders"], "classes", 20_000)["prepared"], 10_000);
    }
}

#[test]
fn prepared_classes_are_counted_exactly_while_each_collector_moves_them() {
    let daemon = Daemon::running();
    side_by_side(&Vec::from_iter(feature_jdks().flat_map(Jdk::collectors)), |(jdk, collector)| {
        let mut host = Host::natives(*jdk, &[&daemon.agent(""), collector, "-Xmx64m"]);
        let jvm = daemon.report(host.tell(&["straggle", "3000"]).pid());
        let counts = |loader: &&Value| json!([loader["classes"], loader["prepared"]]);
        let counts = Value::from_iter(matching(&jvm["loaders"], "class", FACTORY).iter().map(counts));
        assert_eq!(counts, json!([[3000, 3000], [3000, 0]]), "{collector} on {jdk:?}");
    });
}

#[test]
fn a_loader_that_two_threads_meet_at_once_is_one_loader() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::natives(jdk, &[&daemon.agent("")]);
        host.tell(&["race", "3000"]);
        let jvm = daemon.report(host.pid());
        let counts: Vec<_> =
            matching(&jvm["loaders"], "class", FACTORY).iter().map(|loader| &loader["classes"]).collect();
        assert_eq!(counts, [2; 3000]);
    }
}

#[test]
fn a_loader_runs_stops_and_is_collected() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent("")]);
        let state = |host: &Host| {
            the(&daemon.report(host.pid())["loaders"], "class", "java.net.URLClassLoader")["state"].clone()
        };
        host.open("a").plugin("a", "lambda", "x");
        assert_eq!(state(&host), "running");
        assert_eq!(state(host.tell(&["close", "a"])), "stopped");
        assert_eq!(host.tell(&["drop", "a"]).ask(&["collect"]), "alive 0");
        assert_eq!(state(&host), "collected");
    }
}

#[test]
fn events_give_each_class_its_loader_and_jar() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent(""), "-Xcheck:jni"]);
        let pid = host.pid().to_string();
        daemon.report(host.pid());
        let follower = Process::start(&mut daemon.command(&["events", &pid, "--follow", "--classes", "--json"]));
        follower.await_output("jvm_started");
        host.reload_conflict();
        follower.await_output("native_conflict");
        follower.await_output(r#""kind":"class_prepared","text":"plugin.Plugin"#);

        let parse =
            |lines: &str| Value::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
        let listed = parse(&daemon.cli(&["events", &pid, "--classes", "--json"]).stdout);
        for events in [parse(&follower.output()), listed] {
            let owner = &the(&events, "kind", "library_loaded")["loader"];
            let plugin = matching(&events, "class", "plugin.Plugin")[..]
                .iter()
                .copied()
                .find(|event| event["loader"] == *owner)
                .cloned();
            assert_eq!(plugin.unwrap()["source"], harness("natives/plugin.jar"));
            assert_eq!(the(&events, "kind", "loader_stopped")["loader"], *owner);
        }
    }
}
