use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Jdk, Process, Server, assert_has, cached, call_servlet, eventually, harness, scratch, text};

/// What `bin/standalone.sh` passes. That script would stay between the test and the JVM.
const STOCK_OPTIONS: &str = "-D[Standalone] -Xms64m -Xmx512m -Djava.net.preferIPv4Stack=true -Djava.awt.headless=true";
const EXPORTS: &str = "java.desktop/sun.awt java.naming/com.sun.jndi.ldap java.naming/com.sun.jndi.url.ldap \
    java.naming/com.sun.jndi.url.ldaps jdk.naming.dns/com.sun.jndi.dns";
const OPENS: &str = "java.base/java.lang java.base/java.lang.invoke java.base/java.lang.reflect java.base/java.io \
    java.base/java.net java.base/java.security java.base/java.util java.base/java.util.concurrent \
    java.management/javax.management java.naming/javax.naming";

/// A standalone WildFly with its stock subsystems, and the server modules `com.acme.text` (text-2.0.jar) and
/// `com.acme.till` (till.jar). It needs JDK 17 or later. The variants are those of `java-harness/wildfly/build.sh`:
///
/// | Variant | Deployment |
/// |---|---|
/// | `plain` | till.war |
/// | `structure`, `manifest` | till.war, which depends on `com.acme.text` through that file |
/// | `shadowed` | as `structure`, with text-1.0.jar of its own |
/// | `shared-till` | till.war, which gets `Till` from `com.acme.till`, so that its greeting never changes |
/// | `ear` | store.ear: till.war, orders.jar (`model.Order`) and lib/text-1.0.jar |
/// | `ear-isolated` | as `ear`, with `ear-subdeployments-isolated` |
/// | `ear-bundled` | as `ear`, with text-2.0.jar in till.war |
/// | `ear-local-last` | as `ear-bundled`, with `local-last` |
pub struct Wildfly {
    pub process: Process,
    /// `jboss.server.base.dir`
    pub base: PathBuf,
    pub port: u16,
    archive: &'static str,
    _folder: TempDir,
}

impl Wildfly {
    /// Returns once the variant is deployed.
    pub fn start(jdk: Jdk, variant: &str, options: &[&str]) -> Wildfly {
        let folder = scratch();
        let base = folder.path().join("standalone");
        make_base(&base);
        let (home, base_text) = (cached("wildfly"), text(&base));
        let mut command = jdk.java();
        command.current_dir(&base).args(STOCK_OPTIONS.split(' ')).arg("--add-modules=java.se");
        command.args(EXPORTS.split(' ').map(|package| format!("--add-exports={package}=ALL-UNNAMED")));
        command.args(OPENS.split(' ').map(|package| format!("--add-opens={package}=ALL-UNNAMED")));
        // The optimising compiler would only compete with the start.
        command.arg("-XX:TieredStopAtLevel=1").args(options);
        command.arg(format!("-Dorg.jboss.boot.log.file={base_text}/log/server.log"));
        command.arg(format!("-Dlogging.configuration=file:{base_text}/configuration/logging.properties"));
        command.args(["-jar", &format!("{home}/jboss-modules.jar")]);
        command.args(["-mp", &format!("{home}/modules:{}", harness("wildfly/modules")), "org.jboss.as.standalone"]);
        command.args([format!("-Djboss.home.dir={home}"), format!("-Djboss.server.base.dir={base_text}")]);
        command.args(["http", "https", "management.http"].map(|socket| format!("-Djboss.{socket}.port=0")));

        let process = Process::start(&mut command);
        let port = process.await_output("HTTP listener default listening on 127.0.0.1:");
        let port = port.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap();
        process.await_output("WFLYSRV0025");
        let mut wildfly = Wildfly { process, base, port, archive: "", _folder: folder };
        wildfly.deploy(variant);
        wildfly
    }

    /// Replaces what is deployed. Under the same archive's name, that is a redeploy.
    pub fn deploy(&mut self, variant: &str) {
        let archive = if variant.starts_with("ear") { "store.ear" } else { "till.war" };
        if archive != self.archive && self.marker("deployed").exists() {
            self.undeploy();
        }
        self.archive = archive;
        fs::copy(harness(&format!("wildfly/{variant}/{archive}")), self.base.join("deployments").join(archive))
            .unwrap();
        self.redeploy();
    }

    pub fn undeploy(&mut self) {
        fs::remove_file(self.marker("deployed")).unwrap();
        eventually("the undeployment", || self.marker("undeployed").exists().then_some(()));
    }

    /// The files through which users and the deployment scanner talk.
    fn marker(&self, kind: &str) -> PathBuf {
        self.base.join(format!("deployments/{}.{kind}", self.archive))
    }
}

impl Server for Wildfly {
    fn pid(&self) -> u32 {
        self.process.pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        call_servlet(self.port, "/till", action, argument)
    }

    fn start_redeploy(&mut self) {
        fs::write(self.marker("dodeploy"), "").unwrap();
    }

    /// Goes by the markers, so it also works after `undeploy` and for `shared-till`.
    fn redeploy(&mut self) {
        self.start_redeploy();
        eventually("the deployment", || {
            if let Ok(failure) = fs::read_to_string(self.marker("failed")) {
                panic!("{failure}");
            }
            let has = |kind| self.marker(kind).exists();
            (!has("dodeploy") && !has("isdeploying") && has("deployed")).then_some(())
        });
        self.await_deployment_after("");
    }
}

fn make_base(base: &Path) {
    let configuration = base.join("configuration");
    fs::create_dir_all(&configuration).unwrap();
    fs::create_dir(base.join("deployments")).unwrap();
    for file in fs::read_dir(cached("wildfly/standalone/configuration")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), configuration.join(file.file_name())).unwrap();
    }
    let path = configuration.join("standalone.xml");
    let (xml, stock) = (fs::read_to_string(&path).unwrap(), r#"scan-interval="5000""#);
    assert_has(&xml, &[stock]);
    // Left to itself, the scanner could deploy a new copy once for its date and once more for its marker.
    fs::write(path, xml.replace(stock, r#"scan-interval="200" auto-deploy-zipped="false""#)).unwrap();
}
