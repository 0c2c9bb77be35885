//! Asks a loader what its row of the server table says to ask.

use std::cell::Cell;

use loaderwatch_protocol::facts::{Loader, Role};
use loaderwatch_protocol::field_path::FieldPath;
use loaderwatch_protocol::servers::{self, Condition, LoaderKind, Test};

use crate::identity;
use crate::jvm::{Jvm, Local, Ref};
use crate::parts::Part;

const CLASS_PATH_ENTRIES: usize = 16;
const MOST_PEERS: usize = 5_000;

pub fn of(jvm: Jvm, loader: Ref) -> Option<&'static LoaderKind> {
    let layout = jvm.layout(loader)?;
    servers::loader_kinds().find(|kind| {
        kind.class.iter().any(|class| layout.extends(class))
            && kind.when.as_ref().is_none_or(|condition| holds(jvm, loader, condition))
    })
}

pub fn has_stopped(jvm: Jvm, loader: Ref, kind: &LoaderKind) -> bool {
    kind.stopped.as_ref().is_some_and(|condition| holds(jvm, loader, condition))
}

/// A condition on a field that is not there never holds, so another version of a server makes no false alarm.
pub fn holds(jvm: Jvm, object: Ref, Condition { path, test }: &Condition) -> bool {
    let path = path.as_deref().unwrap_or_default();
    match test {
        Test::Constant(answer) => *answer,
        Test::StartsWith(start) => jvm.text_at(object, path).is_some_and(|text| text.starts_with(start)),
        Test::Is(values) => match jvm.value_at(object, path) {
            Some(value) => jvm.text(value).is_some_and(|text| values.contains(&text)),
            None => values.iter().any(|value| value == "null") && jvm.missing_field(object, path).is_none(),
        },
        Test::LacksLoader => {
            let is_listed = || {
                find_peer(jvm, object, path, |listed| jvm.same(listed, object)).map_or(true, |found| found.is_some())
            };
            // A map that is growing can hide an entry from one walk.
            !is_listed() && jvm.missing_field(object, path).is_none() && !is_listed()
        }
    }
}

/// Fails if there are too many to look through, as an application's thread may have to.
fn find_peer<'a>(
    jvm: Jvm<'a>,
    loader: Ref,
    path: &str,
    is_wanted: impl Fn(Ref) -> bool,
) -> Result<Option<Local<'a>>, ()> {
    let seen = Cell::new(0);
    let found = jvm.find_at(loader, path, |peer| seen.replace(seen.get() + 1) == MOST_PEERS || is_wanted(peer));
    if seen.get() > MOST_PEERS { Err(()) } else { Ok(found) }
}

/// For a part of an application whose server links modules by itself: the loader of the whole.
pub fn whole<'a>(jvm: Jvm<'a>, loader: Ref) -> Option<Local<'a>> {
    let kind = of(jvm, loader)?;
    let (app, peers, name) = (kind.app.as_ref()?, kind.peers.as_ref()?, kind.name.as_ref()?);
    let own = jvm.text_at(loader, name)?;
    let whole = Some(format!("{}{}", app.after, app.of(&own))).filter(|whole| *whole != own)?;
    // Once it has stopped, the peer of that name is of a later generation.
    (!has_stopped(jvm, loader, kind)).then_some(())?;
    find_peer(jvm, loader, peers, |peer| jvm.text_at(peer, name).as_ref() == Some(&whole) && is_loader(jvm, peer))
        .ok()?
}

pub fn is_loader(jvm: Jvm, object: Ref) -> bool {
    jvm.layout(object).is_some_and(|layout| layout.extends("java.lang.ClassLoader"))
}

pub fn describe(jvm: Jvm, object: Ref, kind: &LoaderKind, loader: &mut Loader) {
    loader.role = kind.role;
    if loader.role == Role::Helper {
        return;
    }
    let read = |path: &Option<FieldPath>| jvm.text_at(object, path.as_ref()?);
    (loader.server, loader.noun) = (kind.server.clone(), kind.noun.clone());
    if let Some(path) = kind.class_path.as_ref().filter(|_| Part::ClassPath.is_on()) {
        loader.class_path = jvm.texts_at(object, path, CLASS_PATH_ENTRIES);
    }
    let name = read(&kind.name)
        .or_else(|| name_in_class_path(kind, &loader.class_path))
        .or_else(|| kind.named_after_jvm.then(|| identity::default_name(jvm.jvmti)));
    if loader.role == Role::Deployment {
        let fallback = || loader.name.clone().or(kind.name.is_none().then(String::new));
        name.or_else(fallback).into_iter().for_each(|name| name_deployment(kind, read(&kind.host), &name, loader));
    } else {
        loader.name = name.or(loader.name.take()).or(kind.empty_name.clone());
        loader.version = read(&kind.version);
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

fn name_deployment(kind: &LoaderKind, host: Option<String>, name: &str, loader: &mut Loader) {
    let (base, version) = split_version(kind, name);
    let base = if base.is_empty() { kind.empty_name.as_deref().unwrap_or_default() } else { base };
    let host = host.filter(|host| Some(host) != kind.default_host.as_ref()).unwrap_or_default();
    loader.app = Some(format!("{host}{}", kind.app.as_ref().map_or(base, |app| app.of(base))));
    loader.name = Some(format!("{host}{base}{version}"));
    loader.version = Some(version.to_owned()).filter(|version| !version.is_empty());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(server: &str) -> &'static LoaderKind {
        let is_it = |kind: &&LoaderKind| kind.role == Role::Deployment && kind.server.as_deref() == Some(server);
        servers::loader_kinds().find(is_it).unwrap()
    }

    fn names(server: &str, host: Option<&str>, name: &str) -> String {
        let mut loader = Loader { role: Role::Deployment, ..Loader::default() };
        name_deployment(kind(server), host.map(Into::into), name, &mut loader);
        format!("{} {} {}", loader.lineage(), loader.app.unwrap(), loader.name.unwrap())
    }

    #[test]
    fn deployments_are_named_as_their_users_know_them() {
        assert_eq!(names("tomcat", Some("localhost"), "/shop"), "/shop /shop /shop");
        assert_eq!(names("tomcat", Some("localhost"), ""), "/ / /");
        assert_eq!(names("tomcat", Some("localhost"), "##2"), "/ / /##2");
        assert_eq!(names("tomcat", Some("b.test"), "/shop##2"), "b.test/shop b.test/shop b.test/shop##2");
        assert_eq!(names("jboss", None, "deployment.a.war"), "deployment.a.war a.war deployment.a.war");
        assert_eq!(
            names("jboss", None, "deployment.a.earth.ear.b.war"),
            "deployment.a.earth.ear.b.war a.earth.ear deployment.a.earth.ear.b.war"
        );

        let from = |entry: &str| name_in_class_path(kind("tomcat"), &[entry.into()]).unwrap();
        assert_eq!(from("file:/t/webapps/a%23%EC%82%AC%23%232/WEB-INF/classes/"), "/a/사##2");
        assert_eq!(from("war:file:/t/webapps/ROOT.war*/WEB-INF/lib/x.jar"), "");
    }
}
