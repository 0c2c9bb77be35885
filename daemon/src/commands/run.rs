//! `loaderwatch run`: a command with the agent in each JVM that it starts, and a daemon of its own.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};

use crate::api::Ask;
use crate::cli::Run;
use crate::model::Status;
use crate::report::{Report, Severity};
use crate::server::announcer::{Announcer, SETTLE};
use crate::server::{Daemon, Mode, listener};
use crate::{TROUBLE, agent_options, client, embedded, ignored, platform, render};

const OPTIONS_VARIABLE: &str = "JAVA_TOOL_OPTIONS";

pub fn run(arguments: &Run) -> Result<i32> {
    let ignored = ignored::read(arguments.ignore.as_deref())?;
    let options = agent_options::from(arguments.heal, arguments.loaders.as_deref())?;
    let cannot_write = |path: &Path| format!("cannot write the report to {}", path.display());
    // Opened first, so that a wrong path does not cost a whole run. An earlier report stays until there is a new one.
    let open = |path| std::fs::File::options().write(true).create(true).truncate(false).open(path);
    arguments.report.iter().try_for_each(|path| open(path).map(drop).with_context(|| cannot_write(path)))?;

    let (socket, _place) = platform::private_socket().context("cannot find a place for the socket")?;
    let (listener, _) = listener::bind(Some(&socket))?;
    let daemon = Daemon::start(listener, Mode::Embedded, ignored);
    let java_options = java_options(&embedded::install()?, &socket, &options)?;

    let (mut announcer, has_ended) = (Announcer::default(), AtomicBool::new(false));
    let status = std::thread::scope(|scope| {
        let printer = scope.spawn(|| print_as_they_come(&daemon, &mut announcer, &has_ended));
        let status = platform::command(&arguments.command[0]).and_then(|mut command| {
            platform::run_passing_signals(command.args(&arguments.command[1..]).env(OPTIONS_VARIABLE, java_options))
        });
        has_ended.store(true, Ordering::Release);
        printer.thread().unpark();
        status
    });
    let status = match status {
        Ok(status) => status,
        Err(error) => {
            render::note(&format!("cannot run {}: {error}", arguments.command[0].display()));
            return Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 });
        }
    };

    let report = client::report(Some(&socket), None, Ask::Check { deep: false })?;
    summarise(&report, &mut announcer);
    if let Some(path) = &arguments.report {
        let save = || std::fs::File::create(path)?.write_all(&render::json(&report)?);
        save().with_context(|| cannot_write(path))?;
    }
    Ok(if status == 0 { arguments.fail_on.map_or(0, |severity| verdict(&report, severity)) } else { status })
}

/// A gate that could not see must not pass.
fn verdict(report: &Report, fail_on: Severity) -> i32 {
    match () {
        () if report.jvms.iter().any(|jvm| jvm.worst() >= Some(fail_on)) => 1,
        () if report.jvms.iter().any(|jvm| jvm.is_impaired()) => TROUBLE,
        () => 0,
    }
}

fn java_options(agent: &Path, socket: &Path, more: &[String]) -> Result<OsString> {
    let (agent, socket) = (agent.display().to_string(), socket.display());
    ensure!(
        !agent.contains(['=', '"']),
        "a JVM cannot take the agent from {agent}. Set XDG_DATA_HOME to a path without = and \""
    );
    let more: String = more.iter().map(|option| format!(",{option}")).collect();
    let ours = format!("-agentpath:{agent}=socket={socket},exit=examine{more}");
    // Ours goes first, because a JVM that is given the agent twice keeps the first options.
    let mut options = OsString::from(if ours.contains([' ', '\'']) { format!("\"{ours}\"") } else { ours });
    if let Some(theirs) = std::env::var_os(OPTIONS_VARIABLE) {
        options.extend([" ".into(), theirs]);
    }
    Ok(options)
}

fn print_as_they_come(daemon: &Daemon, announcer: &mut Announcer, has_ended: &AtomicBool) {
    loop {
        std::thread::park_timeout(SETTLE);
        if has_ended.load(Ordering::Acquire) {
            return;
        }
        let page = announcer.news(&daemon.hub(), None);
        page.eprint();
    }
}

fn summarise(report: &Report, announcer: &mut Announcer) {
    let mut page = render::Page::default();
    for jvm in &report.jvms {
        jvm.findings.iter().for_each(|finding| announcer.tell(&mut page, &jvm.name, jvm.pid, finding));
    }
    render::summary(&mut page, report);
    page.eprint();
    if report.jvms.is_empty() {
        render::note(&format!("no JVM reported. The command started none, or did not pass on {OPTIONS_VARIABLE}"));
    }
    if report.jvms.iter().any(|jvm| jvm.status == Status::Running) {
        render::note(
            "the command has left a JVM running, unwatched from now on. Run it in the foreground, or use `loaderwatch serve`",
        );
    }
}
