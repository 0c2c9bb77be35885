use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use tempfile::TempDir;

use super::{Jdk, Process, Server, cached, call_servlet, eventually, harness, outcome, scratch};

/// A `JETTY_BASE` that deploys `till.war` whenever it changes, and the server that runs in it. Needs JDK 17.
pub struct Jetty {
    pub process: Option<Process>,
    pub base: PathBuf,
    pub port: u16,
    jdk: Jdk,
    folder: TempDir,
}

impl Jetty {
    /// `environment` is "ee8", "ee9" or "ee10".
    pub fn new(jdk: Jdk, environment: &str) -> Jetty {
        let folder = scratch();
        let base = folder.path().join("jetty");
        succeed(Command::new("cp").arg("-r").arg(harness(&format!("jetty/{environment}"))).arg(&base));
        Jetty { process: None, base, port: 0, jdk, folder }
    }

    /// Puts a jar in the server's `lib/ext`.
    pub fn with_server_jar(self, jar: &str) -> Jetty {
        copy_into(jar, &self.base.join("lib/ext"));
        self
    }

    /// Puts a jar in the application's `WEB-INF/lib`.
    pub fn with_application_jar(self, jar: &str) -> Jetty {
        let tree = scratch();
        copy_into(jar, &tree.path().join("WEB-INF/lib"));
        let mut update = Command::new(format!("{}/bin/jar", self.jdk.home()));
        succeed(update.arg("uf").arg(self.war()).arg("WEB-INF").current_dir(&tree));
        self
    }

    /// The application has version 2 of the text library, and the server has version 1.
    pub fn with_two_texts(self) -> Jetty {
        self.with_server_jar(&harness("classpath/text-1.0.jar"))
            .with_application_jar(&harness("classpath/text-2.0.jar"))
    }

    pub fn with_parent_first(self) -> Jetty {
        // Jetty gives a property to the environment that the same file enables.
        let path = self.base.join("start.d/environment.ini");
        fs::write(&path, fs::read_to_string(&path).unwrap() + "jetty.deploy.parentLoaderPriority=true\n").unwrap();
        self
    }

    /// The options come before `-jar`, because in `start.d` they would make Jetty fork.
    pub fn start(mut self, options: &[&str]) -> Jetty {
        let mut command = self.jdk.java();
        command.arg(format!("-Djava.io.tmpdir={}", self.folder.path().display())).args(options);
        let process = Process::start(command.args(["-jar", &cached("jetty/start.jar")]).current_dir(&self.base));
        process.await_output("Started oejs.Server@");
        self.port = process.await_output("{127.0.0.1:").trim_end_matches('}').parse().unwrap();
        self.process = Some(process);
        self
    }

    pub fn undeploy(&mut self) {
        fs::remove_file(self.war()).unwrap();
        eventually("the application to go", || (!self.call("hello", "").starts_with("hello from")).then_some(()));
    }

    fn war(&self) -> PathBuf {
        self.base.join("webapps/till.war")
    }
}

impl Server for Jetty {
    fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        call_servlet(self.port, "/till", action, argument)
    }

    fn start_redeploy(&mut self) {
        File::open(self.war()).unwrap().set_modified(SystemTime::now()).unwrap();
    }
}

fn copy_into(file: &str, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    fs::copy(file, folder.join(Path::new(file).file_name().unwrap())).unwrap();
}

#[track_caller]
fn succeed(command: &mut Command) {
    let ran = outcome(command);
    assert_eq!(ran.status, 0, "{ran:?}");
}
