//! Runs programs for Windows, and names files as they do.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Host, Jdk, Outcome, Process, Value, cached, eventually, harness, outcome, text};

pub const INSTALLED: &str = r"C:\Program Files\loaderwatch";

fn setting(name: &str) -> PathBuf {
    std::env::var_os(name).expect("run these tests with scripts/test windows").into()
}

pub fn drive_c() -> PathBuf {
    setting("WINEPREFIX").join("drive_c")
}

/// Wine has the rest of the file system as `Z:`.
pub fn dos(path: impl AsRef<Path>) -> String {
    let on_c = path.as_ref().strip_prefix(drive_c()).map(|rest| format!("C:/{}", text(rest)));
    on_c.unwrap_or_else(|_| format!("Z:{}", text(path.as_ref()))).replace('/', r"\")
}

/// As on Korean Windows, whose code page is not UTF-8.
pub fn wine(program: &str) -> Command {
    let mut command = Command::new("wine");
    command.arg(program).env("LOCPATH", setting("LOADERWATCH_LOCALES")).env("LC_ALL", "ko_KR.UTF-8");
    command
}

pub fn loaderwatch(arguments: &[&str]) -> Command {
    let mut command = wine(&format!(r"{INSTALLED}\loaderwatch.exe"));
    command.args(arguments);
    command
}

/// The same command, for a user who is no administrator.
pub fn limited(command: Command) -> Command {
    let mut limited = wine(&dos(dll("limited.exe")));
    limited.args(command.get_args());
    limited
}

/// One JDK, or all under `scripts/test full`.
pub fn jdks() -> impl Iterator<Item = Jdk> {
    let count = if std::env::var_os("LOADERWATCH_TEST_FULL").is_some() { 3 } else { 1 };
    [17, 21, 24].into_iter().take(count).map(Jdk).inspect(|jdk| println!("on {jdk:?}"))
}

pub fn java_home(jdk: Jdk) -> String {
    dos(cached(&format!("windows-jdk{}", jdk.0)))
}

pub fn java(jdk: Jdk, options: &[&str]) -> Command {
    let mut command = wine(&format!(r"{}\bin\java.exe", java_home(jdk)));
    command.arg("--enable-native-access=ALL-UNNAMED").args(options);
    command
}

pub fn natives_command(jdk: Jdk, options: &[&str]) -> Command {
    java(jdk, &[options, &["-cp", &dos(harness("natives/host.jar")), "host.NativeHost"]].concat())
}

pub fn natives(jdk: Jdk, options: &[&str]) -> Host {
    Host::start(&mut natives_command(jdk, options))
}

pub fn dll(path: &str) -> String {
    harness(&format!("windows/{path}"))
}

/// Has a new loader over the plug-in's jar call one of its methods.
pub fn in_new_loader(host: &mut Host, loader: &str, method: &str, argument: &str) -> String {
    host.tell(&["open", loader, &dos(harness("natives/plugin.jar"))]).plugin(loader, method, argument)
}

/// A folder on `C:`, with a space and Korean in its name.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::Builder::new().prefix("내 Folder-").tempdir_in(drive_c()).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn dos(&self) -> String {
        dos(self.0.path())
    }

    /// Returns the copy's path for Windows.
    pub fn add(&self, from: &str, name: &str) -> String {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::copy(from, self.path(name)).unwrap();
        dos(self.path(name))
    }
}

pub struct Daemon {
    pub process: Option<Process>,
    pub folder: Folder,
    pub port: u16,
}

impl Daemon {
    pub fn absent() -> Daemon {
        Daemon { process: None, folder: Folder::new(), port: 0 }
    }

    pub fn running() -> Daemon {
        let mut daemon = Daemon::absent();
        daemon.start();
        daemon
    }

    pub fn start(&mut self) {
        let process = Process::start(&mut self.command(&["serve", "--listen", "127.0.0.1:0"]));
        self.port = process.await_output("http://127.0.0.1:").trim_end_matches("/metrics").parse().unwrap();
        self.process = Some(process);
    }

    pub fn socket(&self) -> String {
        dos(self.folder.path("소켓 1"))
    }

    /// The JVM option that connects to this daemon under a name. It spells the socket in another case.
    pub fn agent(&self, name: &str, options: &str) -> String {
        let socket = self.socket().to_uppercase();
        format!(r"-agentpath:{INSTALLED}\loaderwatch_agent.dll=socket={socket},name={name},{options}")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        loaderwatch(&[arguments, &["--socket", &self.socket()]].concat())
    }

    pub fn cli(&self, arguments: &[&str]) -> Outcome {
        outcome(&mut self.command(arguments))
    }

    /// The running JVM of this name.
    pub fn ask(&self, command: &[&str], name: &str) -> Value {
        eventually("the JVM to be listed", || {
            let report: Value = serde_json::from_str(&self.cli(&[command, &["--json", name]].concat()).stdout).ok()?;
            report["jvms"].as_array()?.iter().find(|jvm| jvm["status"] == "running").cloned()
        })
    }

    pub fn check(&self, name: &str) -> Value {
        self.ask(&["check"], name)
    }
}
