//! Peers on the daemon's socket that send too much, too little or rubbish. `web_limits.rs` has HTTP.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};

use loaderwatch_protocol::facts::{Fact, Key, Library, Loader};
use loaderwatch_protocol::frame::{MAX_FRAME, Speaker};
use loaderwatch_protocol::messages::{FromAgent, FromDaemon};

use super::fake_agent::{FakeAgent, frames, loader, report};
use super::{assert_watched, troubled};
use crate::support::*;

/// A JVM's quarter of 16 MB, at 1 KB each, less its greeting.
const MOST_LOADERS: usize = 4095;

fn small_daemon() -> Daemon {
    let mut daemon = Daemon::absent();
    daemon.start_with(&["--memory", "16"]);
    daemon
}

/// A real JVM is served in full, and the daemon has never been larger than this.
#[track_caller]
fn assert_unharmed(daemon: &Daemon, megabytes: u64) {
    assert_watched(daemon, &mut troubled(Jdk(17), &[&daemon.agent("")]));
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.process.as_ref().unwrap().pid())).unwrap();
    let peak: u64 = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak < megabytes << 10, "the daemon took {peak} KB");
}

fn loaders(jvm: &Value) -> usize {
    jvm["loaders"].as_array().unwrap().len()
}

fn connect(daemon: &Daemon, sent: &[u8]) -> UnixStream {
    let mut stream = UnixStream::connect(daemon.socket()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    // It fails if the daemon has hung up already.
    let _ = stream.write_all(sent);
    stream
}

#[track_caller]
fn assert_closed(mut stream: UnixStream) {
    if let Err(error) = stream.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

/// Runs `work` while `noise` repeats.
fn amid(mut noise: impl FnMut() + Send, work: impl FnOnce() + Send) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                noise();
            }
        });
        let outcome = scope.spawn(work).join();
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

/// Quicker to make than whole ones, so that the daemon is the slower side.
fn bare_loaders(ids: std::ops::Range<u32>) -> Vec<u8> {
    let frame = |id: u32| [&b"\x17\0\0\0\x81\xa4Fact\x81\xa6Loader\x81\xa2id\xce"[..], &id.to_be_bytes()].concat();
    ids.flat_map(frame).collect()
}

#[test]
fn endless_facts_fill_only_their_own_jvms_share_and_the_report_says_so() {
    let daemon = small_daemon();
    let noisy = FakeAgent::connect(&daemon, "noisy", 1, 1).sync([]);
    assert!(noisy.write(&bare_loaders(0..300_000)));
    let check = daemon.cli(&["check", "noisy"]);
    assert_has(&check.stdout, &["not watched", "the daemon has no room"]);
    assert_eq!((check.status, loaders(&report(&daemon, "noisy").unwrap())), (2, MOST_LOADERS));
    assert_eq!(daemon.metrics()["agent_part_failed{jvm=\"noisy\",part=\"facts\"}"], 1.0);

    let (more, daemon) = (bare_loaders(0..10_000), &daemon);
    amid(move || assert!(noisy.write(&more)), || assert_unharmed(daemon, 96));
}

#[test]
fn a_real_jvm_that_outgrew_its_share_is_exact_again_once_it_has_shrunk() {
    let daemon = small_daemon();
    for jdk in feature_jdks() {
        // Nothing is collected until the test says so.
        let roomy = ["-Xmn256m", "-XX:+UseSerialGC", "-XX:MetaspaceSize=256m"];
        let mut host = troubled(jdk, &[&roomy[..], &[&daemon.agent("")]].concat());
        host.tell(&["call", "faults", "faults.Doomed", "churn", "6000"]);
        assert_has(&daemon.report(host.pid())["agent"]["parts"]["facts"], &["no room"]);
        // This loader finds no room, and never changes again.
        host.tell(&["open", "late", &native("plugin.jar")]).tell(&["classes", "late", "1", "7"]);
        assert!(matching(&daemon.report(host.pid())["loaders"], "class", "host.ClassFactory").is_empty());
        let jvm = eventually("the refill", || {
            host.ask(&["collect"]);
            Some(daemon.report(host.pid())).filter(|jvm| jvm["agent"]["parts"]["facts"].is_null())
        });
        assert_eq!(the(&jvm["loaders"], "class", "host.ClassFactory")["classes"], 7);
        assert_watched(&daemon, &mut host);
    }
}

#[test]
fn a_peer_that_never_finishes_its_first_facts_is_closed() {
    let daemon = small_daemon();
    let endless = FakeAgent::connect(&daemon, "endless", 1, 1);
    assert!(endless.write(&bare_loaders(0..300_000)));
    assert_unharmed(&daemon, 96);
    // It is never silent for long, so only a limit on the whole can end it.
    eventually("the daemon to hang up", || (!endless.say([loader(1)])).then_some(()));
    assert_eq!(report(&daemon, "endless"), None);
}

