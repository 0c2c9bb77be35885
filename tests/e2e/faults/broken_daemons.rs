//! The daemon dies, or what listens in its place talks rubbish. `daemon.rs` and `guest.rs` have late and frozen ones.

use std::io::{Read, Write};
use std::os::unix::net::UnixListener;

use loaderwatch_protocol::frame::Speaker;

use super::{assert_watched, trouble, troubled};
use crate::support::*;

#[test]
fn cut_frames_and_rubbish_from_the_daemon() {
    let greeting = &Speaker::Daemon.preamble()[..];
    let speeches = [
        [greeting, &100u32.to_le_bytes(), b"cut short"].concat(),
        [greeting, &u32::MAX.to_le_bytes()].concat(),
        [greeting, &4u32.to_le_bytes(), &[0xc1, 0xff, 0xdd, 0]].concat(),
        b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec(),
    ];
    for jdk in feature_jdks() {
        let mut daemon = Daemon::absent();
        let impostor = UnixListener::bind(daemon.socket()).unwrap();
        impostor.set_nonblocking(true).unwrap();
        let mut host = troubled(jdk, &[&daemon.agent("")]);
        // Its facts are then more than the socket's buffer takes, so each end comes in the middle of a write.
        host.tell(&["race", "2000"]);
        for speech in &speeches {
            let (mut stream, _) = eventually("the agent", || impostor.accept().ok());
            stream.read_exact(&mut [0; 21]).unwrap();
            stream.write_all(speech).unwrap();
            trouble(&mut host, "define", "100");
        }
        drop(impostor);
        daemon.start();
        assert_watched(&daemon, &mut host);
        assert_eq!(matching(&daemon.report(host.pid())["loaders"], "class", "host.ClassFactory").len(), 2000);
        assert_eq!(host.process.finish(), 0);
    }
}

#[test]
fn the_daemon_is_killed_again_and_again_while_classes_load() {
    for jdk in feature_jdks() {
        let mut daemon = Daemon::running();
        let mut host = troubled(jdk, &[&daemon.agent("name=busy")]);
        let mut descriptors = Vec::new();
        for _ in 0..6 {
            daemon.await_metric("agent_connected{jvm=\"busy\"}", 1.0);
            std::thread::scope(|scope| {
                scope.spawn(|| trouble(&mut host, "define", "2000"));
                daemon.kill();
            });
            daemon.start();
            descriptors.push(std::fs::read_dir(format!("/proc/{}/fd", host.pid())).unwrap().count());
        }
        // The socket may be open or not, and the JVM reads a file now and then.
        assert!(descriptors[5] <= descriptors[0] + 2, "{descriptors:?}");
        assert_watched(&daemon, &mut host);
    }
}
