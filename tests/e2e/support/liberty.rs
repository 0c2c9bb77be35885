use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::{Jdk, Process, Server, cached, call_servlet, eventually, harness, outcome, scratch};

/// The messages for an application that has started, and for one that has started again.
const STARTED: [&str; 2] = ["CWWKZ0001I", "CWWKZ0003I"];
const STOPPED: [&str; 1] = ["CWWKZ0009I"];

/// An Open Liberty server named "shop". It needs JDK 11 or later. The variants are in `java-harness/liberty/variants`:
///
/// | Variant | Application |
/// |---|---|
/// | `plain` | till.war, which the server unpacks |
/// | `packed` | till.war, which it does not |
/// | `common`, `private` | till.war, with that kind of reference to the library "text" (text-2.0.jar) |
/// | `common-bundled` | as `common`, with text-1.0.jar of its own |
/// | `parent-last` | as `common-bundled`, with `delegation="parentLast"` |
/// | `shared-till` | till.war, which gets `Till` from the common library "till-core", so its greeting never changes |
/// | `ear` | store.ear: lib/text-2.0.jar, and till.war with text-1.0.jar |
/// | `ear-parent-last` | as `ear`, with `delegation="parentLast"` |
pub struct Liberty {
    pub process: Process,
    /// `server.config.dir`
    pub base: PathBuf,
    pub port: u16,
    _folder: TempDir,
}

impl Liberty {
    /// Returns once the variant answers.
    pub fn start(jdk: Jdk, variant: &str, options: &[&str]) -> Liberty {
        let folder = scratch();
        let base = folder.path().join("servers/shop");
        fs::create_dir(folder.path().join("servers")).unwrap();
        let copied = outcome(Command::new("cp").arg("-r").arg(harness("liberty")).arg(&base));
        assert_eq!(copied.status, 0, "{copied:?}");
        configure(&base, &variant_xml(variant));

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        fs::write(base.join("bootstrap.properties"), format!("harness.port={port}\n")).unwrap();
        // The optimising compiler would only compete with the start.
        let options = [&["-XX:TieredStopAtLevel=1"], jdk.quiet_options().as_slice(), options].concat();
        fs::write(base.join("jvm.options"), options.join("\n") + "\n").unwrap();

        // The script ends by replacing itself with the JVM.
        let mut command = Command::new(cached("liberty/bin/server"));
        command.args(["run", "shop"]).env("JAVA_HOME", jdk.home()).env("WLP_USER_DIR", folder.path());
        let process = Process::start(&mut command);
        process.await_output("CWWKF0011I");
        process.await_output("CWWKO0219I");
        let mut liberty = Liberty { process, base, port, _folder: folder };
        liberty.await_deployment_after("");
        liberty
    }

    /// Replaces what is deployed, by editing the running server's configuration.
    pub fn deploy(&mut self, variant: &str) {
        // Not every difference between two variants would restart the application.
        if self.archive().is_some() {
            self.undeploy();
        }
        self.until(&STARTED, |liberty| configure(&liberty.base, &variant_xml(variant)));
        self.await_deployment_after("");
    }

    pub fn undeploy(&mut self) {
        self.until(&STOPPED, |liberty| configure(&liberty.base, "<server/>"));
    }

    fn archive(&self) -> Option<PathBuf> {
        let xml = fs::read_to_string(self.base.join("variant.xml")).unwrap();
        Some(self.base.join("apps").join(xml.split_once("location=\"")?.1.split('"').next()?))
    }

    /// Makes a change, and waits for one more of the messages.
    fn until(&mut self, messages: &[&str], change: impl FnOnce(&mut Liberty)) {
        let count = |liberty: &Liberty| -> usize {
            let output = liberty.process.output();
            messages.iter().map(|message| output.matches(message).count()).sum()
        };
        let before = count(self);
        change(self);
        eventually(messages[0], || (count(self) > before).then_some(()));
    }
}

impl Server for Liberty {
    fn pid(&self) -> u32 {
        self.process.pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        call_servlet(self.port, "/till", action, argument)
    }

    /// The server restarts an application whose archive has a new date.
    fn start_redeploy(&mut self) {
        let archive = File::open(self.archive().expect("nothing is deployed")).unwrap();
        let later = archive.metadata().unwrap().modified().unwrap() + Duration::from_secs(1);
        archive.set_modified(later.max(SystemTime::now())).unwrap();
    }

    /// Goes by the log, so it also works for `shared-till`.
    fn redeploy(&mut self) {
        self.until(&STARTED, Liberty::start_redeploy);
        self.await_deployment_after("");
    }
}

fn variant_xml(variant: &str) -> String {
    fs::read_to_string(harness(&format!("liberty/variants/{variant}.xml"))).unwrap()
}

/// By a rename, so that the server never reads half a file.
fn configure(base: &Path, xml: &str) {
    fs::write(base.join("variant.new"), xml).unwrap();
    fs::rename(base.join("variant.new"), base.join("variant.xml")).unwrap();
}
