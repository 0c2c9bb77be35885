//! The hooks on library loads, and the explanation for each relation between owner and requester.

use crate::support::*;

fn library() -> String {
    harness("natives/libanswer.so")
}

#[test]
fn a_reload_is_explained_under_strict_jni_with_class_sharing_and_odd_paths() {
    let daemon = Daemon::running();
    let (folder, link) = (daemon.path("실제 폴더"), daemon.path("link"));
    std::fs::create_dir(&folder).unwrap();
    let (real, jar) = (text(&folder.join("lib사진.so")), text(&folder.join("플러그 인.jar")));
    std::fs::copy(library(), &real).unwrap();
    std::fs::copy(harness("natives/plugin.jar"), &jar).unwrap();
    std::os::unix::fs::symlink(&folder, &link).unwrap();
    std::os::unix::fs::symlink(&real, folder.join("libalias.so")).unwrap();

    for jdk in every_jdk() {
        let search_path = format!("-Djava.library.path={}", link.display());
        let mut host = Host::natives(jdk, &[&daemon.agent(""), "-Xcheck:jni", "-Xshare:on", &search_path]);
        assert_eq!(host.tell(&["open", "old", &jar]).plugin("old", "loadLibrary", "alias"), "42");
        host.tell(&["close", "old"]).tell(&["open", "new", &jar]);
        assert_eq!(host.plugin("new", "swallow", &text(&link.join("lib사진.so"))), "swallowed");

        let jvm = daemon.report(host.pid());
        let (conflict, loaded) = (finding(&jvm, "native_conflict"), the(&jvm["libraries"], "path", &*real));
        assert_eq!((&conflict["relation"], &conflict["severity"]), (&json!("predecessor"), &json!("error")));
        assert_eq!((&conflict["library"], &conflict["owner"]["id"]), (&json!(real), &loaded["loader"]));
        assert_eq!((&conflict["owner"]["state"], &conflict["owner"]["class_path"]), (&json!("stopped"), &json!([jar])));
        assert_eq!(conflict["requester"]["generation"], 2);
        assert_has(&conflict["owner"]["stack"][0], &["plugin.Plugin.loadLibrary(Plugin.java:"]);
        assert_has(&conflict["requester"]["stack"][0], &["plugin.Plugin.swallow(Plugin.java:"]);
        assert_has(&conflict["fix"], &["플러그 인.jar"]);
        assert!(jvm["agent"]["parts"].as_object().unwrap().values().all(|part| part == "on"), "{jvm:#}");
        assert_eq!(host.process.finish(), 0);
    }
}

#[test]
fn an_unload_is_seen_and_a_later_success_resolves_the_conflict() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent("")]);
        // Never closed: the owner is garbage that awaits collection.
        host.owner("old").tell(&["drop", "old"]).refused("new");
        assert_eq!(host.ask(&["collect"]), "alive 0");
        let jvm = eventually("the unload", || {
            host.ask(&["collect"]);
            let jvm = daemon.report(host.pid());
            let is_unloaded = the(&jvm["libraries"], "path", library())["state"] == "unloaded";
            (is_unloaded && finding(&jvm, "native_conflict")["owner"]["state"] == "collected").then_some(jvm)
        });
        let conflict = finding(&jvm, "native_conflict");
        assert_eq!(conflict["relation"], "predecessor");
        assert_has(&conflict["fix"], &["timing, not a leak"]);

        assert_eq!(host.plugin("new", "load", &library()), "42");
        assert_eq!(daemon.report(host.pid())["findings"], json!([]));
    }
}

#[test]
fn a_load_inside_another_is_explained() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent(""), "-Xcheck:jni"]);
        host.open("inner").tell(&["on-load", "call", "inner", "plugin.Plugin", "load", &library()]).owner("outer");
        let jvm = daemon.report(host.pid());
        let conflict = finding(&jvm, "native_conflict");
        assert_has(
            conflict,
            &["is in the middle of loading it", "is being loaded in another classloader", "JNI_OnLoad"],
        );
        assert_eq!(conflict["owner"]["id"], the(&jvm["libraries"], "path", library())["loader"]);
    }
}

#[test]
fn each_relation_gets_its_own_fix() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let explained = |provoke: &dyn Fn(&mut Host)| {
            let mut host = Host::natives(jdk, &[&daemon.agent("")]);
            provoke(&mut host);
            finding(&daemon.report(host.pid()), "native_conflict").clone()
        };
        // The owner is closed just after the refusal, which changes nothing about what it was then.
        let sibling = explained(&|host| _ = host.owner("a").refused("b").tell(&["close", "a"]));
        assert_eq!(sibling["relation"], "sibling");

        let ancestor = explained(&|host| _ = host.tell(&["load", &library()]).refused("b"));
        assert_eq!((&ancestor["relation"], &ancestor["owner"]["name"]), (&json!("ancestor"), &json!("app")));
        assert_has(&ancestor["fix"], &["This load is needless", "plugin.Plugin.load("]);

        let descendant = explained(&|host| {
            host.open("parent").tell(&["open", "child", &harness("natives/child.jar"), "parent"]);
            host.tell(&["call", "child", "child.Child", "load", &library()]).plugin("parent", "swallow", &library());
        });
        assert_eq!(descendant["relation"], "descendant");
        assert_has(&descendant["fix"], &["remove the load at child.Child.load("]);
    }
}

#[test]
fn repeats_fold_and_a_reworded_error_counts_once() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::natives(jdk, &[&daemon.agent(&format!("name=repeats{}", jdk.0))]);
        host.owner("a").open("b");
        let series = format!("native_conflicts_total{{app=\"\",jvm=\"repeats{}\",library=\"libanswer.so\"}}", jdk.0);
        daemon.await_metric(&series, 0.0);
        for _ in 0..300 {
            assert_has(host.plugin("b", "reword", &library()), &["already loaded"]);
        }
        assert_eq!(finding(&daemon.report(host.pid()), "native_conflict")["count"], 300);
        assert_eq!(daemon.metrics()[&series], 300.0);
    }
}

#[test]
fn other_failures_and_working_fallbacks_raise_nothing() {
    let daemon = Daemon::running();
    let original = text(&daemon.path("libanswer.so"));
    std::fs::copy(library(), &original).unwrap();
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent(""), "-Xcheck:jni"]);
        host.open("a").open("b");
        assert_has(host.plugin("a", "loadLibrary", "answer"), &["no answer in java.library.path"]);
        assert_eq!(host.plugin("a", "load", &original), "42");
        assert_eq!(host.plugin("a", "load", &original), "42");
        assert_eq!(host.plugin("b", "loadOrCopy", &original), "42");
        let jvm = daemon.report(host.pid());
        assert_no_alarm(&jvm);
        assert_eq!(matching(&jvm["libraries"], "jdk", false).len(), 2);
    }
}

#[test]
fn a_library_from_before_the_agent_is_found() {
    let daemon = Daemon::running();
    let host = Host::natives(Jdk(8), &[&daemon.agent("")]);
    let jvm = daemon.report(host.pid());
    let zip =
        jvm["libraries"].as_array().unwrap().iter().find(|library| library["path"].to_string().contains("libzip"));
    assert_eq!(zip.map(|zip| (&zip["loader"], &zip["stack"])), Some((&json!(1), &json!([]))));
}
