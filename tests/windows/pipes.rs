//! The named pipe between agent, daemon and commands.

use std::process::Command;

use rustix::process::Signal;

use crate::support::{Host, Jdk, Process, assert_has, eventually, finding, matching, outcome};
use crate::wine::{Daemon, INSTALLED, dll, dos, in_new_loader, limited, loaderwatch, natives, natives_command};

#[test]
fn a_late_frozen_or_restarted_daemon_misses_nothing_and_sees_a_kill() {
    let mut daemon = Daemon::absent();
    assert_has(daemon.cli(&["jvms"]).stderr, &["no daemon was reached", "there is no such socket"]);
    let mut host = natives(Jdk(17), &[&daemon.agent("shop", "")]);
    for loader in ["a", "b"] {
        in_new_loader(&mut host, loader, "swallow", &dos(dll("answer.dll")));
    }
    for _ in 0..2 {
        daemon.process = None;
        eventually("the pipe to be free", || daemon.cli(&["jvms"]).stderr.contains("no such socket").then_some(()));
        daemon.start();
        finding(&daemon.check("shop"), "native_conflict");
    }

    let process = daemon.process.as_ref().unwrap();
    process.signal(Signal::STOP);
    host.tell(&["classes", "a", "2", "20000"]);
    assert_has(daemon.cli(&["jvms"]).stderr, &["does not answer"]);
    process.signal(Signal::CONT);
    assert_eq!(matching(&daemon.check("shop")["loaders"], "classes", 20_000).len(), 1);
    // Far more than a pipe's buffer, in both connections.
    assert_eq!(daemon.cli(&["events", "--classes", "--json"]).stdout.matches(r#""class":"made.Up"#).count(), 20_000);

    host.process.signal(Signal::KILL);
    eventually("the loss", || daemon.cli(&["events"]).stdout.contains("was killed").then_some(()));
}

/// One test, since there is only one of each default pipe.
#[test]
fn an_administrator_gets_the_systems_pipe_and_a_user_their_own() {
    let as_it_is: fn(Command) -> Command = |command| command;
    for (user, pipe) in
        [(limited as fn(_) -> _, r"loaderwatch-S-1-5-21-"), (as_it_is, r"ProtectedPrefix\Administrators\")]
    {
        let command = |arguments: &[&str]| user(loaderwatch(arguments));
        let serve = || command(&["serve", "--listen", "127.0.0.1:0"]);
        let daemon = Process::start(&mut serve());
        assert_has(daemon.await_output(r"listening on \\.\pipe\"), &[pipe]);
        let second = outcome(&mut serve());
        assert_eq!(second.status, 2);
        assert_has(second.stderr, &["another daemon"]);

        let agent = format!(r"-agentpath:{INSTALLED}\loaderwatch_agent.dll");
        let mut host = Host::start(&mut user(natives_command(Jdk(17), &[&agent])));
        let jvms = || outcome(&mut command(&["jvms"])).stdout;
        eventually("the JVM", || jvms().contains("NativeHost").then_some(()));
        assert_has(outcome(&mut command(&["doctor"])).stdout, &["fully watched"]);
        assert_eq!(host.process.finish(), 0);
        eventually("its exit", || jvms().contains("exited").then_some(()));
    }
}

#[test]
fn a_daemon_restarts_while_a_frozen_jvm_keeps_its_pipe_open() {
    let mut daemon = Daemon::running();
    let host = natives(Jdk(17), &[&daemon.agent("shop", "")]);
    daemon.check("shop");
    host.process.signal(Signal::STOP);
    daemon.process = None;
    eventually("the daemon's end", || daemon.cli(&["jvms"]).stderr.contains("no daemon").then_some(()));
    daemon.start();
    host.process.signal(Signal::CONT);
    assert_eq!(daemon.check("shop")["status"], "running");
}

#[test]
fn a_name_that_is_too_long_is_refused() {
    let refused = outcome(&mut loaderwatch(&["serve", "--socket", &"x".repeat(300)]));
    assert_has(refused.stderr, &["a pipe's full name can have 256 characters"]);
}
