//! Conflicts, heals and failed loads of DLLs.

use rustix::process::Signal;

use crate::support::{
    Host, assert_has, assert_no_alarm, built, cached, eventually, finding, harness, json, matching, the,
};
use crate::wine::{Daemon, Folder, dll, dos, in_new_loader, jdks, natives, natives_command};

#[test]
fn a_reload_is_explained_however_the_path_is_spelled() {
    for jdk in jdks() {
        let (daemon, folder) = (Daemon::running(), Folder::new());
        let library = folder.add(&dll("answer.dll"), "사진 Lib.dll");
        let jar = folder.add(&harness("natives/plugin.jar"), "플러그 인.jar");
        let search_path = format!("-Djava.library.path={}", folder.dos().to_uppercase());
        let mut host = natives(jdk, &[&daemon.agent("상점", ""), "-Xcheck:jni", &search_path]);
        assert_eq!(host.tell(&["open", "old", &jar]).plugin("old", "loadLibrary", "사진 LIB"), "42");
        host.tell(&["close", "old"]).tell(&["open", "new", &jar]);
        assert_eq!(host.plugin("new", "swallow", &library.to_lowercase().replace('\\', "/")), "swallowed");

        let jvm = daemon.check("상점");
        let conflict = finding(&jvm, "native_conflict");
        assert_eq!(
            json!([conflict["relation"], conflict["library"], conflict["owner"]["class_path"]]),
            json!(["predecessor", library, [jar]])
        );
        assert_has(&conflict["owner"]["stack"][0], &["plugin.Plugin.loadLibrary(Plugin.java:"]);
        assert_has(&conflict["fix"], &["플러그 인.jar"]);
        assert_eq!(matching(&jvm["libraries"], "jdk", false).len(), 1);
        assert!(jvm["agent"]["parts"].as_object().unwrap().values().all(|part| part == "on"), "{jvm:#}");

        assert_has(host.plugin("new", "call", "-"), &["UnsatisfiedLinkError"]);
        assert_has(finding(&daemon.check("상점"), "native_wrong_loader"), &["it was refused 사진 Lib.dll"]);
        host.tell(&["drop", "old"]);
        let unloaded = eventually("the unload", || {
            host.ask(&["collect"]);
            matching(&daemon.ask(&["libs"], "상점")["libraries"], "state", "unloaded").pop().cloned()
        });
        assert_eq!(json!([unloaded["path"], unloaded["mapped"]]), json!([library, false]));
        assert_eq!(host.process.finish(), 0);
        assert!(!host.process.output().contains("WARNING"), "{}", host.process.output());
    }
}

#[test]
fn collect_frees_an_owner_however_the_path_is_spelled() {
    for jdk in jdks() {
        let (daemon, folder) = (Daemon::running(), Folder::new());
        let library = folder.add(&dll("answer.dll"), "사진 Lib.dll");
        let mut host = natives(jdk, &[&daemon.agent("a", "heal=collect"), "-Xcheck:jni", "-XX:+DisableExplicitGC"]);
        for spelling in [library.clone(), library.to_lowercase(), library.to_uppercase().replace('\\', "/")] {
            assert_eq!(in_new_loader(&mut host, "a", "load", &spelling), "42");
            host.tell(&["close", "a"]).tell(&["forget", "a"]);
        }
        let jvm = daemon.check("a");
        assert_no_alarm(&jvm);
        let healed = finding(&jvm, "native_healed");
        assert_eq!(json!([healed["healed_by"], healed["count"]]), json!(["collect", 2]));
        assert!(!host.process.output().contains("WARNING"), "{}", host.process.output());
    }
}

