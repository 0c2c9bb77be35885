//! Jetty 12, in each of its environments.

use super::*;

#[test]
fn a_hot_deployment_is_explained() {
    for jdk in jdks_from(17) {
        for environment in ["ee10", "ee9", "ee8"] {
            let daemon = Daemon::running();
            let mut server = Jetty::new(jdk, environment).start(&[&daemon.agent("")]);
            server.await_deployment_after("");
            assert_eq!(daemon.report(server.pid())["name"], "jetty");
            redeploys_are_explained(&daemon, &mut server, "/till", "$JETTY_BASE/lib/ext");
            server.undeploy();
            eventually("the stop", || {
                generations(&daemon.report(server.pid()), "/till")
                    .iter()
                    .all(|loader| loader["state"] == "stopped")
                    .then_some(())
            });
        }
    }
}

#[test]
fn its_order_is_read_from_the_context() {
    for jdk in jdks_from(17) {
        let jetty = || Jetty::new(jdk, "ee10").with_two_texts();
        for (jetty, jar, fix) in [
            (jetty(), "text-2.0.jar", "passes between"),
            (jetty().with_parent_first(), "text-1.0.jar", "parentLoaderPriority"),
        ] {
            let daemon = Daemon::running();
            let mut server = jetty.start(&[&daemon.agent("")]);
            server.await_deployment_after("");
            assert_gets(&daemon, &mut server, "/till", "text.Text", jar);
            assert_has(&alarm(&daemon.check(server.pid()), "class_shadowed")["fix"], &[fix]);
        }
    }
}
