use std::process::Command;

use super::{Jdk, Process, harness};

/// One of the harness's programs that answer each line of input with one line.
pub struct Host {
    pub process: Process,
}

impl Host {
    /// The command for `java-harness/natives`.
    pub fn natives_command(jdk: Jdk, options: &[&str]) -> Command {
        let mut command = jdk.java();
        command.args(options).args(["-cp", &harness("natives/host.jar"), "host.NativeHost"]);
        command
    }

    pub fn natives(jdk: Jdk, options: &[&str]) -> Host {
        Host::start(&mut Host::natives_command(jdk, options))
    }

    /// The command for `java-harness/leaks`.
    pub fn leaks_command(jdk: Jdk, options: &[&str]) -> Command {
        let mut command = jdk.java();
        command.args(["-Xmx256m", &format!("-Dpin.library={}", harness("leaks/libpin.so"))]).args(options);
        command.args(["-cp", &harness("leaks/host.jar"), "host.LeakHost", &harness("leaks/app.jar")]);
        command
    }

    pub fn leaks(jdk: Jdk, options: &[&str]) -> Host {
        Host::start(&mut Host::leaks_command(jdk, options))
    }

    #[track_caller]
    pub fn deploy(&mut self, case: &str) -> &mut Host {
        self.tell(&["deploy", case])
    }

    pub fn start(command: &mut Command) -> Host {
        let mut host = Host { process: Process::start(command) };
        assert_eq!(host.answer(), "ready");
        host
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// Passes over what `-Xcheck:jni` says of the JDK's own code.
    pub fn answer(&mut self) -> String {
        let is_answer = |line: &String| !line.starts_with("WARNING") && !line.starts_with('\t');
        std::iter::repeat_with(|| self.process.next_line()).find(is_answer).unwrap()
    }

    pub fn ask(&mut self, words: &[&str]) -> String {
        self.process.send(&words.join("\t"));
        self.answer()
    }

    #[track_caller]
    pub fn tell(&mut self, words: &[&str]) -> &mut Host {
        assert_eq!(self.ask(words), "ok", "{words:?}");
        self
    }

    /// Makes a loader over the plug-in's jar.
    pub fn open(&mut self, loader: &str) -> &mut Host {
        self.tell(&["open", loader, &harness("natives/plugin.jar")])
    }

    pub fn plugin(&mut self, loader: &str, method: &str, argument: &str) -> String {
        self.ask(&["call", loader, "plugin.Plugin", method, argument])
    }

    /// Has a new loader load the test library.
    pub fn owner(&mut self, loader: &str) -> &mut Host {
        assert_eq!(self.open(loader).plugin(loader, "load", &harness("natives/libanswer.so")), "42");
        self
    }

    /// Has a new loader try to load the test library, in vain.
    pub fn refused(&mut self, loader: &str) -> &mut Host {
        let answer = self.open(loader).plugin(loader, "load", &harness("natives/libanswer.so"));
        assert!(answer.ends_with("already loaded in another classloader"), "{answer}");
        self
    }

    /// The classic: a loader is closed, and its successor wants its library.
    pub fn reload_conflict(&mut self) -> &mut Host {
        self.owner("old").tell(&["close", "old"]).refused("new")
    }
}