#[test]
fn jvms_that_fill_their_share_and_end_leave_room() {
    let daemon = small_daemon();
    for instance in 0..8 {
        let name = format!("full{instance}");
        let agent = FakeAgent::connect(&daemon, &name, instance, 1);
        agent.write(&bare_loaders(0..5000));
        agent.sync([]).say([FromAgent::Bye]);
        let jvm = eventually("the exit", || report(&daemon, &name).filter(|jvm| jvm["status"] == "exited"));
        assert_eq!(loaders(&jvm), MOST_LOADERS);
    }
    assert_eq!(report(&daemon, "full6"), None);
    assert_unharmed(&daemon, 96);
}

#[test]
fn huge_strings_and_frames_that_swell_are_kept_out() {
    let daemon = small_daemon();
    let huge = |megabytes: usize| Some("x".repeat(megabytes << 20));
    let agent = FakeAgent::connect(&daemon, &huge(1).unwrap(), 1, 1).sync([loader(1)]);
    let outsized =
        [Loader { id: 2, name: huge(15), ..Loader::default() }, Loader { id: 3, app: huge(1), ..Loader::default() }];
    agent.say(outsized.map(|loader| FromAgent::Fact(Fact::Loader(loader))));
    agent.say([FromAgent::Forget(Key::Loader(2))]);
    let jvm = report(&daemon, &"x".repeat(200)).unwrap();
    assert_has(&jvm["agent"]["parts"]["facts"], &["no room"]);
    assert_eq!(loaders(&jvm), 1);
    assert!(daemon.get("/metrics").len() < 100_000);

    // Each byte is a whole class event, so this would decode to a gigabyte.
    const EVENTS: u32 = 15 << 20;
    let start = b"\x81\xa7Classes\x82\xa7request\xc0\xa6events\xdd";
    let length = (start.len() as u32 + 4 + EVENTS).to_le_bytes();
    agent.write(&[&length[..], start, &EVENTS.to_be_bytes(), &vec![0x80; EVENTS as usize]].concat());
    while let Some(heard) = agent.hear() {
        assert_eq!(heard, FromDaemon::Resend);
    }
    assert_unharmed(&daemon, 128);
}

#[test]
fn applications_times_libraries_do_not_make_endless_series() {
    let daemon = Daemon::running();
    let app = |id| Fact::Loader(Loader { id, app: Some(format!("/app{id}")), ..Loader::default() });
    let library = |id| Fact::Library(Library { id, path: format!("/lib{id}.so"), ..Library::default() });
    let facts = (0..5000).flat_map(|id| [app(id), library(id)]).map(FromAgent::Fact);
    let _agent = FakeAgent::connect(&daemon, "wide", 1, 1).sync(facts);
    let metrics = daemon.metrics();
    assert!(metrics.len() < 20_000, "{}", metrics.len());
    assert_eq!(metrics["agent_part_failed{jvm=\"wide\",part=\"facts\"}"], 1.0);
}

#[test]
fn rubbish_oversized_frames_and_stalled_peers_are_closed() {
    let daemon = small_daemon();
    let oversized = (MAX_FRAME as u32 + 1).to_le_bytes();
    let mut speeches = vec![Vec::new(), b"LWAT".to_vec(), b"GET / HTTP/1.1\r\n\r\n".to_vec()];
    for speaker in [Speaker::Agent, Speaker::Client].map(|speaker| &speaker.preamble()[..]) {
        speeches.push([speaker, &oversized].concat());
        speeches.push([speaker, &100u32.to_le_bytes(), b"cut short"].concat());
        speeches.push([speaker, &3u32.to_le_bytes(), &[0xc1; 3]].concat());
        speeches.push([speaker, &frames([FromAgent::Synced])].concat());
    }
    let peers: Vec<_> = speeches.iter().map(|speech| connect(&daemon, speech)).collect();
    assert_unharmed(&daemon, 64);
    peers.into_iter().for_each(assert_closed);
}

#[test]
fn large_frames_take_turns() {
    let daemon = small_daemon();
    let nearly_whole =
        [&Speaker::Agent.preamble()[..], &(MAX_FRAME as u32).to_le_bytes(), &vec![0; MAX_FRAME - 1]].concat();
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| assert_closed(connect(&daemon, &nearly_whole)));
        }
    });
    // All at once would take 192 MB.
    assert_unharmed(&daemon, 128);
}

#[test]
fn one_process_cannot_take_all_connections() {
    let daemon = small_daemon();
    let admitted = |instance| {
        let agent = FakeAgent::connect(&daemon, "crowd", instance, 1);
        agent.say([FromAgent::Synced]);
        agent.hear().map(|_| agent)
    };
    let crowd: Vec<_> = (0..1100).filter_map(admitted).collect();
    assert_eq!(crowd.len(), 16);
    assert_unharmed(&daemon, 64);
}
