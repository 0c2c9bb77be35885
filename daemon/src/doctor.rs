//! Why a JVM is not listed, or not fully watched.

#[cfg(target_os = "linux")]
mod linux;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

#[cfg(target_os = "linux")]
use self::linux::unlisted;
use crate::api::Ask;
use crate::model::Status;
use crate::report::JvmReport;
use crate::{client, render};

#[derive(Serialize)]
pub struct Observation {
    /// The daemon, or a JVM.
    pub subject: String,
    pub pid: Option<u32>,
    pub is_fine: bool,
    pub text: String,
    pub fix: Option<String>,
}

impl Observation {
    fn fine(subject: &str, pid: Option<u32>, text: String) -> Observation {
        Observation { subject: subject.into(), pid, is_fine: true, text, fix: None }
    }

    fn wrong(subject: &str, pid: Option<u32>, text: String, fix: impl Into<String>) -> Observation {
        Observation { subject: subject.into(), pid, is_fine: false, text, fix: Some(fix.into()) }
    }
}

/// Looks at one process, or at every JVM of this machine.
pub fn examine(socket: Option<&Path>, pid: Option<u32>) -> Result<Vec<Observation>> {
    let reached = client::connect(socket).map(|(address, _)| address);
    let answer = reached.and_then(|address| Ok((address, client::report(socket, None, Ask::Report)?.jvms)));
    let (daemon, jvms, first) = match answer {
        Ok((address, jvms)) => {
            let text = format!("answers on {}", address.path().display());
            (Some(address), jvms, Observation::fine("daemon", None, text))
        }
        Err(error) => {
            (None, Vec::new(), Observation { fix: None, ..Observation::wrong("daemon", None, error.to_string(), "") })
        }
    };
    let listed: Vec<_> = jvms.iter().filter(|jvm| jvm.status == Status::Running).collect();
    let mut observations = vec![first];
    observations
        .extend(listed.iter().filter(|jvm| pid.is_none_or(|pid| pid == jvm.pid)).flat_map(|jvm| of_listed(jvm)));
    observations.extend(unlisted(pid, &listed.iter().map(|jvm| jvm.pid).collect::<Vec<_>>(), daemon.as_ref())?);
    Ok(observations)
}

fn of_listed(jvm: &JvmReport) -> Vec<Observation> {
    let wrong = |spot: render::BlindSpot| {
        Observation::wrong(&jvm.name, Some(jvm.pid), format!("{}: {}", spot.label, spot.text), spot.fix)
    };
    let mut observations: Vec<_> = render::blind_spots(jvm).into_iter().map(wrong).collect();
    if observations.is_empty() {
        let (version, ours) = (&jvm.agent.version, env!("CARGO_PKG_VERSION"));
        let update = if version == ours { String::new() } else { format!("; it gets {ours} at its next start") };
        observations.push(Observation::fine(
            &jvm.name,
            Some(jvm.pid),
            format!("fully watched by agent {version}{update}"),
        ));
    }
    observations
}

#[cfg(not(target_os = "linux"))]
fn unlisted(
    pid: Option<u32>,
    listed: &[u32],
    _: Option<&loaderwatch_protocol::socket::Address>,
) -> Result<Vec<Observation>> {
    let text = "is not listed, and only on Linux can doctor look into a process";
    let pid = pid.filter(|pid| !listed.contains(pid));
    Ok(pid
        .map(|pid| Observation::wrong("process", Some(pid), text.into(), crate::names::HOW_TO_ADD_AGENT))
        .into_iter()
        .collect())
}
