//! Native libraries that failed to load, native methods that found no library, and conflicts that were healed.
//!
//! Repeats fold into one record, which describes the latest.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::facts::{Call, Party};

/// A load failed, and not because another loader owns the library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub id: u64,
    /// The path of the file, or the file name that was looked for.
    pub wanted: String,
    /// The JVM's own words.
    pub message: String,
    pub requester: Party,
    pub call: Call,
    /// Missing if no file was found.
    pub file: Option<FoundFile>,
    pub dependency: Option<Dependency>,
    /// Where the library was looked for, or where its dependency might be.
    pub folders: Vec<Folder>,
    pub count: u64,
    pub first_at: Millis,
    pub last_at: Millis,
    /// The first failure in the latest loader.
    pub since: Millis,
    /// When a fallback, or a later generation, loaded the library after all.
    pub overcome_at: Option<Millis>,
}

/// A library that the wanted one needs, and that the system could not find or use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependency {
    pub name: String,
    /// The library in between, if that is known.
    pub needed_by: Option<String>,
    /// The path and file of that name which the system found, and could not use.
    pub unfit: Option<(String, FoundFile)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FoundFile {
    /// Its first bytes, or the reason why they could not be read.
    pub header: Vec<u8>,
    pub unreadable: Option<String>,
    /// The mount that it is on, if that forbids running code.
    pub noexec_mount: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Folder {
    pub path: String,
    pub unreadable: Option<String>,
    /// Paths within it, or one level down.
    pub near_matches: Vec<String>,
}

/// A native method was called that no library of its class's loader has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unbound {
    pub id: u64,
    pub class: String,
    pub method: String,
    /// What a library must export for it, without the suffix for overloads.
    pub symbol: String,
    /// The class's loader, and its jar or folder.
    pub requester: Party,
    pub source: Option<String>,
    pub call: Call,
    /// The ids of the loaded libraries that export it.
    pub exported_by: Vec<u64>,
    pub count: u64,
    pub first_at: Millis,
    pub last_at: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HealMode {
    #[default]
    Collect,
    Copy,
}

/// An attempt to heal a conflict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heal {
    pub id: u64,
    pub path: String,
    pub requester: Party,
    pub owner: Option<Party>,
    pub call: Call,
    /// What worked. If nothing did, `obstacles` says why.
    pub by: Option<HealMode>,
    pub obstacles: Vec<String>,
    pub took_ms: f64,
    pub count: u64,
    pub first_at: Millis,
    pub last_at: Millis,
}

/// What a library is called, whatever its platform, version or folder: `Foo` for `/x/libFoo-1.2.so.1`, in lower case.
pub fn stem(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    let name = name.split('.').next().unwrap_or_default().trim_start_matches("lib");
    name.trim_end_matches(|character: char| character.is_ascii_digit() || "-_".contains(character)).into()
}

const SHORTEST_PART: usize = 3;

/// Whether two files may be the same library, under a version, a platform's suffix or a temporary name.
pub fn is_same_library(one: &str, other: &str) -> bool {
    let has = |whole: &str, part: &str| {
        let name = whole.rsplit(['/', '\\']).next().unwrap_or(whole).to_lowercase();
        let is_word = |(at, _): (usize, &str)| {
            let before = name[..at].trim_end_matches("lib");
            !before.ends_with(char::is_alphabetic) && !name[at + part.len()..].starts_with(char::is_alphabetic)
        };
        part.len() >= SHORTEST_PART && name.match_indices(part).any(is_word)
    };
    stem(one) == stem(other) || has(one, &stem(other)) || has(other, &stem(one))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_known_under_its_other_names() {
        assert!(is_same_library("libopencv_java490.so", "C:\\x\\OpenCV_Java4100.dll"));
        assert!(is_same_library("libsqlitejdbc.so", "/tmp/sqlite-3.50.3.0-0f8fad5b-libsqlitejdbc.so"));
        assert!(is_same_library("liblibz.so.so", "/lib/libz.so.1"));
        assert!(!is_same_library("libz.so", "/libz/libzip.so") && !is_same_library("libnetty_epoll.so", "libnet.so"));
    }
}
