//! Shadowed classes and linkage errors.

use std::path::Path;
use std::process::Command;

use crate::run::under_run;
use crate::support::*;

fn java(jdk: Jdk, options: &[&str], arguments: &str) -> Command {
    let mut command = jdk.java();
    command.args(options).args(arguments.split(' ')).current_dir(harness("classpath"));
    command
}

fn case(name: &str) -> ClassPathCase {
    ClassPathCase::all().find(|case| case.name == name).unwrap()
}

fn ready(command: &mut Command) -> Process {
    let process = Process::start(command);
    process.await_output("ready ");
    process
}

fn which(daemon: &Daemon, class: &str, pid: u32) -> Value {
    daemon.report(pid);
    serde_json::from_str::<Value>(&daemon.cli(&["which", class, &pid.to_string(), "--json"]).stdout).unwrap()["jvms"][0]
        .take()
}

#[test]
fn each_fault_names_its_jars_and_each_non_fault_raises_nothing() {
    let daemon = Daemon::running();
    side_by_side(&Vec::from_iter(every_jdk().flat_map(ClassPathCase::on)), |(jdk, case)| {
        let process = Process::start(&mut java(*jdk, &[&daemon.agent(""), "-Xcheck:jni"], case.arguments));
        case.assert_explained(*jdk, &process, || daemon.check(process.pid()));
    });
}

#[test]
fn a_failed_lookup_is_told_from_caught_ones_although_the_jvm_cuts_its_stack_traces() {
    let (daemon, case) = (Daemon::running(), case("pool_context_loader"));
    for jdk in every_jdk() {
        for option in ["-XX:-StackTraceInThrowable", "-XX:MaxJavaStackTraceDepth=1"] {
            let process = Process::start(&mut java(jdk, &[&daemon.agent(""), "-Xcheck:jni", option], case.arguments));
            case.assert_explained(jdk, &process, || daemon.check(process.pid()));
        }
    }
}

#[test]
fn run_explains_a_jvm_that_exits_at_once_and_ignore_accepts_it() {
    let folder = scratch();
    let (report, list) = (text(&folder.path().join("report.json")), text(&folder.path().join("받아들임 1.txt")));
    let run = |options: &[&str]| {
        let mut command = under_run(
            &[&["--fail-on", "warning"], options].concat(),
            &java(Jdk(17), &[], case("older_method").arguments),
        );
        outcome(command.current_dir(harness("classpath")))
    };
    let failed = run(&["--report", &report]);
    assert_eq!(failed.status, 1);
    assert_has(failed.stderr, &["from text-1.0.jar lacks title; text-2.0.jar has it"]);

    let saved: Value = serde_json::from_str(&std::fs::read_to_string(&report).unwrap()).unwrap();
    let lines = saved["jvms"][0]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| format!("{} # our patch\r\n", finding["fingerprint"].as_str().unwrap()));
    std::fs::write(&list, lines.collect::<String>()).unwrap();
    let accepted = run(&["--ignore", &list]);
    assert_eq!(accepted.status, 0);
    assert_has(accepted.stderr, &["(ignored: our patch)"]);

    std::fs::write(&list, "nonsense").unwrap();
    assert_has(run(&["--ignore", &list]).stderr, &["line 1", "nonsense"]);
}

#[test]
fn an_error_is_explained_unasked_and_ignored_findings_stay_out_of_the_metrics() {
    let mut daemon = Daemon::running();
    let process = ready(&mut java(Jdk(17), &[&daemon.agent("name=shop")], case("older_method").arguments));
    let (mut leaky, mut owner) =
        (Host::leaks(Jdk(17), &[&daemon.agent("name=leaky")]), Host::natives(Jdk(17), &[&daemon.agent("name=owner")]));
    daemon.await_metric("findings{jvm=\"shop\",kind=\"class_shadowed\",severity=\"warning\"}", 1.0);
    assert_has(finding(&daemon.report(process.pid()), "member_missing"), &["text-2.0.jar has it"]);
    daemon.lint_metrics();

    let pids = [process.pid(), leaky.deploy("ClassKeyedCache").pid(), owner.owner("a").refused("b").pid()];
    let findings = pids.into_iter().flat_map(|pid| daemon.check(pid)["findings"].as_array().unwrap().clone());
    std::fs::write(
        daemon.path("ignore"),
        findings.map(|finding| format!("{}\n", finding["fingerprint"].as_str().unwrap())).collect::<String>(),
    )
    .unwrap();
    daemon.kill();
    daemon.start_with(&["--ignore", &text(&daemon.path("ignore"))]);
    assert_eq!(daemon.cli(&["check"]).status, 0);
    let is_alarm = |name: &str| ["findings", "leaked_", "native_conflicts"].iter().any(|start| name.starts_with(start));
    assert_eq!(
        daemon.metrics().into_iter().filter(|(name, value)| is_alarm(name) && *value != 0.0).collect::<Vec<_>>(),
        []
    );
}

