//! What an installed binary gives: the agent's file, completions and the manual. `scripts/test-package` has the rest.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

fn agent_path(command: &mut Command, data: &Path) -> (PathBuf, String) {
    let outcome = outcome(command.arg("agent-path").env("XDG_DATA_HOME", data));
    assert_eq!(outcome.status, 0, "{outcome:?}");
    (outcome.stdout.trim_end().into(), outcome.stderr)
}

/// Of the file, and of the folders above it up to `top`.
fn modes(path: &Path, top: &Path) -> Vec<u32> {
    path.ancestors().take_while(|path| *path != top).map(|path| path.metadata().unwrap().mode() & 0o7777).collect()
}

#[test]
fn only_its_owner_can_write_the_agent_whatever_the_umask_or_its_past() {
    let home = scratch();
    let with_umask = |umask: &str, data: &Path| {
        let script = format!("umask {umask} && exec \"$0\" \"$@\"");
        agent_path(Command::new("sh").args(["-c", &script, &built("release/loaderwatch")]), data).0
    };
    let (open, closed) = (home.path().join("open/share"), home.path().join("closed"));
    assert_eq!(modes(&with_umask("077", &closed), &closed), [0o755; 3]);
    let agent = with_umask("0", &open);
    assert_eq!(modes(&agent, home.path()), [0o755; 5]);

    // Someone may still have the writable file open, so it must be a new one.
    let writable = fs::File::open(&agent).unwrap();
    agent.ancestors().take(3).for_each(|path| fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap());
    assert_eq!(modes(&with_umask("0", &open), home.path()), [0o755; 5]);
    assert_ne!(agent.metadata().unwrap().ino(), writable.metadata().unwrap().ino());
}

#[test]
fn agent_path_warns_of_a_place_that_is_unfit_for_a_server() {
    let home = scratch();
    assert_has(agent_path(&mut loaderwatch(&[]), home.path()).1, &["the system may clear /tmp"]);
    fs::set_permissions(home.path(), Permissions::from_mode(0o777)).unwrap();
    let warning = format!("another user can write {},", home.path().display());
    assert_has(agent_path(&mut loaderwatch(&[]), home.path()).1, &[&warning]);
}

/// The binary, with one byte of its agent changed.
fn next_release(agent: &[u8], folder: &Path) -> Command {
    let mut binary = fs::read(built("release/loaderwatch")).unwrap();
    let start = (0..binary.len()).find(|at| binary[*at..].starts_with(agent)).unwrap();
    binary[start + agent.len() - 1] ^= 1;
    fs::write(folder.join("patched"), binary).unwrap();
    // A file that this process has written can be busy, if another test forks meanwhile.
    assert_eq!(outcome(Command::new("install").args(["patched", "next"]).current_dir(folder)).status, 0);
    Command::new(folder.join("next"))
}

#[test]
fn neither_an_upgrade_nor_a_repair_writes_to_a_mapped_agent() {
    let (daemon, home) = (Daemon::running(), scratch());
    let (agent, _) = agent_path(&mut loaderwatch(&[]), home.path());
    let mut host = Host::natives(Jdk(17), &[&format!("-agentpath:{}=socket={}", agent.display(), daemon.socket())]);
    let (bytes, inode) = (fs::read(&agent).unwrap(), agent.metadata().unwrap().ino());

    assert_ne!(agent_path(&mut next_release(&bytes, home.path()), home.path()).0, agent);
    assert_eq!(agent_path(&mut loaderwatch(&[]), home.path()).0, agent);
    assert!(fs::read(&agent).unwrap() == bytes && agent.metadata().unwrap().ino() == inode);

    std::io::Write::write_all(&mut fs::File::options().append(true).open(&agent).unwrap(), b"damage").unwrap();
    agent_path(&mut loaderwatch(&[]), home.path());
    assert!(fs::read(&agent).unwrap() == bytes && agent.metadata().unwrap().ino() != inode);
    finding(&daemon.report(host.reload_conflict().pid()), "native_conflict");
}

#[test]
fn completions_and_the_manual_know_every_command() {
    let (folder, help) = (scratch(), outcome(&mut loaderwatch(&["--help"])).stdout);
    let listed = help.split_once("Commands:\n").unwrap().1.split_once("\n\n").unwrap().0.lines();
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands: Vec<_> = names.filter(|name| !matches!(*name, "" | "help")).collect();
    assert!(commands.contains(&"agent-path"), "{commands:?}");

    for shell in ["bash", "zsh", "fish"] {
        let script = outcome(&mut loaderwatch(&["completions", shell])).stdout;
        assert_has(&script, &commands);
        assert_has(&script, &["fail-on"]);
    }
    assert_eq!(outcome(loaderwatch(&["manual"]).arg(folder.path().join("man1"))).status, 0);
    for command in commands {
        assert_has(
            fs::read_to_string(folder.path().join(format!("man1/loaderwatch-{command}.1"))).unwrap(),
            &[".SH SYNOPSIS"],
        );
    }
    let refused = outcome(loaderwatch(&["manual"]).arg(folder.path().join("man1/loaderwatch.1")));
    assert_eq!(refused.status, 2);
    assert_has(refused.stderr, &["cannot write the manual to"]);
}
