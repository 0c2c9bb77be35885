//! How this JVM introduces itself.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use loaderwatch_protocol::messages::Hello;
use loaderwatch_protocol::now;
use loaderwatch_protocol::servers::{self, Lore};

use crate::jvm::Jvmti;
use crate::options::Options;
use crate::platform;

pub fn hello(jvmti: Jvmti, options: &Options) -> Hello {
    let property = |name: &str| jvmti.property(name);
    Hello {
        instance: RandomState::new().hash_one(now()),
        pid: std::process::id(),
        name: options.name.clone().unwrap_or_else(|| default_name(jvmti)),
        wants_log: options.logs,
        java_version: property("java.vm.specification.version").unwrap_or_default(),
        agent_version: env!("CARGO_PKG_VERSION").into(),
        java_home: canonical(property("java.home").unwrap_or_default()),
        temp_dir: temp_dir(jvmti),
        machine: std::env::consts::ARCH.into(),
        started_at: now(),
        lore: servers::USERS.get().map(Lore::of).unwrap_or_default(),
        ..Hello::default()
    }
}

pub fn temp_dir(jvmti: Jvmti) -> String {
    canonical(jvmti.property("java.io.tmpdir").unwrap_or_else(platform::default_temp_dir))
}

fn canonical(path: String) -> String {
    dunce::canonicalize(&path).map_or(path, |path| path.to_string_lossy().into_owned())
}

/// The server's base folder, the jar or the main class. The arguments stay out, since they can be secrets.
pub fn default_name(jvmti: Jvmti) -> String {
    name_from(|name| jvmti.property(name))
}

fn name_from(property: impl Fn(&str) -> Option<String>) -> String {
    let command = property("sun.java.command").unwrap_or_default();
    // Some servers take their properties as arguments, and set them once they run.
    let argument =
        |name: &str| Some(command.split_once(&format!(" -D{name}="))?.1.split(" -").next()?.trim().to_owned());
    let base = servers::servers()
        .filter_map(|server| server.base_property.as_deref())
        .find_map(|name| property(name).or_else(|| argument(name)));
    // With -jar, the class path is the jar, whose path may have spaces.
    let jar = property("java.class.path").filter(|path| {
        Path::new(path).extension().is_some()
            && command.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    });
    let stem = jar.as_ref().and_then(|jar| Path::new(jar).file_stem()?.to_str());
    let is_launcher = stem.is_some() && servers::servers().any(|server| server.launcher.as_deref() == stem);
    let base = base.or(is_launcher.then(|| ".".into())).and_then(|base| std::path::absolute(base).ok());
    let name = match (&base, &jar) {
        (Some(base), _) => base.file_name().and_then(|name| name.to_str()),
        (None, Some(_)) => stem,
        (None, None) => command.split(' ').next().and_then(|class| class.rsplit(['.', '/']).next()),
    };
    name.filter(|name| !name.is_empty()).unwrap_or("java").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(properties: &[(&str, &str)]) -> String {
        name_from(|wanted| properties.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn the_name_is_the_base_folder_the_jar_or_the_main_class() {
        assert_eq!(name(&[("catalina.base", "/opt/tomcat/"), ("sun.java.command", "a.Bootstrap start")]), "tomcat");
        assert_eq!(
            name(&[("java.class.path", "/a b/상점.jar"), ("sun.java.command", "/a b/상점.jar --key=1")]),
            "상점"
        );
        assert_eq!(name(&[("java.class.path", "lib.jar"), ("sun.java.command", "com.acme.Main secret")]), "Main");
        let wildfly = "/a b/jboss-modules.jar -mp m -Djboss.home.dir=/a b/wild fly -Djboss.server.base.dir=/c";
        assert_eq!(name(&[("sun.java.command", wildfly)]), "wild fly");
        assert_eq!(name(&[]), "java");
    }
}