#[test]
fn which_shows_copies_definitions_and_order_however_the_name_is_written() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let process = ready(&mut java(jdk, &[&daemon.agent(""), "-Xshare:on"], case("older_method").arguments));
        let pid = process.pid();
        for name in ["text.Text", "text/Text.class", "te?t.Text"] {
            let class = &which(&daemon, name, pid)["classes"][0];
            assert_eq!(
                json!([class["copies"][0]["version"], class["copies"][1]["grade"]]),
                json!(["1.0", "different_api"])
            );
            assert_has(&class["definitions"][0], &["class_path", "text-1.0.jar"]);
            assert_has(&class["lookups"][0]["source"], &["text-1.0.jar"]);
        }
        let entry = &which(&daemon, "java.util.Map.Entry", pid)["classes"][0];
        assert_eq!(
            json!([entry["class"], entry["definitions"][0]["origin"]]),
            json!(["java.util.Map$Entry", "cds_archive"])
        );
        let typo = daemon.cli(&["which", "txet.text", &pid.to_string()]);
        assert_eq!(typo.status, 1);
        assert_has(typo.stdout, &["near", "text.Text"]);
        assert_has(
            daemon.cli(&["which", "text.Text", &pid.to_string()]).stdout,
            &["gets text-1.0.jar", "order: the bootstrap loader"],
        );

        let failed = ready(&mut java(jdk, &[&daemon.agent("")], case("initialiser_exception").arguments));
        let class = finding(&daemon.check(failed.pid()), "init_failed")["class"].clone();
        assert_eq!(
            which(&daemon, class.as_str().unwrap(), failed.pid())["classes"][0]["definitions"][0]["progress"],
            "failed"
        );
    }
}

#[test]
fn a_storm_of_probes_and_casts_leaves_the_real_error_standing() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let arguments =
            "-XX:-OmitStackTraceInFastThrow -cp host.jar:app-1.0.jar:text-1.0.jar:text-2.0.jar cp.Storm 200000";
        let process = ready(&mut java(jdk, &[&daemon.agent("")], arguments));
        let jvm = daemon.check(process.pid());
        assert_has(finding(&jvm, "member_missing"), &["text-2.0.jar"]);
        assert!(jvm["findings"].as_array().unwrap().len() <= 3 && jvm["agent"]["events_dropped"] == 0, "{jvm:#}");
    }
}

fn copy_jar(name: &str, to: &Path) {
    std::fs::copy(harness(&format!("classpath/{name}")), to).unwrap();
}

#[test]
fn a_jar_that_is_replaced_or_deleted_is_reported_and_spoils_nothing() {
    let daemon = Daemon::running();
    let (old, new) = (daemon.path("옛 text.jar"), daemon.path("new.jar"));
    copy_jar("text-1.0.jar", &old);
    copy_jar("text-2.0.jar", &new);
    let mut host = Host::natives(Jdk(17), &[&daemon.agent("")]);
    host.tell(&["open", "a", &format!("{}:{}:{}", old.display(), new.display(), native("plugin.jar"))])
        .plugin("a", "lambda", "x");
    host.ask(&["call", "a", "text.Text", "none", "x"]);
    finding(&daemon.check(host.pid()), "class_shadowed");

    std::fs::remove_file(&new).unwrap();
    copy_jar("text-2.0.jar", &daemon.path("next"));
    std::fs::rename(daemon.path("next"), &old).unwrap();
    let jvm = daemon.check(host.pid());
    assert_has(&the(&jvm["findings"], "cause", "replaced")["summary"], &["옛 text.jar"]);
    assert_has(&the(&jvm["findings"], "cause", "gone")["summary"], &["new.jar"]);
    finding(&jvm, "class_shadowed");
}

#[test]
fn stock_tomcat_and_spring_boot_raise_nothing_and_a_nested_jar_is_named() {
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut tomcat = Tomcat::new(jdk, &[]);
        tomcat.edit_server_xml(
            "<Service",
            "<Listener className=\"org.apache.catalina.core.AprLifecycleListener\"/><Service",
        );
        let examples = Path::new(&tomcat.script()).parent().unwrap().join("../webapps/examples");
        assert_eq!(outcome(Command::new("cp").arg("-r").arg(examples).arg(tomcat.base.join("webapps"))).status, 0);
        let pid = tomcat.start(&[&daemon.agent("")]);
        for page in
            ["servlets/servlet/HelloWorldExample", "jsp/jsp2/el/basic-arithmetic.jsp", "jsp/tagplugin/foreach.jsp"]
        {
            assert_has(tomcat.get(&format!("/examples/{page}")).to_lowercase(), &["</html>"]);
        }
        assert_no_alarm(&daemon.check(pid));
    }
    for jdk in feature_jdks().filter(|jdk| *jdk >= Jdk(17)) {
        let start = |jar: &str, page: &str| {
            let process =
                Process::start(jdk.java().args([&daemon.agent(""), "-jar", &harness(&format!("boot/{jar}"))]));
            process.await_output("Started Application i");
            http_get(process.await_output("Tomcat started on port ").split(' ').next().unwrap().parse().unwrap(), page);
            daemon.check(process.pid())
        };
        assert_no_alarm(&start("app.jar", "/hello"));
        assert_has(
            finding(&start("conflict.jar", "/title"), "member_missing"),
            &["conflict.jar!/BOOT-INF/lib/text-1.0.jar", "text-2.0.jar has it"],
        );
    }
}
