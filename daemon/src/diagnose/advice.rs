//! Fixes in the words of a loader's server. Each continues a sentence.

use loaderwatch_protocol::facts::{Library, Loader, LoaderId, Role};
use loaderwatch_protocol::servers::Fix;

use super::evidence;
use crate::class_path::Copy;
use crate::model::Jvm;
use crate::names;

fn template<'j>(jvm: &'j Jvm, loader: &Loader, fix: Fix) -> Option<&'j str> {
    let server =
        loader.server.as_deref().or_else(|| jvm.facts.ancestry(loader.id).find_map(|above| above.server.as_deref()))?;
    jvm.lore().find_map(|lore| lore.fix(server, fix))
}

/// Servers take their settings in XML.
fn quoted(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

/// The lasting cure for a conflict.
pub fn share_library(jvm: &Jvm, loader: &Loader, path: &str, library: Option<&Library>) -> String {
    const ANYWHERE: &str = "move {jar} to a parent loader that is never replaced, such as the JVM's class path, \
        and load the library once from a class there";
    names::fill(template(jvm, loader, Fix::ShareLibrary).unwrap_or(ANYWHERE), |key| match key {
        "jar" => evidence::jar_of(library),
        _ => quoted(path),
    })
}

/// A fix about what `loader` gets of a class from a module.
pub fn about_module(jvm: &Jvm, loader: &Loader, fix: Fix, module: &str, class: &str) -> Option<String> {
    Some(names::fill(template(jvm, loader, fix)?, |key| match key {
        "package" => names::package(class).into(),
        "folder" => names::package(class).replace('.', "/"),
        _ => quoted(module),
    }))
}

/// How a loader gets its own copy of a class, and not the winner's.
pub fn prefer_own(jvm: &Jvm, loader: LoaderId, winner: LoaderId) -> Option<String> {
    let (loader, winner) = (jvm.facts.loaders.get(&loader)?, jvm.facts.loaders.get(&winner)?);
    about_module(jvm, loader, Fix::PreferOwn, winner.name.as_deref().unwrap_or_default(), "")
}

/// The owner of a copy, and how a loader comes to see it, if its server links modules.
pub fn use_copy(jvm: &Jvm, loader: &Loader, copy: &Copy, class: &str) -> Option<(String, String)> {
    let (fix, module, owner) = match (&copy.module, jvm.facts.loaders.get(&copy.loader)) {
        (Some(module), _) => (Fix::UseModule, module.as_str(), format!("module {module}")),
        (None, Some(owner)) if owner.role == Role::Builtin => (Fix::UseJdkPackage, "", names::loader(owner)),
        (None, Some(owner))
            if owner.is_managed() && owner.server == loader.server && owner.lineage() != loader.lineage() =>
        {
            let fix = if owner.role == Role::Module { Fix::UseModule } else { Fix::UseDeployment };
            (fix, owner.name.as_deref()?, names::loader(owner))
        }
        _ => return None,
    };
    Some((owner, about_module(jvm, loader, fix, module, class)?))
}
