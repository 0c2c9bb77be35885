//! Felix and Equinox.

use super::*;

fn frameworks() -> impl Iterator<Item = (Jdk, &'static str)> {
    feature_jdks().flat_map(|jdk| [(jdk, "felix"), (jdk, "equinox")]).inspect(|(_, framework)| println!("{framework}"))
}

#[test]
fn a_bundles_update_is_explained() {
    for (jdk, framework) in frameworks() {
        let daemon = Daemon::running();
        let mut server = Osgi::start(jdk, framework, &[&daemon.agent("")]);
        server.await_deployment_after("");
        redeploys_are_explained(&daemon, &mut server, "till", "Bundle-NativeCode");
    }
}

#[test]
fn a_bundle_gets_a_class_from_the_exporter_that_it_is_wired_to() {
    for (jdk, framework) in frameworks() {
        let daemon = Daemon::running();
        let mut server = Osgi::start(jdk, framework, &[&daemon.agent(""), "-Xcheck:jni"]);
        assert_eq!(server.call("common", ""), "ran WORD");
        assert_has(
            daemon.cli(&["which", "text.Text"]).stdout,
            &["bundle till 1.0.0 gets", "order: bundle text 1.0.0\n"],
        );
        server.install("second", "text-2.0").refresh_bundle("till");
        assert_eq!(server.call("newer", ""), "ran Word");
        assert_has(daemon.cli(&["which", "text.Text"]).stdout, &["order: bundle text 2.0.0"]);
        assert_no_alarm(&daemon.check(server.pid()));

        server.uninstall("text");
        assert_no_alarm(&daemon.check(server.pid()));

        assert_has(server.call("find", "javax.sql.DataSource"), &["ClassNotFoundException"]);
        assert_has(daemon.cli(&["check"]).stdout, &["add javax.sql to Import-Package"]);
        // JDK 8 finds fault with its own launcher.
        let output = server.host.process.output();
        let complaints = output.matches("WARNING in native method").chain(output.matches("WARNING: JNI"));
        assert!(complaints.count() <= usize::from(jdk == Jdk(8)), "{output}");
    }
}
