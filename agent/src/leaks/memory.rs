//! How much room the JVM has, and what loaders take of its Metaspace.

use loaderwatch_protocol::facts::Loader;
use loaderwatch_protocol::leaks::Metaspace;

use crate::jvm::Jvm;

/// The few kilobytes that we allocate must not be what fills the heap. G1 hands out room only in whole regions.
const HEAP_SHARE_FREE: u64 = 10;
const LEAST_HEAP_FREE: u64 = 8 << 20;
const LEAST_METASPACE_FREE: u64 = 2 << 20;
/// What the JVM has for no limit is near the largest number.
const NO_LIMIT: u64 = 1 << 50;

pub fn heap_has_room(jvm: Jvm) -> bool {
    jvm.heap_room().is_some_and(|(free, most)| free >= LEAST_HEAP_FREE.max(most / 100 * HEAP_SHARE_FREE))
}

#[derive(Debug, PartialEq)]
pub struct Reading {
    pub metaspace: Metaspace,
    pub has_room: bool,
    pub unloads_classes: bool,
}

/// The heap must have room.
pub fn read_metaspace(jvm: Jvm) -> Option<Reading> {
    let flags = jvm.diagnostic_command("VM.flags -all")?;
    // JDK 25 has moved these lines from the first command to the second.
    ["GC.heap_info", "VM.metaspace basic"].iter().find_map(|command| parse(&jvm.diagnostic_command(command)?, &flags))
}

fn parse(usage: &str, flags: &str) -> Option<Reading> {
    let flag = |name: &str| flags.split_once(&format!(" {name} "))?.1.split_once('=')?.1.split_whitespace().next();
    let space = |name: &str, limit: &str| {
        let line = usage.lines().find(|line| line.trim_start().starts_with(name) && line.contains(" used "))?;
        let bytes = |word: &str| Some(line.split_once(word)?.1.split_once('K')?.0.parse::<u64>().ok()? << 10);
        let value = flag(limit)?;
        Some((bytes("used ")?, bytes("committed ")?, value.parse::<u64>().ok().filter(|limit| *limit < NO_LIMIT)))
    };
    let whole = space("Metaspace", "MaxMetaspaceSize")?;
    let spaces = || [Some(whole), space("class space", "CompressedClassSpaceSize")].into_iter().flatten();
    // Class space fills in proportion to the whole, so its limit is one on the whole too.
    let limit =
        spaces().filter_map(|(used, _, limit)| Some((limit? as f64 * whole.0 as f64 / used.max(1) as f64) as u64));
    let has_room = spaces()
        .all(|(_, committed, limit)| limit.is_none_or(|limit| committed.saturating_add(LEAST_METASPACE_FREE) <= limit));
    Some(Reading {
        metaspace: Metaspace { used: whole.0, limit: limit.min() },
        has_room,
        unloads_classes: flag("ClassUnloading") != Some("false"),
    })
}

/// Each loader's class, number of classes, and bytes. Reading it takes a short safepoint.
pub struct LoaderSizes(Vec<(String, u64, u64)>);

impl LoaderSizes {
    /// The heap must have room.
    pub fn read(jvm: Jvm, metaspace: Metaspace) -> Option<LoaderSizes> {
        Some(LoaderSizes::parse(&jvm.diagnostic_command("VM.classloader_stats")?, metaspace.used))
    }

    fn parse(table: &str, used: u64) -> LoaderSizes {
        let (mut rows, mut sum_used) = (Vec::<(String, u64, u64)>::new(), 0u64);
        for line in table.lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            let numbers = |at: usize| words.get(at)?.parse::<u64>().ok().zip(words.get(at + 1)?.parse::<u64>().ok());
            let row_used = numbers(4).filter(|_| line.starts_with("0x")).map_or(0, |(_, used)| used);
            sum_used = sum_used.saturating_add(row_used);
            match (numbers(3), words.get(6), numbers(0), rows.last_mut()) {
                (Some((classes, bytes)), Some(class), ..) => rows.push((class.to_string(), classes, bytes)),
                // Hidden classes follow their loader, on a line of their own.
                (.., Some((classes, bytes)), Some(row)) => {
                    (row.1, row.2) = (row.1.saturating_add(classes), row.2.saturating_add(bytes))
                }
                _ => {}
            }
        }
        // JDK 17 prints words where the others print bytes. The rows then add up to far less than is in use.
        if sum_used < used / 4 {
            rows.iter_mut().for_each(|(.., size)| *size = size.saturating_mul(size_of::<usize>() as u64));
        }
        LoaderSizes(rows)
    }

    /// The JVM does not say which row is whose. Loaders of one class with as many classes are as large, or nearly.
    pub fn of(&self, loader: &Loader) -> Option<u64> {
        let alike = self.0.iter().filter(|(class, ..)| *class == loader.class);
        let (_, classes, bytes) = alike.min_by_key(|(_, classes, _)| classes.abs_diff(loader.defined))?;
        // The JVM counts array classes too, and we count hidden classes that are gone.
        (classes.abs_diff(loader.defined) <= 2 + loader.defined / 5).then_some(*bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearer_of_the_two_limits_counts() {
        let usage = " Metaspace  used 1000K, capacity 1200K, committed 2048K, reserved 9K\n  class space  used 100K, committed 512K,";
        let reading = |max: u64| {
            let flags = format!(
                " uintx CompressedClassSpaceSize  := 10485760 {{product}}\n uintx MaxMetaspaceSize = {max} {{product}}"
            );
            parse(usage, &flags).map(|reading| (reading.metaspace.used, reading.metaspace.limit, reading.has_room))
        };
        assert_eq!(reading(3 << 20), Some((1_024_000, Some(3 << 20), false)));
        assert_eq!(reading(u64::MAX), Some((1_024_000, Some(100 << 20), true)));
        assert_eq!(parse("garbage-first heap", ""), None);
    }

    #[test]
    fn a_loader_is_matched_by_its_class_and_count() {
        let table = "ClassLoader Parent CLD* Classes ChunkSz BlockSz Type\n0x1 0x2 0x3 90 9000 8000 a.Loader\n\
             10 500 400 + hidden classes\n0x1 0x2 0x4 900 70000 60000 a.Loader\nTotal = 2 1000 79500 68400";
        assert_eq!(LoaderSizes::parse(table, 68_400 * 8).0[0].2, 9500 * 8);
        let sizes = LoaderSizes::parse(table, 68_400);
        let size = |class: &str, defined| sizes.of(&Loader { class: class.into(), defined, ..Loader::default() });
        assert_eq!([size("a.Loader", 99), size("a.Loader", 400), size("b.Loader", 900)], [Some(9500), None, None]);
    }
}
