//! What deploy/prometheus and deploy/grafana do with a real daemon, Prometheus and Alertmanager.

mod monitoring;

use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::Signal;

use self::monitoring::{Monitoring, shipped};
use crate::support::*;
use crate::tomcat;
use crate::tomcat_leaks::without_thread_renewal;

const JDK: Jdk = Jdk(17);

#[test]
fn the_rules_pass_promtool_and_each_has_a_test_and_a_runbook() {
    for command in [&["check", "rules", "--lint-fatal", "alerts.yml"][..], &["test", "rules", "alerts.test.yml"]] {
        let mut promtool = Command::new(cached("promtool/promtool"));
        let outcome = outcome(promtool.args(command).current_dir(root().join("deploy/prometheus")));
        assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    }
    let rules = shipped("deploy/prometheus/alerts.yml");
    let rules: Vec<_> = rules.split("- alert: ").skip(1).collect();
    assert!(!rules.is_empty());
    for rule in rules {
        let name = rule.lines().next().unwrap();
        let runbook = format!("runbook: docs/alerts.md#{}\n", name.to_lowercase());
        assert_has(rule, &["severity: ", "summary: ", &runbook]);
        assert_has(shipped("deploy/prometheus/alerts.test.yml"), &[&runbook]);
        assert_has(shipped("docs/alerts.md"), &[&format!("\n### {name}\n")]);
    }
}

/// A Tomcat whose workers live until [`retire_workers`].
fn tomcat_with_lasting_workers() -> Tomcat {
    let tomcat = Tomcat::new(JDK, &["shop", "shop=clean"]);
    without_thread_renewal(&tomcat);
    let pool =
        r#"<Executor name="pool" minSpareThreads="4" maxThreads="4" maxIdleTime="100"/><Connector executor="pool""#;
    tomcat.edit_server_xml("<Connector", pool);
    let users = tomcat.base.join("conf/tomcat-users.xml");
    let with_jmx = std::fs::read_to_string(&users).unwrap().replace("manager-script", "manager-script,manager-jmx");
    std::fs::write(users, with_jmx).unwrap();
    tomcat
}

fn retire_workers(tomcat: &Tomcat) {
    assert_has(
        tomcat.get("/manager/jmxproxy/?set=Catalina:type=Executor,name=pool&att=minSpareThreads&val=0"),
        &["OK"],
    );
}

#[test]
fn a_leaking_redeploy_reaches_the_webhook_and_resolves_once_the_leak_is_gone() {
    let (daemon, mut tomcat) = (Daemon::running(), tomcat_with_lasting_workers());
    let monitoring = Monitoring::of(&daemon);
    let pid = tomcat.start(&[&daemon.agent("")]);
    for (context, request) in [("/clean", "buy"), ("/shop", "pin")] {
        assert_has(tomcat.get(&format!("{context}/{request}")), &["items 1"]);
        tomcat.manage("reload", context);
    }
    let leak = monitoring.await_alert("firing", "LoaderwatchReloadLeak");
    assert_eq!(leak["annotations"]["summary"], "/shop in tomcat leaks. Stopped generations still held: 1");
    assert_eq!(leak["labels"]["severity"], "warning");

    retire_workers(&tomcat);
    eventually("the leak to go", || {
        assert_eq!(
            outcome(Command::new(format!("{}/bin/jcmd", JDK.home())).args([&pid.to_string(), "GC.run"])).status,
            0
        );
        (daemon.metrics()["leaked_loaders{app=\"/shop\",jvm=\"tomcat\"}"] == 0.0).then_some(())
    });
    assert_eq!(monitoring.await_alert("resolved", "LoaderwatchReloadLeak")["labels"], leak["labels"]);
    assert_has(tomcat.get("/shop/buy"), &["items 1"]);
    assert_eq!(monitoring.raised(), ["LoaderwatchReloadLeak tomcat"]);
    let clean = monitoring.api("query", &[("query", "last_over_time(ALERTS{app=\"/clean\"}[1h])")]);
    assert_eq!(clean["result"], json!([]));
}

