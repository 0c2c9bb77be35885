//! Loaders that the built-in table does not have, and a JVM that lacks some hooks.

use super::*;

const FILE: &str = r#"
[[server]]
id = "shelf"
fix.share_library = "put {jar} on the top shelf"

[[loader]]
class = "host.PluginLoader"
server = "shelf"
role = "Deployment"
name = "plugin.id"
stopped = { path = "plugin.state", is = ["DISABLED", "REMOVED"] }
class_path = "jars[]"
"#;

/// A plug-in host with a loader of its own.
struct Plugins(Host);

impl Plugins {
    fn start(jdk: Jdk, options: &[&str]) -> Plugins {
        let mut command = jdk.java();
        Plugins(Host::start(command.args(options).args([
            "-cp",
            &harness("till/plugins.jar"),
            "host.PluginHost",
            &harness("till/till.jar"),
        ])))
    }
}

impl Server for Plugins {
    fn pid(&self) -> u32 {
        self.0.pid()
    }

    fn call(&mut self, action: &str, argument: &str) -> String {
        self.0.ask(&[action, argument])
    }

    fn start_redeploy(&mut self) {
        self.0.tell(&["reload"]);
    }
}

fn file_with(daemon: &Daemon, content: &str) -> String {
    let path = daemon.path("내 로더.toml");
    std::fs::write(&path, content).unwrap();
    text(&path)
}

#[test]
fn a_described_loader_is_understood_like_any_other() {
    for jdk in feature_jdks() {
        let daemon = Daemon::running();
        let file = file_with(&daemon, &format!("\u{feff}{}", FILE.replace('\n', "\r\n")));
        let mut host = Plugins::start(jdk, &[&daemon.agent(&format!("loaders={file}"))]);
        host.await_deployment_after("");
        assert_gets(&daemon, &mut host, "till", "com.acme.Till", "till.jar");
        redeploys_are_explained(&daemon, &mut host, "till", "on the top shelf");
    }
}

#[test]
fn a_mistake_in_the_file_gets_its_line_and_cause() {
    let daemon = Daemon::running();
    let file = file_with(&daemon, &FILE.replace("stopped =", "stoped ="));
    let told = format!("{file}, line 11: unknown field `stoped`");
    let start = outcome(Jdk(17).java().args([&agent(&format!("loaders={file}")), "-version"]));
    let run = outcome(&mut loaderwatch(&["run", "--loaders", &file, "--", "true"]));
    assert!(start.status != 0 && run.status == 2);
    [start, run].iter().for_each(|refusal| assert_has(&refusal.stderr, &[&told]));

    // Only a running loader can tell that a field is not there.
    let file = file_with(&daemon, &FILE.replace("plugin.state", "plugin.status"));
    let mut host = Plugins::start(Jdk(17), &[&daemon.agent(&format!("loaders={file}"))]);
    host.await_deployment_after("");
    daemon.report(host.pid());
    let told = format!("not watched  `stopped` of {file}, line 6: host.PluginLoader$Plugin has no field status");
    assert_has(daemon.cli(&["check"]).stdout, &[&told, "no findings in what is watched"]);
}

#[test]
fn generations_of_an_unknown_loader_are_noticed_only_if_they_pile_up() {
    for jdk in feature_jdks() {
        let daemon = Daemon::running();
        let mut host = Plugins::start(jdk, &[&daemon.agent("")]);
        (0..30).for_each(|_| host.redeploy());
        assert_eq!(daemon.check(host.pid())["findings"], json!([]));

        let mut host = Plugins::start(jdk, &[&daemon.agent("name=leaky")]);
        let mut leak = |generations| {
            for _ in 0..generations {
                assert_eq!(host.call("pin", ""), "pinned");
                host.redeploy();
            }
            host.pid()
        };
        assert_eq!(finding(&daemon.check(leak(5)), "loader_leak")["severity"], "info");
        let pid = leak(6);
        daemon.await_metric("findings{jvm=\"leaky\",kind=\"loader_leak\",severity=\"warning\"}", 1.0);
        let jvm = daemon.check(pid);
        let pile = alarm(&jvm, "loader_leak");
        assert_has(&pile["summary"], &["PluginLoader [", "piles up", "till-poller", "12 generations are alive"]);
        assert_eq!(json!([pile["verdict"], pile["loader"]["state"]]), json!(["piling_up", "running"]));
    }
}

#[test]
fn without_what_openj9_lacks_the_rest_works_and_the_report_says_so() {
    for jdk in every_jdk() {
        let daemon = Daemon::running();
        let option = format!("-agentpath:{}=socket={}", built("faults/debug/libloaderwatch_agent.so"), daemon.socket());
        let mut host = Host::start(Host::natives_command(jdk, &[&option]).env("LOADERWATCH_OPENJ9", "1"));
        let jvm = daemon.check(host.reload_conflict().pid());
        assert_eq!(matching(&jvm["loaders"], "state", "stopped").len(), 1);
        let check = daemon.cli(&["check"]);
        assert_has(&check.stdout, &["not watched  loader leaks", "not watched  linkage errors", "OpenJ9"]);
        if jdk >= Jdk(17) {
            assert_eq!(finding(&jvm, "native_conflict")["relation"], "predecessor");
        } else {
            assert_has(&check.stdout, &["not watched  native libraries", "no findings in what is watched"]);
            assert_eq!(check.status, 0);
        }
        assert!(
            daemon.metrics().iter().all(|(series, value)| !series.starts_with("agent_part_failed") || *value == 0.0)
        );
    }
}
