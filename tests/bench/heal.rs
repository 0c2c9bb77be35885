//! What `heal=collect` adds to a reload of OpenCV on Tomcat.

use std::process::Command;

use crate::machine::{print_header, timed};
use crate::options::{Options, Suite};
use crate::support::*;
use crate::table::{self, spread};

/// Milliseconds from each reload's start to the first answer, and how many answers were right.
fn reloads(jdk: Jdk, count: usize, agent: &str, between: impl Fn(u32)) -> Vec<String> {
    let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["vision"]));
    let pid = tomcat.start(&[&daemon.agent(agent), "-Xms1g", "-Xmn800m", "-XX:MetaspaceSize=256m"]);
    tomcat.get("/vision/version");
    let reload = || {
        tomcat.manage("reload", "/vision");
        between(pid);
        tomcat.get("/vision/version").contains("OpenCV 4")
    };
    let results: Vec<_> = (0..count).map(|_| timed(reload)).collect();
    vec![
        format!("{} of {count}", results.iter().filter(|(works, _)| *works).count()),
        spread(results.iter().map(|(_, time)| *time)),
    ]
}

pub fn run(options: &Options) {
    let mut rows = Vec::new();
    for jdk in options.jdks(Suite::Heal) {
        let collect = |pid: u32| {
            drop(outcome(Command::new(format!("{}/bin/jcmd", jdk.home())).args([&pid.to_string(), "GC.run"])))
        };
        let ways: [(&str, &str, &dyn Fn(u32)); 3] =
            [("nothing", "", &|_| {}), ("heal=collect", "heal=collect", &|_| {}), ("jcmd GC.run", "", &collect)];
        for (name, agent, between) in ways {
            rows.push(
                [vec![format!("JDK {}, {name}", jdk.0)], reloads(jdk, options.rounds(Suite::Heal), agent, between)]
                    .concat(),
            );
        }
    }
    print_header("Healing", Suite::Heal, options);
    table::print("A reload and its first request", &["With", "Work", "Time, ms"], rows);
}
