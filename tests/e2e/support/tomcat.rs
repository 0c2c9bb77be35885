use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Jdk, Process, assert_has, cached, http_get, outcome, root, scratch};

/// A `CATALINA_BASE` with the harness's applications, and the server that runs in it.
pub struct Tomcat {
    pub process: Option<Process>,
    pub base: PathBuf,
    pub port: u16,
    jdk: Jdk,
    version: u32,
    _folder: TempDir,
}

impl Tomcat {
    /// The latest Tomcat that the JDK can run, or on JDK 17 the one before.
    pub fn new(jdk: Jdk, applications: &[&str]) -> Tomcat {
        let version = match jdk.0 {
            ..11 => 9,
            11..21 => 10,
            _ => 11,
        };
        Tomcat::of_version(version, jdk, applications)
    }

    pub fn of_version(version: u32, jdk: Jdk, applications: &[&str]) -> Tomcat {
        let folder = scratch();
        let base = folder.path().join("tomcat");
        let mut script = Command::new(root().join("scripts/tomcat-base"));
        let made = outcome(script.arg(version.to_string()).arg(&base).args(applications));
        assert_eq!(made.status, 0, "{made:?}");
        Tomcat { process: None, base, port: 0, jdk, version, _folder: folder }
    }

    /// Copies a file or folder to a place below the base.
    pub fn add(&self, from: &str, to: &str) {
        std::fs::create_dir_all(self.base.join(to).parent().unwrap()).unwrap();
        assert_eq!(outcome(Command::new("cp").args(["-r", from]).arg(self.base.join(to))).status, 0);
    }

    pub fn edit_server_xml(&self, from: &str, to: &str) {
        let path = self.base.join("conf/server.xml");
        let xml = std::fs::read_to_string(&path).unwrap();
        assert_has(&xml, &[from]);
        std::fs::write(path, xml.replacen(from, to, 1)).unwrap();
    }

    pub fn script(&self) -> String {
        cached(&format!("tomcat{}/bin/catalina.sh", self.version))
    }

    pub fn start(&mut self, options: &[&str]) -> u32 {
        self.start_by(Command::new(self.script()).arg("run"), options)
    }

    pub fn start_by(&mut self, command: &mut Command, options: &[&str]) -> u32 {
        let options: Vec<_> =
            options.iter().copied().chain(self.jdk.quiet_options()).map(|option| format!("'{option}'")).collect();
        command.env("JAVA_HOME", self.jdk.home()).env("CATALINA_BASE", &self.base);
        let process =
            Process::start(command.env("CATALINA_OPTS", options.join(" ")).env("LD_LIBRARY_PATH", cached("opencv")));
        process.await_output("Server startup in");
        self.port = process.await_output("auto-1-").trim_end_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        self.process.insert(process).pid()
    }

    pub fn get(&self, path: &str) -> String {
        http_get(self.port, path)
    }

    #[track_caller]
    pub fn manage(&self, command: &str, context: &str) {
        assert_has(self.get(&format!("/manager/text/{command}?path={context}")), &["OK - "]);
    }
}