#[test]
fn copy_serves_live_loaders_and_what_cannot_be_deleted_goes_with_the_next_jvm() {
    for jdk in jdks() {
        let (daemon, temp) = (Daemon::running(), Folder::new());
        let copies = || {
            let names = temp.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
            names.filter(|name| name.to_string_lossy().starts_with("loaderwatch-copy")).count()
        };
        let start = |name: &str| {
            let options =
                [&daemon.agent(name, "heal=copy"), &format!("-Djava.io.tmpdir={}", temp.dos()), "-Xcheck:jni"];
            let mut host = Host::start(natives_command(jdk, &options).env("WINEPATH", dos(dll("parts"))));
            for loader in ["a", "b"] {
                assert_eq!(in_new_loader(&mut host, loader, "loadLibrary", "NEEDY"), "42");
            }
            assert_eq!(copies(), 1);
            host
        };
        assert_eq!(start("exits").process.finish(), 0);
        let mut killed = start("killed");
        killed.process.signal(Signal::KILL);
        killed.process.wait();

        let mut host = start("stays");
        assert_eq!(host.plugin("b", "loadLibrary", "needy"), "42");
        let jvm = daemon.check("stays");
        assert_no_alarm(&jvm);
        assert_eq!(finding(&jvm, "native_healed")["healed_by"], "copy");
        host.tell(&["forget", "b"]);
        eventually("the copy's removal", || (host.ask(&["collect"]), (copies() == 0).then_some(())).1);
    }
}

#[test]
fn a_failed_load_names_the_missing_dll_or_the_wrong_machine() {
    let (daemon, folder) = (Daemon::running(), Folder::new());
    let needy = folder.add(&dll("parts/needy.dll"), "needy.dll");
    folder.add(&dll("parts/part.dll"), "PART.dll");
    let narrow = cached("windows-opencv/x86_32/opencv_java490.dll");
    folder.add(&narrow, "32/part.dll");
    let beside = format!(
        "It is in {0}, but the system, which loads dependencies, does not look at java.library.path. Add {0} to PATH",
        folder.dos()
    );
    let through = ["needs base.dll (through part.dll), which the system cannot find"];
    let bits = "built for 32-bit x86, and this JVM is x86-64";
    // The folder for PATH, the library, the cause, and words of the finding.
    let cases = [
        (String::new(), needy.clone(), "missing_dependency", &["needs part.dll, which", &beside][..]),
        (dos(dll("deep")), needy.clone(), "missing_dependency", &through),
        (format!("{};{}", dos(folder.path("32")), dos(dll("deep"))), needy.clone(), "missing_dependency", &through),
        (dos(folder.path("32")), needy, "wrong_architecture", &[r"32\part.dll is", bits]),
        (String::new(), dos(narrow), "wrong_architecture", &[bits]),
        (
            String::new(),
            folder.add(&harness("natives/libanswer.so"), "a.dll"),
            "wrong_architecture",
            &["built for Linux"],
        ),
        (String::new(), folder.add(&harness("natives/host.jar"), "b.dll"), "not_a_library", &["not a shared library"]),
        (String::new(), dos(folder.path("absent.dll")), "not_found", &["there is no such file"]),
    ];
    for jdk in jdks() {
        for (number, (path, library, cause, words)) in cases.iter().enumerate() {
            let name = format!("case{number}on{}", jdk.0);
            let mut host = Host::start(natives_command(jdk, &[&daemon.agent(&name, "")]).env("WINEPATH", path));
            assert_eq!(in_new_loader(&mut host, "a", "swallow", library), "swallowed");
            let jvm =
                eventually("the finding", || Some(daemon.check(&name)).filter(|jvm| jvm["findings"] != json!([])));
            let failure = the(&jvm["findings"], "cause", *cause);
            assert_has(format!("{} {}", failure["summary"].as_str().unwrap(), failure["fix"].as_str().unwrap()), words);
        }
    }
}

#[test]
fn a_panic_turns_its_part_off_and_a_second_copy_stays_idle() {
    for jdk in jdks() {
        let daemon = Daemon::running();
        let faulty = dos(built("windows/faults/loaderwatch_agent.dll"));
        let first = format!("-agentpath:{faulty}=socket={},name=first", daemon.socket());
        let mut command = natives_command(jdk, &[&first, &daemon.agent("second", "")]);
        let mut host = Host::start(command.env("LOADERWATCH_PANIC", "load"));
        assert_eq!(in_new_loader(&mut host, "a", "load", &dos(dll("answer.dll"))), "42");
        assert_eq!(
            daemon.check("first")["agent"]["parts"]["natives"],
            json!({"failed": "internal error: injected at load"})
        );
        assert!(!daemon.cli(&["jvms"]).stdout.contains("second"));
        assert_eq!(host.process.finish(), 0);
    }
}
