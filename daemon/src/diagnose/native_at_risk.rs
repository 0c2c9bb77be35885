//! A deployment owns a library, so its next reload can fail.

use std::path::Path;

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Library, Loader, Role};

use super::advice;
use super::evidence::{self, item};
use super::native_conflict;
use crate::model::Jvm;
use crate::names;
use crate::report::{Finding, Involved, Severity, timestamp};

pub fn find(jvm: &Jvm, now: Millis) -> Vec<Finding> {
    // Once the risk has come true, the conflict says it all.
    let has_conflict = |library: &Library| {
        jvm.facts
            .refusals
            .values()
            .any(|refusal| refusal.path == library.path && native_conflict::is_open(jvm, refusal, now))
    };
    let loaded = jvm.facts.libraries.values().filter(|library| library.unloaded_at.is_none());
    loaded
        .filter(|library| !is_fresh_copy(jvm, library) && !has_conflict(library))
        .filter_map(|library| {
            let deployment = jvm.facts.ancestry(library.loader).find(|loader| loader.role == Role::Deployment)?;
            let severity = if jvm.facts.health.heal.is_some() { Severity::Info } else { Severity::Warning };
            Some(Finding { severity, ..explain(jvm, library, jvm.owner(library)?, deployment, now) })
        })
        .collect()
}

/// Unpacked under a name drawn by chance, so the next deployment will load another path and meet no conflict.
pub fn is_fresh_copy(jvm: &Jvm, library: &Library) -> bool {
    let below_temp = Path::new(&library.path).strip_prefix(&jvm.hello.temp_dir).ok().and_then(Path::to_str);
    let own_part = below_temp.unwrap_or(names::file_name(&library.path));
    library.unpacked && names::without_random_parts(own_part) != own_part
}

fn explain(jvm: &Jvm, library: &Library, owner: &Loader, deployment: &Loader, now: Millis) -> Finding {
    let (name, file) = (names::loader(deployment), names::file_name(&library.path));
    Finding {
        summary: format!("{name} owns {file}, so its next deployment can fail to load it"),
        fix: format!(
            "The JVM gives a library to one loader at a time, and releases it only after it has collected that loader. \
             To make reloads safe, {}.",
            advice::share_library(jvm, deployment, &library.path, Some(library))
        ),
        fingerprint: format!("{} {}", names::library_label(&library.path), names::loader_identity(deployment)),
        count: 1,
        first_seen: timestamp(library.loaded_at),
        last_seen: timestamp(library.loaded_at),
        evidence: vec![
            item("library", [library.path.clone()]),
            evidence::party("owner", owner, "loaded the library", library.call.as_ref(), now),
        ],
        app: deployment.app.clone(),
        library: Some(library.path.clone()),
        owner: Some(Involved::new(owner, library.call.as_ref())),
        ..Finding::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::samples::{COMMON, NOW, Sample};

    #[test]
    fn only_a_deployments_library_under_a_lasting_path_is_at_risk() {
        let at_risk = |owner_is_deployment: bool, path: &str, unpacked| {
            let mut tomcat = Sample::tomcat();
            let app = tomcat.deploy("/a");
            tomcat.load(if owner_is_deployment { app } else { COMMON });
            let library = tomcat.jvm.facts.libraries.get_mut(&1).unwrap();
            (library.path, library.unpacked) = (path.into(), unpacked);
            !find(&tomcat.jvm, NOW).is_empty()
        };
        assert!(at_risk(true, "/opt/lib/libx.so", false));
        assert!(at_risk(true, "/tmp/libx.so", true));
        assert!(at_risk(true, "/tmp/build1234567/libx.so", false));
        assert!(!at_risk(true, "/tmp/x1234567/libx.so", true));
        assert!(!at_risk(false, "/opt/lib/libx.so", false));
    }
}
