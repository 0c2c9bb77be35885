//! The JVM itself is in trouble, or does something unusual.

use rustix::process::Signal;

use super::{assert_watched, trouble, troubled};
use crate::support::*;

fn survives(jdks: impl Iterator<Item = Jdk>, options: &[&str], method: &str, argument: &str) {
    let daemon = Daemon::running();
    let not_a_library = daemon.path("libempty.so");
    std::fs::write(&not_a_library, "").unwrap();
    for jdk in jdks {
        // Without it, HotSpot warns that this file might want an executable stack.
        let mut host = troubled(jdk, &[options, &[&daemon.agent(""), "-XX:-PrintWarnings"]].concat());
        trouble(&mut host, "warmUp", &text(&not_a_library));
        trouble(&mut host, method, argument);
        assert_watched(&daemon, &mut host);
        assert_eq!(host.process.finish(), 0);
    }
}

#[test]
fn the_stack_overflows_within_the_hooks() {
    survives(every_jdk(), &["-Xss256k"], "overflowStack", "-");
}

#[test]
fn the_heap_runs_out() {
    survives(every_jdk(), &["-Xmx16m", "-XX:+UseSerialGC"], "exhaustHeap", "-");
}

#[test]
fn metaspace_runs_out() {
    survives(every_jdk(), &["-XX:MaxMetaspaceSize=16m", "-XX:+UseSerialGC"], "exhaustMetaspace", "-");
}

#[test]
fn virtual_threads_pass_through_the_hooks() {
    survives(every_jdk().filter(|jdk| *jdk >= Jdk(21)), &[], "onVirtualThreads", "500");
}

fn sockets(pid: u32) -> Vec<String> {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let targets = descriptors.filter_map(|descriptor| descriptor.path().read_link().ok());
    targets.map(|target| text(&target)).filter(|target| target.starts_with("socket:")).collect()
}

#[test]
fn no_child_inherits_the_socket_or_hides_the_jvms_death() {
    for jdk in feature_jdks() {
        let mut daemon = Daemon::absent();
        let mut host = troubled(jdk, &[&daemon.agent("name=parent")]);
        let children = |host: &mut Host, method, argument: &str| {
            host.ask(&["call", "faults", "faults.Children", method, argument])
        };
        assert_eq!(children(&mut host, "load", &harness("faults/libchildren.so")), "ok");
        daemon.start();
        daemon.report(host.pid());
        // The JDK may have a socket of its own, which is older than ours.
        let ours = sockets(host.pid()).into_iter().max_by_key(|socket| (socket.len(), socket.clone())).unwrap();
        let listing = daemon.path("descriptors");
        for method in ["spawn", "system"] {
            assert_eq!(children(&mut host, method, &format!("ls -l /proc/self/fd >{}", text(&listing))), "0");
            assert!(!std::fs::read_to_string(&listing).unwrap().contains(&ours), "{method}");
        }
        assert_watched(&daemon, &mut host);
        let child = children(&mut host, "fork", "-").parse().unwrap();
        assert!(!sockets(child).contains(&ours));
        assert_eq!(daemon.report(host.pid())["status"], "running");
        host.process.signal(Signal::KILL);
        daemon.await_metric("agent_connected{jvm=\"parent\"}", 0.0);
    }
}

#[test]
fn the_jvm_exits_during_a_search() {
    /// In hundredths of a second.
    fn processor_time(pid: u32) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        stat.rsplit_once(") ").unwrap().1.split(' ').nth(11).unwrap().parse().unwrap()
    }
    let daemon = Daemon::running();
    for jdk in feature_jdks() {
        let mut host = Host::leaks(jdk, &[&daemon.agent("")]);
        // Nothing holds this one, so the search goes through the whole heap.
        let pid = host.tell(&["fill", "2000000"]).deploy("CleanNothing").pid();
        let idle = processor_time(pid);
        std::thread::scope(|scope| {
            let check = scope.spawn(|| daemon.check(pid));
            eventually("the search", || (processor_time(pid) > idle + 10 || check.is_finished()).then_some(()));
            assert_eq!(host.process.finish(), 0);
            assert_no_alarm(&check.join().unwrap());
        });
        eventually("the exit", || (daemon.report(pid)["status"] == "exited").then_some(()));
    }
}
