//! Each mistake gets its cause and the next step.

use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

#[track_caller]
fn assert_trouble(outcome: Outcome, parts: &[&str]) {
    assert_eq!(outcome.status, 2, "{outcome:?}");
    assert_has(outcome.stderr, parts);
}

#[test]
fn no_daemon_a_stale_socket_and_an_unknown_jvm() {
    let mut daemon = Daemon::absent();
    assert_trouble(daemon.cli(&["check"]), &["no such socket", "loaderwatch serve"]);
    daemon.start();
    daemon.kill();
    assert_trouble(daemon.cli(&["jvms"]), &["nothing listens there", "loaderwatch serve"]);
    daemon.start();
    assert_trouble(daemon.cli(&["check"]), &["no JVM to check", "-agentpath"]);
    let host = Host::natives(Jdk(17), &[&daemon.agent("name=shop")]);
    daemon.report(host.pid());
    assert_trouble(daemon.cli(&["tree", "shpo"]), &["no JVM \"shpo\"", "It knows shop"]);

    daemon.signal(Signal::TERM);
    assert_eq!(daemon.process.as_mut().unwrap().wait(), 0);
    assert!(!std::path::Path::new(&daemon.socket()).exists());
}

#[test]
fn a_daemon_does_not_take_what_is_in_use() {
    let (daemon, other) = (Daemon::running(), Daemon::absent());
    assert_trouble(daemon.cli(&["serve", "--listen", "127.0.0.1:0"]), &["another daemon", "--socket"]);
    assert_eq!(daemon.cli(&["jvms"]).status, 0);

    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    assert_trouble(
        other.cli(&["serve", "--listen", &port.local_addr().unwrap().to_string()]),
        &["port is in use", "--listen"],
    );

    std::fs::write(other.socket(), "precious").unwrap();
    assert_trouble(other.cli(&["serve", "--listen", "127.0.0.1:0"]), &["is not a socket"]);
    assert_eq!(std::fs::read_to_string(other.socket()).unwrap(), "precious");

    let long = format!("/tmp/{}", "x".repeat(120));
    assert_trouble(outcome(&mut loaderwatch(&["serve", "--socket", &long])), &["107 bytes"]);
}

#[test]
fn peers_that_speak_something_else_do_no_harm() {
    let mut daemon = Daemon::absent();
    let stranger = UnixListener::bind(daemon.socket()).unwrap();
    let answer_once = || _ = stranger.accept().unwrap().0.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    std::thread::scope(|scope| {
        scope.spawn(answer_once);
        assert_trouble(daemon.cli(&["jvms"]), &["not a loaderwatch daemon"]);
    });
    let mut host = Host::natives(Jdk(17), &[&daemon.agent("")]);
    answer_once();
    drop(stranger);

    daemon.start();
    for rubbish in [&b"GET / HTTP/1.0\r\n\r\n"[..], b"LWATCH:A\xff\xff\xff\xff"] {
        UnixStream::connect(daemon.socket()).unwrap().write_all(rubbish).unwrap();
    }
    let log = daemon.process.as_ref().unwrap();
    log.await_output("does not speak the loaderwatch protoco");
    log.await_output("over the limit");
    finding(&daemon.report(host.reload_conflict().pid()), "native_conflict");
    assert_eq!(daemon.get("/healthz"), "ok\n");
}

#[test]
fn every_command_has_text_json_and_colour_on_a_terminal_only() {
    let daemon = Daemon::running();
    let mut host = Host::natives(Jdk(17), &[&daemon.agent("name=shop")]);
    daemon.report(host.reload_conflict().pid());
    for (command, part) in [
        ("check", "its predecessor still owns it"),
        ("jvms", "shop"),
        ("tree", "owns libanswer.so"),
        ("libs", "generation 1, stopped"),
        ("events", "native_conflict"),
    ] {
        let piped = daemon.cli(&[command]).stdout;
        assert_has(&piped, &[part]);
        assert!(!piped.contains('\x1b'));
        let json = daemon.cli(&[command, "--json"]).stdout;
        assert!(serde_json::Deserializer::from_str(&json).into_iter::<Value>().all(|value| value.unwrap().is_object()));
        assert_has(json, &["\"shop\""]);
    }
    let line = format!("'{}' check --socket '{}'", built("release/loaderwatch"), daemon.socket());
    let mut terminal = Command::new("script");
    terminal.args(["--quiet", "--command", &line, "/dev/null"]).env("TERM", "xterm").env_remove("NO_COLOR");
    assert_has(outcome(&mut terminal).stdout, &["\x1b[31merror"]);
}

#[test]
fn show_reads_a_report_however_it_was_saved() {
    let (folder, saved) = (scratch(), include_str!("../reports/schema-1.json"));
    let show = |bytes: &[u8]| {
        let path = folder.path().join("보고서 1.json");
        std::fs::write(&path, bytes).unwrap();
        outcome(&mut loaderwatch(&["show", &text(&path)]))
    };
    let clean = show(saved.as_bytes()).stdout;
    assert_has(
        &clean,
        &["error  /vision cannot load libopencv_java490.so", "com.acme.Vision.<clinit>", "JniLifecycleListener"],
    );
    let windows = format!("\u{feff}{}", saved.replace('\n', "\r\n"));
    assert_eq!(show(windows.as_bytes()).stdout, clean);
    assert_eq!(show(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).stdout, clean);

    assert_trouble(show(&saved.as_bytes()[..500]), &["is not a report", "line"]);
    assert_trouble(show(b"{}"), &["is not a report", "schema"]);
    assert_trouble(show(br#"{"schema": 2, "jvms": {}}"#), &["schema 2", "Upgrade"]);
}

#[test]
fn the_embedded_agent_works_from_a_path_with_spaces() {
    let (daemon, home) = (Daemon::running(), scratch());
    let data = home.path().join("내 자료");
    let path = outcome(loaderwatch(&["agent-path"]).env("XDG_DATA_HOME", &data)).stdout;
    assert!(path.starts_with(&text(&data)), "{path}");
    for jdk in every_jdk() {
        let mut host = Host::natives(jdk, &[&format!("-agentpath:{}=socket={}", path.trim_end(), daemon.socket())]);
        finding(&daemon.report(host.reload_conflict().pid()), "native_conflict");
        let run = outcome(
            loaderwatch(&["run", "--"]).arg(jdk.java().get_program()).arg("-version").env("XDG_DATA_HOME", &data),
        );
        assert_has(run.stderr, &["no findings in 1 JVM"]);
    }
}
