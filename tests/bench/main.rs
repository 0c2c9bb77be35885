//! Measures loaderwatch beside the alternatives. `scripts/bench` builds and fetches what it needs.

mod class_paths;
mod classes;
mod commands;
mod fleet;
mod footprint;
mod heal;
mod leaks;
mod loading;
mod machine;
mod options;
mod page;
mod servers;
mod table;
mod watchers;

// An inline module, so that `support` finds its own submodules.
#[path = "../e2e"]
mod e2e {
    #[allow(dead_code, unused_imports, reason = "the tests use the rest")]
    pub mod support;
}

use std::process::ExitCode;

use e2e::support;
use options::{Options, Suite};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("bench: {message}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: &[String]) -> Result<(), String> {
    let parse = |words| Options::parse(words).map_err(|cause| format!("{cause}. See scripts/bench --help."));
    match arguments.split_first() {
        Some((first, _)) if first == "--help" => println!("{}", options::USAGE),
        Some((first, rest)) if first == "--list-needs" => println!("{}", needs(&parse(rest)?).join(" ")),
        _ => measure(&parse(arguments)?)?,
    }
    Ok(())
}

/// The names to give `scripts/fetch`.
fn needs(options: &Options) -> Vec<String> {
    let mut names = Vec::new();
    for &suite in &options.suites {
        for jdk in options.jdks(suite) {
            names.push(format!("jdk{}", jdk.0));
            names.extend(match suite {
                Suite::Leaks => vec!["shark".into()],
                Suite::Classes => vec![classes::tomcat_for(jdk).into(), "jmx-exporter".into()],
                Suite::Footprint | Suite::Fleet => vec!["jmx-exporter".into(), "arthas".into()],
                Suite::Servers | Suite::Commands | Suite::Page => vec![],
                Suite::ClassPaths => vec!["classgraph".into()],
                Suite::Heal => vec!["tomcat11".into()],
            });
        }
    }
    names
}

fn measure(options: &Options) -> Result<(), String> {
    for jdk in options.suites.iter().flat_map(|&suite| options.jdks(suite)) {
        machine::check_collector(jdk, options)?;
    }
    for suite in &options.suites {
        match suite {
            Suite::Leaks => leaks::run(options),
            Suite::ClassPaths => class_paths::run(options),
            Suite::Heal => heal::run(options),
            Suite::Classes => classes::run(options),
            Suite::Servers => servers::run(options),
            Suite::Footprint => footprint::run(options),
            Suite::Fleet => fleet::run(options),
            Suite::Commands => commands::run(options),
            Suite::Page => page::run(options),
        }
    }
    Ok(())
}
