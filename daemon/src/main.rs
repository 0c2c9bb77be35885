//! The `loaderwatch` binary: the daemon and its command line.
//!
//! Facts from agents go into the [`model`]. [`diagnose`] turns a model into findings, and [`report`] into the one
//! document that the terminal, JSON and [`metrics`] all show.

mod agent_options;
mod api;
mod attach;
mod class_path;
mod cli;
mod client;
mod commands;
mod diagnose;
mod doctor;
mod embedded;
mod ignored;
mod metrics;
mod model;
mod names;
mod platform;
#[cfg(target_os = "linux")]
mod process;
mod render;
mod report;
mod server;
mod timeline;
mod web;

use std::io::ErrorKind;

use clap::Parser;

/// The exit status of a command that could not do its job.
const TROUBLE: i32 = 2;

fn main() {
    // `ExitCode` has only eight bits, and `run` passes on the 32 of Windows.
    std::process::exit(match commands::execute(cli::Cli::parse().command) {
        Ok(status) => status,
        // Whoever read the output, `head` for instance, has seen enough.
        Err(error)
            if error
                .downcast_ref::<render::OutputError>()
                .is_some_and(|error| error.0.kind() == ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            render::note(&format!("{error:#}"));
            TROUBLE
        }
    })
}
