//! The leak search: when it runs, what it costs the JVM, and what it says.

use std::process::Command;

use crate::run::under_run;
use crate::support::*;

fn leak(jvm: &Value) -> &Value {
    the(&jvm["findings"], "verdict", "leaked")
}

fn verdicts(jvm: &Value) -> Vec<&str> {
    jvm["loaders"].as_array().unwrap().iter().filter_map(|loader| loader["verdict"].as_str()).collect()
}

fn series(name: &str, host: &str) -> String {
    format!("{name}{{app=\"\",jvm=\"{host}\"}}")
}

#[test]
fn a_leak_is_found_unasked_without_a_pause_and_resolves_once_it_is_gone() {
    for jdk in feature_jdks() {
        let daemon = Daemon::running();
        let log = format!("-Xloggc:{}", daemon.path("gc.log").display());
        let quiet = if jdk == Jdk(8) { "-Dquiet" } else { "-Xlog:disable" };
        let mut host =
            Host::leaks(jdk, &[&daemon.agent("name=shop"), "-XX:MaxMetaspaceSize=64m", "-Xms256m", quiet, &log]);
        daemon.await_metric(&series("leaked_loaders", "shop"), 0.0);
        host.deploy("ClassKeyedCache").deploy("ClassKeyedCache");
        daemon.await_metric(&series("leaked_loaders", "shop"), 2.0);

        let jvm = daemon.report(host.pid());
        assert_eq!((&leak(&jvm)["count"], &leak(&jvm)["cost"]["metaspace_measured"]), (&json!(2), &json!(false)));
        assert_eq!(jvm["examination"]["roots_stall_ms"], Value::Null);
        let (metrics, fingerprint) = (daemon.metrics(), leak(&jvm)["fingerprint"].clone());
        assert_eq!(metrics[&series("leaked_classes", "shop")], 4.0);
        assert!(metrics[&series("redeploys_left", "shop")] > 100.0);
        daemon.lint_metrics();

        let jvm = daemon.check(host.pid());
        assert_eq!(
            (&leak(&jvm)["fingerprint"], &leak(&jvm)["cost"]["metaspace_measured"]),
            (&fingerprint, &json!(true))
        );
        assert!(
            (4_000..100_000).contains(&leak(&jvm)["cost"]["metaspace_bytes"].as_u64().unwrap()),
            "{:#}",
            leak(&jvm)
        );
        let collections = std::fs::read_to_string(daemon.path("gc.log")).unwrap();
        assert!(!collections.contains("Pause") && !collections.contains("GC ("), "{collections}");

        assert_eq!(verdicts(&daemon.check(host.tell(&["release"]).pid())), ["awaiting_collection"; 2]);
        assert_eq!(host.ask(&["alive"]), "alive 0");
        assert_eq!(daemon.check(host.pid())["findings"], json!([]));
        assert_eq!(daemon.metrics()[&series("leaked_loaders", "shop")], 0.0);
    }
}

#[test]
fn holders_are_independent_folded_and_direct() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let holders = |cases: &[&str]| {
            let mut host = Host::leaks(jdk, &[&daemon.agent("")]);
            cases.iter().for_each(|case| _ = host.deploy(case));
            let jvm = daemon.check(host.pid());
            let latest =
                jvm["findings"].as_array().unwrap().iter().max_by_key(|finding| finding["loader"]["id"].as_u64());
            latest.unwrap()["holders"].as_array().unwrap().clone()
        };
        assert_eq!(holders(&["SevenHolders"]).len(), 7);
        assert_eq!(matching(&holders(&["ProbingThread"]).into(), "cause", "jni_global"), [] as [&Value; 0]);
        assert_eq!(holders(&["ProbingThread", "JniGlobalError"])[0]["cause"], "jni_global");
        let crowd = holders(&["ThreadLocalOnManyThreads"]);
        assert_eq!((crowd.len(), &crowd[0]["thread_count"]), (1, &json!(200)));
        let direct = holders(&["ChainedDeployments", "ChainedDeployments"]);
        assert_eq!((direct.len(), &direct[0]["chain"][0]["field"]), (1, &json!("host.Caches.OBJECTS")));
        let indirect = holders(&["ChainedDeployments", "HeldByPredecessor"]);
        assert_eq!((indirect.len(), &indirect[0]["cause"]), (1, &json!("stopped_loader")));
        assert_has(&holders(&["LongListTail"])[0], &["Link.next, 99"]);

        let shared_thread = Value::from(holders(&["InheritedContextLoader"]));
        assert_eq!(matching(&shared_thread, "cause", "access_control_context").len(), usize::from(jdk < Jdk(25)));
        assert!(
            !shared_thread.to_string().contains("End the thread") && !shared_thread.to_string().contains("shutdown")
        );
    }
}