#[test]
fn a_killed_or_frozen_jvm_pages_and_one_that_exits_does_not() {
    let mut daemon = Daemon::running();
    let monitoring = Monitoring::of(&daemon);
    let start = |name: &str| Host::natives(JDK, &[&daemon.agent(&format!("name={name},off=classpath"))]);
    let [mut exits, mut stopped, killed, frozen, _idle] = ["exits", "stopped", "killed", "frozen", "idle"].map(start);
    monitoring.await_series("sum(loaderwatch_agent_connected) == 5");

    assert_eq!(exits.process.finish(), 0);
    stopped.process.signal(Signal::TERM);
    assert_eq!(stopped.process.wait(), 143);
    killed.process.signal(Signal::KILL);
    frozen.process.signal(Signal::STOP);
    for name in ["LoaderwatchAgentLost", "LoaderwatchAgentFrozen"] {
        assert_eq!(monitoring.await_alert("firing", name)["labels"]["severity"], "critical");
    }

    let _restarted = start("killed");
    frozen.process.signal(Signal::CONT);
    monitoring.await_alert("resolved", "LoaderwatchAgentLost");
    monitoring.await_alert("resolved", "LoaderwatchAgentFrozen");

    daemon.kill();
    monitoring.await_alert("firing", "LoaderwatchDaemonDown");
    assert_eq!(
        monitoring.raised(),
        ["LoaderwatchAgentFrozen frozen", "LoaderwatchAgentLost killed", "LoaderwatchDaemonDown -"]
    );
}

#[test]
fn each_fault_raises_only_its_own_alert_and_every_query_of_the_dashboard_finds_data() {
    let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(JDK, &["vision"]));
    let monitoring = Monitoring::of(&daemon);
    tomcat::start(&mut tomcat, &daemon.agent(""), &[]);
    assert_has(tomcat.get("/vision/version"), tomcat::WORKS);

    let mut plugins = Host::natives(JDK, &[&daemon.agent("name=plugins,heal=collect")]);
    plugins.owner("first").refused("second");
    assert_has(plugins.open("third").plugin("third", "loadLibrary", "absent"), &["UnsatisfiedLinkError"]);

    let faulty = format!("-agentpath:{}=socket={}", built("faults/debug/libloaderwatch_agent.so"), daemon.socket());
    let mut command = Host::natives_command(JDK, &[&format!("{faulty},name=degraded")]);
    let mut degraded = Host::start(command.env("LOADERWATCH_PANIC", "load"));
    degraded.owner("first");

    let mut leaking = Host::leaks(JDK, &[&daemon.agent("name=leaking"), "-XX:MaxMetaspaceSize=64m"]);
    leaking.deploy("ClassKeyedCache");

    for (name, summary) in [
        ("LoaderwatchLibraryAtRisk", "/vision in tomcat owns libopencv_java490.so, so its next reload can fail"),
        ("LoaderwatchNativeConflict", "A class loader in plugins cannot load libanswer.so: another loader owns it"),
        ("LoaderwatchLinkageErrors", "Code in plugins has linkage errors of the kind native_load_failed: 1"),
        ("LoaderwatchAgentDegraded", "The agent in degraded has turned off its part \"natives\""),
        ("LoaderwatchReloadLeak", "A class loader in leaking leaks. Stopped generations still held: 1"),
    ] {
        assert_eq!(monitoring.await_alert("firing", name)["annotations"]["summary"], summary);
    }
    assert_eq!(monitoring.raised().len(), 5, "{:?}", monitoring.raised());
    daemon.lint_metrics();
    assert_dashboard_has_data(&monitoring);
}

fn assert_dashboard_has_data(monitoring: &Monitoring) {
    let dashboard: Value = serde_json::from_str(&shipped("deploy/grafana/loaderwatch.json")).unwrap();
    let with_all = |query: &Value| {
        query.as_str().unwrap().replace("$instance", ".*").replace("$jvm", ".*").replace("$__rate_interval", "1m")
    };

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let (start, end) = ((now - 60).to_string(), now.to_string());
    let panels = dashboard["panels"].as_array().unwrap();
    assert!(!panels.is_empty());
    for panel in panels.iter().filter(|panel| panel["type"] != "row") {
        for target in panel["targets"].as_array().unwrap() {
            let query = with_all(&target["expr"]);
            let data = match target["instant"] == true {
                true => monitoring.api("query", &[("query", &query)]),
                false => {
                    monitoring.api("query_range", &[("query", &query), ("start", &start), ("end", &end), ("step", "1")])
                }
            };
            let series = data["result"].as_array().unwrap();
            assert!(!series.is_empty(), "{} has no data: {query}", panel["title"]);
            for label in target["legendFormat"].as_str().unwrap_or_default().split("{{").skip(1) {
                let label = label.split_once("}}").unwrap().0;
                let has_label = |series: &Value| series["metric"].get(label).is_some();
                assert!(label == "app" || series.iter().all(has_label), "{} lacks {label}", panel["title"]);
            }
        }
    }

    for variable in matching(&dashboard["templating"]["list"], "type", "query") {
        let query = with_all(&variable["query"]);
        let (series, label) =
            query.trim_start_matches("label_values(").trim_end_matches(')').rsplit_once(", ").unwrap();
        assert_ne!(monitoring.api(&format!("label/{label}/values"), &[("match[]", series)]), json!([]), "{query}");
    }
}
