//! Spring Boot's executable jars, and its devtools.

use super::*;

#[test]
fn both_layouts_show_their_nested_jars() {
    for jdk in jdks_from(17) {
        for name in ["till-conflict", "till-conflict-classic"] {
            let daemon = Daemon::running();
            let mut server = Boot::executable(jdk, &format!("{name}.jar"), &[&daemon.agent("")]);
            assert_eq!(server.call("load", &native("libanswer.so")), "loaded");
            assert_no_alarm(&daemon.check(server.pid()));
            assert_gets(&daemon, &mut server, name, "text.Text", "BOOT-INF/lib/text-1.0.jar");
            assert_has(server.call("newer", ""), &["NoSuchMethodError"]);
            assert_eq!(
                alarm(&daemon.check(server.pid()), "member_missing")["fix"],
                "Remove text-1.0.jar, which hides text-2.0.jar."
            );
        }
    }
}

#[test]
fn a_devtools_restart_is_explained() {
    for jdk in jdks_from(17) {
        let daemon = Daemon::running();
        let mut server = Boot::devtools(jdk, &[&daemon.agent("")]);
        redeploys_are_explained(&daemon, &mut server, "Application", "spring-devtools.properties");
    }
}

#[test]
fn a_restart_is_healed_although_no_field_tells_of_the_stop() {
    for jdk in jdks_from(17) {
        let daemon = Daemon::running();
        let mut server = Boot::devtools(jdk, &[&daemon.agent("heal=collect"), "-XX:SoftRefLRUPolicyMSPerMB=0"]);
        for _ in 0..2 {
            server.redeploy();
            assert_eq!(server.call("load", &native("libanswer.so")), "loaded");
        }
        assert_no_alarm(&daemon.check(server.pid()));
    }
}
