//! The limits on HTTP clients.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;

use crate::support::*;

fn connect(daemon: &Daemon, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", daemon.port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

/// All that comes before the daemon closes the connection.
fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    if let Err(error) = stream.read_to_string(&mut answer) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    answer
}

#[test]
fn headers_are_limited_and_nonsense_is_refused() {
    let daemon = Daemon::running();
    let start = "GET /healthz HTTP/1.0\r\nCookie: ";
    let of_length = |bytes: usize| format!("{start}{}", "a".repeat(bytes - start.len()));
    for (request, status) in [
        (of_length(32_000) + "\r\n\r\n", " 200 "),
        (of_length(32 << 10), " 431 "),
        (format!("GET /healthz HTTP/1.0\r\n{}\r\n", "A: b\r\n".repeat(101)), " 431 "),
        ("\u{16}\u{3}\u{1}\r\n\r\n".into(), " 400 "),
        ("GET / HTTP/1.0\r\n\r\n".into(), " 403 "),
    ] {
        assert_has(until_closed(connect(&daemon, &request)), &[status]);
    }
}

#[test]
fn a_client_that_stalls_in_its_request_or_after_it_is_dropped() {
    let daemon = Daemon::running();
    let endless_body = "POST /api/v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\na";
    let stalled =
        ["", "GET /healthz HTT", "GET /healthz HTTP/1.1\r\n\r\n", endless_body].map(|sent| connect(&daemon, sent));
    let statuses = stalled.map(|stream| until_closed(stream).split(' ').nth(1).unwrap_or_default().to_owned());
    assert_eq!(statuses, ["", "", "200", "401"]);
}

#[test]
fn a_client_that_does_not_read_is_dropped() {
    let daemon = Daemon::running();
    // The answers fill the system's buffers, and the requests that stay unread make the close a reset.
    let stream = connect(&daemon, &"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(2000));
    assert_eq!(daemon.get("/healthz"), "ok\n");
    assert_eq!(eventually("the reset", || stream.take_error().unwrap()).kind(), ErrorKind::ConnectionReset);
}

#[test]
fn a_scrape_waits_for_a_place_among_128_connections_and_gets_one() {
    let daemon = Daemon::running();
    let stalled: Vec<_> = (0..128).map(|_| connect(&daemon, "GET")).collect();
    assert_has(until_closed(connect(&daemon, "GET /metrics HTTP/1.0\r\n\r\n")), &["200 OK"]);
    let is_closed = |stream: &TcpStream| {
        stream.set_nonblocking(true).unwrap();
        matches!(stream.peek(&mut [0]), Ok(0))
    };
    assert!(stalled.iter().any(is_closed), "the scrape was served beside 128 others");
}

#[test]
fn queries_for_a_frozen_jvm_are_limited_and_leave_the_metrics_alone() {
    let daemon = Daemon::running();
    let (api, host) = (Api::of(&daemon), Host::natives(Jdk(17), &[&daemon.agent("name=frozen")]));
    daemon.report(host.pid());
    host.process.signal(Signal::STOP);
    let request =
        format!("GET /api/v1/report HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n", api.token);
    let mut waiting: Vec<_> = (0..31).map(|_| connect(&daemon, &request)).collect();
    let status = || api.call("GET", "report?catch_up=false").status();
    eventually("a refusal", || {
        waiting.push(connect(&daemon, &request));
        (status() == 503).then_some(())
    });
    assert_eq!(daemon.metrics()["agent_connected{jvm=\"frozen\"}"], 1.0);
    drop(waiting);
    eventually("room again", || (status() == 200).then_some(()));
}
