//! Our predicted winner, held against the JVM's own choice on generated class paths.

use std::path::Path;

use crate::support::*;

const CLASSES: u64 = 12;

/// Seeded, so that a failure repeats.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % sides
    }
}

fn some_classes(dice: &mut Dice, mark: &str) -> Vec<(String, Vec<u8>)> {
    let chosen: Vec<u64> = (0..CLASSES).filter(|_| dice.roll(3) == 0).collect();
    let place = |dice: &mut Dice| ["", "", "", "META-INF/versions/9/", "META-INF/versions/21/"][dice.roll(5) as usize];
    chosen
        .into_iter()
        .map(|number| {
            (format!("{}꾸러미/C{number}.class", place(dice)), class_file(&format!("꾸러미/C{number}"), mark))
        })
        .collect()
}

/// A folder, or a jar that may be multi-release, have a launch script in front, and name another in its manifest.
fn entry(dice: &mut Dice, folder: &Path, name: &str, may_refer: bool) -> String {
    let mut files = some_classes(dice, name);
    if dice.roll(5) == 0 && may_refer {
        std::fs::create_dir(folder.join(name)).unwrap();
        for (path, bytes) in files {
            std::fs::create_dir_all(folder.join(name).join(&path).parent().unwrap()).unwrap();
            std::fs::write(folder.join(name).join(path), bytes).unwrap();
        }
        return text(&folder.join(name));
    }
    let mut manifest = format!("Manifest-Version: 1.0\r\nMulti-Release: {}\r\n", dice.roll(2) == 0);
    if may_refer && dice.roll(3) == 0 {
        entry(dice, folder, &format!("{name}x"), false);
        manifest += &format!("Class-Path: {name}x.jar\r\n");
    }
    files.insert(0, ("META-INF/MANIFEST.MF".into(), manifest.into()));
    let path = folder.join(format!("{name}.jar"));
    write_jar(&path, if dice.roll(4) == 0 { b"#!/bin/sh\n" } else { b"" }, &files);
    text(&path)
}

fn load(host: &mut Host, class: &str) {
    host.ask(&["call", "child", class, "none", "-"]);
}

fn which(daemon: &Daemon, class: &str, pid: u32) -> Value {
    serde_json::from_str::<Value>(&daemon.cli(&["which", class, &pid.to_string(), "--json"]).stdout).unwrap()["jvms"][0]
        ["classes"]
        .take()
}

#[test]
fn the_predicted_winner_is_the_one_that_the_jvm_loads() {
    let daemon = Daemon::running();
    side_by_side(
        &every_jdk().flat_map(|jdk| (1..=4).map(move |seed| (jdk, seed))).collect::<Vec<_>>(),
        |(jdk, seed)| {
            let (folder, mut dice) = (scratch(), Dice(*seed));
            let mut path = |names: &[&str]| {
                names.iter().map(|name| entry(&mut dice, folder.path(), name, true)).collect::<Vec<_>>().join(":")
            };
            let mut host = Host::natives(*jdk, &[&daemon.agent("")]);
            host.tell(&["open", "parent", &path(&["a", "b"])]).tell(&[
                "open",
                "child",
                &format!("{}:{}", path(&["c", "d", "e", "f"]), native("plugin.jar")),
                "parent",
            ]);
            // The last entry's class makes both loaders open all their jars.
            let pid = (host.plugin("child", "lambda", "x"), host.pid()).1;
            let child = daemon.report(pid)["loaders"].as_array().unwrap().last().unwrap()["id"].clone();
            let predicted = which(&daemon, "꾸러미.*", pid);
            (0..CLASSES).for_each(|number| load(&mut host, &format!("꾸러미.C{number}")));

            let actual = which(&daemon, "꾸러미.*", pid);
            assert!(actual.as_array().unwrap().len() > 4);
            for (before, after) in predicted.as_array().unwrap().iter().zip(actual.as_array().unwrap()) {
                let prediction = matching(&before["lookups"], "loader", child.clone())
                    .pop()
                    .map(|lookup| json!([lookup["from"], lookup["source"]]));
                let choice =
                    after["definitions"].get(0).map(|definition| json!([definition["loader"], definition["source"]]));
                assert_eq!(prediction, choice, "seed {seed} on {jdk:?}: {before:#}");
            }
        },
    );
}

#[test]
fn a_jar_with_more_entries_than_plain_zip_can_count_is_ordinary() {
    let daemon = Daemon::running();
    let files: Vec<_> = (0..70_000)
        .map(|number| (format!("big/C{number}.class"), class_file(&format!("big/C{number}"), "x")))
        .collect();
    write_jar(&daemon.path("big.jar"), b"", &files);
    let mut host = Host::natives(Jdk(17), &[&daemon.agent("")]);
    load(host.tell(&["open", "child", &text(&daemon.path("big.jar"))]), "big.C0");
    assert_no_alarm(&daemon.check(host.pid()));
    assert_has(&which(&daemon, "big.C69999", host.pid())[0]["copies"][0]["source"], &["big.jar"]);
}
