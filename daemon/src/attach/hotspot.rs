//! HotSpot's attach protocol.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Signal, kill_process};

use crate::process::Process;

const LISTENER_LIMIT: Duration = Duration::from_secs(10);
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(1);
/// The JVM drops a request with a longer argument.
const LONGEST_ARGUMENT: usize = 1024;

/// Starts the JVM's listener if need be.
pub fn connect(process: &Process) -> Result<UnixStream> {
    let (pid, socket) = (process.pid, process.outside(format!("/tmp/.java_pid{}", process.own_pid)));
    // An earlier JVM with this pid may have left its socket, and anyone can make one in /tmp.
    let try_connect = || {
        UnixStream::connect(&socket)
            .ok()
            .filter(|stream| rustix::net::sockopt::socket_peercred(stream).is_ok_and(|peer| peer.pid == pid))
    };
    if let Some(stream) = try_connect() {
        return Ok(stream);
    }
    if let Some(hazard) = process.signal_hazard {
        bail!("JVM {pid} takes no attach: {hazard}");
    }
    // Without this file, the JVM takes the signal as a request for a thread dump.
    let trigger = process.outside(format!("/tmp/.attach_pid{}", process.own_pid));
    let _ = std::fs::remove_file(&trigger);
    File::create_new(&trigger).with_context(|| {
        format!("cannot create {}, which an attach needs. Give the JVM a /tmp that it can write", trigger.display())
    })?;
    let start = Instant::now();
    let mut stream = None;
    if kill_process(pid, Signal::QUIT).is_ok() {
        while stream.is_none() && start.elapsed() < LISTENER_LIMIT {
            std::thread::sleep(POLL);
            stream = try_connect();
        }
    }
    let _ = std::fs::remove_file(&trigger);
    stream.with_context(|| {
        format!("JVM {pid} did not open its attach socket {}. It may be in a long pause, or a cleaner of /tmp has removed the socket of an earlier attach. Try again, or restart it with -agentpath", socket.display())
    })
}

/// Returns what the agent's entry point did.
pub fn load(mut stream: UnixStream, agent: &Path, options: &str) -> Result<i32> {
    let agent = agent.as_os_str().as_encoded_bytes();
    ensure!(
        agent.len().max(options.len()) <= LONGEST_ARGUMENT,
        "the JVM takes an agent's path and options only up to {LONGEST_ARGUMENT} bytes"
    );
    stream.set_read_timeout(Some(ANSWER_LIMIT))?;
    stream.write_all(&[b"1", &b"load"[..], agent, b"true", options.as_bytes(), b""].join(&0))?;
    let mut answer = Vec::new();
    stream
        .take(1 << 16)
        .read_to_end(&mut answer)
        .context("the JVM did not answer the attach. It may be in a long pause")?;
    parse(&String::from_utf8_lossy(&answer))
}

fn parse(answer: &str) -> Result<i32> {
    let (status, rest) = answer.split_once('\n').unwrap_or((answer, ""));
    let rest = rest.trim();
    match rest.trim_start_matches("return code: ").parse() {
        Ok(code) if status == "0" => Ok(code),
        _ if rest.contains("EnableDynamicAgentLoading") => {
            bail!("the JVM runs with -XX:-EnableDynamicAgentLoading. Restart it without that, or with -agentpath")
        }
        _ if rest.is_empty() => bail!(
            "the JVM could not load the agent, and gave no reason (status {status:?}). Start it with -agentpath to see one"
        ),
        _ => bail!("the JVM could not load the agent: {}", rest.replace('\n', " ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_answers_of_old_and_new_jdks() {
        assert_eq!((parse("0\n0\n").unwrap(), parse("0\nreturn code: 20\n").unwrap()), (0, 20));
        assert!(parse("0\n/a.so was not loaded.\nno such file\n").unwrap_err().to_string().contains("no such file"));
        assert!(parse("-1\n").unwrap_err().to_string().contains("no reason"));
    }
}
