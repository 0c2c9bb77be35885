//! Loads that fail without a conflict, unbound native methods, and copies.

use std::process::Command;

use crate::support::*;

#[test]
fn a_missing_library_gets_each_folder_and_its_near_matches() {
    let daemon = Daemon::running();
    let (folder, absent) = (daemon.path("라이브러리 폴더"), daemon.path("absent"));
    std::fs::create_dir_all(folder.join("x64")).unwrap();
    for name in ["libvision460.so", "x64/libdriver.so"] {
        std::fs::write(folder.join(name), "").unwrap();
    }
    for jdk in every_jdk() {
        let search_path = format!("-Djava.library.path={}:{}", folder.display(), absent.display());
        let mut host = Host::natives(jdk, &[&daemon.agent(""), "-Xcheck:jni", &search_path]);
        for name in ["vision490", "driver", "tcnative-2"] {
            assert_has(host.open(name).plugin(name, "loadLibrary", name), &["UnsatisfiedLinkError"]);
        }
        let jvm = daemon.check(host.pid());
        let failure = |library| the(&jvm["findings"], "library", library);
        assert_eq!(
            json!([failure("libvision490.so")["kind"], failure("libvision490.so")["severity"]]),
            json!(["native_load_failed", "error"])
        );
        assert_has(
            failure("libvision490.so"),
            &["폴더 (has libvision460.so)", "absent (no such folder)", &jdk.home(), "is close"],
        );
        assert_has(&failure("libdriver.so")["fix"], &[&format!("It is in {}/x64", folder.display())]);
        assert_eq!(failure("libtcnative-2.so")["severity"], "info");
    }
}

#[test]
fn a_file_that_does_not_load_gets_the_cause_behind_the_message() {
    let daemon = Daemon::running();
    let saved = |name: &str, bytes: &[u8]| {
        std::fs::write(daemon.path(name), bytes).unwrap();
        text(&daemon.path(name))
    };
    let mut foreign = std::fs::read(native("libanswer.so")).unwrap();
    foreign[18] = 243;
    let cases = [
        (
            native("parts/libneedy.so"),
            "missing_dependency",
            &["needs libpart.so", "LD_LIBRARY_PATH", "natives/parts/libpart.so"][..],
        ),
        (native("old/libneedy.so"), "symbol_version", &["needs PART_2, which", "old/libpart.so lacks"]),
        (native("libunlinked.so"), "undefined_symbol", &["the symbol part_answer"]),
        (saved("libforeign.so", &foreign), "wrong_architecture", &["built for RISC-V, and this JVM is"]),
        (saved("libpointer.so", b"version 1"), "not_a_library", &["not a shared library"]),
        (text(&daemon.path("libabsent.so")), "not_found", &["there is no such file"]),
        ("librelative.so".into(), "bad_name", &["absolute path"]),
    ];
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent(""), "-XX:-PrintWarnings"]);
        host.open("a");
        cases.iter().for_each(|(path, ..)| assert_eq!(host.plugin("a", "swallow", path), "swallowed"));
        let jvm = daemon.check(host.pid());
        cases.iter().for_each(|(_, cause, parts)| assert_has(the(&jvm["findings"], "cause", *cause), parts));
    }
}

#[test]
#[ignore = "needs root"]
fn a_noexec_temporary_folder_is_named_although_the_file_is_gone() {
    let daemon = Daemon::running();
    let temp = text(&daemon.path("temp"));
    std::fs::create_dir(&temp).unwrap();
    for jdk in feature_jdks() {
        let java = Host::natives_command(jdk, &[&daemon.agent("heal=copy"), &format!("-Djava.io.tmpdir={temp}")]);
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", r#"mount -t tmpfs -o noexec none "$0" && exec "$@""#, &temp]);
        let mut host = Host::start(command.arg(java.get_program()).args(java.get_args()));
        assert_has(
            host.owner("a").refused("b").open("c").plugin("c", "unpack", &native("libanswer.so")),
            &["failed to map"],
        );
        let jvm = daemon.check(host.pid());
        assert_has(
            finding(&jvm, "native_load_failed"),
            &[&format!("it is on {temp}, which is mounted noexec"), "-Djava.io.tmpdir"],
        );
        assert_has(finding(&jvm, "native_conflict"), &["not healed", "is mounted noexec"]);
    }
}

#[test]
fn a_failure_whose_fallback_works_is_no_fault() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::natives(jdk, &[&daemon.agent("")]);
        assert_eq!(host.open("a").plugin("a", "findOrUnpack", &native("libregistering.so")), "42");
        // The JDK skips the second load of the fallback.
        (0..2).for_each(|_| assert_eq!(host.plugin("a", "findOrLoad", &native("libanswer.so")), "42"));
        assert_eq!(host.open("b").plugin("b", "callOrLoad", &native("libsticky.so")), "42");
        assert_eq!(daemon.check(host.pid())["findings"], json!([]));
    }
}

#[test]
fn an_unbound_method_is_traced_to_the_loader_that_has_its_library() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let explained = |provoke: &dyn Fn(&mut Host)| {
            let mut host = Host::natives(jdk, &[&daemon.agent(""), "-Xcheck:jni"]);
            provoke(&mut host);
            assert_has(host.plugin("user", "call", "-"), &["UnsatisfiedLinkError"]);
            daemon.check(host.pid())
        };
        let jvm = explained(&|host| _ = host.tell(&["load", &native("libanswer.so")]).open("user"));
        let unbound = finding(&jvm, "native_wrong_loader");
        assert_has(
            &unbound["summary"],
            &["plugin.Plugin.answer is unbound in URLClassLoader", "libanswer.so belongs to the app loader"],
        );
        assert_has(&unbound["evidence"], &["natives/plugin.jar", "natives/host.jar"]);

        let jvm = explained(&|host| _ = host.owner("a").refused("user"));
        assert_has(
            finding(&jvm, "native_wrong_loader"),
            &["it was refused libanswer.so", "follows from the refused load"],
        );

        let jvm = explained(&|host| _ = host.open("a").open("user").plugin("a", "load", &native("libregistering.so")));
        assert_has(&finding(&jvm, "native_wrong_loader")["library"], &["libregistering.so"]);

        assert_no_alarm(&explained(&|host| _ = host.open("user")));
    }
}

