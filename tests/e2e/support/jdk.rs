use std::process::Command;

use super::cached;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Jdk(pub u32);

const ALL: [u32; 5] = [8, 11, 17, 21, 25];

/// Names each JDK in the output of a test that fails.
fn announced(versions: Vec<u32>) -> impl Iterator<Item = Jdk> {
    versions.into_iter().map(Jdk).inspect(|jdk| println!("on {jdk:?}"))
}

pub fn every_jdk() -> impl Iterator<Item = Jdk> {
    announced(ALL.into())
}

/// One JDK, or all under `scripts/test full`.
pub fn feature_jdks() -> impl Iterator<Item = Jdk> {
    announced(if std::env::var_os("LOADERWATCH_TEST_FULL").is_some() { ALL.into() } else { vec![17] })
}

impl Jdk {
    /// The option for each collector that it has.
    pub fn collectors(self) -> impl Iterator<Item = (Jdk, &'static str)> {
        let concurrent = ["-XX:+UseZGC", "-XX:+UseShenandoahGC"].into_iter().filter(move |_| self >= Jdk(17));
        let all = ["-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"].into_iter().chain(concurrent);
        all.map(move |collector| (self, collector))
    }

    pub fn home(self) -> String {
        cached(&format!("jdk{}", self.0))
    }

    pub fn java(self) -> Command {
        let mut command = Command::new(format!("{}/bin/java", self.home()));
        command.args(self.quiet_options());
        command
    }

    /// JDK 25 would warn about each native library.
    pub fn quiet_options(self) -> Option<&'static str> {
        (self.0 >= 25).then_some("--enable-native-access=ALL-UNNAMED")
    }
}
