//! Each line of Tomcat, and each way to deploy on it.

use std::fs::File;
use std::time::SystemTime;

use super::*;

impl Server for Tomcat {
    fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        call_servlet(self.port, "/till", action, argument)
    }

    /// Saves a class, if the application is reloadable. Otherwise asks the manager.
    fn start_redeploy(&mut self) {
        match File::open(self.base.join("webapps/till/WEB-INF/classes/com/acme/Till.class")) {
            Ok(class) => class.set_modified(SystemTime::now()).unwrap(),
            Err(_) => self.manage("reload", "/till"),
        }
    }
}

#[test]
fn a_reload_is_explained_on_each_line_from_a_packed_war() {
    for (version, api) in [(9, "javax"), (10, "jakarta"), (11, "jakarta")] {
        let (daemon, mut tomcat) = (Daemon::running(), Tomcat::of_version(version, Jdk(17), &[]));
        tomcat.edit_server_xml("autoDeploy", "unpackWARs=\"false\" autoDeploy");
        tomcat.add(&harness(&format!("till/{api}/till.war")), "webapps/till.war");
        tomcat.start(&[&daemon.agent("")]);
        tomcat.await_deployment_after("");
        assert_gets(&daemon, &mut tomcat, "/till", "com.acme.Till", "WEB-INF/lib/till.jar");
        redeploys_are_explained(&daemon, &mut tomcat, "/till", "JniLifecycleListener");
    }
}

#[test]
fn the_edit_and_reload_loop_of_an_old_spring_project_is_explained() {
    let (daemon, mut tomcat) = (Daemon::running(), Tomcat::of_version(8, Jdk(8), &[]));
    tomcat.edit_server_xml("<Engine", "<Engine backgroundProcessorDelay=\"1\"");
    tomcat.add(&harness("mvc/till"), "webapps/till");
    tomcat.start(&[&daemon.agent("")]);
    redeploys_are_explained(&daemon, &mut tomcat, "/till", "JniLifecycleListener");
}

#[test]
fn versions_hosts_and_root_have_their_own_names() {
    for jdk in feature_jdks() {
        let (daemon, mut tomcat) =
            (Daemon::running(), Tomcat::new(jdk, &["shop=ROOT", "shop=shop##1", "shop=shop##2"]));
        tomcat.edit_server_xml("</Engine>", "<Host name=\"b.test\" appBase=\"other\" autoDeploy=\"false\"/></Engine>");
        tomcat.add(&text(&tomcat.base.join("webapps/ROOT")), "other/shop");
        let pid = tomcat.start(&[&daemon.agent("")]);
        assert_has(tomcat.get("/page.jsp"), &["items 1"]);
        let jvm = daemon.check(pid);
        assert_no_alarm(&jvm);
        let apps = ["/", "/shop##1", "/shop##2", "b.test/shop"].map(|name| running(&jvm, name)["app"].clone());
        assert_eq!(json!(apps), json!(["/", "/shop", "/shop", "b.test/shop"]));
        let tree = |arguments: &[&str]| daemon.cli(arguments).stdout.contains("JasperLoader");
        assert!(!tree(&["tree"]) && tree(&["tree", "--all"]));

        tomcat.manage("undeploy", "/shop&version=1");
        let jvm = daemon.check(pid);
        assert_no_alarm(&jvm);
        assert_ne!(the(&jvm["loaders"], "name", "/shop##1")["state"], "running");
        assert_eq!(running(&jvm, "/shop##2")["state"], "running");
    }
}
