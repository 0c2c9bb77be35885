use super::{Host, Jdk, Server, cached, harness};

/// The module loader of JBoss EAP 6, with the module `deployment.till.war` and the server module `com.acme.text`
/// (text-2.0.jar). Use JDK 8, as EAP 6 does: the library cannot start on JDK 17 or 21.
pub struct Eap6 {
    pub host: Host,
    jars: String,
    order: String,
    deployed: bool,
}

impl Eap6 {
    /// The deployment holds till.jar and depends on `com.acme.text`.
    pub fn start(jdk: Jdk, options: &[&str]) -> Eap6 {
        let class_path = format!("{}:{}", cached("eap6/jboss-modules.jar"), harness("wildfly/eap6.jar"));
        let mut command = jdk.java();
        command.args(options).args(["-cp", &class_path, "host.ModuleHost", &harness("classpath/text-2.0.jar")]);
        let host = Host::start(&mut command);
        let mut eap6 = Eap6 { host, jars: String::new(), order: String::new(), deployed: false };
        eap6.deploy(&[], "text,local");
        eap6
    }

    /// Replaces the deployment with one that holds till.jar and `jars`. `order` is where it looks for a class:
    /// "text,local", "local,text" or "local".
    pub fn deploy(&mut self, jars: &[&str], order: &str) {
        self.jars = [&[harness("till/till.jar").as_str()], jars].concat().join(":");
        self.order = order.into();
        self.start_redeploy();
    }

    pub fn undeploy(&mut self) {
        self.host.tell(&["undeploy"]);
        self.deployed = false;
    }
}

impl Server for Eap6 {
    fn pid(&self) -> u32 {
        self.host.pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        self.host.ask(&["call", action, argument])
    }

    fn start_redeploy(&mut self) {
        if self.deployed {
            self.undeploy();
        }
        self.host.tell(&["deploy", &self.jars, &self.order]);
        self.deployed = true;
    }
}
