//! The HTTP API: its documents, its token and its Host check.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

const ENDPOINTS: [(&str, &str); 6] = [
    ("GET", "report"),
    ("GET", "report.html"),
    ("GET", "events"),
    ("GET", "classes?name=plugin.Plugin"),
    ("GET", "revision"),
    ("POST", "check"),
];

#[test]
fn the_api_gives_the_documents_of_the_commands() {
    let daemon = Daemon::running();
    let (api, mut host) = (Api::of(&daemon), Host::natives(Jdk(17), &[&daemon.agent("name=shop")]));
    daemon.report(host.pid());
    let revision = api.json("GET", "revision");
    host.owner("one").refused("other");

    // Ages are a part of the wording, so two reports are the same only within one second.
    let report = eventually("the same report", || {
        let (printed, mut served) = (daemon.check(host.pid()), api.json("GET", "report?jvm=shop"));
        (served["schema"] == 1 && served["jvms"] == json!([printed])).then(|| served["jvms"][0].take())
    });
    assert_eq!(finding(&report, "native_conflict")["relation"], "sibling");
    assert_ne!(api.json("GET", "revision"), revision);

    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let events: Vec<_> = daemon.cli(&["events", "--json"]).stdout.lines().map(parse).collect();
    assert_eq!(api.json("GET", "events"), json!({"events": events}));
    assert_eq!(events.last().unwrap()["kind"], "native_conflict");
    let found = api.json("GET", "classes?name=plugin/Plugin.class");
    assert_eq!(found["jvms"][0]["classes"][0]["definitions"].as_array().unwrap().len(), 2);
    assert_eq!(
        found["jvms"][0]["loaders"],
        parse(&daemon.cli(&["which", "plugin.Plugin", "--json"]).stdout)["jvms"][0]["loaders"]
    );
}

#[test]
fn only_a_check_examines() {
    let daemon = Daemon::running();
    let (api, mut host) = (Api::of(&daemon), Host::leaks(Jdk(17), &[&daemon.agent("")]));
    host.deploy("ThreadLocalValue");
    let examined_at = |report: Value| report["jvms"][0]["examination"]["at"].as_str().map(str::to_owned);
    let checked = eventually("the leak", || examined_at(api.json("POST", "check")));
    assert_ne!(examined_at(api.json("POST", "check")), Some(checked));
    // The agent also examines of its own accord, but not at each request.
    eventually("two reports of one examination", || {
        (examined_at(api.json("GET", "report"))? == examined_at(api.json("GET", "report"))?).then_some(())
    });
    assert_eq!(api.call("GET", "check").status(), 405);
}

#[test]
fn a_frozen_jvm_is_said_to_be_stale_unless_it_is_left_alone() {
    let daemon = Daemon::running();
    let (api, host) = (Api::of(&daemon), Host::natives(Jdk(17), &[&daemon.agent("")]));
    daemon.report(host.pid());
    host.process.signal(Signal::STOP);
    eventually("staleness", || api.json("GET", "report")["jvms"][0]["agent"]["stale"].as_str().map(drop));
    let known = api.json("GET", "report?catch_up=false");
    assert_eq!((&known["jvms"][0]["pid"], &known["jvms"][0]["agent"]["stale"]), (&json!(host.pid()), &Value::Null));
}

#[test]
fn data_needs_a_current_token_in_its_header() {
    let mut daemon = Daemon::running();
    let api = Api::of(&daemon);
    let (token, almost) = (&api.token, format!("Bearer {}", &api.token[1..]));
    for (method, path) in ENDPOINTS {
        for headers in [
            &[][..],
            &[("Authorization", "Bearer")],
            &[("Authorization", &almost)],
            &[("Cookie", &format!("token={token}"))],
        ] {
            let refusal = api.request(method, &format!("/api/v1/{path}"), headers);
            assert_eq!(refusal.status(), 401, "{path} {headers:?}");
            assert_eq!(refusal.headers()["www-authenticate"], "Bearer");
            assert_has(refusal.body(), &["loaderwatch ui"]);
        }
        assert_eq!(api.call(method, path).status(), 200, "{path}");
    }
    assert_eq!(api.request("GET", &format!("/api/v1/report?token={token}"), &[]).status(), 401);
    assert_eq!(["/", "/metrics", "/healthz"].map(|path| api.request("GET", path, &[]).status()), [200; 3]);

    let again: Value = serde_json::from_str(&daemon.cli(&["ui", "--json"]).stdout).unwrap();
    assert_eq!(again, json!({"link": api.link, "origin": api.origin, "token": token}));
    let reset = Api::from_ui(&mut daemon.command(&["ui", "--reset"]));
    assert_eq!([&api, &reset].map(|api| api.call("GET", "report").status()), [401, 200]);
    daemon.kill();
    daemon.start();
    assert_eq!(Api { token: reset.token, ..Api::of(&daemon) }.call("GET", "report").status(), 401);
}

