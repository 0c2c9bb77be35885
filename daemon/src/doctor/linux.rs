//! Looks into the JVMs that the daemon does not list.

use std::path::PathBuf;

use anyhow::Result;
use loaderwatch_protocol::socket::{self, Address};

use super::Observation;
use crate::process::{self, Process, file_identity};

pub fn unlisted(pid: Option<u32>, listed: &[u32], daemon: Option<&Address>) -> Result<Vec<Observation>> {
    let observe = |pid: u32| {
        let (text, fix) = why_unlisted(&Process::read(pid)?, daemon);
        Ok(Observation::wrong("JVM", Some(pid), text, fix))
    };
    match pid {
        Some(pid) if listed.contains(&pid) => Ok(Vec::new()),
        Some(pid) => observe(pid).map(|observation| vec![observation]),
        None => {
            let closed = |pid: u32| {
                let text = "may be a JVM, but is another user's".to_owned();
                process::is_others_java(pid)
                    .then(|| Observation::wrong("process", Some(pid), text, "Run doctor as that user, or as root."))
            };
            let others = process::all_pids()?.filter(|pid| !listed.contains(pid));
            Ok(others.filter_map(|pid| observe(pid).ok().or_else(|| closed(pid))).collect())
        }
    }
}

fn why_unlisted(jvm: &Process, daemon: Option<&Address>) -> (String, String) {
    let pid = jvm.pid.as_raw_nonzero();
    let at_start = "add -agentpath:$(loaderwatch agent-path) to its JVM options, and restart it";
    let without = |fix: String| ("runs without the agent".into(), fix);
    if jvm.agent.is_none() {
        return match () {
            () if jvm.is_musl => {
                ("runs on musl, and the agent is built for glibc".into(), "Use an image with glibc.".into())
            }
            () if jvm.is_openj9 => without(format!("It is an OpenJ9 JVM, so {at_start}.")),
            () if jvm.signal_hazard.is_some() => without(format!("It cannot take an attach, so {at_start}.")),
            () => without(format!("Run `loaderwatch attach {pid}`, or {at_start}.")),
        };
    }
    let has = |why: String, fix: String| (format!("has the agent, but {why}"), fix);
    if jvm.is_suspended {
        return has("is suspended".into(), format!("Resume it with `kill -CONT {pid}`, or leave its debugger."));
    }
    let given = jvm.agent_option("socket").map(PathBuf::from);
    let sought = given.clone().map_or(vec![socket::system_path(), socket::path_of_user(jvm.user)], |path| vec![path]);
    let list = sought.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" or ");
    let Some(ours) = daemon.map(Address::path) else {
        let option = given.map(|path| format!(" --socket '{}'", path.display())).unwrap_or_default();
        return has(
            format!("no daemon is here for it; it looks at {list}"),
            format!("Start `loaderwatch serve{option}`, or give doctor that socket."),
        );
    };
    let reaches_ours = sought
        .iter()
        .any(|path| file_identity(&jvm.outside(path)).is_some_and(|file| Some(file) == file_identity(&ours)));
    match () {
        () if reaches_ours && !jvm.may_enter(&ours) => has(
            format!("its user {} may not enter a folder above {}", jvm.user, ours.display()),
            "Run the daemon as a service or as root, so that it listens in /run/loaderwatch.".into(),
        ),
        () if reaches_ours => has(
            "has not connected".into(),
            "If it has only just started, try again. If another daemon listens on the system's socket, it reports there.".into(),
        ),
        () if sought.contains(&ours) => has(
            format!("does not see {}: it has its own file system, or its own /tmp", ours.display()),
            "Mount the socket's folder into its container. For a service with PrivateTmp, run the daemon as a service or as root, so that it listens in /run/loaderwatch.".into(),
        ),
        () => has(
            format!("looks for a daemon at {list}, and ours is at {}", ours.display()),
            format!("Ask a daemon there with --socket, or move it to ours with `loaderwatch attach {pid} --socket '{}'`.", ours.display()),
        ),
    }
}
