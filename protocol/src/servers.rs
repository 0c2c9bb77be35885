//! The table of servers and their loaders, read from `servers.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::facts::Role;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub optional_libraries: Vec<String>,
    pub probing_packages: Vec<String>,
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
    pub base_property: String,
    /// How to let a lasting loader own a native library. `{jar}` and `{path}` are filled in.
    pub share_library: String,
    pub worker: Option<Worker>,
}

/// The threads that serve requests. The paths start at the thread, and the first that leads somewhere counts.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Worker {
    pub class: String,
    pub created_at: Vec<String>,
    /// The server replaces a worker that was created before this.
    pub renew_before: Vec<String>,
    /// It replaces none if this is negative.
    pub renewal_delay: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LoaderKind {
    pub class: String,
    pub server: Option<String>,
    pub role: Role,
    pub name: Option<String>,
    pub empty_name: Option<String>,
    /// Parts the application from its version in a name.
    pub version_separator: Option<String>,
    pub host: Option<String>,
    /// The host that goes without saying.
    pub default_host: Option<String>,
    pub class_path: Option<String>,
    pub name_in_class_path: Option<FolderName>,
    pub child_first: Option<Condition>,
    pub parent_first_packages: Vec<String>,
    pub stopped: Option<Condition>,
    /// When a loader of this class is only a helper.
    pub helper: Option<Condition>,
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

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    pub path: String,
    pub is: Vec<String>,
}

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../servers.toml")).expect("a test parses the built-in table"));

impl Table {
    pub fn server(&self, id: &str) -> Option<&Server> {
        self.servers.iter().find(|server| server.id == id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_deployment_has_a_known_server_and_can_stop() {
        let deployments: Vec<_> = TABLE.loaders.iter().filter(|kind| kind.role == Role::Deployment).collect();
        assert!(!deployments.is_empty());
        for kind in deployments {
            assert!(kind.server.as_deref().and_then(|id| TABLE.server(id)).is_some(), "{}", kind.class);
            assert!(kind.stopped.is_some(), "{}", kind.class);
        }
    }
}
