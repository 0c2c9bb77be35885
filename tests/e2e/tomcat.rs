//! Real Tomcat with real OpenCV.

use rustix::process::Signal;

use crate::support::*;

pub const WORKS: &[&str] = &["OpenCV 4.9.0"];
const REFUSED: &[&str] = &["already loaded in another classloader"];
/// A young generation that is never full, so that no collection frees a library by chance.
const NO_COLLECTION: &str = "-Xms1g -Xmn800m -XX:MetaspaceSize=256m -XX:+UseSerialGC";

pub fn start(tomcat: &mut Tomcat, agent: &str, more: &[&str]) -> u32 {
    tomcat.start(&NO_COLLECTION.split(' ').chain([agent]).chain(more.iter().copied()).collect::<Vec<_>>())
}

#[test]
fn a_reload_is_foretold_explained_and_counted() {
    for jdk in every_jdk() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["vision"]));
        let pid = start(&mut tomcat, &daemon.agent(""), &["-Xcheck:jni", "-Xshare:on"]);
        let conflicts = "native_conflicts_total{app=\"/vision\",jvm=\"tomcat\",library=\"libopencv_java490.so\"}";

        assert_has(tomcat.get("/vision/version"), WORKS);
        let jvm = daemon.check(pid);
        let risk = finding(&jvm, "native_at_risk");
        assert_eq!((&risk["severity"], &risk["app"]), (&json!("warning"), &json!("/vision")));
        assert_eq!(daemon.metrics()[conflicts], 0.0);

        tomcat.manage("reload", "/vision");
        assert_has(tomcat.get("/vision/version"), REFUSED);
        let jvm = daemon.check(pid);
        let conflict = finding(&jvm, "native_conflict");
        assert_eq!(
            conflict["summary"],
            "/vision cannot load libopencv_java490.so: its previous deployment still owns it"
        );
        assert_eq!(conflict["relation"], "predecessor");
        for (party, generation, state) in [("owner", 1, "stopped"), ("requester", 2, "running")] {
            let loader = the(&jvm["loaders"], "id", conflict[party]["id"].clone());
            assert_eq!(
                json!([loader["name"], loader["generation"], loader["state"]]),
                json!(["/vision", generation, state])
            );
            assert_eq!(conflict[party]["stack"][0], "com.acme.Vision.<clinit>(Vision.java:8)");
        }
        assert_has(&conflict["fix"], &["move opencv.jar", "$CATALINA_BASE/lib", "JniLifecycleListener"]);
        let before = daemon.metrics();
        assert_eq!(before[conflicts], 1.0);
        assert_eq!(
            before["native_libraries{app=\"/vision\",jvm=\"tomcat\",library=\"libopencv_java490.so\",state=\"stopped\"}"],
            1.0
        );
        daemon.lint_metrics();

        for _ in 0..3 {
            tomcat.manage("reload", "/vision");
            assert_has(tomcat.get("/vision/version"), REFUSED);
        }
        let jvm = daemon.check(pid);
        assert_eq!(json!([finding(&jvm, "native_conflict")["count"], daemon.metrics()[conflicts]]), json!([4, 4.0]));
        assert!(daemon.metrics().keys().eq(before.keys()));
        assert!(!tomcat.process.as_ref().unwrap().output().contains("loaderwatch"));
    }
}

#[test]
fn the_fix_that_we_give_works() {
    for jdk in feature_jdks() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["vision"]));
        let pid = start(&mut tomcat, &daemon.agent(""), &[]);
        tomcat.get("/vision/version");
        let fix = finding(&daemon.check(pid), "native_at_risk")["fix"].as_str().unwrap().to_owned();
        tomcat.process = None;

        let listener = &fix[fix.find("<Listener").unwrap()..fix.find("/>").unwrap() + 2];
        tomcat.edit_server_xml("<Service", &format!("{listener}<Service"));
        std::fs::rename(tomcat.base.join("webapps/vision/WEB-INF/lib/opencv.jar"), tomcat.base.join("lib/opencv.jar"))
            .unwrap();
        let pid = start(&mut tomcat, &daemon.agent(""), &[]);
        for _ in 0..2 {
            assert_has(tomcat.get("/vision/shared"), WORKS);
            tomcat.manage("reload", "/vision");
        }
        assert_no_alarm(&daemon.check(pid));

        // An application that keeps its own load call meets the server's.
        assert_has(tomcat.get("/vision/version"), REFUSED);
        assert_eq!(finding(&daemon.check(pid), "native_conflict")["relation"], "ancestor");
    }
}

#[test]
fn a_second_application_is_told_the_first_ones_name() {
    for jdk in feature_jdks() {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["vision=ROOT", "vision=사진"]));
        let pid = start(&mut tomcat, &daemon.agent(""), &[]);
        assert_has(tomcat.get("/%EC%82%AC%EC%A7%84/version"), WORKS);
        assert_has(tomcat.get("/version"), REFUSED);
        let jvm = daemon.check(pid);
        let conflict = finding(&jvm, "native_conflict");
        assert_eq!(conflict["summary"], "/ cannot load libopencv_java490.so: another application, /사진, owns it");
        assert_has(&conflict["fix"], &["no collection or redeploy will help"]);

        // Nobody asks, and still the stop shows.
        tomcat.manage("stop", "/");
        daemon.await_metric("loaders{app=\"/\",jvm=\"tomcat\",state=\"stopped\"}", 1.0);
        daemon.lint_metrics();
    }
}

#[test]
fn run_explains_a_reload_and_survives_the_shutdown() {
    for jdk in feature_jdks() {
        let mut tomcat = Tomcat::new(jdk, &["vision"]);
        let mut run = loaderwatch(&["run", "--", &tomcat.script(), "run"]);
        tomcat.start_by(&mut run, &NO_COLLECTION.split(' ').collect::<Vec<_>>());
        tomcat.get("/vision/version");
        tomcat.manage("reload", "/vision");
        tomcat.get("/vision/version");
        let process = tomcat.process.as_mut().unwrap();
        process.await_output("its previous deployment still owns i");
        process.signal(Signal::TERM);
        assert_eq!(process.wait(), 143);
        assert_has(process.output(), &["): 1 error", "  error  /vision cannot load"]);
    }
}
