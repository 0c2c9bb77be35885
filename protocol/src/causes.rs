//! The table of known leak causes, read from `causes.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::leaks::{Holder, Hop, Pool, RootKind};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    plumbing: Vec<String>,
    not_plumbing: Vec<String>,
    #[serde(rename = "name")]
    pub names: Vec<Name>,
    #[serde(rename = "cause")]
    causes: Vec<Cause>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Name {
    pub class: String,
    pub path: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cause {
    pub id: String,
    roots: Vec<RootKind>,
    fields: Vec<String>,
    named: Option<String>,
    starts_at: Option<String>,
    ends_at: Option<String>,
    cut_nearest: bool,
    is_static: bool,
    is_last: bool,
    through_libraries: bool,
    orphaned: bool,
    pub ends_thread: bool,
    pub may_pass: bool,
    pub until_collection: bool,
    pub until_request_ends: bool,
    pub is_bounded: bool,
    pub what: String,
    pub fix: String,
}

/// What to remove: the hop with this index, or else the root itself.
pub type Cut = Option<usize>;

pub static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in(include_str!("../causes.toml")));

/// The first cause that fits a chain, and where to cut it.
pub fn classify(holder: &Holder) -> (&'static Cause, Cut) {
    let fitting = TABLE.causes.iter().find_map(|cause| Some((cause, cause.fit(holder)?)));
    fitting.expect("the last cause fits every chain")
}

/// Whether a hop is inside a collection or a wrapper of the JDK, where nobody would cut.
pub fn is_plumbing(hop: &Hop) -> bool {
    let is_among = |prefixes: &[String]| prefixes.iter().any(|prefix| hop.owner.starts_with(prefix));
    !hop.is_field() || (!hop.is_static && is_among(&TABLE.plumbing) && !is_among(&TABLE.not_plumbing))
}

impl Cause {
    fn fit(&self, Holder { root, hops, .. }: &Holder) -> Option<Cut> {
        if (self.orphaned && root.pool != Pool::Orphaned) || !(self.roots.is_empty() || self.roots.contains(&root.kind))
        {
            return None;
        }
        let mut names = hops.iter().filter_map(|hop| hop.name.as_ref()).chain(&root.thread);
        self.named.as_ref().is_none_or(|wanted| names.any(|name| name == wanted)).then_some(())?;
        self.starts_at.as_ref().is_none_or(|class| root.class == *class).then_some(())?;
        self.ends_at.as_ref().is_none_or(|class| hops.last().is_some_and(|hop| hop.class == *class)).then_some(())?;
        // What lies behind a soft reference is the cache's content, and the cache is what to name.
        let hops = &hops[..hops.iter().position(Hop::is_soft).unwrap_or(hops.len())];
        let nearest = hops.iter().rposition(|hop| !is_plumbing(hop));
        let cut = match () {
            () if !self.fields.is_empty() => {
                let listed = hops.iter().rposition(|hop| self.lists(hop))?;
                Some(if self.cut_nearest { nearest? } else { listed })
            }
            () if !self.roots.is_empty() => None,
            () if self.is_static => Some(nearest.filter(|at| hops[*at].is_static)?),
            () => nearest.or((!hops.is_empty()).then_some(0)),
        };
        let rest = &hops[cut.map_or(0, |at| at + 1)..];
        let fits = match () {
            () if self.is_last => rest.is_empty(),
            // A library's field further on is nearer to the mistake.
            () => self.through_libraries || rest.iter().all(Hop::is_jdks),
        };
        fits.then_some(cut.filter(|_| !self.ends_thread))
    }

    fn lists(&self, hop: &Hop) -> bool {
        let is_hop = |(owner, field): (&str, &str)| owner == hop.owner && (field == "*" || field == hop.field);
        self.fields.iter().filter_map(|field| field.rsplit_once('.')).any(is_hop)
    }

    /// The name that tells this holder from others of its kind: the one nearest to the cut.
    pub fn subject<'h>(&self, holder: &'h Holder, cut: Cut) -> Option<&'h str> {
        if !self.what.contains("{name}") {
            return None;
        }
        let (before, after) = holder.hops.split_at(cut.unwrap_or(0));
        let named = before.iter().rev().take(2).chain(after).find_map(|hop| hop.name.as_deref());
        cut.and(named).or(holder.root.thread.as_deref().filter(|_| cut.is_none()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::BOOTSTRAP;
    use crate::leaks::Root;

    /// `!` marks a static field.
    fn classified(kind: RootKind, fields: &[&str]) -> (&'static str, Cut) {
        let hop = |field: &&str| {
            let (owner, name) = field.trim_start_matches('!').rsplit_once('.').unwrap_or(("", field));
            let loader = if owner.starts_with("lib.") { 2 } else { BOOTSTRAP };
            Hop { owner: owner.into(), field: name.into(), is_static: field.starts_with('!'), loader, ..Hop::default() }
        };
        let root = Root { kind, ..Root::default() };
        let (cause, cut) = classify(&Holder { root, hops: fields.iter().map(hop).collect(), ..Holder::default() });
        (&cause.id, cut)
    }

    #[test]
    fn the_cut_is_the_field_nearest_to_the_mistake() {
        let list = ["java.util.ArrayList.elementData", "[]"];
        assert_eq!(classified(RootKind::Class, &["!lib.Cache.ALL", list[0], list[1]]), ("static_field", Some(0)));
        assert_eq!(classified(RootKind::Class, &["!lib.Bus.ONE", "lib.Bus.all", list[0], list[1]]), ("field", Some(1)));
        assert_eq!(classified(RootKind::JniGlobal, &list), ("jni_global", None));
        assert_eq!(classified(RootKind::JniGlobal, &["lib.Bus.all"]), ("field", Some(0)));
        assert_eq!(classified(RootKind::Jvm, &[]), ("jvm_root", None));
    }

    #[test]
    fn a_thread_is_the_applications_only_if_its_task_is() {
        let target = "java.lang.Thread.target";
        assert_eq!(classified(RootKind::Thread, &[]), ("own_thread", None));
        assert_eq!(classified(RootKind::Thread, &[target]), ("own_thread", None));
        assert_eq!(classified(RootKind::Thread, &[target, "lib.Poller.last"]), ("field", Some(1)));
        assert_eq!(classified(RootKind::Thread, &["java.lang.Thread.contextClassLoader"]), ("context_loader", Some(0)));
    }

    #[test]
    fn a_server_object_that_is_also_an_mbean_is_no_mbean_leak() {
        let mbean = "com.sun.jmx.mbeanserver.NamedObject.object";
        assert_eq!(classified(RootKind::Class, &[mbean]).0, "mbean");
        assert_eq!(classified(RootKind::Class, &[mbean, "lib.Server.listeners", "[]"]), ("field", Some(1)));
    }

    #[test]
    fn every_cause_is_worded() {
        assert!(TABLE.causes.iter().all(|cause| !cause.what.is_empty() && cause.fix.ends_with('.')));
    }
}
