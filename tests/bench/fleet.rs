//! One daemon with a hundred real JVMs of 30,000 classes each.

use std::io::Write;

use loaderwatch_protocol::facts::{Fact, Loader};
use loaderwatch_protocol::frame::{self, Speaker};
use loaderwatch_protocol::messages::{ClassEvent, FromAgent, Hello};
use loaderwatch_protocol::socket::Address;

use crate::footprint::THOUSAND_CLASSES;
use crate::loading::Loading;
use crate::machine::{cpu_us, print_header, timed};
use crate::options::{Options, Suite};
use crate::support::{Daemon, Jdk, eventually, http_get, resident_bytes};
use crate::table::{self, figure, spread};
use crate::watchers::Watcher;

const JVMS: usize = 100;
const LOADERS: u32 = 30;
const SMALL: [&str; 4] = ["-Xmx48m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];
const REPLAYED: u64 = 1_000_000;

pub fn run(options: &Options) {
    print_header("A fleet", Suite::Fleet, options);
    let (daemon, rounds) = (Daemon::running(), options.rounds(Suite::Fleet));
    let start = |watcher| Loading::start(options, Jdk(17), watcher, &daemon, &SMALL, &THOUSAND_CLASSES);
    let mut jvms: Vec<_> = (0..JVMS).map(|_| start(Watcher::Loaderwatch)).collect();
    let (pid, exporter) = (daemon.process.as_ref().unwrap().pid(), Watcher::jmx_exporter());
    let (Watcher::JmxExporter(port), mut exported) = (exporter, start(exporter)) else { unreachable!() };
    exported.load(LOADERS);

    let cpu_before = cpu_us(pid);
    // Each class is one event as it is loaded, and one as it is prepared.
    let events = 2.0 * jvms.iter_mut().map(|jvm| jvm.load(LOADERS).0).sum::<f64>();
    assert_eq!(daemon.cli(&["jvms"]).stdout.matches(" running ").count(), JVMS);
    let per_cpu_second = events / (cpu_us(pid) - cpu_before);

    let scrapes = |scrape: &dyn Fn() -> String| {
        spread((0..2 * rounds).map(|_| timed(scrape).1).collect::<Vec<_>>().split_off(rounds))
    };
    let mut rows = vec![
        ("Class events of those JVMs per second of the daemon's CPU, millions", figure(per_cpu_second)),
        ("Our scrape of all, ms", scrapes(&|| daemon.get("/metrics"))),
        ("jmx_exporter's scrape of one, ms", scrapes(&|| http_get(port, "/metrics"))),
        ("`jvms`, ms", spread((0..rounds).map(|_| timed(|| daemon.cli(&["jvms"])).1))),
        ("`check` of all, ms", spread((0..3).map(|_| timed(|| assert_eq!(daemon.cli(&["check"]).status, 0)).1))),
        ("The daemon's peak memory, MB", figure(resident_bytes(pid, "VmHWM") / 1e6)),
    ];
    let class =
        |number| ClassEvent { name: format!("com.acme.shop.Order{number}"), loader: 7, ..ClassEvent::default() };
    let batch = |_| FromAgent::Classes { request: None, events: (0..1000).map(class).collect() };
    rows.push(("Replayed named class events a second, millions", replay(&daemon, 1, (0..REPLAYED / 1000).map(batch))));
    let loader =
        |number| FromAgent::Fact(Fact::Loader(Loader { id: number % 100, defined: number, ..Loader::default() }));
    rows.push(("Replayed changes of loaders a second, millions", replay(&daemon, 2, (0..REPLAYED).map(loader))));
    table::print(
        &format!("{JVMS} JVMs"),
        &["", "Figure"],
        rows.into_iter().map(|(label, cell)| vec![label.into(), cell]),
    );
}

/// Two cores cannot make real JVMs send as much as the daemon takes.
fn replay(daemon: &Daemon, instance: u64, messages: impl Iterator<Item = FromAgent>) -> String {
    let (mut bytes, name) = (Speaker::Agent.preamble().to_vec(), format!("replay{instance}"));
    let opening = [FromAgent::Hello(Hello { instance, name: name.clone(), ..Hello::default() }), FromAgent::Synced];
    opening
        .into_iter()
        .chain(messages)
        .chain([FromAgent::Bye])
        .for_each(|message| frame::encode(&message, &mut bytes).unwrap());
    let mut stream = Address::Given(daemon.socket().into()).connect().unwrap();
    let ms = timed(|| {
        stream.write_all(&bytes).unwrap();
        let has_ended = |line: &str| line.contains(&name) && line.ends_with("has exited");
        eventually("the last message", || {
            daemon.process.as_ref().unwrap().output().lines().any(has_ended).then_some(())
        });
    });
    figure(REPLAYED as f64 / ms.1 / 1e3)
}
