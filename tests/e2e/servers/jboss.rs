//! WildFly, and the module loader of EAP 6.

use super::*;

const WAR: &str = "deployment.till.war";
const WAR_IN_EAR: &str = "deployment.store.ear.till.war";

#[test]
fn a_war_gets_the_line_for_its_missing_module() {
    for jdk in jdks_from(17) {
        let daemon = Daemon::running();
        let mut server = Wildfly::start(jdk, "plain", &[&daemon.agent("")]);
        let jvm = daemon.check(server.pid());
        assert_no_alarm(&jvm);
        assert_eq!(json!([jvm["name"], running(&jvm, WAR)["app"]]), json!(["wildfly", "till.war"]));
        let lines = |arguments: &[&str]| daemon.cli(arguments).stdout.lines().count();
        assert!(lines(&["tree"]) < 20 && lines(&["tree", "--all"]) > 300, "{}", daemon.cli(&["tree"]).stdout);

        assert_has(server.call("common", ""), &["NoClassDefFoundError"]);
        let jvm = daemon.check(server.pid());
        let missing = alarm(&jvm, "class_missing");
        assert_has(&missing["summary"], &["cannot link to text.Text: module com.acme.text has it"]);
        assert_has(
            missing["fix"].as_str().unwrap(),
            &[r#"<module name="com.acme.text"/>"#, "Dependencies: com.acme.text"],
        );
        assert_has(&missing["requester"]["stack"][0], &["com.acme.Till.run"]);
        assert_has(daemon.cli(&["which", "text.Text"]).stdout, &["in module com.acme.text, which is not loaded"]);
        assert_has(server.call("find", "com.sun.net.httpserver.HttpServer"), &["ClassNotFoundException"]);
        assert_has(&daemon.check(server.pid())["findings"], &["Dependencies: jdk.httpserver"]);

        for cure in ["structure", "manifest"] {
            server.deploy(cure);
            assert_gets(&daemon, &mut server, WAR, "text.Text", "text-2.0.jar");
            assert_no_alarm(&daemon.check(server.pid()));
            assert_has(daemon.cli(&["tree"]).stdout, &[" modules, com.acme.text, itself"]);
        }
        server.deploy("shadowed");
        assert_gets(&daemon, &mut server, WAR, "text.Text", "text-2.0.jar");
        let jvm = daemon.check(server.pid());
        let fix = alarm(&jvm, "class_shadowed")["fix"].as_str().unwrap();
        assert_has(fix, &["its own text-1.0.jar", r#"<exclusions><module name="com.acme.text"/>"#]);

        server.deploy("plain");
        redeploys_are_explained(&daemon, &mut server, WAR, "module add");
    }
}

#[test]
fn an_ear_is_one_application_with_jbosss_order() {
    for jdk in jdks_from(17) {
        let daemon = Daemon::running();
        let mut server = Wildfly::start(jdk, "ear", &[&daemon.agent("")]);
        let jvm = daemon.check(server.pid());
        let (war, ear) = (running(&jvm, WAR_IN_EAR), running(&jvm, "deployment.store.ear"));
        assert_eq!(json!([war["parent"], war["app"], ear["app"]]), json!([ear["id"], "store.ear", "store.ear"]));
        assert_has(daemon.cli(&["tree"]).stdout, &["itself, deployment.store.ear, deployment.store.ear.orders.jar"]);
        assert_gets(&daemon, &mut server, WAR_IN_EAR, "model.Order", "orders.jar");
        assert_has(server.call("newer", ""), &["NoSuchMethodError"]);
        assert_has(
            &alarm(&daemon.check(server.pid()), "member_missing")["summary"],
            &["from text-1.0.jar lacks title"],
        );

        for (variant, jar) in [("ear-bundled", "text-2.0.jar"), ("ear-local-last", "text-1.0.jar")] {
            server.deploy(variant);
            assert_gets(&daemon, &mut server, WAR_IN_EAR, "text.Text", jar);
        }
        server.deploy("ear-isolated");
        assert_has(server.call("find", "model.Order"), &["ClassNotFoundException"]);
        let findings = daemon.check(server.pid())["findings"].to_string();
        assert_has(findings, &["deployment.store.ear.orders.jar has it", "ear-subdeployments-isolated"]);

        server.deploy("ear");
        redeploys_are_explained(&daemon, &mut server, WAR_IN_EAR, "module add");
        server.undeploy();
        assert!(
            generations(&daemon.report(server.pid()), WAR_IN_EAR).iter().all(|loader| loader["state"] == "stopped")
        );
    }
}

#[test]
fn the_modules_of_eap_6_are_read_too() {
    let daemon = Daemon::running();
    let mut server = Eap6::start(Jdk(8), &[&daemon.agent(""), "-Xcheck:jni"]);
    for (order, jar) in [("text,local", "text-2.0.jar"), ("local,text", "text-1.0.jar")] {
        server.deploy(&[&harness("classpath/text-1.0.jar")], order);
        server.await_deployment_after("");
        assert_gets(&daemon, &mut server, WAR, "text.Text", jar);
    }
    server.deploy(&[], "local");
    assert_has(server.call("common", ""), &["NoClassDefFoundError"]);
    assert_has(&alarm(&daemon.check(server.pid()), "class_missing")["fix"], &["Dependencies: com.acme.text"]);
    assert_has(server.call("find", "javax.sql.DataSource"), &["ClassNotFoundException"]);
    assert_has(daemon.cli(&["check"]).stdout, &[r#"<path name="javax/sql"/>"#]);
    redeploys_are_explained(&daemon, &mut server, WAR, "module add");
}
