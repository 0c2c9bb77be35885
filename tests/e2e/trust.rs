//! The socket's trust rules, between real users.

use std::process::Command;

use crate::support::*;

/// Runs `tests/trust.sh` with a `/run` and a `/tmp` of its own, so that it meets no real daemon.
fn scenario(name: &str) -> String {
    let mut command = Command::new("unshare");
    command
        .args(["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"])
        .arg(root().join("tests/trust.sh"))
        .arg(name);
    command.args([
        built("release/loaderwatch"),
        built("release/libloaderwatch_agent.so"),
        harness("natives/host.jar"),
        Jdk(17).home(),
    ]);
    let outcome = outcome(&mut command);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    outcome.stdout
}

#[test]
#[ignore = "needs root"]
fn the_systems_daemon_shows_each_user_only_their_own_jvms() {
    assert_eq!(
        scenario("system"),
        "root sees: of-2001 of-2002\n2001 sees: of-2001\n2003 sees:\n2003 checks of-2001: 2\n"
    );
}

#[test]
#[ignore = "needs root"]
fn a_users_daemon_is_private() {
    assert_eq!(scenario("user"), "2001 sees: of-2001\nfolder: 700\n2002 asks: 2\n");
}

#[test]
#[ignore = "needs root"]
fn an_agent_does_not_talk_to_another_user_at_its_own_default_socket() {
    assert_eq!(scenario("foreign"), "2002 sees: vouched\n2001 asks: 2\n2001 serves: 2\n");
}
