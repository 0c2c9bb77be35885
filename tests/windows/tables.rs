//! The same leaks and class paths as on Linux.

use crate::support::{
    ClassPathCase, Host, LeakCase, Process, assert_has, assert_no_alarm, finding, harness, json, side_by_side,
};
use crate::wine::{Daemon, Folder, dll, dos, java, jdks};

#[test]
fn each_leak_gets_its_holder_and_each_clean_case_no_alarm() {
    let daemon = Daemon::running();
    // These list the network interfaces, which from JDK 21 takes a function that Wine 8 lacks.
    let runs = |case: &LeakCase| case.jdk.0 < 21 || !["JniTemporaryCopy", "RmiExport"].contains(&case.name);
    let cases: Vec<_> = jdks().flat_map(LeakCase::all).filter(|case| case.hold != "unsupported").filter(runs).collect();
    let (library, jars) = (dos(dll("pin.dll")), ["leaks/host.jar", "leaks/app.jar"].map(|jar| dos(harness(jar))));
    side_by_side(&cases, |case| {
        let name = format!("{}{}", case.name, case.jdk.0);
        let mut command = java(case.jdk, &["-Xmx256m", &format!("-Dpin.library={library}"), &daemon.agent(&name, "")]);
        let mut host = Host::start(command.args(["-cp", &jars[0], "host.LeakHost", &jars[1]]));
        case.assert_explained(&mut host, |deep| {
            daemon.ask(if deep { &["check", "--deep"] } else { &["check"] }, &name)
        });
    });
}

#[test]
fn each_class_path_fault_names_its_jars_and_each_non_fault_raises_nothing() {
    let daemon = Daemon::running();
    side_by_side(&Vec::from_iter(jdks().flat_map(ClassPathCase::on)), |(jdk, case)| {
        let name = format!("{}{}", case.name, jdk.0);
        let arguments = case
            .arguments
            .split(' ')
            .map(|word| if word.starts_with("-X") { word.into() } else { word.replace(':', ";") });
        let mut command = java(*jdk, &[&daemon.agent(&name, ""), "-Xcheck:jni"]);
        let process = Process::start(command.args(arguments).current_dir(harness("classpath")));
        case.assert_explained(*jdk, &process, || daemon.check(&name));
    });
}

#[test]
fn one_jar_spelled_twice_shadows_nothing_and_an_older_one_is_named_by_its_path() {
    for jdk in jdks() {
        let (daemon, folder) = (Daemon::running(), Folder::new());
        let [host, app, new, old] = ["host", "app-1.0", "text-2.0", "text-1.0"]
            .map(|jar| folder.add(&harness(&format!("classpath/{jar}.jar")), &format!("{jar}.jar")));
        let explain = |name: &str, first: &str| {
            let class_path = [&host, &app, first, &new.to_uppercase()].join(";");
            let process = Process::start(&mut java(
                jdk,
                &[&daemon.agent(name, ""), "-cp", &class_path, "cp.Run", "app.UsesCommonMethod"],
            ));
            process.await_output("ready ");
            daemon.check(name)
        };
        assert_no_alarm(&explain("twice", &new.to_lowercase()));
        let jvm = explain("older", &old.to_lowercase().replace('\\', "/"));
        assert_has(&finding(&jvm, "class_shadowed")["evidence"], &[json!(old).to_string().trim_matches('"')]);
    }
}
