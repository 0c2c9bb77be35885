//! Gets the agent into a JVM that may be another user's or in a container, and a report out of it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use loaderwatch_protocol::folders::noexec_mount;
use loaderwatch_protocol::messages::ATTACHED_AND_CONNECTED;
use loaderwatch_protocol::socket::Address;
use tempfile::TempDir;

use super::hotspot;
use crate::api::Ask;
use crate::cli::Attach;
use crate::process::Process;
use crate::report::Report;
use crate::server::{Daemon, Mode, listener};
use crate::{agent_options, client, embedded, render};

/// An agent that was there already looks for a daemon about once a second.
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(5);
const PLACES_FOR_AGENT: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub fn attach(arguments: &Attach) -> Result<Report> {
    let (pid, given) = (arguments.pid, arguments.connection.socket.as_deref().map(std::path::absolute).transpose()?);
    let passed_on = agent_options::from(arguments.heal, arguments.loaders.as_deref())?;
    let mut process = Process::read(pid)?;
    ensure!(
        !process.is_suspended,
        "process {pid} is suspended. Resume it with `kill -CONT {pid}`, or leave its debugger"
    );
    ensure!(
        !process.is_openj9,
        "process {pid} is an OpenJ9 JVM, whose attach protocol is another. Start it with -agentpath instead"
    );
    let has_daemon = Address::candidates(given.as_deref()).iter().any(|address| address.connect().is_ok());
    let installed = embedded::install().ok();
    process.join()?;
    let stream = hotspot::connect(&process)?;

    // From here we see what the JVM sees, so a daemon that we reach is one that it reaches.
    let reaches = |address: &Address| {
        let stream = Address::Given(process.outside(address.path())).connect();
        stream.is_ok_and(|stream| address.trusts(&stream))
    };
    let daemon = Address::candidates(given.as_deref()).into_iter().find(reaches).map(|address| address.path());
    let mut options = Vec::from_iter(given.iter().map(|socket| format!("socket={}", socket.display())));
    ensure!(!options.concat().contains(','), "the agent cannot take a socket whose path has a comma");
    options.extend(passed_on);
    let (socket, _visit) = match &daemon {
        Some(socket) => (process.outside(socket), None),
        None => {
            let folder = private_folder(&process.outside("/tmp"))?;
            let (listener, socket) = listener::bind(Some(&folder.path().join("socket")))?;
            options.push(format!("visit={}", process.inside(&socket).display()));
            (socket, Some((folder, Daemon::start(listener, Mode::Embedded, Default::default()))))
        }
    };

    let (agent, _copy) = place_agent(&process, installed)?;
    let musl = || {
        if process.is_musl { "this JVM runs on musl, and the agent is built for glibc" } else { "the attach failed" }
    };
    let is_connected = match hotspot::load(stream, &agent, &options.join(",")).with_context(musl)? {
        0 => false,
        ATTACHED_AND_CONNECTED => true,
        code => bail!("the agent in JVM {pid} refused to start (code {code}). The JVM's standard error has the reason"),
    };
    let report = await_report(&socket, pid, process.own_pid, is_connected)?;
    let state = if process.agent.is_some() { "had the agent already" } else { "has the agent now" };
    render::note(&match (daemon, has_daemon) {
        (Some(socket), _) => format!("JVM {pid} {state}, and reports to the daemon on {}", socket.display()),
        (None, true) => format!(
            "JVM {pid} {state}, but cannot reach the daemon's socket, so this is one report. To go on watching, mount the socket's folder into its container"
        ),
        (None, false) => format!(
            "JVM {pid} {state}. No daemon runs, so this is one report. To go on watching, start `loaderwatch serve`"
        ),
    });
    Ok(report)
}

fn private_folder(parent: &Path) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    let folder = builder.prefix("loaderwatch-attach-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent);
    folder.with_context(|| format!("cannot create a folder in {}", parent.display()))
}

/// The agent's path for the JVM. A copy is needed only until the JVM has mapped it.
fn place_agent(process: &Process, installed: Option<PathBuf>) -> Result<(PathBuf, Option<TempDir>)> {
    let is_usable =
        |path: &PathBuf| embedded::is_at(&process.outside(path)) && noexec_mount(&process.outside(path)).is_none();
    // Under the same path, the system hands the JVM the library that it has, and there is never a second agent.
    if let Some(path) = process.agent.clone().or(installed.filter(is_usable)) {
        return Ok((path, None));
    }
    let places =
        PLACES_FOR_AGENT.iter().map(|place| process.outside(place)).filter(|place| noexec_mount(place).is_none());
    let copy = |place: PathBuf| {
        let folder = private_folder(&place).ok()?;
        Some((process.inside(&embedded::copy_to(folder.path()).ok()?), Some(folder)))
    };
    places.into_iter().find_map(copy).with_context(|| {
        format!("the agent needs a folder that the JVM can write and run code from, and none of {} is one. Start the JVM with -agentpath instead", PLACES_FOR_AGENT.join(", "))
    })
}

/// A daemon inside the JVM's container knows it by the pid that it has there.
fn await_report(socket: &Path, pid: u32, own_pid: u32, is_connected: bool) -> Result<Report> {
    let start = Instant::now();
    loop {
        let jvms = client::report(Some(socket), None, Ask::Report)?.jvms;
        let is_running = |pid: &u32| jvms.iter().any(|jvm| jvm.pid == *pid && jvm.ended_at.is_none());
        // The pid in the container may be another JVM's outside, so it counts only once ours has had time to show.
        let has_waited = start.elapsed() > CONNECT_LIMIT / 4;
        if let Some(pid) = [pid].into_iter().chain(has_waited.then_some(own_pid)).find(is_running) {
            return client::report(Some(socket), Some(pid.to_string()), Ask::Check { deep: false });
        }
        ensure!(
            !is_connected || (own_pid != pid && !has_waited),
            "JVM {pid} has the agent already, and reports to another daemon. Ask that one: `loaderwatch check {pid} --socket PATH`"
        );
        ensure!(
            start.elapsed() < CONNECT_LIMIT,
            "JVM {pid} has the agent now, but that has not connected to {}. Try `loaderwatch check {pid}`",
            socket.display()
        );
        std::thread::sleep(POLL);
    }
}