#[test]
fn a_conflict_says_what_holds_its_owner_or_that_nothing_does() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::natives(jdk, &[&daemon.agent("")]);
        host.reload_conflict();
        // Nobody asks for the search.
        let jvm = eventually("a verdict", || Some(daemon.report(host.pid())).filter(|jvm| !verdicts(jvm).is_empty()));
        assert_has(finding(&jvm, "native_conflict"), &["held by", "static host.NativeHost.LOADERS  <- cut here"]);

        let jvm = daemon.check(host.tell(&["drop", "old"]).pid());
        assert_has(finding(&jvm, "native_conflict"), &["only awaits collection", "timing, not a leak"]);
    }
}

#[test]
fn a_canary_catches_what_fields_do_not_show() {
    let daemon = Daemon::running();
    let collect_until_leaked = |host: &mut Host| {
        eventually("the proof", || {
            Some(daemon.report(host.tell(&["gc"]).pid())).filter(|jvm| verdicts(jvm) == ["leaked"])
        })
    };
    for jdk in feature_jdks() {
        let mut host = Host::leaks(jdk, &[&daemon.agent("")]);
        assert_eq!(leak(&collect_until_leaked(host.deploy("JniGlobal")))["holders"][0]["cause"], "jni_global");
    }
    let mut host = Host::leaks(Jdk(21), &[&daemon.agent("")]);
    assert_eq!(verdicts(&daemon.check(host.deploy("VirtualStackLocal").pid())), ["awaiting_collection"]);
    let jvm = collect_until_leaked(&mut host);
    assert_eq!(leak(&jvm)["holders"], json!([]));
    assert_has(&leak(&jvm)["fix"], &["check --deep"]);
    let deep = daemon.cli(&["check", "--deep", &host.pid().to_string()]);
    assert_has(deep.stderr, &["--deep pauses"]);
    assert_has(deep.stdout, &["host.StackHolder.run, on thread \"host-virtual-holder"]);
    // A search that sees less takes nothing away.
    assert_eq!(leak(&daemon.check(host.pid()))["holders"][0]["cause"], "stack_local");
}

#[test]
fn every_collector_gives_the_same_answers_while_it_moves_objects() {
    let daemon = Daemon::running();
    side_by_side(&feature_jdks().flat_map(Jdk::collectors).collect::<Vec<_>>(), |(jdk, collector)| {
        let mut host = Host::leaks(*jdk, &[&daemon.agent(""), collector]);
        let pid =
            host.tell(&["fill", "500000"]).deploy("SevenHolders").deploy("JniGlobal").deploy("CleanFinalizer").pid();
        let jvm = std::thread::scope(|scope| {
            let check = scope.spawn(|| daemon.check(pid));
            while !check.is_finished() {
                host.tell(&["churn", "50"]);
            }
            check.join().unwrap()
        });
        // A concurrent collector can fall behind, and the clean loader then gets no canary for now.
        let lacks_room = |finding: &Value| {
            finding["verdict"] == "undetermined" && finding["evidence"].to_string().contains("the heap is nearly full")
        };
        let leaks = jvm["findings"].as_array().unwrap().iter().filter(|finding| !lacks_room(finding));
        let counts: Vec<_> = leaks.map(|leak| leak["holders"].as_array().unwrap().len()).collect();
        assert!(counts == [7, 1] || counts == [1, 7], "{collector} on {jdk:?}: {:#}", jvm["findings"]);
        assert_eq!(verdicts(&daemon.check_deeply(pid)), ["leaked"; 2], "{collector} on {jdk:?}");
    });
}

