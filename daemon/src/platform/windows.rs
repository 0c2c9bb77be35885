#![allow(unsafe_code)]

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use loaderwatch_protocol::socket::{current_user, is_administrator};
use loaderwatch_protocol::windows::{succeeded, wide, written_path};
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

pub const LIBRARY_PATH_VARIABLE: &str = "PATH";
pub const LISTS_DEPENDENCIES: &str = "dumpbin /imports";

/// A file inherits the rights of its folder.
pub fn publish(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Where files that must outlast a reboot go.
pub fn data_folder() -> Result<PathBuf> {
    let from = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    // An administrator's profile is closed to the accounts that services run as.
    let system = from("ProgramFiles").filter(|_| is_administrator(current_user()));
    let base = from("XDG_DATA_HOME").or(system).or_else(|| from("LOCALAPPDATA"));
    Ok(base.context("this user has no LOCALAPPDATA. Set XDG_DATA_HOME")?.join("loaderwatch"))
}

/// A socket that nobody has taken, and what to keep for as long as it is used.
pub fn private_socket() -> io::Result<(PathBuf, impl Sized)> {
    Ok((format!("run-{:016x}", getrandom::u64().map_err(io::Error::other)?).into(), ()))
}

/// A JVM reads its options in the system's code page, which may lack a path's letters. Short names are plain ASCII.
pub fn path_for_jvm(path: PathBuf) -> PathBuf {
    // SAFETY: the path ends in a zero, and the buffer has that size.
    let short = || written_path(|buffer, size| unsafe { GetShortPathNameW(wide(&path).as_ptr(), buffer, size) });
    let short = (!path.as_os_str().is_ascii()).then(short).flatten();
    short.filter(|short| short.is_ascii()).map_or(path, PathBuf::from)
}

/// Ctrl+C simply ends a daemon, which leaves nothing behind here.
pub fn termination() -> io::Result<impl FnOnce()> {
    Ok(|| {
        loop {
            std::thread::park();
        }
    })
}

/// Finds `mvn.cmd` for `mvn`, and `gradlew.bat` in the working folder, as `cmd` does. `PATH` goes first.
pub fn command(program: &OsString) -> io::Result<Command> {
    which::which(program)
        .or_else(|_| which::which(Path::new(".").join(program)))
        .map(Command::new)
        .map_err(|_| io::Error::new(ErrorKind::NotFound, "there is no such program"))
}

/// Runs a command to its end. The console sends it Ctrl+C and Ctrl+Break by itself, and we outlive both.
pub fn run_passing_signals(command: &mut Command) -> io::Result<i32> {
    extern "system" fn outlive(event: u32) -> i32 {
        matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT).into()
    }
    // SAFETY: the handler does nothing but answer.
    succeeded(unsafe { SetConsoleCtrlHandler(Some(outlive), 1) })?;
    Ok(command.status()?.code().unwrap_or(1))
}
