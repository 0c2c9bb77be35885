//! What must hold on every server. Each server's own tests are in a file beside this.

mod boot;
mod jboss;
mod jetty;
mod liberty;
mod osgi;
mod tomcat;
mod unknown;

use crate::support::*;

/// The JDKs of this run that a server can start on.
fn jdks_from(oldest: u32) -> impl Iterator<Item = Jdk> {
    feature_jdks().filter(move |jdk| jdk.0 >= oldest)
}

/// The generations of a name that have not been collected, oldest first.
fn generations<'j>(jvm: &'j Value, name: &str) -> Vec<&'j Value> {
    matching(&jvm["loaders"], "name", name).into_iter().filter(|loader| loader["state"] != "collected").collect()
}

#[track_caller]
fn running<'j>(jvm: &'j Value, name: &str) -> &'j Value {
    let running: Vec<_> = generations(jvm, name).into_iter().filter(|loader| loader["state"] == "running").collect();
    assert_eq!(running.len(), 1, "{name} in {:#}", jvm["loaders"]);
    running[0]
}

/// The findings of a kind above `info`.
fn alarms<'j>(jvm: &'j Value, kind: &str) -> Vec<&'j Value> {
    matching(&jvm["findings"], "kind", kind).into_iter().filter(|finding| finding["severity"] != "info").collect()
}

#[track_caller]
fn alarm<'j>(jvm: &'j Value, kind: &str) -> &'j Value {
    let found = alarms(jvm, kind);
    assert_eq!(found.len(), 1, "{kind} in {:#}", jvm["findings"]);
    found[0]
}

/// `which` names the jar that the server then takes the class from.
#[track_caller]
fn assert_gets(daemon: &Daemon, server: &mut dyn Server, name: &str, class: &str, jar: &str) {
    let predict = |server: &dyn Server| {
        let id = running(&daemon.report(server.pid()), name)["id"].clone();
        let which: Value = serde_json::from_str(&daemon.cli(&["which", class, "--json"]).stdout).unwrap();
        the(&which["jvms"][0]["classes"][0]["lookups"], "loader", id)["source"].to_string()
    };
    assert_has(predict(server), &[jar]);
    assert_has(server.call("find", class), &["found in", jar]);
    assert_has(predict(server), &[jar]);
}

/// Clean redeploys raise nothing. Then one that leaks, with a native library, gets its culprit and the server's `fix`.
fn redeploys_are_explained(daemon: &Daemon, server: &mut dyn Server, name: &str, fix: &str) {
    let (pid, library) = (server.pid(), native("libanswer.so"));
    let first = running(&daemon.check(pid), name)["generation"].as_u64().unwrap();
    for _ in 0..2 {
        server.redeploy();
        assert_no_alarm(&daemon.check(pid));
    }
    let jvm = daemon.check_deeply(pid);
    assert_no_alarm(&jvm);
    assert_eq!(jvm["agent"]["mismatches"], Value::Null);
    assert_eq!(running(&jvm, name)["generation"], first + 2);
    assert_ne!(running(&jvm, name)["class_path"], json!([]));

    assert_eq!([server.call("load", &library), server.call("pin", "")], ["loaded", "pinned"]);
    server.redeploy();
    assert_has(server.call("load", &library), &["already loaded in another classloader"]);
    let jvm = daemon.check(pid);
    println!("{}{}", daemon.cli(&["check"]).stdout, daemon.cli(&["tree"]).stdout);
    let (conflict, leak) = (alarm(&jvm, "native_conflict"), alarm(&jvm, "loader_leak"));
    assert_eq!(conflict["relation"], "predecessor");
    for (party, generation, state) in [("owner", first + 2, "stopped"), ("requester", first + 3, "running")] {
        let party = &conflict[party];
        assert_eq!(json!([party["name"], party["generation"], party["state"]]), json!([name, generation, state]));
    }
    assert_has(&conflict["fix"], &["till-poller", fix]);
    assert_eq!(leak["count"], 1);
    assert_eq!(the(&leak["holders"], "cause", "own_thread")["threads"], json!(["till-poller"]));
    let others = matching(&jvm["findings"], "severity", "info").len() + 2;
    assert_eq!(jvm["findings"].as_array().unwrap().len(), others, "{:#}", jvm["findings"]);
    daemon.lint_metrics();
}
