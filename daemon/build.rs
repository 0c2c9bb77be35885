//! Builds the agent for the binary to embed, because `cargo install` installs no cdylib.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=LOADERWATCH_EMBED_AGENT");
    let agent = env::var_os("LOADERWATCH_EMBED_AGENT").map_or_else(build_agent, PathBuf::from);
    println!("cargo::rustc-env=LOADERWATCH_AGENT={}", agent.display());
}

fn build_agent() -> PathBuf {
    for input in ["../agent", "../protocol", "../Cargo.toml", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    // The outer cargo holds the lock on its own target folder.
    let (target, folder) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("agent"));
    let status = Command::new(variable("CARGO"))
        .args(["build", "--profile", "agent", "--locked", "--package", "loaderwatch-agent", "--target", &target])
        .arg("--target-dir")
        .arg(&folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo could not be started");
    assert!(status.success(), "the agent did not build");
    let file = match variable("CARGO_CFG_TARGET_OS").as_str() {
        "macos" => "libloaderwatch_agent.dylib",
        "windows" => "loaderwatch_agent.dll",
        _ => "libloaderwatch_agent.so",
    };
    folder.join(target).join("agent").join(file)
}
