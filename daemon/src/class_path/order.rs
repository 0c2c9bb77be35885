//! The order in which a loader asks itself, its delegates and its parents for a class.

use std::collections::{HashMap, HashSet};

use loaderwatch_protocol::class_path::Delegation;
use loaderwatch_protocol::facts::{BOOTSTRAP, Loader, LoaderId, Role};

use super::index::{Indexed, View};

#[derive(Default)]
pub(super) struct Rules {
    delegation: Delegation,
    /// The index of each package's route.
    by_package: HashMap<String, usize>,
}

impl Rules {
    pub fn new(mut delegation: Delegation) -> Rules {
        let routes = delegation.routes.iter_mut().flatten().zip(0..);
        let by_package = routes.flat_map(|((_, packages), route)| packages.drain(..).map(move |name| (name, route)));
        Rules { by_package: by_package.collect(), delegation }
    }

    /// Some module systems fill in their routes as they are needed.
    pub fn can_change(&self) -> bool {
        self.delegation.routes.is_some()
    }

    fn route(&self, package: &str) -> Option<&[LoaderId]> {
        Some(&self.delegation.routes.as_ref()?[*self.by_package.get(package)?].0)
    }
}

impl<'v> View<'v> {
    /// The loaders that a lookup goes through, in order. `defines` says that one is known to have defined the class.
    pub fn order(
        &self,
        from: LoaderId,
        name: &str,
        defines: &dyn Fn(LoaderId) -> bool,
    ) -> Vec<(LoaderId, &'v Indexed)> {
        let class = name.replace('/', ".");
        let is_among = |packages: &[String]| packages.iter().any(|package| class.starts_with(package));
        let (mut early, mut late) = (Vec::new(), Vec::new());
        for loader in self.facts.ancestry(from) {
            let Some(rules) = self.index.loaders.get(&loader.id).map(|indexed| &indexed.rules) else { continue };
            let Delegation { child_first, parent_first_packages, hidden_packages, ignores_parent, .. } =
                &rules.delegation;
            let is_parents = is_among(parent_first_packages);
            let goes_first =
                *child_first != Some(false) && (defines(loader.id) || (*child_first == Some(true) && !is_parents));
            let own = self.own_and_delegated(loader, rules, crate::names::package(&class));
            if goes_first {
                early.extend(own)
            } else {
                late.push(own)
            }
            if (*ignores_parent && !is_parents) || is_among(hidden_packages) {
                break;
            }
        }
        let mut seen = HashSet::new();
        let ids = early.into_iter().chain(late.into_iter().rev().flatten()).filter(|id| seen.insert(*id));
        ids.filter_map(|id| Some((id, self.index.loaders.get(&id)?))).collect()
    }

    fn own_and_delegated(&self, loader: &Loader, rules: &Rules, package: &str) -> Vec<LoaderId> {
        let with_jdk = |id: &LoaderId| match *id {
            BOOTSTRAP => {
                let builtin = self.facts.loaders.values().take_while(|loader| loader.role == Role::Builtin);
                builtin.map(|loader| loader.id).collect()
            }
            id => vec![id],
        };
        match rules.route(package) {
            Some(route) => route.iter().flat_map(with_jdk).collect(),
            None if rules.can_change() => vec![loader.id],
            None if loader.delegates.contains(&loader.id) => loader.delegates.clone(),
            None => [&[loader.id], &loader.delegates[..]].concat(),
        }
    }

    /// Every loader that a lookup can go through, itself first.
    pub fn reach(&self, from: LoaderId) -> Vec<LoaderId> {
        let routed = self.facts.ancestry(from).filter_map(|loader| self.index.loaders.get(&loader.id));
        let routed =
            routed.flat_map(|indexed| indexed.rules.delegation.routes.iter().flatten()).flat_map(|(ids, _)| ids);
        let mut seen = HashSet::new();
        self.facts.sources(from).into_iter().chain(routed.copied()).filter(|id| seen.insert(*id)).collect()
    }
}
