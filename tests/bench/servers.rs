//! Real servers with and without the agent. A second server without it shows the noise.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use crate::machine::{print_header, timed};
use crate::options::{Options, Suite};
use crate::support::{Boot, Daemon, Jdk, Tomcat};
use crate::table::{self, figure, median, quartiles};
use crate::watchers::in_turn;

const CLIENTS: usize = 2;
const REQUESTS_PER_TURN: usize = 1000;
const WARM_UP_TURNS: usize = 100;
const TURNS_PER_ROUND: usize = 10;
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

    tomcats.iter_mut().zip(variants).for_each(|(tomcat, variant)| _ = tomcat.start(variant));
    let turns =
        (0..WARM_UP_TURNS + rounds * TURNS_PER_ROUND).map(|turn| in_turn(3, turn, |index| rate(tomcats[index].port)));
    let rates = turns.collect::<Vec<_>>().split_off(WARM_UP_TURNS);

    let row = |(label, rounds): (&str, Vec<Vec<f64>>)| {
        let change = |index: usize| quartiles(rounds.iter().map(|round| (round[index] / round[0] - 1.0) * 100.0));
        vec![label.into(), figure(median(rounds.iter().map(|round| round[0]))), change(1), change(2)]
    };
    let rows = [
        ("Tomcat's start, ms", tomcat_starts),
        ("Spring Boot's start, ms", boot_starts),
        ("Tomcat's requests a second", rates),
    ];
    table::print("Median and quartiles", &["", "No agent", "loaderwatch, %", "No agent again, %"], rows.map(row));
}

fn rate(port: u16) -> f64 {
    let ms = timed(|| std::thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(|| request_all(port)))))).1;
    (CLIENTS * REQUESTS_PER_TURN) as f64 / ms * 1e3
}

/// Tomcat closes a connection after a hundred requests.
fn request_all(port: u16) {
    for _ in 0..REQUESTS_PER_TURN / 100 {
        let mut stream = BufReader::new(TcpStream::connect(("127.0.0.1", port)).unwrap());
        for _ in 0..100 {
            stream.get_mut().write_all(b"GET /shop/buy HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
            (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).for_each(drop);
            let mut body = [0; 8];
            stream.read_exact(&mut body).unwrap();
            assert_eq!(&body, b"items 1\n");
        }
    }
}