#[test]
#[ignore = "needs root"]
fn a_token_shows_only_what_its_user_may_see() {
    let daemon = Daemon::running();
    // The checkout may lie where other users cannot go.
    std::fs::set_permissions(daemon.folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
    for file in [built("release/loaderwatch"), built("release/libloaderwatch_agent.so"), native("host.jar")] {
        let copy = daemon.path(file.rsplit('/').next().unwrap());
        std::fs::copy(&file, &copy).unwrap();
        std::fs::set_permissions(copy, PermissionsExt::from_mode(0o755)).unwrap();
    }
    std::fs::create_dir(daemon.path("jdk")).unwrap();
    let by = |user: &str, arguments: &[&str]| {
        let script = r#"mount --bind "$0" jdk && exec setpriv --clear-groups "$@""#;
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", script, &Jdk(17).home(), "--reuid", user, "--regid", user]);
        command.args(arguments).current_dir(daemon.folder.path());
        command
    };
    let hosts = ["2001", "2002"].map(|user| {
        let agent = format!("-agentpath:./libloaderwatch_agent.so=name=of-{user},socket={}", daemon.socket());
        Host::start(&mut by(user, &["jdk/bin/java", "-XX:-UsePerfData", &agent, "-cp", "host.jar", "host.NativeHost"]))
    });
    hosts.iter().for_each(|host| drop(daemon.report(host.pid())));

    for (user, visible) in [("0", [true, true]), ("2001", [true, false]), ("2003", [false, false])] {
        let api = Api::from_ui(&mut by(user, &["./loaderwatch", "ui", "--socket", &daemon.socket()]));
        for (method, path) in ENDPOINTS.into_iter().filter(|(_, path)| *path != "revision") {
            let body = api.call(method, path).into_body();
            assert_eq!(["of-2001", "of-2002"].map(|name| body.contains(name)), visible, "{user} {path}");
        }
        let by_pid = api.call("POST", &format!("check?jvm={}", hosts[1].pid()));
        assert_eq!((by_pid.status() == 200, by_pid.body().contains("of-2002")), (visible[1], visible[1]));
    }
}

#[test]
fn a_foreign_host_gets_only_metrics_and_health() {
    let mut daemon = Daemon::absent();
    daemon.start_with(&["--allow-host", "JVMs.example"]);
    let api = Api::of(&daemon);
    let bearer = format!("Bearer {}", api.token);
    let get = |path, host| api.request("GET", path, &[("Host", host), ("Authorization", &bearer)]);
    let statuses = |host| ["/", "/api/v1/report", "/metrics", "/healthz"].map(|path| get(path, host).status());
    for host in ["localhost:8000", "[::1]:10719", "jvms.example"] {
        assert_eq!(statuses(host), [200; 4], "{host}");
    }
    for host in ["rebound.example:10719", "localhost.example", "shop-0.shop.svc.cluster.local:10719"] {
        assert_eq!(statuses(host), [403, 403, 200, 200], "{host}");
    }
    assert_has(get("/", "rebound.example").body(), &["rebound.example", "--allow-host"]);
    let wrong = daemon.cli(&["serve", "--listen", "127.0.0.1:0", "--allow-host", "https://jvms.example/"]);
    assert_eq!(wrong.status, 2);
    assert_has(wrong.stderr, &["one whole host name"]);
}

#[test]
fn answers_are_closed_to_other_sites() {
    let daemon = Daemon::running();
    let api = Api::of(&daemon);
    let preflight = api.request("OPTIONS", "/api/v1/report", &[("Origin", "http://other.example")]);
    for response in [api.request("GET", "/", &[]), api.call("GET", "report"), api.call("GET", "nothing"), preflight] {
        let headers = response.headers();
        assert_has(
            headers["content-security-policy"].to_str().unwrap(),
            &["default-src 'none'", "frame-ancestors 'none'"],
        );
        let others =
            ["x-content-type-options", "cache-control", "cross-origin-resource-policy"].map(|name| &headers[name]);
        assert_eq!(others, ["nosniff", "no-store", "same-origin"]);
        assert!(!headers.contains_key("access-control-allow-origin"));
    }
}

#[test]
fn a_bad_request_is_told_why() {
    let daemon = Daemon::running();
    let (api, host) = (Api::of(&daemon), Host::natives(Jdk(17), &[&daemon.agent("name=shop,off=classpath")]));
    daemon.report(host.pid());
    for (path, status, why) in [
        ("report?jvm=blog", 404, "It knows shop"),
        ("report?jmv=shop", 400, "unknown field `jmv`"),
        ("report?catch_up=perhaps", 400, "`true` or `false`"),
        ("classes?name=+", 400, "give a class"),
        ("classes?name=a.B", 502, "off=classpath"),
        ("reports", 404, "no such path"),
    ] {
        let response = api.call("GET", path);
        assert_eq!(response.status(), status, "{path}");
        assert_has(&serde_json::from_str::<Value>(response.body()).unwrap()["error"], &[why]);
    }
}
