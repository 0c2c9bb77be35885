//! Debian's Prometheus and Alertmanager on loopback, with the shipped rules and a webhook.

use std::process::Command;
use std::sync::{Arc, Mutex};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::support::*;

pub struct Monitoring {
    webhook: Webhook,
    port: u16,
    _servers: [Process; 2],
    _folder: tempfile::TempDir,
}

pub fn shipped(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The shipped rules, with each wait in seconds for minutes.
fn hastened_rules() -> String {
    let hasten = |line: &str| match line.split_once("for: ") {
        Some((key, wait)) if matches!(key.trim(), "" | "keep_firing_") => {
            format!("{key}for: {}s\n", wait.strip_suffix('m').expect("a wait in minutes"))
        }
        _ => format!("{line}\n"),
    };
    shipped("deploy/prometheus/alerts.yml").lines().map(hasten).collect()
}

/// Debian's build reads its templates from `/usr/share` and nowhere else, so it gets a view of its own.
fn alertmanager() -> Command {
    let mut command = Command::new("unshare");
    let script = r#"mount --bind "$0/share" /usr/share && exec "$0/bin/prometheus-alertmanager" "$@""#;
    command.args(["--map-root-user", "--mount", "sh", "-c", script, &cached("alertmanager")]);
    command.args(["--cluster.listen-address=", "--storage.path=silences"]);
    command
}

fn prometheus() -> Command {
    let mut command = Command::new(cached("prometheus/prometheus"));
    command.args(["--storage.tsdb.path=samples", "--rules.alert.resend-delay=1s"]);
    command
}

fn listening(command: &mut Command) -> (Process, u16) {
    let process = Process::start(command.args(["--config.file=config.yml", "--web.listen-address=127.0.0.1:0"]));
    let port = process.await_output("msg=\"Listening on\" address=127.0.0.1:").parse().unwrap();
    (process, port)
}

impl Monitoring {
    pub fn of(daemon: &Daemon) -> Monitoring {
        let (folder, webhook) = (scratch(), Webhook::start());
        let write = |name: &str, content: String| std::fs::write(folder.path().join(name), content).unwrap();

        let routes = json!({
            "route": {"receiver": "test", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "test", "webhook_configs": [{"url": format!("http://{}/", webhook.server.server_addr())}]}],
        });
        write("config.yml", routes.to_string());
        let (alertmanager, alertmanager_port) = listening(alertmanager().current_dir(&folder));

        let daemon_port = daemon.process.as_ref().unwrap().await_output("http://127.0.0.1:");
        let target = |port: u16| json!([{"targets": [format!("127.0.0.1:{port}")]}]);
        let scrapes = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yml"],
            "alerting": {"alertmanagers": [{"static_configs": target(alertmanager_port)}]},
            "scrape_configs": [{"job_name": "hosts", "static_configs": target(daemon_port.trim_end_matches("/metrics").parse().unwrap())}],
        });
        write("config.yml", scrapes.to_string());
        write("rules.yml", hastened_rules());
        let (prometheus, port) = listening(prometheus().current_dir(&folder));
        prometheus.await_output("Server is ready");
        Monitoring { webhook, port, _servers: [prometheus, alertmanager], _folder: folder }
    }

    /// The `data` of an answer from Prometheus' HTTP API.
    #[track_caller]
    pub fn api(&self, path: &str, parameters: &[(&str, &str)]) -> Value {
        let pair = |(name, value): &(&str, &str)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
        let query = parameters.iter().map(pair).collect::<Vec<_>>().join("&");
        let mut answer: Value = serde_json::from_str(&http_get(self.port, &format!("/api/v1/{path}?{query}"))).unwrap();
        assert_eq!(answer["status"], "success", "{parameters:?}: {answer}");
        answer["data"].take()
    }

    #[track_caller]
    pub fn await_series(&self, query: &str) {
        eventually(query, || self.api("query", &[("query", query)])["result"].get(0).map(drop));
    }

    /// Waits for the webhook to hear that an alert is "firing" or "resolved".
    #[track_caller]
    pub fn await_alert(&self, status: &str, name: &str) -> Value {
        let is_it = |alert: &&Value| alert["status"] == status && alert["labels"]["alertname"] == name;
        eventually(&format!("{name} to be {status}"), || {
            self.webhook.alerts.lock().unwrap().iter().find(is_it).cloned()
        })
    }

    /// Every alert that the webhook has heard of, as "name jvm".
    pub fn raised(&self) -> Vec<String> {
        let describe = |alert: &Value| {
            let label = |name: &str| alert["labels"][name].as_str().unwrap_or("-");
            format!("{} {}", label("alertname"), label("jvm"))
        };
        let mut raised: Vec<_> = self.webhook.alerts.lock().unwrap().iter().map(describe).collect();
        raised.sort();
        raised.dedup();
        raised
    }
}

struct Webhook {
    server: Arc<tiny_http::Server>,
    alerts: Arc<Mutex<Vec<Value>>>,
}

impl Webhook {
    fn start() -> Webhook {
        let webhook =
            Webhook { server: tiny_http::Server::http("127.0.0.1:0").unwrap().into(), alerts: Arc::default() };
        let (server, alerts) = (webhook.server.clone(), webhook.alerts.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let message: Value = serde_json::from_reader(request.as_reader()).unwrap();
                alerts.lock().unwrap().extend(message["alerts"].as_array().unwrap().iter().cloned());
                // Alertmanager may have been stopped meanwhile.
                let _ = request.respond(tiny_http::Response::empty(200));
            }
        });
        webhook
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
