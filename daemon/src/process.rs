//! What `/proc` tells about a process, and whether it is a JVM that can take an attach.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use loaderwatch_protocol::socket::{current_user, is_administrator};
use rustix::fs::{Gid, Uid};
use rustix::process::{Pid, Signal};

use crate::names;

const AGENT_FILE: &str = "libloaderwatch_agent.so";
const DISABLED: &str = "-XX:+DisableAttachMechanism";
/// The VM's own thread, the reference handler, the finalizer, the signal dispatcher and main.
const FEWEST_THREADS: u32 = 5;

pub struct Process {
    pub pid: Pid,
    /// As the process sees it.
    pub own_pid: u32,
    pub user: u32,
    group: u32,
    /// Where its root folder is for us.
    root: PathBuf,
    /// The path under which it has loaded the agent already.
    pub agent: Option<PathBuf>,
    /// Why it must not be sent the signal that starts its attach listener.
    pub signal_hazard: Option<&'static str>,
    pub is_musl: bool,
    pub is_openj9: bool,
    pub is_suspended: bool,
    /// Its arguments and environment, with a zero between each two.
    settings: String,
}

impl Process {
    pub fn read(pid: u32) -> Result<Process> {
        let folder = PathBuf::from(format!("/proc/{pid}"));
        let read =
            |name: &str| std::fs::read(folder.join(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let status = match read("status") {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("there is no process {pid}. `pgrep -a java` lists the JVMs")
            }
            status => status.with_context(|| format!("cannot read {}", folder.display()))?,
        };
        let values = |name: &str| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
                .unwrap_or_default()
                .split_whitespace()
        };
        let number = |name: &str, place: usize| {
            values(name)
                .nth(place)
                .and_then(|value| value.parse::<u32>().ok())
                .with_context(|| format!("{}/status has no {name}", folder.display()))
        };
        let (name, user, group) = (values("Name").collect::<Vec<_>>().join(" "), number("Uid", 1)?, number("Gid", 1)?);
        let leader = number("Tgid", 0)?;
        ensure!(leader == pid, "{pid} is a thread of process {leader}. Give that pid");
        ensure!(
            user == current_user() || is_administrator(current_user()),
            "process {pid} belongs to user {user}. Run this as that user, or as root"
        );
        ensure!(!matches!(values("State").next(), Some("Z" | "X")), "process {pid} has ended");

        let maps = read("maps").with_context(|| {
            format!("cannot read the memory map of process {pid}. Run this as root, with the capability SYS_PTRACE")
        })?;
        let files: Vec<&str> =
            maps.lines().filter_map(|line| Some(line[line.find('/')?..].trim_end_matches(" (deleted)"))).collect();
        let mapped = |start: &str| files.iter().find(|path| names::file_name(path).starts_with(start));
        ensure!(
            mapped("libjvm.so").is_some(),
            "process {pid} ({name}) is not a JVM. If a script started one, `pgrep -a java` lists it"
        );

        let is_same =
            |name: &str| file_identity(&folder.join(name)) == file_identity(&Path::new("/proc/self").join(name));
        let root = if is_same("root") && is_same("ns/mnt") { PathBuf::from("/") } else { folder.join("root") };
        let counters = files
            .iter()
            .find(|path| path.contains("/hsperfdata_"))
            .and_then(|path| read_counters(&folder.join("root").join(&path[1..])));
        let settings: String = [read("environ"), read("cmdline")].into_iter().flatten().collect();
        let has_flag = || settings.contains(DISABLED);
        let is_disabled = counters.as_deref().and_then(takes_attach).map_or_else(has_flag, |takes| !takes);
        let caught = values("SigCgt").next().and_then(|mask| u64::from_str_radix(mask, 16).ok()).unwrap_or(0);
        let signal_hazard = match () {
            () if is_disabled => {
                Some("it runs with -XX:+DisableAttachMechanism. Restart it without that, or with -agentpath")
            }
            () if caught >> (Signal::QUIT.as_raw() - 1) & 1 == 0 || number("Threads", 0)? < FEWEST_THREADS => Some(
                "it does not handle the signal that starts an attach. If it is still starting, try again; if it runs with -Xrs, restart it with -agentpath",
            ),
            () => None,
        };
        Ok(Process {
            pid: Pid::from_raw(pid as i32).context("that is not a pid")?,
            own_pid: values("NSpid").last().and_then(|own| own.parse().ok()).unwrap_or(pid),
            user,
            group,
            root,
            agent: mapped(AGENT_FILE).map(PathBuf::from),
            signal_hazard,
            is_musl: mapped("ld-musl").is_some(),
            is_openj9: mapped("libj9vm").is_some(),
            is_suspended: matches!(values("State").next(), Some("T" | "t")),
            settings,
        })
    }

