//! Real Tomcat, with the real OpenCV on `java.library.path`.

use std::process::Command;

use crate::support::{
    Api, Browser, Jdk, Process, assert_has, assert_no_alarm, cached, finding, http_get, json, outcome, root, the,
};
use crate::wine::{Daemon, Folder, dos, java_home, wine};

/// Later ones crash when they list the network interfaces, for a function that Wine 8 lacks.
const JDK: Jdk = Jdk(17);
const WORKS: &[&str] = &["OpenCV 4.9.0"];
const REFUSED: &[&str] = &["already loaded in another classloader"];

struct Tomcat {
    port: u16,
    _process: Process,
    _base: Folder,
}

impl Tomcat {
    /// As an IDE starts it: without the batch file.
    fn start(agent: &str, applications: &[&str]) -> Tomcat {
        let (base, home) = (Folder::new(), dos(cached("tomcat10")));
        let made =
            outcome(Command::new(root().join("scripts/tomcat-base")).arg("10").arg(base.path("")).args(applications));
        assert_eq!(made.status, 0, "{made:?}");
        let mut command = wine(&format!(r"{}\bin\java.exe", java_home(JDK)));
        // No collection may free the library by chance.
        command.args(["-Xms1g", "-Xmn800m", "-XX:MetaspaceSize=256m", "-XX:+UseSerialGC", "-Duser.language=en", agent]);
        command.args([
            format!("-Dcatalina.home={home}"),
            format!("-Dcatalina.base={}", base.dos().to_lowercase()),
            format!(r"-Djava.io.tmpdir={}\temp", base.dos()),
            format!("-Djava.library.path={}", dos(cached("windows-opencv/x86_64"))),
            format!(r"-Djava.class.path={home}\bin\bootstrap.jar;{home}\bin\tomcat-juli.jar"),
        ]);
        let process = Process::start(command.args(["org.apache.catalina.startup.Bootstrap", "start"]));
        process.await_output("Server startup in");
        let port = process.await_output("auto-1-").trim_end_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        Tomcat { port, _process: process, _base: base }
    }

    fn get(&self, path: &str) -> String {
        http_get(self.port, path)
    }

    fn reload(&self, context: &str) {
        assert_has(self.get(&format!("/manager/text/reload?path={context}")), &["OK - "]);
    }
}

#[test]
fn a_reload_is_explained_in_the_report_the_metrics_and_the_page() {
    let daemon = Daemon::running();
    let tomcat = Tomcat::start(&daemon.agent("tomcat", ""), &["vision", "shop"]);
    assert_has(tomcat.get("/vision/version"), WORKS);
    tomcat.get("/shop/buy");
    assert_eq!(the(&daemon.check("tomcat")["findings"], "severity", "warning")["kind"], "native_at_risk");
    assert_has(daemon.cli(&["which", "com.acme.Vision"]).stdout, &[r"\webapps\vision\WEB-INF\lib\vision.jar"]);

    tomcat.reload("/vision");
    assert_has(tomcat.get("/vision/version"), REFUSED);
    let summary = "/vision cannot load opencv_java490.dll: its previous deployment still owns it";
    let jvm = daemon.check("tomcat");
    let conflict = the(&jvm["findings"], "severity", "error");
    assert_eq!(json!([conflict["summary"], conflict["relation"]]), json!([summary, "predecessor"]));
    assert_has(&conflict["fix"], &["move opencv.jar", "JniLifecycleListener"]);
    assert_eq!(daemon.cli(&["check"]).status, 1);
    let series = "loaderwatch_native_conflicts_total{app=\"/vision\",jvm=\"tomcat\",library=\"opencv_java490.dll\"} 1";
    assert_has(http_get(daemon.port, "/metrics"), &[series]);

    let browser = Browser::at(&Api::from_ui(&mut daemon.command(&["ui"])).link);
    browser.sees("#connection", "Live").sees(".sentence", summary);
    browser.click("#tabs a", "Libraries").sees(".library", r"\x86_64\opencv_java490.dll").assert_clean_console();
}

#[test]
fn reloads_work_with_collect() {
    let daemon = Daemon::running();
    let tomcat = Tomcat::start(&daemon.agent("tomcat", "heal=collect"), &["vision"]);
    assert_has(tomcat.get("/vision/version"), WORKS);
    for _ in 0..10 {
        tomcat.reload("/vision");
        assert_has(tomcat.get("/vision/version"), WORKS);
    }
    let jvm = daemon.check("tomcat");
    assert_no_alarm(&jvm);
    assert_eq!(finding(&jvm, "native_healed")["count"], 10);
}

#[test]
fn two_applications_use_opencv_at_once_with_copy() {
    let daemon = Daemon::running();
    let tomcat = Tomcat::start(&daemon.agent("tomcat", "heal=copy"), &["vision", "vision=other"]);
    ["/vision/version", "/other/version", "/vision/version"]
        .iter()
        .for_each(|path| assert_has(tomcat.get(path), WORKS));
    let jvm = daemon.check("tomcat");
    assert_no_alarm(&jvm);
    assert_has(finding(&jvm, "native_healed"), &["/other got opencv_java490.dll as a private copy"]);
}
