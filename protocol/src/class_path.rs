//! Class paths and linkage errors. The agent serves bytes, and the daemon parses them.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use wildmatch::WildMatch;

use crate::Millis;
use crate::facts::{Call, Frame, LoaderId, Party};
use crate::folders::path_of_url;

/// The most that one [`Query::Read`] gets.
pub const LONGEST_READ: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Query {
    SearchPaths(Vec<LoaderId>),
    /// Which of these loaders have defined each of these classes.
    Definers {
        loaders: Vec<LoaderId>,
        names: Vec<String>,
    },
    /// The loaded classes that a [`Pattern`] matches.
    Definitions(String),
    /// Each package of the runtime image, with its module.
    RuntimePackages,
    /// The modules under the folders of a [`SearchPath::repository`].
    Modules(Vec<String>),
    /// A file or folder of a search path that the agent has given out, and that many bytes of a file's end.
    Open {
        path: String,
        tail: usize,
    },
    /// From such a file, or from a class file in such a folder.
    Read {
        path: String,
        offset: u64,
        length: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    SearchPaths(Vec<SearchPath>),
    Definers(Vec<Vec<LoaderId>>),
    Definitions(Vec<Definition>),
    RuntimePackages(Vec<(String, String)>),
    /// Each with its jars.
    Modules(Vec<(String, Vec<String>)>),
    File {
        stamp: Stamp,
        tail: ByteBuf,
    },
    /// The paths of its class files.
    Folder(Vec<String>),
    Bytes(ByteBuf),
    Missing,
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Stamp {
    pub bytes: u64,
    pub modified_at: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchPath {
    pub loader: LoaderId,
    /// In the order in which the loader tries them.
    pub entries: Vec<(Location, Standing)>,
    pub delegation: Delegation,
    /// The folders with the modules that its server could load.
    pub repository: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delegation {
    /// Missing for a loader whose code may do either.
    pub child_first: Option<bool>,
    /// Packages that a child-first loader still leaves to its parent.
    pub parent_first_packages: Vec<String>,
    /// Packages of the loaders above that it cannot see.
    pub hidden_packages: Vec<String>,
    /// It asks its parent only for `parent_first_packages`.
    pub ignores_parent: bool,
    /// For a loader that goes by the package.
    pub routes: Option<Vec<Route>>,
}

/// The loaders that are asked, in order, and for which packages. The bootstrap loader stands for all of the JDK's.
pub type Route = (Vec<LoaderId>, Vec<String>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Standing {
    Module,
    Opened,
    /// The JVM tried it, failed, and will not try again.
    Skipped,
    #[serde(other)]
    Listed,
}

/// A file or folder, or a jar or folder within a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    pub file: String,
    pub inner: Option<String>,
}

impl Location {
    /// `None` for a URL that is not a local file's. Some loaders have plain paths instead.
    pub fn from_url(url: &str) -> Option<Location> {
        if std::path::Path::new(url).is_absolute() {
            return Some(Location { file: url.into(), inner: None });
        }
        let url = url.trim_start_matches("jar:").trim_start_matches("war:");
        let path = url.strip_prefix("file:").or(url.strip_prefix("nested:"))?;
        let path = path.strip_prefix("//").filter(|rest| rest.starts_with('/')).unwrap_or(path).trim_end_matches("!/");
        let is_archive =
            |at: &usize| [".jar", ".war", ".zip"].iter().any(|end| path[..*at].to_lowercase().ends_with(end));
        let nesting = ["/!", "!/", "*/"].iter().filter_map(|mark| path.find(mark)).filter(is_archive).min();
        let decode = |part: &str| {
            percent_encoding::percent_decode_str(part.trim_end_matches('/')).decode_utf8_lossy().into_owned()
        };
        Some(Location {
            file: path_of_url(&decode(&path[..nesting.unwrap_or(path.len())])),
            inner: nesting.map(|at| decode(&path[at + 2..])),
        })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.file)?;
        self.inner.iter().try_for_each(|inner| write!(formatter, "!/{inner}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub name: String,
    pub loader: LoaderId,
    /// As a URL.
    pub source: Option<String>,
    pub progress: Progress,
    /// The JVM shares classes, and the JDK lists this one for its archive.
    pub is_archived: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[default]
    Loaded,
    Linked,
    Initialised,
    Failed,
}

/// A class's name as people write it: with dots or slashes, `.` or `$` before a nested class, and `*` and `?`.
pub struct Pattern {
    pub dotted: String,
    glob: Option<WildMatch>,
    /// Each is in every match, and looking for them is far quicker than matching.
    words: Vec<String>,
}

impl Pattern {
    pub fn new(text: &str) -> Pattern {
        let dotted = text.trim().trim_end_matches(".class").trim_start_matches('/').replace(['/', '\\', '$'], ".");
        let words = dotted.split(['.', '*', '?']).filter(|word| !word.is_empty()).map(Into::into).collect();
        Pattern { words, glob: dotted.contains(['*', '?']).then(|| WildMatch::new(&dotted)), dotted }
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// With slashes, and with none, one and more of its last dots read as the `$` of a nested class.
    pub fn spellings(&self) -> impl Iterator<Item = String> {
        let dotted = &self.dotted;
        let ends = std::iter::once(dotted.len()).chain(dotted.rmatch_indices('.').map(|(at, _)| at));
        ends.map(|end| dotted[..end].replace('.', "/") + &dotted[end..].replace('.', "$"))
    }

    pub fn matches(&self, name: &str) -> bool {
        match &self.glob {
            Some(glob) => {
                self.words.iter().rev().all(|word| name.contains(word)) && glob.matches(&name.replace(['/', '$'], "."))
            }
            None => {
                let is_same = |(own, wanted)| own == wanted || (wanted == b'.' && matches!(own, b'/' | b'$'));
                name.len() == self.dotted.len() && name.bytes().zip(self.dotted.bytes()).all(is_same)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// A `ClassNotFoundException`: an explicit lookup, which is often a probe.
    #[default]
    NotFound,
    /// A `NoClassDefFoundError`: a reference that failed to link.
    NotLinked,
    Member,
    Split,
    InitFailed,
    /// "Could not initialize class".
    StillUninitialised,
}

/// Repeats fold into one record. It describes the latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkageError {
    pub id: u64,
    pub fault: Fault,
    pub thrown: String,
    /// The JVM's own words. Empty for an error whose text may be the application's.
    pub message: String,
    /// The class that it is about. Up to JDK 20, a missing field's message does not tell.
    pub class: String,
    pub member: Option<String>,
    pub requester: Party,
    pub context_loader: Option<LoaderId>,
    pub call: Call,
    /// Of `class`, at the time.
    pub definitions: Vec<(Party, Definition)>,
    pub causes: Vec<Cause>,
    pub count: u64,
    pub first_at: Millis,
    pub last_at: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    pub class: String,
    /// Only if it is the JVM's.
    pub message: Option<String>,
    pub stack: Vec<Frame>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_url_becomes_a_location() {
        for (url, location) in [
            ("file:/a%20b/%EC%83%81.jar", "/a b/상.jar"),
            ("file:///a/classes/", "/a/classes"),
            ("jar:file:/a!/x.jar!/", "/a!/x.jar"),
            ("jar:file:/a.jar!/BOOT-INF/lib/x.jar!/", "/a.jar!/BOOT-INF/lib/x.jar"),
            ("jar:nested:/a.jar/!BOOT-INF/classes/!/", "/a.jar!/BOOT-INF/classes"),
            ("war:file:/a.war*/WEB-INF/lib/x.jar", "/a.war!/WEB-INF/lib/x.jar"),
        ] {
            assert_eq!(Location::from_url(url).unwrap().to_string(), location);
        }
        assert_eq!(Location::from_url("jrt:/java.base"), None);
    }

    #[test]
    fn a_pattern_takes_a_name_however_it_is_written() {
        assert_eq!(Vec::from_iter(Pattern::new("a.B.C").spellings()), ["a/B/C", "a/B$C", "a$B$C"]);
        for text in ["a.b.C$D", " a/b/C$D.class\r\n", "a.b.C.D", "a.*.C.?"] {
            assert!(Pattern::new(text).matches("a/b/C$D") && !Pattern::new(text).matches("a.b.C"), "{text}");
        }
    }
}
