//! How this JVM introduces itself.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use loaderwatch_protocol::messages::Hello;
use loaderwatch_protocol::now;
use loaderwatch_protocol::servers::TABLE;

use crate::jvm::Jvmti;

pub fn hello(jvmti: Jvmti, name: Option<&str>) -> Hello {
    let property = |name: &str| jvmti.property(name);
    Hello {
        instance: RandomState::new().hash_one(now()),
        pid: std::process::id(),
        name: name.map_or_else(|| default_name(property), str::to_owned),
        java_version: property("java.vm.specification.version").unwrap_or_default(),
        agent_version: env!("CARGO_PKG_VERSION").into(),
        java_home: canonical(property("java.home").unwrap_or_default()),
        temp_dir: temp_dir(jvmti),
        machine: std::env::consts::ARCH.into(),
        started_at: now(),
        ..Hello::default()
    }
}

pub fn temp_dir(jvmti: Jvmti) -> String {
    canonical(jvmti.property("java.io.tmpdir").unwrap_or_else(|| "/tmp".into()))
}

fn canonical(path: String) -> String {
    std::fs::canonicalize(&path).map_or(path, |path| path.to_string_lossy().into_owned())
}

/// The server's base folder, the jar or the main class. The arguments stay out, since they can be secrets.
fn default_name(property: impl Fn(&str) -> Option<String>) -> String {
    let base = TABLE.servers.iter().find_map(|server| property(&server.base_property));
    let base = base.and_then(|base| std::path::absolute(base).ok());
    let command = property("sun.java.command").unwrap_or_default();
    // With -jar, the class path is the jar, whose path may have spaces.
    let jar = property("java.class.path").filter(|path| {
        Path::new(path).extension().is_some()
            && command.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    });
    let name = match (&base, &jar) {
        (Some(base), _) => base.file_name().and_then(|name| name.to_str()),
        (None, Some(jar)) => Path::new(jar).file_stem().and_then(|name| name.to_str()),
        (None, None) => command.split(' ').next().and_then(|class| class.rsplit(['.', '/']).next()),
    };
    name.filter(|name| !name.is_empty()).unwrap_or("java").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(properties: &[(&str, &str)]) -> String {
        default_name(|wanted| properties.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn the_name_is_the_base_folder_the_jar_or_the_main_class() {
        assert_eq!(name(&[("catalina.base", "/opt/tomcat/"), ("sun.java.command", "a.Bootstrap start")]), "tomcat");
        assert_eq!(
            name(&[("java.class.path", "/a b/상점.jar"), ("sun.java.command", "/a b/상점.jar --key=1")]),
            "상점"
        );
        assert_eq!(name(&[("java.class.path", "lib.jar"), ("sun.java.command", "com.acme.Main secret")]), "Main");
        assert_eq!(name(&[]), "java");
    }
}