#[test]
fn copies_are_matched_by_content_and_linger_only_if_the_system_keeps_them() {
    let daemon = Daemon::running();
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&daemon.agent("")]);
        for (loader, library) in [("a", "libsticky.so"), ("b", "libsticky.so"), ("c", "libanswer.so")] {
            assert_eq!(host.open(loader).plugin(loader, "unpack", &native(library)), "42");
        }
        let jvm = daemon.check(host.pid());
        let copies = finding(&jvm, "native_copies");
        let size = std::fs::metadata(native("libsticky.so")).unwrap().len();
        assert_eq!(
            json!([copies["count"], copies["copies"]["bytes"], copies["severity"]]),
            json!([2, 2 * size, "info"])
        );

        host.tell(&["drop", "a"]).tell(&["drop", "c"]);
        let jvm = eventually("the unloads", || {
            host.ask(&["collect"]);
            Some(daemon.check(host.pid())).filter(|jvm| matching(&jvm["libraries"], "state", "unloaded").len() == 2)
        });
        let mapped: Vec<_> =
            matching(&jvm["libraries"], "state", "unloaded").iter().map(|library| &library["mapped"]).collect();
        assert_eq!(mapped, [true, false]);
        assert_eq!(finding(&jvm, "native_copies")["severity"], "warning");
        assert_has(daemon.cli(&["libs", &host.pid().to_string()]).stdout, &["unloaded, still mapped"]);
    }
}

#[test]
fn a_foreign_function_lookup_is_no_owner() {
    let daemon = Daemon::running();
    let mut host = Host::natives(Jdk(25), &[&daemon.agent("")]);
    assert_eq!(host.open("a").ask(&["call", "a", "plugin.Libraries", "lookUp", &native("libanswer.so")]), "found");
    let jvm = daemon.check(host.owner("b").pid());
    assert_eq!((matching(&jvm["libraries"], "jdk", false).len(), &jvm["findings"]), (1, &json!([])));
}

fn extract(jar: &str, entry: &str, folder: &std::path::Path) -> std::path::PathBuf {
    let mut command = Command::new(format!("{}/bin/jar", Jdk(17).home()));
    assert_eq!(outcome(command.args(["xf", jar, entry]).current_dir(folder)).status, 0);
    folder.join(entry)
}

#[test]
fn real_sqlite_and_jna_are_explained_although_they_reword_the_error() {
    let daemon = Daemon::running();
    let (sqlite, jna) = (cached("sqlite/sqlite-jdbc.jar"), cached("jna/jna.jar"));
    let folder = daemon.folder.path();
    std::fs::rename(
        extract(&sqlite, "org/sqlite/native/Linux/x86_64/libsqlitejdbc.so", folder),
        folder.join("libsqlitejdbc3.so"),
    )
    .unwrap();
    let dispatch = extract(&jna, "com/sun/jna/linux-x86-64/libjnidispatch.so", folder);
    // As a distribution sets them up: one installed file, and nothing to unpack.
    let installed = [
        format!("-Dorg.sqlite.lib.path={}", folder.display()),
        "-Dorg.sqlite.lib.name=libsqlitejdbc3.so".into(),
        format!("-Djna.boot.library.path={}", dispatch.parent().unwrap().display()),
        "-Djna.noclasspath=true".into(),
    ];
    for jdk in feature_jdks() {
        let twice = |options: &[String], (jar, method, argument): (&str, &str, &str)| {
            let agent = daemon.agent("");
            let mut host = Host::natives(jdk, &options.iter().map(String::as_str).chain([&*agent]).collect::<Vec<_>>());
            let answers = ["old", "new"].map(|loader| {
                host.tell(&["open", loader, &format!("{}:{jar}", native("plugin.jar"))]);
                let answer = host.ask(&["call", loader, "plugin.Libraries", method, argument]);
                host.tell(&["close", loader]);
                answer
            });
            (answers, daemon.check(host.pid()))
        };
        for (library, works, file) in [
            ((&*sqlite, "sqlite", "jdbc:sqlite::memory:"), "SQLite", "libsqlitejdbc3.so"),
            ((&*jna, "jna", "POINTER_SIZE"), "8", "libjnidispatch.so"),
        ] {
            let ([first, second], jvm) = twice(&installed, library);
            assert!(first == works && second != works && !second.contains("another classloader"), "{first} / {second}");
            assert_has(
                &finding(&jvm, "native_conflict")["summary"],
                &[&format!("cannot load {file}: its predecessor still owns it")],
            );
            assert!(matching(&jvm["findings"], "kind", "native_load_failed").is_empty(), "{:#}", jvm["findings"]);

            let (answers, jvm) = twice(&[], library);
            assert_eq!(answers, [works; 2]);
            assert_eq!(finding(&jvm, "native_copies")["severity"], "warning");
            assert!(matching(&jvm["findings"], "kind", "native_load_failed").is_empty(), "{:#}", jvm["findings"]);
        }
    }
}
