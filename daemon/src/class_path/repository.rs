//! The modules that a server could load, and those of the runtime image. A missing dependency is among them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use loaderwatch_protocol::class_path::{Answer, Location, Query, Standing};

use super::Copy;
use super::index::{Index, View};
use super::remote::Agent;
use super::shelf::Shelf;

/// The loader of a copy in a module that is not loaded.
const NO_LOADER: u64 = 0;

#[derive(Default)]
pub(super) struct Repository {
    pub roots: BTreeSet<String>,
    /// Some loader does not see all that its parent does.
    pub is_needed: bool,
    pub is_fresh: bool,
    modules: Vec<(String, Shelf)>,
    runtime_packages: HashMap<String, String>,
}

impl Index {
    pub(super) fn read_repository(&mut self, agent: &dyn Agent) -> Result<()> {
        if self.repository.is_fresh || !self.repository.is_needed {
            return Ok(());
        }
        if let Answer::RuntimePackages(packages) = agent.ask(Query::RuntimePackages)? {
            self.repository.runtime_packages = packages.into_iter().collect();
        }
        if let Answer::Modules(modules) = agent.ask(Query::Modules(self.repository.roots.iter().cloned().collect()))? {
            let mut shelve = |(name, jars): (String, Vec<String>)| {
                let archive = |file| Ok((self.archive(agent, &Location { file, inner: None })?, Standing::Listed));
                Ok((name, Shelf::new(jars.into_iter().map(archive).collect::<Result<Vec<(Arc<_>, _)>>>()?)))
            };
            self.repository.modules = modules.into_iter().map(&mut shelve).collect::<Result<_>>()?;
        }
        self.repository.is_fresh = true;
        Ok(())
    }
}

impl View<'_> {
    /// The copies of a class that no loader has on its class path. The name has slashes.
    pub fn in_repository(&self, name: &str) -> Vec<Copy> {
        let is_loaded =
            |location: &Location| self.everywhere(name).any(|(_, place)| place.archive.location == *location);
        let copies = self.index.repository.modules.iter().filter_map(|(module, shelf)| {
            let place = shelf.copies(name).into_iter().next().filter(|place| !is_loaded(&place.archive.location))?;
            Some(Copy { module: Some(module.clone()), ..self.describe((NO_LOADER, place)) })
        });
        copies.collect()
    }

    /// The module of the runtime image that has the package of a class, although not necessarily that class.
    pub fn runtime_module(&self, name: &str) -> Option<String> {
        self.index.repository.runtime_packages.get(&name.rsplit_once('/')?.0.replace('/', ".")).cloned()
    }
}
