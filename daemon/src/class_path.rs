//! Indexes a JVM's class paths from the bytes that its agent serves, and works out what the diagnoses need to know.
//!
//! An [`archive`] is one entry's list of classes, a [`shelf`] is one loader's archives, and the [`index`] has all of
//! them. [`shadows`], [`errors`] and [`which`] ask it questions. The first two go into a [`Survey`], which is plain data.

mod api;
mod archive;
mod errors;
mod index;
mod order;
mod remote;
mod repository;
mod shadows;
mod shelf;
pub mod which;

use std::collections::BTreeMap;

use loaderwatch_protocol::class_path::Location;
use loaderwatch_protocol::facts::LoaderId;
use serde::{Deserialize, Serialize};

pub use self::index::{Care, Index};
pub use self::remote::Agent;

#[derive(Debug, Default)]
pub struct Survey {
    pub shadows: Vec<Shadow>,
    pub unreadable: Vec<Unreadable>,
    /// The id of the latest error at the time.
    pub last_error: Option<u64>,
    /// By the id of the error.
    pub errors: BTreeMap<u64, Background>,
    /// By the id of the probe, for those whose class some jar has.
    pub probes: BTreeMap<u64, Background>,
}

/// One class file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Copy {
    /// Zero for a copy in a `module` that is not loaded.
    pub loader: LoaderId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The jar or folder.
    pub source: String,
    pub version: Option<String>,
    /// The release that it is for, in a multi-release jar.
    pub release: Option<u32>,
    /// Why the JVM does not look at it.
    pub ignored: Option<String>,
    pub has_member: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Identical,
    SameApi,
    DifferentApi,
}

/// Why one copy is used and another is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precedence {
    Order,
    Module,
    ParentFirst,
    ChildFirst,
    Dependency,
    NotMultiRelease,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shadow {
    /// The loader whose lookups this is about.
    pub loader: LoaderId,
    pub winner: Copy,
    pub loser: Copy,
    pub why: Precedence,
    pub grade: Grade,
    /// The first of those that differ and are in use.
    pub classes: Vec<String>,
    pub in_use: usize,
    pub in_both: usize,
    /// A member that only one of them has.
    pub difference: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Damage {
    Corrupt(String),
    Gone,
    Replaced,
}

#[derive(Debug)]
pub struct Unreadable {
    pub loader: LoaderId,
    pub location: Location,
    pub damage: Damage,
}

/// What the class paths say about one error's class.
#[derive(Debug, Default)]
pub struct Background {
    pub class: String,
    /// The loader that the class was asked of.
    pub asked: LoaderId,
    /// Each loader on the way, with its entries.
    pub order: Vec<(LoaderId, Vec<String>)>,
    /// Those that the asked loader can see come first, in its order.
    pub copies: Vec<Copy>,
    pub visible: usize,
    /// The module of the JDK that has its package, on a server whose applications do not see them all.
    pub runtime_module: Option<String>,
}