    /// An option of the agent, as far as the command line or the environment has it.
    pub fn agent_option(&self, key: &str) -> Option<&str> {
        let options = self.settings.split_once(&format!("{AGENT_FILE}="))?.1.split(['\0', '"', '\'']).next()?;
        let mut pairs = options.split(" -").next()?.split(',').filter_map(|option| option.split_once('='));
        pairs.find(|(own, _)| own.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
    }

    /// Whether its user gets through the folders above a file. Further groups and access lists are not considered.
    pub fn may_enter(&self, file: &Path) -> bool {
        let lets_through = |folder: std::fs::Metadata| match () {
            () if folder.uid() == self.user => folder.mode() & 0o100 != 0,
            () if folder.gid() == self.group => folder.mode() & 0o010 != 0,
            () => folder.mode() & 0o001 != 0,
        };
        is_administrator(self.user)
            || file.ancestors().skip(1).all(|folder| folder.metadata().map_or(true, lets_through))
    }

    /// Root becomes the process's user, inside its root folder. The JVM takes an attach only from that user, and whatever
    /// links the process has laid in its folders can then lead nowhere that it could not go itself.
    ///
    /// Call this before starting a thread: Linux keeps the user for each thread.
    pub fn join(&mut self) -> Result<()> {
        if !is_administrator(current_user()) {
            return Ok(());
        }
        if self.root != Path::new("/") {
            std::os::unix::fs::chroot(&self.root)
                .and_then(|()| std::env::set_current_dir("/"))
                .context("cannot enter the JVM's root folder. That takes the capability SYS_CHROOT")?;
            self.root = "/".into();
        }
        let (user, group) = (Uid::from_raw(self.user), Gid::from_raw(self.group));
        // Without the right to drop groups, root is the only user that there is.
        let _ = rustix::thread::set_thread_groups(&[]);
        rustix::thread::set_thread_res_gid(group, group, group)
            .and_then(|()| rustix::thread::set_thread_res_uid(user, user, user))
            .with_context(|| format!("cannot become the JVM's user {}", self.user))
    }

    /// Our path to what the process calls `path`.
    pub fn outside(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()))
    }

    /// The reverse.
    pub fn inside(&self, path: &Path) -> PathBuf {
        Path::new("/").join(path.strip_prefix(&self.root).unwrap_or(path))
    }
}

pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().map(|file| (file.dev(), file.ino())).ok()
}

pub fn all_pids() -> std::io::Result<impl Iterator<Item = u32>> {
    Ok(std::fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

/// Whether it is called java and is another user's, so that its name is all that we may read.
pub fn is_others_java(pid: u32) -> bool {
    let folder = PathBuf::from(format!("/proc/{pid}"));
    folder.metadata().is_ok_and(|folder| folder.uid() != current_user() && !is_administrator(current_user()))
        && std::fs::read_to_string(folder.join("comm")).is_ok_and(|name| name.trim() == "java")
}

fn read_counters(path: &Path) -> Option<Vec<u8>> {
    const LARGEST: u64 = 2 << 20;
    path.symlink_metadata()
        .ok()
        .filter(|file| file.is_file() && file.len() <= LARGEST)
        .and_then(|_| std::fs::read(path).ok())
}

/// The JVM's own word on it, from its performance counters: the first digit after this name.
fn takes_attach(counters: &[u8]) -> Option<bool> {
    const NAME: &[u8] = b"sun.rt.jvmCapabilities\0";
    let at = counters.windows(NAME.len()).position(|window| window == NAME)?;
    counters[at + NAME.len()..].iter().find(|byte| **byte != 0).map(|digit| *digit == b'1')
}