#[test]
fn a_nearly_full_heap_or_metaspace_is_searched_and_survives() {
    let daemon = Daemon::running();
    for (jdk, collector) in feature_jdks().flat_map(|jdk| [(jdk, "-XX:+UseSerialGC"), (jdk, "-XX:+UseG1GC")]) {
        let mut host = Host::leaks(jdk, &[&daemon.agent(""), collector, "-Xmx64m", "-XX:+ExitOnOutOfMemoryError"]);
        // With less, JDK 25 runs out of memory while it fills its heap, also without an agent.
        let kilobytes_left = if jdk == Jdk(25) { "2048" } else { "512" };
        host.tell(&["fill", "300000"])
            .deploy("ThreadLocalValue")
            .tell(&["fill-heap", kilobytes_left])
            .deploy("CleanNothing");
        for _ in 0..3 {
            let jvm = daemon.check(host.pid());
            assert_has(leak(&jvm), &["app.ThreadLocalValue.CURRENT"]);
            assert!(!verdicts(&jvm).contains(&"awaiting_collection"), "{:#}", jvm["findings"]);
        }
        daemon.check_deeply(host.pid());
        assert_eq!(host.ask(&["alive"]), "alive 1");
    }
    let mut host = Host::leaks(Jdk(17), &[&daemon.agent(""), "-XX:MaxMetaspaceSize=2m", "-XX:+ExitOnOutOfMemoryError"]);
    let check = daemon.cli(&["check", &host.deploy("CleanNothing").pid().to_string()]);
    assert_has(check.stdout, &["not determined", "Metaspace is nearly full"]);
    assert_eq!((check.status, host.ask(&["alive"])), (2, "alive 0".into()));
}

#[test]
fn a_search_keeps_neither_soft_caches_nor_dropped_locals_from_being_collected() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::leaks(jdk, &[&daemon.agent(""), "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError"]);
        let pid = host.tell(&["fill", "2000000"]).deploy("ClassKeyedCache").tell(&["batches", "110"]).pid();
        (0..5).for_each(|_| assert_has(leak(&daemon.check(pid)), &["BY_CLASS"]));
        host.tell(&["release"]);
    }
}

#[test]
fn a_deep_check_blames_no_request_that_is_ending_and_survives_the_shared_archive() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        // With the class left loaded and nothing to hold it, the search tries every root that the JVM has.
        let mut host = Host::leaks(jdk, &[&daemon.agent(""), "-Xshare:on", "-Xnoclassgc"]);
        let jvm = daemon.check_deeply(host.deploy("CleanNothing").pid());
        assert_no_alarm(&jvm);
        assert_has(finding(&jvm, "loader_leak"), &["-Xnoclassgc"]);
        host.tell(&["release"]);
        let mut host = Host::leaks(jdk, &[&daemon.agent("")]);
        assert_eq!(daemon.check_deeply(host.deploy("CleanEndingRequest").pid())["findings"], json!([]));
    }
}

#[test]
fn a_search_prints_nothing_under_strict_jni() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let output = |options: &[&str], then: &dyn Fn(u32)| {
            let mut host = Host::leaks(jdk, options);
            then(host.deploy("ThreadLocalValue").deploy("StoredException").deploy("CleanSoft").pid());
            assert_eq!(host.process.finish(), 0);
            host.process.output()
        };
        let examine = |pid| assert_eq!(verdicts(&daemon.check_deeply(pid)), ["leaked", "leaked", "softly_held"]);
        assert_eq!(output(&["-Xcheck:jni", &daemon.agent("")], &examine), output(&["-Xcheck:jni"], &|_| {}));
    }
}

