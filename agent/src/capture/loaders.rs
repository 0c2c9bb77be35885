//! Gives each loader an id, kept in its JVMTI tag, and describes it from the server table.
//!
//! A loader is described at once, by the thread that first meets it. Later it may be gone, or have dropped its name.

use std::sync::atomic::{AtomicU64, Ordering};

use loaderwatch_protocol::facts::{BOOTSTRAP, Loader, LoaderId, Role};
use loaderwatch_protocol::now;
use loaderwatch_protocol::servers::{Condition, LoaderKind, TABLE};

use crate::jvm::{Jvm, Ref, Weak};
use crate::leaks::canary;
use crate::parts::Part;
use crate::queue::{Event, Queue};

const CLASS_PATH_ENTRIES: usize = 16;

static LAST_ID: AtomicU64 = AtomicU64::new(BOOTSTRAP);

pub struct Birth {
    pub loader: Loader,
    pub weak: Weak,
    /// Two threads can announce one loader under two ids. The observer finds the pair by this.
    pub identity_hash: i32,
    pub stopped_when: Option<&'static Condition>,
}

/// The id of a class's defining loader. `None` if the loader is new and the queue has no room for it.
pub fn of_class(jvm: Jvm, queue: &Queue, class: Ref) -> Option<LoaderId> {
    let Some(loader) = jvm.loader_of(class) else { return Some(BOOTSTRAP) };
    if let Some(id) = known_id(jvm, loader.get()) {
        return Some(id);
    }
    // Parents go first, and one that has defined no class is new to us too.
    let mut new = vec![loader];
    let mut parent = loop {
        let Some(above) = jvm.object_at(new.last()?.get(), "ClassLoader#parent") else { break BOOTSTRAP };
        match known_id(jvm, above.get()) {
            Some(id) => break id,
            None => new.push(above),
        }
    };
    while let Some(loader) = new.pop() {
        parent = announce(jvm, queue, loader.get(), parent, new.is_empty().then_some(class))?;
    }
    Some(parent)
}

pub fn known_id(jvm: Jvm, loader: Ref) -> Option<LoaderId> {
    LoaderId::try_from(jvm.tag(loader)).ok().filter(|id| *id != 0)
}

pub fn kind_of(jvm: Jvm, loader: Ref) -> Option<&'static LoaderKind> {
    let layout = jvm.layout(loader)?;
    TABLE.loaders.iter().find(|kind| layout.extends(&kind.class))
}

pub fn holds(jvm: Jvm, loader: Ref, condition: &Condition) -> bool {
    jvm.text_at(loader, &condition.path).is_some_and(|text| condition.is.contains(&text))
}

fn announce(jvm: Jvm, queue: &Queue, object: Ref, parent: LoaderId, first_class: Option<Ref>) -> Option<LoaderId> {
    let kind = kind_of(jvm, object);
    let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
    let mut loader = Loader {
        id,
        parent: Some(parent),
        class: jvm.class_name(jvm.class_of(object)?.get())?,
        name: jvm.text_at(object, "ClassLoader#name"),
        first_class: first_class.and_then(|class| jvm.class_name(class)),
        born_at: now(),
        ..Loader::default()
    };
    if let Some(kind) = kind {
        describe(jvm, object, kind, &mut loader);
    }
    if loader.first_class.as_deref() == Some(canary::CLASS) {
        loader.role = Role::Helper;
    }
    if loader.role == Role::Plain && loader.class_path.is_empty() && Part::ClassPath.is_on() {
        loader.class_path.extend(first_class.and_then(|class| jvm.source_of(class)));
    }
    let stopped_when = kind.and_then(|kind| kind.stopped.as_ref()).filter(|_| loader.role != Role::Helper);
    if stopped_when.is_some_and(|condition| holds(jvm, object, condition)) {
        loader.stopped_at = Some(loader.born_at);
    }
    let birth = Birth { loader, weak: jvm.weak(object)?, identity_hash: jvm.identity_hash(object), stopped_when };
    // The birth is queued before the tag shows, so no other thread's event can overtake it.
    queue.send(Event::Birth(Box::new(birth))).then(|| jvm.set_tag(object, id as i64).ok())??;
    Some(id)
}

fn describe(jvm: Jvm, object: Ref, kind: &LoaderKind, loader: &mut Loader) {
    let is_helper = kind.helper.as_ref().is_some_and(|condition| holds(jvm, object, condition));
    loader.role = if is_helper { Role::Helper } else { kind.role };
    if loader.role == Role::Helper {
        return;
    }
    let read = |path: &Option<String>| jvm.text_at(object, path.as_ref()?);
    loader.server = kind.server.clone();
    if let Some(path) = kind.class_path.as_ref().filter(|_| Part::ClassPath.is_on()) {
        loader.class_path = jvm.texts_at(object, path, CLASS_PATH_ENTRIES);
    }
    if loader.role != Role::Deployment {
        loader.name = read(&kind.name).or(loader.name.take()).or(kind.empty_name.clone());
    } else if let Some(name) = read(&kind.name).or_else(|| name_in_class_path(kind, &loader.class_path)) {
        let (app, name) = deployment_names(kind, read(&kind.host), &name);
        (loader.app, loader.name) = (Some(app), Some(name));
    }
}

fn name_in_class_path(kind: &LoaderKind, class_path: &[String]) -> Option<String> {
    let form = kind.name_in_class_path.as_ref()?;
    let folder = class_path.iter().find_map(|entry| entry.split_once(&form.before))?.0.rsplit('/').next()?;
    let folder = percent_encoding::percent_decode_str(folder.trim_end_matches(['*', '!'])).decode_utf8_lossy();
    let (base, version) = split_version(kind, folder.trim_end_matches(".war"));
    Some(if base == form.root { version.into() } else { format!("/{}{version}", base.replace(&form.slash, "/")) })
}

fn split_version<'n>(kind: &LoaderKind, name: &'n str) -> (&'n str, &'n str) {
    name.split_at(kind.version_separator.as_ref().and_then(|separator| name.find(separator)).unwrap_or(name.len()))
}

/// The application, and the deployment's own name, which adds its version.
fn deployment_names(kind: &LoaderKind, host: Option<String>, name: &str) -> (String, String) {
    let (base, version) = split_version(kind, name);
    let base = if base.is_empty() { kind.empty_name.as_deref().unwrap_or_default() } else { base };
    let host = host.filter(|host| Some(host) != kind.default_host.as_ref()).unwrap_or_default();
    (format!("{host}{base}"), format!("{host}{base}{version}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tomcat_deployments_are_named_as_their_users_know_them() {
        let tomcat = TABLE.loaders.iter().find(|kind| kind.server.as_deref() == Some("tomcat")).unwrap();
        let names = |host: &str, name| deployment_names(tomcat, Some(host.into()), name);
        assert_eq!(names("localhost", "/shop"), ("/shop".into(), "/shop".into()));
        assert_eq!(names("localhost", ""), ("/".into(), "/".into()));
        assert_eq!(names("localhost", "##2"), ("/".into(), "/##2".into()));
        assert_eq!(names("b.test", "/shop##2"), ("b.test/shop".into(), "b.test/shop##2".into()));

        let from = |entry: &str| name_in_class_path(tomcat, &[entry.into()]).unwrap();
        assert_eq!(from("file:/t/webapps/a%23%EC%82%AC%23%232/WEB-INF/classes/"), "/a/사##2");
        assert_eq!(from("war:file:/t/webapps/ROOT.war*/WEB-INF/lib/x.jar"), "");
    }
}
