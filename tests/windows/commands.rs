//! `run`, and the commands that differ on Windows.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::{Host, Jdk, Value, assert_has, built, finding, harness, outcome};
use crate::wine::{
    Daemon, Folder, INSTALLED, dll, dos, in_new_loader, java_home, jdks, limited, loaderwatch, natives_command, wine,
};

fn under_run(options: &[&str], command: &Command) -> Command {
    let mut run = loaderwatch(&["run"]);
    run.args(options).arg("--").args(command.get_args());
    run
}

fn provoke_conflict(host: &mut Host) {
    assert_eq!(in_new_loader(host, "a", "load", &dos(dll("answer.dll"))), "42");
    assert_eq!(in_new_loader(host, "b", "swallow", &dos(dll("answer.dll"))), "swallowed");
}

#[test]
fn run_finds_a_batch_file_explains_as_it_goes_and_saves_the_report() {
    for jdk in jdks() {
        let folder = Folder::new();
        let line = format!(
            "@\"{}\\bin\\java\" -cp \"{}\" host.NativeHost\r\n",
            java_home(jdk),
            dos(harness("natives/host.jar"))
        );
        std::fs::write(folder.path("launch.cmd"), line).unwrap();
        let report = dos(folder.path("보고서 1.json"));
        let mut run = loaderwatch(&["run", "--report", &report, "--fail-on", "error", "--", "launch"]);
        let mut host = Host::start(run.env("WINEPATH", folder.dos()));
        provoke_conflict(&mut host);
        host.process.await_output("cannot load answer.dll");
        assert_eq!(host.process.finish(), 1);

        let saved: Value = serde_json::from_slice(&std::fs::read(folder.path("보고서 1.json")).unwrap()).unwrap();
        assert_eq!(finding(&saved["jvms"][0], "native_conflict")["relation"], "sibling");
        assert_has(outcome(&mut loaderwatch(&["show", &report])).stdout, &["cannot load answer.dll"]);
    }
}

#[test]
fn run_outlives_ctrl_c_and_passes_on_a_wide_exit_status() {
    let mut host = Host::start(under_run(&[], &natives_command(Jdk(17), &[])).process_group(0));
    provoke_conflict(&mut host);
    kill_process_group(Pid::from_raw(host.pid() as i32).unwrap(), Signal::INT).unwrap();
    host.process.finish();
    assert_has(host.process.output(), &["NativeHost (pid ", "): 1 error"]);

    let folder = Folder::new();
    let script = format!("@\"{INSTALLED}\\loaderwatch\" run -- cmd /c exit 256\r\n@echo status %errorlevel%\r\n");
    std::fs::write(folder.path("status.cmd"), script).unwrap();
    assert_has(outcome(loaderwatch(&["run", "--", "status"]).current_dir(folder.path(""))).stdout, &["status 256"]);
    assert_eq!(outcome(&mut loaderwatch(&["run", "--", "no-such-program"])).status, 127);
}

#[test]
fn run_works_from_a_folder_that_the_code_page_cannot_spell() {
    let (folder, english) = (Folder::new(), [("LC_ALL", "C.UTF-8")]);
    let mut run = under_run(&["--heal", "copy"], &natives_command(Jdk(17), &[]));
    let mut host = Host::start(run.envs(english).env("XDG_DATA_HOME", folder.dos()));
    for loader in ["a", "b"] {
        assert_eq!(in_new_loader(&mut host, loader, "load", &dos(dll("answer.dll"))), "42");
    }
    assert_eq!(host.process.finish(), 0);
    assert_has(host.process.output(), &["got answer.dll as a private copy"]);
}

#[test]
fn attach_refuses_and_agent_path_is_the_zips() {
    let daemon = Daemon::running();
    let refused = daemon.cli(&["attach", "32"]);
    assert_eq!(refused.status, 2);
    assert_has(refused.stderr, &["attach works only on Linux", "-agentpath"]);
    assert_eq!(outcome(&mut loaderwatch(&["agent-path"])).stdout, format!("{INSTALLED}\\loaderwatch_agent.dll\n"));
}

#[test]
fn outside_program_files_the_agent_goes_where_others_cannot_write() {
    let folder = Folder::new();
    let [program, _] =
        ["loaderwatch.exe", "loaderwatch_agent.dll"].map(|name| folder.add(&built(&format!("windows/{name}")), name));
    let agent_path = || {
        let mut command = wine(&program);
        command.arg("agent-path");
        command
    };
    for (mut command, place) in [(agent_path(), INSTALLED), (limited(agent_path()), r"\AppData\Local\loaderwatch")] {
        let printed = outcome(&mut command);
        assert_has(&printed.stdout, &[&format!(r"{place}\{}-", env!("CARGO_PKG_VERSION"))]);
        assert_eq!((printed.status, &*printed.stderr), (0, ""));
    }
    assert_has(outcome(agent_path().env("XDG_DATA_HOME", folder.dos())).stderr, &["other users can often replace"]);
}
