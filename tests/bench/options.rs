//! The command line.

use std::ops::RangeInclusive;
use std::process::Command;

use crate::support::Jdk;

pub const USAGE: &str = "\
Usage: scripts/bench [SUITE] [OPTION...]

  leaks     the leak search, beside a heap dump read by shark
  classes   the cost of a class load and of start-up, beside -Xlog, a Java agent and JFR
  classpath the index of a class path, beside ClassGraph, and the cost to an unrelated exception
  heal      what heal=collect adds to a reload on Tomcat
  servers   the start of Tomcat and Spring Boot, and Tomcat's requests, with and without the agent
  footprint memory and idle CPU, beside JFR, jmx_exporter and Arthas
  fleet     one daemon with 100 JVMs, which needs 10 GB of memory
  commands  each command, on a small JVM and on a huge one
  page      the HTTP API and the web page
Without any, all run. A LIST has commas, and a number may end in k or m.

  --jdk LIST         of 8, 11, 17, 21 and 25 [17]
  --rounds N         [from 3 to 100, by the suite]
  --gc NAME          serial, parallel, g1, z or shenandoah [the JDK's default]
For leaks:
  --objects LIST     live objects to fill the heap with [10m]
  --threads LIST     busy threads [0]
  --leak LIST        of ThreadLocalValue and BigMapEntry [both]
  --skip-automatic   do not wait for the leak to be named unasked
  --dump-all         dump with -all, which spares the dump its full collection
For classes:
  --classes N        tiny classes in each pass [2k]
  --loading LIST     threads that load classes [1,8]
For classpath:
  --jars LIST        jars of 400 classes each [500,5000]

With --jdk, --objects or --threads, leaks runs every combination of the three. Otherwise it runs
1m, 10m and 50m on JDK 17, 10m on JDK 8, and 10m with 500 threads on both. 50m needs 16 GB of memory.";

const JDKS: [(&str, Jdk); 5] = [("8", Jdk(8)), ("11", Jdk(11)), ("17", Jdk(17)), ("21", Jdk(21)), ("25", Jdk(25))];
const SUITES: [(&str, Suite); 9] = [
    ("leaks", Suite::Leaks),
    ("classes", Suite::Classes),
    ("classpath", Suite::ClassPaths),
    ("heal", Suite::Heal),
    ("servers", Suite::Servers),
    ("footprint", Suite::Footprint),
    ("fleet", Suite::Fleet),
    ("commands", Suite::Commands),
    ("page", Suite::Page),
];
const LEAKS: [&str; 2] = ["ThreadLocalValue", "BigMapEntry"];
const COLLECTORS: [(&str, &str); 5] =
    [("serial", "Serial"), ("parallel", "Parallel"), ("g1", "G1"), ("z", "Z"), ("shenandoah", "Shenandoah")];
const MILLION: u32 = 1_000_000;
const DEFAULT_JDK: Jdk = Jdk(17);
const DEFAULT_SCENARIOS: [Scenario; 6] = [
    Scenario { jdk: Jdk(17), objects: MILLION, threads: 0 },
    Scenario { jdk: Jdk(17), objects: 10 * MILLION, threads: 0 },
    Scenario { jdk: Jdk(17), objects: 50 * MILLION, threads: 0 },
    Scenario { jdk: Jdk(8), objects: 10 * MILLION, threads: 0 },
    Scenario { jdk: Jdk(17), objects: 10 * MILLION, threads: 500 },
    Scenario { jdk: Jdk(8), objects: 10 * MILLION, threads: 500 },
];

#[derive(Clone, Copy, PartialEq)]
pub enum Suite {
    Leaks,
    Classes,
    ClassPaths,
    Heal,
    Servers,
    Footprint,
    Fleet,
    Commands,
    Page,
}

/// The JVM in which a leak is looked for.
#[derive(Clone, Copy)]
pub struct Scenario {
    pub jdk: Jdk,
    pub objects: u32,
    pub threads: u32,
}

#[derive(Default)]
pub struct Options {
    pub suites: Vec<Suite>,
    pub collector: Option<&'static str>,
    pub leaks: Vec<&'static str>,
    pub skip_automatic: bool,
    pub dump_all: bool,
    pub generated_classes: u32,
    pub loading_threads: Vec<u32>,
    pub jars: Vec<u32>,
    jdks: Option<Vec<Jdk>>,
    rounds: Option<u32>,
    objects: Option<Vec<u32>>,
    busy_threads: Option<Vec<u32>>,
}

impl Options {
    pub fn parse(arguments: &[String]) -> Result<Options, String> {
        let (suites, arguments) = match arguments.split_first() {
            Some((first, rest)) if !first.starts_with('-') => (vec![choice(first, &SUITES)?], rest),
            _ => (SUITES.map(|(_, suite)| suite).into(), arguments),
        };
        let mut options = Options {
            suites,
            leaks: LEAKS.into(),
            jars: vec![500, 5000],
            generated_classes: 2000,
            loading_threads: vec![1, 8],
            ..Options::default()
        };
        let mut words = arguments.iter().flat_map(|word| word.splitn(2, '='));
        while let Some(name) = words.next() {
            options.set(name, &mut words).map_err(|cause| format!("{name}: {cause}"))?;
        }
        Ok(options)
    }

    fn set<'w>(&mut self, name: &str, words: &mut impl Iterator<Item = &'w str>) -> Result<(), String> {
        let mut value = || words.next().ok_or("it needs a value");
        match name {
            "--jdk" => self.jdks = Some(list(value()?, |word| choice(word, &JDKS))?),
            "--rounds" => self.rounds = Some(number(value()?, 1..=1000)?),
            "--gc" => self.collector = Some(choice(value()?, &COLLECTORS)?),
            "--objects" => self.objects = Some(list(value()?, |word| number(word, 0..=1000 * MILLION))?),
            "--threads" => self.busy_threads = Some(list(value()?, |word| number(word, 0..=10_000))?),
            "--leak" => self.leaks = list(value()?, |word| choice(word, &LEAKS.map(|leak| (leak, leak))))?,
            "--skip-automatic" => self.skip_automatic = true,
            "--dump-all" => self.dump_all = true,
            "--classes" => self.generated_classes = number(value()?, 1..=MILLION)?,
            "--loading" => self.loading_threads = list(value()?, |word| number(word, 1..=1000))?,
            "--jars" => self.jars = list(value()?, |word| number(word, 2..=20_000))?,
            _ => return Err("there is no such option".into()),
        }
        match name {
            "--jdk" | "--rounds" | "--gc" => Ok(()),
            "--classes" | "--loading" => self.require(Suite::Classes, "classes"),
            "--jars" => self.require(Suite::ClassPaths, "classpath"),
            _ => self.require(Suite::Leaks, "leaks"),
        }
    }

    fn require(&self, suite: Suite, name: &str) -> Result<(), String> {
        if self.suites.contains(&suite) { Ok(()) } else { Err(format!("it applies only to {name}")) }
    }

    pub fn rounds(&self, suite: Suite) -> usize {
        self.rounds.unwrap_or(match suite {
            Suite::Leaks | Suite::Footprint | Suite::Commands => 3,
            Suite::Classes | Suite::ClassPaths => 5,
            Suite::Fleet | Suite::Page => 9,
            Suite::Servers => 100,
            Suite::Heal => 50,
        }) as usize
    }

    pub fn jdks(&self, suite: Suite) -> Vec<Jdk> {
        let mut jdks = match suite {
            Suite::Leaks => self.scenarios().iter().map(|scenario| scenario.jdk).collect(),
            _ => self.jdks.clone().unwrap_or(vec![DEFAULT_JDK]),
        };
        jdks.sort_by_key(|jdk| jdk.0);
        jdks.dedup();
        jdks
    }

    pub fn scenarios(&self) -> Vec<Scenario> {
        if self.jdks.is_none() && self.objects.is_none() && self.busy_threads.is_none() {
            return DEFAULT_SCENARIOS.into();
        }
        let mut scenarios = Vec::new();
        for &jdk in self.jdks.as_deref().unwrap_or(&[DEFAULT_JDK]) {
            for &threads in self.busy_threads.as_deref().unwrap_or(&[0]) {
                for &objects in self.objects.as_deref().unwrap_or(&[10 * MILLION]) {
                    scenarios.push(Scenario { jdk, objects, threads });
                }
            }
        }
        scenarios
    }

    /// The command for a JVM that is measured.
    pub fn java(&self, jdk: Jdk) -> Command {
        let mut command = jdk.java();
        if let Some(collector) = self.collector {
            // ZGC is experimental on JDK 11.
            command.arg("-XX:+UnlockExperimentalVMOptions").arg(format!("-XX:+Use{collector}GC"));
        }
        command
    }
}

fn list<T>(text: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    text.split(',').map(str::trim).map(parse).collect()
}

fn choice<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        format!("{word:?} is none of {}", names.join(", "))
    })
}

fn number(word: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    let scaled = |suffix, scale| Some((word.strip_suffix(suffix)?, scale));
    let (digits, scale) = scaled(['k', 'K'], 1000).or(scaled(['m', 'M'], MILLION)).unwrap_or((word, 1));
    let value = digits.parse::<u32>().ok().and_then(|value| value.checked_mul(scale));
    value
        .filter(|value| range.contains(value))
        .ok_or_else(|| format!("{word:?} is not a whole number from {} to {}", range.start(), range.end()))
}