#[test]
fn a_small_budget_says_that_it_was_cut_short_and_check_shows_its_progress() {
    let daemon = Daemon::running();
    let mut host = Host::leaks(Jdk(17), &[&daemon.agent(""), "-Xmx2g", "-Xms2g", "-Xmn1800m", "-XX:+UseSerialGC"]);
    host.tell(&["fill", "12000000"]).deploy("CleanNothing");
    let jvm = eventually("a verdict", || Some(daemon.report(host.pid())).filter(|jvm| !verdicts(jvm).is_empty()));
    assert_eq!(finding(&jvm, "loader_leak")["severity"], "info");
    assert_has(finding(&jvm, "loader_leak"), &["not determined", "cut short: it used up its"]);

    let line =
        format!("stty cols 100 rows 20; '{}' check --socket '{}'", built("release/loaderwatch"), daemon.socket());
    let shown = outcome(Command::new("script").args(["--quiet", "--command", &line, "/dev/null"]).env("TERM", "xterm"));
    assert_has(shown.stdout, &["searching LeakHost: ", "awaiting collection"]);
}

#[test]
fn the_memory_for_listing_deep_stacks_goes_back_to_the_system() {
    for jdk in feature_jdks() {
        let daemon = Daemon::running();
        let mut host = Host::leaks(jdk, &[&daemon.agent(""), "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]);
        host.tell(&["threads", "400"]).tell(&["gc"]).deploy("ThreadLocalValue");
        assert_eq!(daemon.cli(&["check"]).status, 1);
        let megabytes = || resident_bytes(host.pid(), "VmRSS") / 1e6;
        let swollen = megabytes();
        eventually("the JVM to shrink", || (megabytes() < swollen - 50.0).then_some(()));
    }
}

#[test]
fn run_examines_before_the_exit_and_fails_the_build() {
    for jdk in feature_jdks() {
        let run = |case: &str| {
            let mut host = Host::start(&mut under_run(&["--fail-on", "error"], &Host::leaks_command(jdk, &[])));
            (host.deploy(case).process.finish(), host.process.output())
        };
        for (case, holder) in [
            ("ThreadLocalValue", "ThreadLocalValue.CURRENT"),
            ("ShutdownHook", "removeShutdownHook"),
            ("JniGlobal", "JNI global"),
        ] {
            let (status, output) = run(case);
            assert_has(&output, &["leaks", holder]);
            assert_eq!(status, 1);
        }
        for case in ["CleanNothing", "CleanEndingRequest", "CleanSoft"] {
            assert_eq!(run(case).0, 0, "{case}");
        }
        // What a shutdown hook stops is no fault.
        let mut host = Host::start(&mut under_run(&["--fail-on", "info"], &Host::natives_command(jdk, &[])));
        host.open("a").plugin("a", "lambda", "x");
        assert_eq!(host.tell(&["close-at-exit", "a"]).process.finish(), 0);
    }
}

#[test]
fn a_search_that_fails_turns_itself_off_and_nothing_else() {
    let daemon = Daemon::running();
    let agent = format!("-agentpath:{}=socket={}", built("faults/debug/libloaderwatch_agent.so"), daemon.socket());
    let mut host = Host::start(Host::leaks_command(Jdk(17), &[&agent]).env("LOADERWATCH_PANIC", "search"));
    let parts = &daemon.check(host.deploy("CleanNothing").pid())["agent"]["parts"];
    assert_eq!(
        (&parts["leaks"]["failed"], &parts["classes"]),
        (&json!("internal error: injected at search"), &json!("on"))
    );
    assert_eq!((daemon.cli(&["check"]).status, host.ask(&["alive"])), (2, "alive 0".into()));
}

#[test]
fn a_hook_that_only_reaches_a_shared_field_is_no_holder() {
    for jdk in feature_jdks() {
        let (folder, java) = (scratch(), Host::leaks_command(jdk, &[]));
        let report = text(&folder.path().join("report.json"));
        let mut host =
            Host::start(loaderwatch(&["run", "--report", &report, "--"]).arg(java.get_program()).args(java.get_args()));
        host.deploy("RootLogFilter").process.finish();
        let report: Value = serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
        let holders = &finding(&report["jvms"][0], "loader_leak")["holders"];
        assert_eq!((holders.as_array().unwrap().len(), &holders[0]["cause"]), (1, &json!("field")), "{holders:#}");
    }
}
