//! Headless Chromium, driven as a user would through WebDriver.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::web::send;
use super::{Process, Value, eventually, json, scratch};

/// WebDriver's codes for keys that have no character.
pub mod key {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const END: &str = "\u{e010}";
    pub const HOME: &str = "\u{e011}";
    pub const LEFT: &str = "\u{e012}";
    pub const RIGHT: &str = "\u{e014}";
    pub const DOWN: &str = "\u{e015}";
}

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --window-size=1360,900";

pub struct Browser {
    session: String,
    _driver: Process,
    /// Holds its profile and its downloads.
    pub folder: TempDir,
}

fn on_path(names: &[&str]) -> PathBuf {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let mut candidates = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    candidates
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("{} is not on the PATH: install chromium and chromium-driver", names[0]))
}

fn post(url: &str, body: &Value) -> Result<Value, Value> {
    let response = send("POST", url, &[("Content-Type", "application/json")], &body.to_string()).unwrap();
    let value = serde_json::from_str::<Value>(response.body()).unwrap()["value"].take();
    if response.status() == 200 { Ok(value) } else { Err(value) }
}

/// It takes a port that is free for IPv6, and gives up if the same one is in use for IPv4.
fn start_driver(folder: &TempDir) -> Option<Process> {
    let driver = Process::start(Command::new(on_path(&["chromedriver"])).arg("--port=0").env("TMPDIR", folder.path()));
    let has_said = |words| driver.output().contains(words);
    let has_started = eventually("chromedriver", || match has_said("started successfully") {
        true => Some(true),
        false => has_said("port not available").then_some(false),
    });
    has_started.then_some(driver)
}

impl Browser {
    pub fn at(url: &str) -> Browser {
        let folder = scratch();
        let driver = (0..5).find_map(|_| start_driver(&folder)).expect("chromedriver finds a port");
        let port = driver.await_output("started successfully on port ");
        let mut flags: Vec<_> = FLAGS.split(' ').collect();
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({
            "binary": on_path(&["chromium", "chromium-browser", "google-chrome"]),
            "args": flags,
            "prefs": {"download.default_directory": folder.path()},
        });
        let wishes = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}, "timeouts": {"script": 90_000}});
        let sessions = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
        let started = post(&sessions, &json!({"capabilities": {"alwaysMatch": wishes}})).unwrap();
        let session = format!("{sessions}/{}", started["sessionId"].as_str().unwrap());
        let browser = Browser { session, _driver: driver, folder };
        browser.open(url);
        browser
    }

    #[track_caller]
    fn command(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), &body).unwrap()
    }

    /// Loads it anew, even if only the fragment differs.
    pub fn open(&self, url: &str) -> &Browser {
        for url in ["about:blank", url] {
            self.command("url", json!({"url": url}));
        }
        self
    }

    /// The value of an expression, or of the promise that it gives.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.command("goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts = format!("[...document.querySelectorAll({})].map(each => each.textContent)", json!(selector));
        serde_json::from_value(self.evaluate(&texts)).unwrap()
    }

    /// Waits until an element of this kind has the text.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) -> &Browser {
        let has_it = || self.texts(selector).iter().any(|shown| shown.contains(text)).then_some(());
        eventually(&format!("{text:?} in {selector}"), has_it);
        self
    }

    /// Waits until an expression is true.
    #[track_caller]
    pub fn until(&self, expression: &str) -> &Browser {
        eventually(expression, || (self.evaluate(expression) == true).then_some(()));
        self
    }

    /// Clicks the first element of this kind that has the text, once there is one.
    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) -> &Browser {
        let find = format!(
            "[...document.querySelectorAll({})].find(each => each.textContent.includes({}))",
            json!(selector),
            json!(text)
        );
        eventually(&format!("a click on {text:?} in {selector}"), || {
            let element = self.evaluate(&find);
            let id = element.as_object()?.values().next()?.as_str()?;
            post(&format!("{}/element/{id}/click", self.session), &json!({})).ok()
        });
        self
    }

    pub fn press(&self, keys: &str) -> &Browser {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.command(
            "actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(strokes)}]}),
        );
        self
    }

    /// No script has failed, and the content security policy has had nothing to refuse.
    #[track_caller]
    pub fn assert_clean_console(&self) {
        assert_eq!(self.command("se/log", json!({"type": "browser"})), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let page = json!({"script": "return `${location.href}\\n${document.body.innerText}`", "args": []});
            for (path, body) in [("execute/sync", page), ("se/log", json!({"type": "browser"}))] {
                let seen = send("POST", &format!("{}/{path}", self.session), &[], &body.to_string());
                println!("--- browser\n{:.4000}", seen.map(|seen| seen.into_body()).unwrap_or_default());
            }
        }
        // Chromium would outlive its driver.
        let _ = send("DELETE", &self.session, &[], "");
    }
}
