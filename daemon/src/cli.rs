//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use serde::Serialize;

use crate::report::Severity;

/// Names the culprit and the fix for JVM class-loader trouble.
#[derive(Parser)]
#[command(
    name = "loaderwatch",
    version,
    after_help = "\
To try it on one command:
  loaderwatch run -- bin/catalina.sh run

To look into a JVM that is running:
  loaderwatch attach PID

To watch a server for good:
  loaderwatch serve &
  CATALINA_OPTS=-agentpath:$(loaderwatch agent-path) bin/startup.sh
  loaderwatch check"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a command that starts JVMs, and print findings as they come
    ///
    /// Needs no daemon. Signals go on to the command, and its exit status becomes ours. Findings go to standard error.
    Run(Run),
    /// Run the daemon: it collects from agents, answers the other commands and serves /metrics
    Serve(Serve),
    /// Examine JVMs now and print the findings
    ///
    /// Exits with 0 if there is no error finding, 1 if there is one, and 2 if it could not check.
    Check {
        #[command(flatten)]
        target: Target,
        /// Also force two full collections and walk the whole heap, which pauses the JVM for about a second per ten
        /// million objects. Finds holders that field reads cannot see
        #[arg(long)]
        deep: bool,
    },
    /// Put the agent into a running JVM, and print its findings
    ///
    /// Needs neither a daemon nor JDK tools. Run it as the JVM's user, or as root. Exits with 0 once the agent is in,
    /// whatever it finds, and with 2 if the JVM cannot take it.
    Attach(Attach),
    /// List the JVMs that the daemon knows
    Jvms(Connection),
    /// Show the class loaders of JVMs
    Tree {
        #[command(flatten)]
        target: Target,
        /// Also show collected loaders, a server's own modules, and the helpers made for each JSP or reflective method
        #[arg(long)]
        all: bool,
    },
    /// Show native libraries and the loaders that own them
    Libs {
        #[command(flatten)]
        target: Target,
        /// Also show the JDK's own libraries
        #[arg(long)]
        all: bool,
    },
    /// Show every copy of a class, who has defined it, and which copy each loader gets
    ///
    /// Exits with 1 if there is no such class.
    Which {
        /// With dots or slashes, such as a.b.C, a/b/C$D.class or 'a.b.*'
        class: String,
        #[command(flatten)]
        target: Target,
    },
    /// Show deployments, library loads and errors in the order they happened
    ///
    /// With --json, each event is one line of JSON.
    Events {
        #[command(flatten)]
        target: Target,
        /// Go on printing events as they happen
        #[arg(long, short)]
        follow: bool,
        /// Also show each class with its loader and jar: those loaded now, or with --follow those loaded from now on
        #[arg(long)]
        classes: bool,
    },
    /// Say why a JVM is not listed, or not fully watched
    ///
    /// Exits with 0 if all is well, and with 1 if it has found a reason.
    Doctor {
        /// A process to look at [default: every JVM of this machine]
        pid: Option<u32>,
        #[command(flatten)]
        connection: Connection,
    },
    /// Print a report that `run --report` or `check --json` has saved
    Show {
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Print the web page with the report in it, as one file that needs no daemon
        #[arg(long, conflicts_with = "json")]
        html: bool,
    },
    /// Print the link to the daemon's web page
    ///
    /// The link holds a token, which shows the JVMs that you may see to whoever has it, until the daemon ends.
    Ui {
        #[command(flatten)]
        connection: Connection,
        /// Make a new token, and end your earlier one
        #[arg(long)]
        reset: bool,
    },
    /// Print the path of the agent, for -agentpath, and put it there if need be
    AgentPath,
    /// Print a shell's completions
    ///
    /// For bash: loaderwatch completions bash > ~/.local/share/bash-completion/completions/loaderwatch
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write the man pages, one for each command
    Manual {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

#[derive(Args)]
pub struct Run {
    /// Save the report as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Exit with 1 if the command succeeds but a finding is this severe, or worse
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    pub fail_on: Option<Severity>,
    /// Accept the findings in this file: one fingerprint to a line, each with a comment if you like
    #[arg(long, value_name = "FILE")]
    pub ignore: Option<PathBuf>,
    /// Make conflicting library loads succeed
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub heal: Option<Heal>,
    /// Describes loaders that the agent does not know
    #[arg(long, value_name = "FILE")]
    pub loaders: Option<PathBuf>,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Heal {
    /// Have the JVM collect the library's owner, if that has stopped
    Collect,
    /// That, or else give the loader a private copy of the library
    Copy,
}

#[derive(Args)]
pub struct Attach {
    /// The JVM's pid, as this shell sees it
    pub pid: u32,
    /// Describes loaders that the agent does not know
    #[arg(long, value_name = "FILE")]
    pub loaders: Option<PathBuf>,
    /// Make conflicting library loads succeed from now on
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub heal: Option<Heal>,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Args)]
pub struct Serve {
    /// The socket to listen on [default: the system's if it can be created, else this user's]
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Accept the findings in this file: one fingerprint to a line, each with a comment if you like
    #[arg(long, value_name = "FILE")]
    pub ignore: Option<PathBuf>,
    /// Where to serve /metrics, /healthz and the web page
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:10719")]
    pub listen: String,
    /// A host name by which browsers may reach the web page, besides localhost and IP addresses. Can be repeated
    #[arg(long, value_name = "NAME", value_parser = crate::web::host_name)]
    pub allow_host: Vec<String>,
    /// The memory for what is known about all JVMs. One JVM can take a quarter of it
    #[arg(long, value_name = "MB", default_value_t = crate::server::DEFAULT_MEGABYTES, value_parser = clap::value_parser!(u32).range(16..))]
    pub memory: u32,
}

#[derive(Args)]
pub struct Connection {
    /// The daemon's socket [default: the system's, else this user's]
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Target {
    /// A JVM's pid or name [default: all]
    pub jvm: Option<String>,
    #[command(flatten)]
    pub connection: Connection,
}
