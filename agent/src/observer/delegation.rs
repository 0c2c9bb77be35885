//! Reads whom the loaders of a module system ask for classes. It is done only when someone needs to know.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Continue;

use foldhash::HashMap;
use loaderwatch_protocol::class_path::Route;
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId, LoaderState, Role};
use loaderwatch_protocol::servers::LoaderKind;

use super::Observer;
use crate::capture::{kinds, loaders};
use crate::jvm::{Ref, Value};

pub enum Delegate {
    Loader(LoaderId),
    /// The running loader of the same server that has this name.
    Named(String),
}

impl Observer<'_> {
    /// A loader that has defined no class is new to us, and announced here.
    fn id_of(&self, value: Value) -> Option<LoaderId> {
        let loader = value.object().filter(|object| kinds::is_loader(self.jvm, object.get()))?;
        loaders::of_loader(self.jvm, &self.agent.queue, loader.get()).map(|id| self.loaders.canonical(id))
    }

    fn ids_at(&self, start: Ref, path: &str) -> Vec<LoaderId> {
        let mut ids = Vec::new();
        let _ = self.jvm.walk(start, path, &mut |value| {
            ids.extend(self.id_of(value));
            Continue(())
        });
        ids
    }

    pub(super) fn routes(&self, loader: Ref, kind: &LoaderKind) -> Vec<Route> {
        let (jvm, mut routes) = (self.jvm, BTreeMap::<Vec<LoaderId>, Vec<String>>::new());
        for (map, path) in
            kind.routes.iter().filter_map(|routes| Some((jvm.object_at(loader, &routes.map)?, &routes.loaders)))
        {
            let _ = jvm.entries(map.get(), &mut |entry| {
                let ids = jvm.object_at(entry.get(), "(value|val)").map(|value| self.ids_at(value.get(), path));
                if let Some((ids, package)) = ids.zip(jvm.text_at(entry.get(), "key")) {
                    routes
                        .entry(if ids.is_empty() { vec![BOOTSTRAP] } else { ids })
                        .or_default()
                        .push(package.replace('/', "."));
                }
                Continue(())
            });
        }
        routes.into_iter().collect()
    }

    fn read_delegates(&self, id: LoaderId, loader: Ref, kind: &LoaderKind) -> Vec<Delegate> {
        let Some(path) = &kind.delegates else {
            let mut ids: Vec<_> = self.routes(loader, kind).into_iter().flat_map(|(ids, _)| ids).collect();
            ids.sort_unstable();
            ids.dedup();
            return ids.into_iter().map(Delegate::Loader).collect();
        };
        // A name leads only to a loader that we know, and the routes lead to all that matter.
        if !self.loaders.has_delegates(id) {
            self.routes(loader, kind);
        }
        let mut delegates = Vec::new();
        let _ = self.jvm.walk(loader, path, &mut |value| {
            let name = if let Value::Object(object) = &value { self.jvm.string(object.get()) } else { None };
            delegates.extend(name.map(Delegate::Named).or_else(|| self.id_of(value).map(Delegate::Loader)));
            Continue(())
        });
        delegates
    }

    /// Brings the delegates of the running loaders up to date, and with them the loaders that have defined no class.
    pub(super) fn link_loaders(&mut self) {
        let mut listed: Vec<*const LoaderKind> = Vec::new();
        // The second round is for the peers that the first has brought to light.
        for _ in 0..2 {
            for (id, kind, is_read) in self.loaders.linking() {
                let peers = kind.peers.as_ref().filter(|_| !listed.contains(&std::ptr::from_ref(kind)));
                // A deployment's links can change without a class being defined, and deployments are few.
                let is_due = !is_read || kind.role == Role::Deployment;
                let Some(loader) = (is_due || peers.is_some()).then(|| self.loaders.upgrade(self.jvm, id)).flatten()
                else {
                    continue;
                };
                if let Some(peers) = peers {
                    listed.push(kind);
                    self.ids_at(loader.get(), peers);
                }
                let delegates = self.read_delegates(id, loader.get(), kind);
                self.loaders.set_delegates(id, delegates);
            }
            self.drain();
        }
        self.publish_delegates(None);
    }

    /// The same for one loader that something has gone wrong for.
    pub(super) fn link_loader(&mut self, id: LoaderId) -> Option<()> {
        let id = self.loaders.canonical(id);
        let kind = self.loaders.unread_links(id)?;
        let delegates = self.read_delegates(id, self.loaders.upgrade(self.jvm, id)?.get(), kind);
        self.loaders.set_delegates(id, delegates);
        self.publish_delegates(Some(id));
        Some(())
    }

    fn publish_delegates(&self, only: Option<LoaderId>) {
        let wanted = self.loaders.delegates().filter(|(id, _)| only.is_none_or(|only| only == *id));
        let mut wanted = wanted.peekable();
        if wanted.peek().is_none() {
            return;
        }
        self.agent.outbox.edit(|ledger| {
            let facts = ledger.facts();
            let running =
                facts.loaders.values().filter(|loader| loader.is_managed() && loader.state() == LoaderState::Running);
            let by_name: HashMap<_, _> =
                running.filter_map(|loader| Some(((&loader.server, loader.name.as_deref()?), loader.id))).collect();
            let changed = |(id, delegates): (LoaderId, &[Delegate])| {
                let loader = facts.loaders.get(&id)?;
                let resolve = |delegate: &Delegate| match delegate {
                    Delegate::Loader(id) => Some(self.loaders.canonical(*id)),
                    Delegate::Named(name) => by_name.get(&(&loader.server, name.as_str())).copied(),
                };
                let mut ids = Vec::new();
                for id in delegates.iter().filter_map(resolve) {
                    ids.extend((!ids.contains(&id)).then_some(id));
                }
                (ids != loader.delegates).then_some((id, ids))
            };
            for (id, ids) in wanted.filter_map(changed).collect::<Vec<_>>() {
                ledger.edit_loader(id, |loader| loader.delegates = ids);
            }
        });
    }
}
