//! The table of servers and their loaders: `servers.toml`, and before it a user's file in the same format.

mod condition;
mod user_file;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::condition::{Condition, Test};
pub use self::user_file::read;
use crate::facts::Role;
use crate::field_path::FieldPath;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    pub optional_libraries: Vec<String>,
    pub probing_packages: Vec<String>,
    pub lookup_code: Vec<String>,
    #[serde(rename = "server")]
    pub servers: Vec<Server>,
    #[serde(rename = "loader")]
    pub loaders: Vec<LoaderKind>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub id: String,
    /// The system property that holds the server's base folder, which names the JVM.
    pub base_property: Option<String>,
    /// A JVM that runs the jar of this name is named after its working folder.
    pub launcher: Option<String>,
    /// A part of the class path of each module that comes with the server.
    pub stock_folder: Option<String>,
    #[serde(default)]
    pub fix: BTreeMap<Fix, String>,
    pub worker: Option<Worker>,
}

/// What a server has its own words for. Each continues a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fix {
    /// Let a lasting loader own a native library: `{jar}`, `{path}`.
    ShareLibrary,
    /// Let a loader see one of the server's modules: `{module}`, `{package}`.
    UseModule,
    /// The same for another deployment.
    UseDeployment,
    /// The same for a module of the JDK.
    UseJdkModule,
    /// The same for a package of the JDK that has no module: `{folder}`.
    UseJdkPackage,
    /// Let a loader's own copy of a class win over that of `{module}`.
    PreferOwn,
}

/// The threads that serve requests. The paths start at the thread.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Worker {
    pub class: String,
    pub when: Option<Condition>,
    pub created_at: Option<FieldPath>,
    /// The server replaces a worker that was created before this.
    pub renew_before: Option<FieldPath>,
    /// It replaces none if this is negative.
    pub renewal_delay: Option<FieldPath>,
}

/// docs/loader-file.md describes each key.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LoaderKind {
    #[serde(deserialize_with = "user_file::class_names")]
    pub class: Vec<String>,
    pub when: Option<Condition>,
    pub server: Option<String>,
    #[serde(deserialize_with = "user_file::role")]
    pub role: Role,

    pub noun: Option<String>,
    pub name: Option<FieldPath>,
    pub named_after_jvm: bool,
    pub empty_name: Option<String>,
    pub name_in_class_path: Option<FolderName>,
    pub version: Option<FieldPath>,
    pub version_separator: Option<String>,
    pub app: Option<AppName>,
    pub host: Option<FieldPath>,
    pub default_host: Option<String>,

    pub stopped: Option<Condition>,
    pub stopped_by_successor: bool,

    pub class_path: Option<FieldPath>,
    pub child_first: Option<Condition>,
    pub parent_first_packages: Vec<String>,
    pub hidden_packages: Vec<String>,
    pub ignores_parent: bool,
    pub delegates: Option<FieldPath>,
    pub routes: Vec<Routes>,
    pub peers: Option<FieldPath>,
    pub repository: Option<FieldPath>,

    /// The file and line of a user's row.
    #[serde(skip)]
    pub origin: Option<String>,
}

/// How a server names the folder or archive of a deployment.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FolderName {
    /// What follows it in a class-path entry.
    pub before: String,
    /// Stands for the empty name.
    pub root: String,
    /// Stands for a slash within a name.
    pub slash: String,
}

/// The part of a deployment's name that all loaders of its application share.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AppName {
    pub after: String,
    pub before: Option<String>,
    /// Like `before`, but a part of the name.
    pub through: Option<String>,
}

/// A map from each package to the loaders that are asked for it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Routes {
    pub map: FieldPath,
    /// From one of its values.
    pub loaders: FieldPath,
}

pub static BUILT_IN: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in(include_str!("../servers.toml")));

/// Only an agent has one. It tells the daemon what that needs of it, as [`Lore`].
pub static USERS: OnceLock<Table> = OnceLock::new();

pub fn tables() -> impl Iterator<Item = &'static Table> {
    USERS.get().into_iter().chain([&*BUILT_IN])
}

pub fn servers() -> impl Iterator<Item = &'static Server> {
    tables().flat_map(|table| &table.servers)
}

pub fn loader_kinds() -> impl Iterator<Item = &'static LoaderKind> {
    tables().flat_map(|table| &table.loaders)
}

/// The part of a table that diagnoses use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lore {
    pub optional_libraries: Vec<String>,
    pub probing_packages: Vec<String>,
    /// By the server and the name of the [`Fix`], which a later agent may have more of.
    fixes: BTreeMap<String, String>,
}

impl Lore {
    pub fn of(table: &Table) -> Lore {
        let fixes = |server: &Server| {
            Vec::from_iter(server.fix.iter().map(|(fix, text)| (key(&server.id, *fix), text.clone())))
        };
        Lore {
            optional_libraries: table.optional_libraries.clone(),
            probing_packages: table.probing_packages.clone(),
            fixes: table.servers.iter().flat_map(fixes).collect(),
        }
    }

    pub fn fix(&self, server: &str, fix: Fix) -> Option<&str> {
        self.fixes.get(&key(server, fix)).map(String::as_str)
    }
}

fn key(server: &str, fix: Fix) -> String {
    format!("{server} {fix:?}")
}

impl LoaderKind {
    /// The keys that each loader of the kind must have the fields for.
    pub fn paths(&self) -> impl Iterator<Item = (&'static str, &FieldPath)> {
        fn tested(condition: &Option<Condition>) -> Option<&FieldPath> {
            condition.as_ref()?.path.as_ref()
        }
        let paths = [
            ("name", self.name.as_ref()),
            ("version", self.version.as_ref()),
            ("host", self.host.as_ref()),
            ("stopped", tested(&self.stopped)),
            ("class_path", self.class_path.as_ref()),
            ("child_first", tested(&self.child_first)),
            ("delegates", self.delegates.as_ref()),
        ];
        let routes = self.routes.iter().map(|routes| ("routes", &routes.map));
        paths.into_iter().filter_map(|(key, path)| Some((key, path?))).chain(routes)
    }
}

impl AppName {
    pub fn of<'n>(&self, name: &'n str) -> &'n str {
        let name = name.strip_prefix(&self.after).unwrap_or(name);
        let through = || self.through.as_ref().and_then(|end| Some(name.find(&format!("{end}."))? + end.len()));
        &name[..self.before.as_ref().and_then(|end| name.find(end)).or_else(through).unwrap_or(name.len())]
    }
}
