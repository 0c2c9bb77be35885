use std::ffi::OsString;
use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use loaderwatch_protocol::folders::is_private_folder;
use loaderwatch_protocol::socket::{current_user, is_administrator};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::iterator::{Signals, SignalsInfo};

pub const LIBRARY_PATH_VARIABLE: &str = if cfg!(target_os = "macos") { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };
pub const LISTS_DEPENDENCIES: &str = if cfg!(target_os = "macos") { "otool -L" } else { "ldd -r" };

pub fn is_socket(file: &Metadata) -> bool {
    file.file_type().is_socket()
}

pub fn open_to_everyone(socket: &Path) -> io::Result<()> {
    fs::set_permissions(socket, Permissions::from_mode(0o666))
}

/// Lets everyone read, and only the owner write, whatever the umask.
pub fn publish(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

/// Root creates the folder. Another user may use one that root has made for it, as systemd does for a service.
pub fn may_use_system_folder(folder: &Path) -> bool {
    (fs::create_dir(folder).is_ok() && publish(folder).is_ok())
        || folder.metadata().is_ok_and(|folder| folder.uid() == current_user() || is_administrator(current_user()))
}

/// Creates a folder that only this user can enter, or makes sure that it is one.
pub fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))?;
    ensure!(
        is_private_folder(path),
        "{} must be a folder of this user's that nobody else can enter. Remove it, or give another place with --socket",
        path.display()
    );
    Ok(())
}

/// Where files that must outlast a reboot go.
pub fn data_folder() -> Result<PathBuf> {
    let from = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    // Root's home is closed to the users that servers run as.
    let system = is_administrator(current_user()).then(|| PathBuf::from("/var/lib"));
    let base = from("XDG_DATA_HOME").or(system).or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    Ok(base.context("this user has no home folder. Set XDG_DATA_HOME")?.join("loaderwatch"))
}

/// A socket that nobody has taken, and what to keep for as long as it is used.
pub fn private_socket() -> io::Result<(PathBuf, impl Sized)> {
    // Others may pass through, since the command may start its JVM as another user.
    let mode = Permissions::from_mode(0o711);
    // Short, whatever `TMPDIR` is, because a socket's path has a limit.
    let folder = tempfile::Builder::new().prefix("loaderwatch-run-").permissions(mode).tempdir_in("/tmp")?;
    Ok((folder.path().join("socket"), folder))
}

pub fn path_for_jvm(path: PathBuf) -> PathBuf {
    path
}

pub fn command(program: &OsString) -> io::Result<Command> {
    Ok(Command::new(program))
}

/// Catches the signals that ask a daemon to end, and returns a function that waits for one.
pub fn termination() -> io::Result<impl FnOnce()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    Ok(move || _ = signals.forever().next())
}

/// Runs a command to its end, and passes on the signals that other processes send us.
pub fn run_passing_signals(command: &mut Command) -> io::Result<i32> {
    /// Linux's `SI_KERNEL`. No other system has this code.
    const FROM_KERNEL: i32 = 0x80;
    let mut signals =
        SignalsInfo::<WithRawSiginfo>::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(shell_status(status));
        }
        // What the terminal sends reaches the command by itself, and must not come twice.
        for origin in signals.wait().filter(|origin| origin.si_signo != SIGCHLD && origin.si_code != FROM_KERNEL) {
            if let Some(signal) = Signal::from_named_raw(origin.si_signo) {
                // It fails only if the command has just ended.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

fn shell_status(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}
