use std::fs::File;
use std::process::Command;
use std::time::SystemTime;

use tempfile::TempDir;

use super::{Jdk, Process, Server, call_servlet, eventually, harness, outcome, scratch};

/// A Spring Boot application that serves Till. Needs JDK 17.
pub struct Boot {
    pub process: Process,
    /// Changes with each restart.
    pub port: u16,
    /// The working folder. Under devtools, the project's classes are in its `classes`.
    pub folder: TempDir,
    starts: usize,
}

impl Boot {
    /// Runs `till.jar` or `till-conflict.jar`, or one of them with `-classic` for the launcher from before 3.2.
    /// An executable jar cannot redeploy.
    pub fn executable(jdk: Jdk, jar: &str, options: &[&str]) -> Boot {
        Boot::start(jdk, scratch(), options, &["-jar", &harness(&format!("boot/{jar}"))])
    }

    /// Runs the project as an IDE does: its classes in a folder, and its dependencies on the class path.
    pub fn devtools(jdk: Jdk, options: &[&str]) -> Boot {
        let folder = scratch();
        let copied = outcome(Command::new("cp").arg("-r").arg(harness("boot/devtools/classes")).arg(folder.path()));
        assert_eq!(copied.status, 0, "{copied:?}");
        let class_path = format!("{}/classes:{}/*", folder.path().display(), harness("boot/devtools/lib"));
        Boot::start(jdk, folder, options, &["-cp", &class_path, "com.example.shop.Application"])
    }

    fn start(jdk: Jdk, folder: TempDir, options: &[&str], arguments: &[&str]) -> Boot {
        let mut command = jdk.java();
        // Spring starts much sooner without the optimising compiler.
        command.arg("-XX:TieredStopAtLevel=1").arg(format!("-Djava.io.tmpdir={}", folder.path().display()));
        let process = Process::start(command.args(options).args(arguments).current_dir(&folder));
        let mut boot = Boot { process, port: 0, folder, starts: 0 };
        boot.await_start();
        boot
    }

    fn await_start(&mut self) {
        self.starts += 1;
        let output = eventually("Spring Boot to start", || {
            Some(self.process.output()).filter(|output| output.matches("Started Application").count() >= self.starts)
        });
        let (_, rest) = output.rsplit_once("Tomcat started on port ").unwrap();
        self.port = rest.split(' ').next().unwrap().parse().unwrap();
    }
}

impl Server for Boot {
    fn pid(&self) -> u32 {
        self.process.pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        call_servlet(self.port, "", action, argument)
    }

    /// Waits for the restart too, because nothing listens in the meantime.
    fn start_redeploy(&mut self) {
        let class = File::open(self.folder.path().join("classes/com/acme/Till.class"));
        class.expect("only devtools restarts").set_modified(SystemTime::now()).unwrap();
        self.await_start();
    }
}
