//! Open Liberty.

use super::*;

const WAR: &str = "till#till.war";
const WAR_IN_EAR: &str = "store#till.war";

#[test]
fn restarts_libraries_and_parent_last_are_understood() {
    for jdk in jdks_from(11) {
        let daemon = Daemon::running();
        let mut server = Liberty::start(jdk, "plain", &[&daemon.agent("")]);
        let jvm = daemon.check(server.pid());
        assert_no_alarm(&jvm);
        assert_eq!(json!([jvm["name"], running(&jvm, WAR)["app"]]), json!(["shop", "till"]));
        assert_gets(&daemon, &mut server, WAR, "jakarta.servlet.http.HttpServlet", "jakarta.servlet");

        for (variant, name, jar) in [
            ("common", WAR, "text-2.0.jar"),
            ("private", WAR, "text-2.0.jar"),
            ("common-bundled", WAR, "text-1.0.jar"),
            ("ear-parent-last", WAR_IN_EAR, "text-1.0.jar"),
            ("ear", WAR_IN_EAR, "text-2.0.jar"),
        ] {
            println!("{variant}");
            server.deploy(variant);
            assert_gets(&daemon, &mut server, name, "text.Text", jar);
        }
        assert_has(&daemon.check(server.pid())["findings"], &["delegation=\\\"parentLast"]);
        assert_has(daemon.cli(&["tree", "--all"]).stdout, &["shared library text"]);
    }
}

#[test]
fn a_restart_is_explained() {
    for jdk in jdks_from(11) {
        let daemon = Daemon::running();
        let mut server = Liberty::start(jdk, "packed", &[&daemon.agent("")]);
        assert_gets(&daemon, &mut server, WAR, "com.acme.Till", "till.jar");
        redeploys_are_explained(&daemon, &mut server, WAR, "commonLibraryRef");
    }
}
