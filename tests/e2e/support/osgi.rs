use tempfile::TempDir;

use super::{Host, Jdk, Server, cached, harness, scratch};

/// An OSGi framework with the bundle `till`, which imports the package `text` if a bundle exports it.
///
/// A bundle is known by the location that it was installed as. Its content is one of `till-1.0`, `till-2.0`,
/// `text-1.0` and `text-2.0`.
pub struct Osgi {
    pub host: Host,
    _storage: TempDir,
}

impl Osgi {
    /// `framework` is "felix" or "equinox". `text-1.0` is installed as "text", and then `till-1.0` as "till".
    pub fn start(jdk: Jdk, framework: &str, options: &[&str]) -> Osgi {
        let mut osgi = Osgi::empty(jdk, framework, options);
        osgi.install("text", "text-1.0").install("till", "till-1.0");
        osgi
    }

    pub fn empty(jdk: Jdk, framework: &str, options: &[&str]) -> Osgi {
        let storage = scratch();
        let class_path = format!("{}:{}/*", harness("osgi/host.jar"), cached(framework));
        let host =
            Host::start(jdk.java().args(options).args(["-cp", &class_path, "host.OsgiHost"]).arg(storage.path()));
        Osgi { host, _storage: storage }
    }

    #[track_caller]
    pub fn install(&mut self, location: &str, content: &str) -> &mut Osgi {
        self.tell(&["install", location, &bundle(content)])
    }

    /// Importers keep the old revision until a refresh.
    #[track_caller]
    pub fn update(&mut self, location: &str, content: &str) -> &mut Osgi {
        self.tell(&["update", location, &bundle(content)])
    }

    #[track_caller]
    pub fn uninstall(&mut self, location: &str) -> &mut Osgi {
        self.tell(&["uninstall", location])
    }

    /// Drops old revisions, and wires their importers anew.
    #[track_caller]
    pub fn refresh(&mut self) -> &mut Osgi {
        self.tell(&["refresh"])
    }

    /// Wires one bundle anew, with a new loader for the same revision.
    #[track_caller]
    pub fn refresh_bundle(&mut self, location: &str) -> &mut Osgi {
        self.tell(&["refresh", location])
    }

    #[track_caller]
    fn tell(&mut self, words: &[&str]) -> &mut Osgi {
        self.host.tell(words);
        self
    }
}

impl Server for Osgi {
    fn pid(&self) -> u32 {
        self.host.pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        self.host.ask(&["run", action, argument])
    }

    fn start_redeploy(&mut self) {
        self.update("till", "till-1.0").refresh();
    }
}

fn bundle(content: &str) -> String {
    harness(&format!("osgi/{content}.jar"))
}
