//! `heal=collect` and `heal=copy`.

use std::path::Path;

use rustix::process::Signal;

use crate::run::under_run;
use crate::support::*;
use crate::tomcat;

fn copy_folders(temp: &Path) -> usize {
    temp.read_dir()
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().starts_with("loaderwatch-copy"))
        .count()
}

#[test]
fn collect_frees_a_stopped_or_dropped_owner_even_with_explicit_collections_off() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let name = format!("collect{}", jdk.0);
        let mut host = Host::natives(
            jdk,
            &[&daemon.agent(&format!("heal=collect,name={name}")), "-Xcheck:jni", "-XX:+DisableExplicitGC"],
        );
        let series =
            format!("native_heals_total{{app=\"\",jvm=\"{name}\",library=\"libanswer.so\",outcome=\"collect\"}}");
        host.owner("a");
        daemon.await_metric(&series, 0.0);
        host.tell(&["close", "a"]).tell(&["forget", "a"]).owner("b").tell(&["forget", "b"]).owner("c");
        assert_eq!(host.plugin("c", "load", &native("libanswer.so")), "42");
        let jvm = daemon.check(host.pid());
        assert_no_alarm(&jvm);
        assert_eq!(
            json!([finding(&jvm, "native_healed")["healed_by"], daemon.metrics()[&series]]),
            json!(["collect", 2.0])
        );
        assert!(!host.process.output().contains("WARNING in native method"), "{}", host.process.output());
        daemon.lint_metrics();
    }
}

#[test]
fn collect_gives_the_original_error_and_few_collections_when_it_cannot_help() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let run = |options: &str, provoke: &dyn Fn(&mut Host)| {
            let mut host = Host::natives(jdk, &[&daemon.agent(options), "-XX:+UseSerialGC", "-Xmn200m"]);
            provoke(&mut host);
            let trace = host.open("new").plugin("new", "trace", &native("libanswer.so"));
            (0..50).for_each(|_| _ = host.refused("again"));
            (trace, host.ask(&["collections"]), daemon.check(host.pid()))
        };
        let held = |host: &mut Host| _ = host.owner("old").tell(&["close", "old"]);
        let ((trace, collections, jvm), (original, _, unhealed)) = (run("heal=collect", &held), run("", &held));
        assert_eq!((trace, &*collections), (original, "2"));
        assert_has(&jvm["findings"], &["not healed", "outlived", "loader_leak"]);
        assert_has(&finding(&unhealed, "native_conflict")["fix"], &["heal=copy"]);

        let (_, collections, jvm) = run("heal=collect", &|host| _ = host.tell(&["load", &native("libanswer.so")]));
        assert_eq!(collections, "0");
        assert_has(&jvm["findings"], &["the owner is running"]);
    }
}

#[test]
fn copy_serves_live_loaders_once_each_and_cleans_up() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let temp = scratch();
        let temp_option = format!("-Djava.io.tmpdir={}", temp.path().display());
        let options = [&daemon.agent("heal=copy"), &temp_option, "-Xcheck:jni", "-Djava.library.path=natives/origin"];
        let start = || Host::start(Host::natives_command(jdk, &options).current_dir(built("harness")));
        let mut killed = start();
        killed.owner("a").owner("b").process.signal(Signal::KILL);
        killed.process.wait();

        let mut host = start();
        host.open("a").open("b");
        for (loader, library) in [("a", "lazy"), ("b", "lazy"), ("b", "lazy")] {
            assert_eq!(host.plugin(loader, "loadLibrary", library), "42");
        }
        for loader in ["c", "d"] {
            assert_eq!(host.open(loader).plugin(loader, "loadLibrary", "needy"), "42");
        }
        assert_eq!(copy_folders(temp.path()), 2);
        // The original is free by now, and the loader still keeps to its copy.
        host.tell(&["forget", "a"]).tell(&["forget", "d"]);
        eventually("the unload", || (host.ask(&["collect"]), (copy_folders(temp.path()) == 1).then_some(())).1);
        assert_eq!(host.plugin("b", "loadLibrary", "lazy"), "42");
        let jvm = daemon.check(host.pid());
        assert_no_alarm(&jvm);
        assert_eq!(matching(&jvm["libraries"], "jdk", false).len(), 4);
        assert_eq!(matching(&jvm["findings"], "healed_by", "copy").len(), 2);
        assert_eq!((host.process.finish(), copy_folders(temp.path())), (0, 0));
    }
}

