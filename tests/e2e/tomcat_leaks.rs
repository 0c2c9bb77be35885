//! Leaks, and their absence, on real Tomcat.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

pub fn without_thread_renewal(tomcat: &Tomcat) {
    tomcat.edit_server_xml("<Listener className=\"org.apache.catalina.core.ThreadLocalLeakPreventionListener\"/>", "");
}

fn collect(jdk: Jdk, pid: u32) {
    assert_eq!(outcome(Command::new(format!("{}/bin/jcmd", jdk.home())).args([&pid.to_string(), "GC.run"])).status, 0);
}

fn stopped(jvm: &Value) -> usize {
    matching(&jvm["loaders"], "state", "stopped").len()
}

#[test]
fn a_forgotten_thread_local_is_named_unasked() {
    for jdk in feature_jdks() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["shop"]));
        without_thread_renewal(&tomcat);
        let pid = tomcat.start(&[&daemon.agent(""), "-XX:MaxMetaspaceSize=128m"]);
        for _ in 0..2 {
            assert_has(tomcat.get("/shop/pin"), &["items 1"]);
            assert_has(tomcat.get("/shop/page.jsp"), &["items 1"]);
            tomcat.manage("reload", "/shop");
        }
        daemon.await_metric("leaked_loaders{app=\"/shop\",jvm=\"tomcat\"}", 2.0);
        let jvm = daemon.check(pid);
        let leak = finding(&jvm, "loader_leak");
        assert_eq!(
            leak["summary"],
            "/shop leaks: 2 stopped generations are held by the ThreadLocal com.acme.Basket.CURRENT"
        );
        assert_has(leak, &["-exec-", "redeploys left", "(measured)"]);
        daemon.lint_metrics();
    }
}

#[test]
fn threads_that_tomcat_will_renew_and_an_ending_request_are_no_alarm() {
    for jdk in feature_jdks() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["shop", "shop=slow"]));
        let pid = tomcat.start(&[&daemon.agent("")]);
        (0..20).for_each(|_| drop(tomcat.get("/shop/pin")));
        tomcat.manage("reload", "/shop");
        let jvm = daemon.check(pid);
        assert_no_alarm(&jvm);
        assert_has(finding(&jvm, "loader_leak"), &["about to replace these threads", "com.acme.Basket.CURRENT"]);

        tomcat.process = None;
        without_thread_renewal(&tomcat);
        let (pid, file) = (tomcat.start(&[&daemon.agent("")]), daemon.path("go on"));
        std::thread::scope(|scope| {
            scope.spawn(|| tomcat.get(&format!("/slow/wait?file={}", text(&file).replace(' ', "+"))));
            tomcat.process.as_ref().unwrap().await_output("a request wait");
            tomcat.manage("reload", "/slow");
            let jvm = daemon.check(pid);
            std::fs::write(&file, "").unwrap();
            assert_no_alarm(&jvm);
            assert_has(finding(&jvm, "loader_leak"), &["a request is still ending", "ShopServlet.doGet"]);
        });
        let jvm = daemon.check(pid);
        assert_no_alarm(&jvm);
        assert!(matching(&jvm["findings"], "kind", "loader_leak").is_empty());
    }
}

#[test]
fn a_hundred_clean_redeploys_under_load_raise_nothing_and_leave_nothing() {
    for jdk in feature_jdks() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["shop"]));
        let (pid, is_done) = (
            tomcat.start(&[&daemon.agent(""), "-XX:+UseG1GC", "-XX:SoftRefLRUPolicyMSPerMB=0"]),
            AtomicBool::new(false),
        );
        std::thread::scope(|scope| {
            for path in ["/shop/buy", "/shop/buy", "/shop/page.jsp"] {
                let (tomcat, is_done) = (&tomcat, &is_done);
                scope.spawn(move || {
                    while !is_done.load(Ordering::Relaxed) {
                        drop(tomcat.get(path))
                    }
                });
            }
            let redeploys = scope.spawn(|| {
                for redeploy in 1..=100 {
                    tomcat.manage("reload", "/shop");
                    eventually("the shop", || tomcat.get("/shop/buy").contains("items 1").then_some(()));
                    assert_no_alarm(&if redeploy % 10 == 0 { daemon.check(pid) } else { daemon.report(pid) });
                }
            });
            let outcome = redeploys.join();
            is_done.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
        let jvm = eventually("every generation to go", || {
            collect(jdk, pid);
            Some(daemon.check(pid)).inspect(assert_no_alarm).filter(|jvm| stopped(jvm) == 0)
        });
        assert_eq!(the(&jvm["loaders"], "generation", 101)["state"], "running");
    }
}
