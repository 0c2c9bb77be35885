//! What `heal=collect` adds to a reload of OpenCV on Tomcat.

use std::process::Command;

use crate::machine::{print_header, timed};
use crate::options::{Options, Suite};
use crate::support::*;
use crate::table::{self, spread};

/// Milliseconds from each reload's start to the first answer, and how many answers were right.
fn reloads(jdk: Jdk, count: usize, agent: &str, collects_by_hand: bool) -> Vec<String> {
    let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(jdk, &["vision"]));
    let pid = tomcat.start(&[&daemon.agent(agent), "-Xms1g", "-Xmn800m", "-XX:MetaspaceSize=256m"]);
    tomcat.get("/vision/version");
    let reload = || {
        tomcat.manage("reload", "/vision");
        if collects_by_hand {
            outcome(Command::new(format!("{}/bin/jcmd", jdk.home())).args([&pid.to_string(), "GC.run"]));
        }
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
        for (name, agent, by_hand) in
            [("nothing", "", false), ("heal=collect", "heal=collect", false), ("jcmd GC.run", "", true)]
        {
            rows.push(
                [vec![format!("JDK {}, {name}", jdk.0)], reloads(jdk, options.rounds(Suite::Heal), agent, by_hand)]
                    .concat(),
            );
        }
    }
    print_header("Healing", Suite::Heal, options);
    table::print("A reload and its first request", &["With", "Work", "Time, ms"], rows);
}