#[test]
fn copy_hides_no_leak_binds_no_wrong_class_and_fails_with_the_original_error() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let start = || Host::natives(jdk, &[&daemon.agent("heal=copy"), "-Xcheck:jni"]);
        let mut host = start();
        let jvm = daemon.check(host.owner("old").tell(&["close", "old"]).owner("new").pid());
        assert_eq!(finding(&jvm, "loader_leak")["severity"], "error");
        assert_has(finding(&jvm, "native_healed"), &["NativeHost.LOADERS"]);

        let (mut host, library) = (start(), native("libregistering.so"));
        assert_eq!(host.open("parent").plugin("parent", "load", &library), "42");
        host.tell(&["open", "child", &native("child.jar"), "parent"]).tell(&[
            "open-child-first",
            "twin",
            &native("plugin.jar"),
            "parent",
        ]);
        assert_has(host.ask(&["call", "child", "child.Child", "load", &library]), &["already loaded"]);
        assert_eq!(host.plugin("twin", "load", &library), "42");
        assert_has(finding(&daemon.check(host.pid()), "native_conflict"), &["another loader's classes"]);

        let (mut host, library) = (start(), native("libonce.so"));
        assert_eq!(host.open("a").plugin("a", "load", &library), "42");
        let refusal =
            format!("java.lang.UnsatisfiedLinkError: Native Library {library} already loaded in another classloader");
        assert_eq!(host.open("b").plugin("b", "load", &library), refusal);
        assert_has(finding(&daemon.check(host.pid()), "native_conflict"), &["the copy did not load"]);
    }
}

#[test]
fn concurrent_and_nested_loads_neither_hang_nor_crash() {
    let daemon = Daemon::running();
    let (library, sticky) = (native("libanswer.so"), native("libsticky.so"));
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent("heal=copy")]);
        for _ in 0..3 {
            assert_eq!(host.ask(&["together", "8", &native("plugin.jar"), &library]), "[42]");
        }
        let mut host = Host::natives(jdk, &[&daemon.agent("heal=collect")]);
        for _ in 0..3 {
            assert_has(host.ask(&["together", "8", &native("plugin.jar"), &library]), &["42"]);
        }
        // The inner load needs an unload, for which JDK 8 to 17 want the lock that the outer one holds.
        let mut host = Host::natives(jdk, &[&daemon.agent("heal=copy"), "-Xcheck:jni"]);
        host.owner("old").tell(&["forget", "old"]).open("inner").open("outer");
        host.tell(&["on-load", "call", "inner", "plugin.Plugin", "load", &library]);
        assert_eq!([host.plugin("outer", "load", &sticky), host.plugin("inner", "call", "-")], ["42"; 2]);
        host.open("within").tell(&["on-load", "call", "within", "plugin.Plugin", "load", &library]).owner("around");
        assert_eq!(host.plugin("within", "call", "-"), "42");
    }
}

#[test]
fn a_heal_interrupts_a_search_and_run_tells_of_it() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::natives(jdk, &[&daemon.agent("heal=collect")]);
        let pid = host.owner("0").pid();
        daemon.report(pid);
        std::thread::scope(|scope| {
            let checks = scope.spawn(|| (0..20).for_each(|_| drop(daemon.check(pid))));
            for loader in (0..).take_while(|_| !checks.is_finished()).take(100) {
                host.tell(&["close", &loader.to_string()])
                    .tell(&["forget", &loader.to_string()])
                    .owner(&(loader + 1).to_string());
            }
        });

        let mut host =
            Host::start(&mut under_run(&["--heal", "Copy", "--fail-on", "error"], &Host::natives_command(jdk, &[])));
        assert_eq!(host.owner("a").owner("b").process.finish(), 0);
        assert_has(host.process.output(), &["got libanswer.so as a private copy"]);
    }
}

#[test]
fn fifty_reloads_of_opencv_on_tomcat_work_with_collect_and_none_without() {
    for jdk in feature_jdks() {
        let working = |options: &str, is_eager: bool, reloads: usize| {
            let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["vision"]));
            let pid = tomcat::start(&mut tomcat, &daemon.agent(options), &[&format!("-Dvision.eager={is_eager}")]);
            assert_has(tomcat.get("/vision/version"), tomcat::WORKS);
            let works = |_: &usize| {
                (tomcat.manage("reload", "/vision"), tomcat.get("/vision/version").contains(tomcat::WORKS[0])).1
            };
            ((0..reloads).filter(works).count(), daemon.check(pid))
        };
        let (count, jvm) = working("heal=collect", false, 50);
        assert_no_alarm(&jvm);
        assert_eq!((count, &finding(&jvm, "native_healed")["count"]), (50, &json!(50)));
        assert_eq!((working("heal=collect", true, 10).0, working("", false, 10).0), (10, 0));
    }
}

#[test]
fn two_applications_use_opencv_at_once_with_copy() {
    for jdk in every_jdk() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["vision", "vision=other"]));
        let pid = tomcat::start(&mut tomcat, &daemon.agent("heal=copy"), &[]);
        ["/vision/version", "/other/version", "/vision/version"]
            .iter()
            .for_each(|path| assert_has(tomcat.get(path), tomcat::WORKS));
        let jvm = daemon.check(pid);
        assert_no_alarm(&jvm);
        assert_has(
            finding(&jvm, "native_healed"),
            &["/other got libopencv_java490.so as a private copy", "no collection was tried"],
        );
    }
}
