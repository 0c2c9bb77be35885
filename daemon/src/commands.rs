//! What each command does. The result is its exit status.

mod manual;
mod run;
mod serve;
mod show;
mod ui;

use anyhow::{Result, bail};

use crate::api::{Ask, Query, Reply};
use crate::cli::{Command, Connection, Target};
use crate::model::Status;
use crate::render::{self, Page};
use crate::report::{Report, Severity};
use crate::{TROUBLE, attach, client, doctor, embedded, names};

pub fn execute(command: Command) -> Result<i32> {
    match command {
        Command::Run(arguments) => return run::run(&arguments),
        Command::Check { target, deep } => return check(target, deep),
        Command::Attach(arguments) => match attach::attach(&arguments)? {
            report if arguments.connection.json => render::print_json(&report)?,
            report => render::findings(&report).print()?,
        },
        Command::Which { class, target } => return which(&class, target),
        Command::Doctor { pid, connection } => return doctor(pid, &connection),
        Command::Serve(arguments) => serve::serve(&arguments)?,
        Command::Jvms(connection) => drop(print(Target { jvm: None, connection }, Ask::Report, render::jvms)?),
        Command::Tree { target, all } => drop(print(target, Ask::Report, |report| render::tree(report, all))?),
        Command::Libs { target, all } => drop(print(target, Ask::Report, |report| render::libraries(report, all))?),
        Command::Events { target, follow, classes } => events(target, Ask::Events { follow, classes })?,
        Command::Show { file, json, html } => show::show(&file, json, html)?,
        Command::Ui { connection, reset } => ui::ui(&connection, reset)?,
        Command::AgentPath => agent_path()?,
        Command::Completions { shell } => manual::completions(shell)?,
        Command::Manual { folder } => manual::write_pages(&folder)?,
    }
    Ok(0)
}

fn agent_path() -> Result<()> {
    let path = embedded::install()?;
    if let Some(weakness) = embedded::weakness(&path) {
        render::note(&format!("{weakness}. For a server, set XDG_DATA_HOME to a lasting folder of this user's alone"));
    }
    render::print_bytes(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

fn print(target: Target, ask: Ask, as_text: impl FnOnce(&Report) -> Page) -> Result<Report> {
    let report = client::report(target.connection.socket.as_deref(), target.jvm, ask.clone())?;
    if target.connection.json {
        render::print_json(&report)?;
    } else if !report.jvms.is_empty() {
        as_text(&report).print()?;
    } else if matches!(ask, Ask::Report) {
        render::note(&format!("the daemon knows no JVM. {}", names::HOW_TO_ADD_AGENT));
    }
    Ok(report)
}

fn check(target: Target, deep: bool) -> Result<i32> {
    if deep {
        render::note(
            "--deep pauses each JVM that has a stopped loader: for two full collections, and for a walk of its whole heap",
        );
    }
    let report = print(target, Ask::Check { deep }, render::findings)?;
    if report.jvms.is_empty() {
        bail!("there is no JVM to check. {}", names::HOW_TO_ADD_AGENT);
    }
    // What went wrong before a restart is history, once a JVM runs again.
    let any_running = report.jvms.iter().any(|jvm| jvm.status == Status::Running);
    let judged = || report.jvms.iter().filter(|jvm| jvm.status == Status::Running || !any_running);
    Ok(match () {
        () if judged().any(|jvm| jvm.worst() == Some(Severity::Error)) => 1,
        () if judged().any(|jvm| jvm.is_impaired()) => TROUBLE,
        () => 0,
    })
}

fn which(class: &str, Target { jvm, connection }: Target) -> Result<i32> {
    let mut jvms = Vec::new();
    client::ask(connection.socket.as_deref(), &Query { jvm, ask: Ask::Which(class.into()) }, |reply| {
        jvms.extend(if let Reply::Which(found) = reply { Some(found) } else { None });
        Ok(())
    })?;
    if jvms.is_empty() {
        bail!("there is no running JVM to ask. {}", names::HOW_TO_ADD_AGENT);
    }
    match connection.json {
        true => render::print_json(&serde_json::json!({ "jvms": jvms }))?,
        false => render::which(&jvms, class).print()?,
    }
    Ok(jvms.iter().all(|jvm| jvm.classes.is_empty()).into())
}

fn doctor(pid: Option<u32>, connection: &Connection) -> Result<i32> {
    let observations = doctor::examine(connection.socket.as_deref(), pid)?;
    match connection.json {
        true => render::print_json(&serde_json::json!({ "observations": observations }))?,
        false => render::observations(&observations).print()?,
    }
    Ok(observations.iter().any(|observation| !observation.is_fine).into())
}

fn events(target: Target, ask: Ask) -> Result<()> {
    let Target { jvm, connection } = target;
    client::ask(connection.socket.as_deref(), &Query { jvm, ask }, |reply| match reply {
        Reply::Events(events) if connection.json => render::print_json_lines(&events),
        Reply::Events(events) => render::events(&events).print(),
        _ => Ok(()),
    })
}
