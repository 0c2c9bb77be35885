//! Real servers with and without the agent. A second server without it shows the noise.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::machine::{print_header, timed};
use crate::options::{Options, Suite};
use crate::support::{Boot, Daemon, Jdk, Tomcat};
use crate::table::{self, confidence, figure, median};
use crate::watchers::in_turn;

/// Tomcat closes a connection after these.
const REQUESTS_PER_CONNECTION: usize = 100;
const CONNECTIONS_PER_TURN: usize = 10;
/// As many again come first, to warm up.
const TURNS: usize = 100;
/// Starts differ by a tenth from one to the next, so they need many more rounds than rates do.
const STARTS_PER_RATE: usize = 12;
const JDK: Jdk = Jdk(17);

pub fn run(options: &Options) {
    print_header("Servers", Suite::Servers, options);
    let (daemon, rounds) = (Daemon::running(), options.rounds(Suite::Servers));
    let agent = daemon.agent("");
    let variants: [&[&str]; 3] = [&[], &[&agent], &[]];
    let mut tomcats = variants.map(|_| Tomcat::new(JDK, &["shop"]));

    let mut tomcat_start = |index: usize| {
        let ms = timed(|| tomcats[index].start(variants[index])).1;
        tomcats[index].process = None;
        ms
    };
    let tomcat_starts = (0..rounds).map(|round| in_turn(3, round, &mut tomcat_start)).collect();
    let boot_start = |index: usize| timed(|| Boot::executable(JDK, "till.jar", variants[index])).1;
    let boot_starts = (0..rounds).map(|round| in_turn(3, round, boot_start)).collect();

    // Each JVM compiles the server a little differently, so each round of requests has new ones.
    let mut rates_of_new_jvms = |_| {
        tomcats.iter_mut().zip(variants).for_each(|(tomcat, variant)| _ = tomcat.start(variant));
        let turns = Vec::from_iter((0..2 * TURNS).map(|turn| in_turn(3, turn, |index| rate(tomcats[index].port))));
        tomcats.iter_mut().for_each(|tomcat| tomcat.process = None);
        Vec::from_iter((0..3).map(|index| median(turns[TURNS..].iter().map(|turn| turn[index]))))
    };
    let rates = (0..rounds.div_ceil(STARTS_PER_RATE)).map(&mut rates_of_new_jvms).collect();

    let row = |(label, rounds): (&str, Vec<Vec<f64>>)| {
        let change = |index: usize| confidence(rounds.iter().map(|round| (round[index] / round[0] - 1.0) * 100.0));
        vec![label.into(), figure(median(rounds.iter().map(|round| round[0]))), change(1), change(2)]
    };
    let rows = [
        ("Tomcat's start, ms", tomcat_starts),
        ("Spring Boot's start, ms", boot_starts),
        ("Tomcat's requests a second", rates),
    ];
    let columns = ["", "No agent", "loaderwatch, %", "No agent again, %"];
    table::print("The median, and its 95% confidence interval", &columns, rows.map(row));
}

/// The requests are pipelined. Otherwise the rate says mostly whether client and server happen to share a core.
fn rate(port: u16) -> f64 {
    let requests = "GET /shop/buy HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(REQUESTS_PER_CONNECTION);
    let request_all = |_| {
        let (mut stream, mut answers) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        stream.write_all(requests.as_bytes()).unwrap();
        stream.read_to_string(&mut answers).unwrap();
        assert_eq!(answers.matches("items 1\n").count(), REQUESTS_PER_CONNECTION);
    };
    (CONNECTIONS_PER_TURN * REQUESTS_PER_CONNECTION) as f64
        / timed(|| (0..CONNECTIONS_PER_TURN).for_each(request_all)).1
        * 1e3
}
