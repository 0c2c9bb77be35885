//! The shelves of all of a JVM's loaders, kept up to date through its agent.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use loaderwatch_protocol::class_path::{Answer, Location, Query, SearchPath, Standing};
use loaderwatch_protocol::facts::{Facts, Loader, LoaderId, LoaderState, Role};
use loaderwatch_protocol::now;

use super::api::Api;
use super::archive::Archive;
use super::order::Rules;
use super::remote::Agent;
use super::repository::Repository;
use super::shelf::{Place, Shelf};
use super::{Copy, Damage, Survey, Unreadable, errors, shadows};

const LOADERS_PER_QUERY: usize = 64;
const MOST_CACHED_CLASSES: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    /// Reads only the loaders that are new.
    Quick,
    /// Also all that a question about one class needs: the routes of packages, and the modules that are not loaded.
    Wide,
    /// Also sees what has changed for the running ones.
    Thorough,
}

type Apis = HashMap<String, Arc<Api>>;

pub(super) struct Indexed {
    pub shelf: Arc<Shelf>,
    pub rules: Rules,
    damage: Vec<(Location, Damage)>,
}

#[derive(Default)]
pub struct Index {
    pub(super) loaders: BTreeMap<LoaderId, Indexed>,
    pub(super) repository: Repository,
    archives: HashMap<Location, Arc<Archive>>,
    /// By the archive's address, which its entry here keeps from being reused, and the file's path.
    apis: RefCell<HashMap<usize, (Arc<Archive>, Apis)>>,
}

/// What a question to the index needs.
#[derive(Clone, Copy)]
pub(super) struct View<'v> {
    pub index: &'v Index,
    pub facts: &'v Facts,
    pub agent: &'v dyn Agent,
    pub java: u32,
}

impl Index {
    pub fn refresh(&mut self, agent: &dyn Agent, facts: &Facts, care: Care) -> Result<()> {
        let mentioned: HashSet<_> = facts.linkage_errors.values().map(|error| error.requester.loader.id).collect();
        let is_kept = |loader: &Loader| {
            loader.role != Role::Helper && (loader.collected_at.is_none() || mentioned.contains(&loader.id))
        };
        self.loaders.retain(|id, _| facts.loaders.get(id).is_some_and(is_kept));
        let is_due = |loader: &&Loader| {
            let is_stale =
                |indexed: &Indexed| care == Care::Thorough || (care == Care::Wide && indexed.rules.can_change());
            is_kept(loader)
                && self
                    .loaders
                    .get(&loader.id)
                    .is_none_or(|indexed| is_stale(indexed) && loader.state() == LoaderState::Running)
        };
        let due: Vec<LoaderId> = facts.loaders.values().filter(is_due).map(|loader| loader.id).collect();

        let (mut fresh, mut shelves) = (HashMap::new(), HashMap::new());
        let key = |entries: &[(Arc<Archive>, Standing)]| -> Vec<_> {
            entries.iter().map(|(archive, standing)| (Arc::as_ptr(archive), *standing)).collect()
        };
        if !due.is_empty() {
            shelves.extend(self.loaders.values().map(|indexed| (key(&indexed.shelf.entries), indexed.shelf.clone())));
        }
        for ids in due.chunks(LOADERS_PER_QUERY) {
            let Answer::SearchPaths(paths) = agent.ask(Query::SearchPaths(ids.into()))? else {
                bail!("its agent gave no class paths")
            };
            for SearchPath { loader, entries, delegation, repository } in paths {
                self.repository.roots.extend(repository);
                self.repository.is_needed |= delegation.ignores_parent;
                let Some(loader) = facts.loaders.get(&loader) else { continue };
                let (mut shelved, mut damage) = (Vec::new(), Vec::new());
                let earlier: HashMap<_, _> = self
                    .loaders
                    .get(&loader.id)
                    .into_iter()
                    .flat_map(|indexed| &indexed.shelf.entries)
                    .map(|entry| (entry.0.location.clone(), entry.clone()))
                    .collect();
                for (location, standing) in entries {
                    let current = match fresh.get(&location) {
                        Some(archive) => Arc::clone(archive),
                        None => self.archive(agent, &location)?,
                    };
                    fresh.insert(location.clone(), current.clone());
                    // The JVM goes on reading a jar that it has open, whatever has happened to its name since.
                    let open = earlier.get(&location).filter(|(archive, was)| {
                        *was == Standing::Opened && archive.stamp.is_some() && archive.damage.is_none()
                    });
                    let used = open.map_or(current.clone(), |(archive, _)| archive.clone());
                    damage.extend(damage_of(loader, standing, &used, &current).map(|found| (location, found)));
                    shelved.push((used, standing));
                }
                let shelf = shelves.entry(key(&shelved)).or_insert_with(|| Arc::new(Shelf::new(shelved))).clone();
                self.loaders.insert(loader.id, Indexed { shelf, rules: Rules::new(delegation), damage });
            }
        }
        drop((fresh, shelves));
        self.repository.is_fresh &= care != Care::Thorough;
        if care == Care::Wide || errors::may_lack_module(facts) {
            self.read_repository(agent)?;
        }
        self.apis.get_mut().retain(|_, (archive, _)| Arc::strong_count(archive) > 2);
        self.archives.retain(|_, archive| Arc::strong_count(archive) > 1);
        Ok(())
    }

    /// As the file is now. It is read again only if it has changed.
    pub(super) fn archive(&mut self, agent: &dyn Agent, location: &Location) -> Result<Arc<Archive>> {
        if let Some(known) = self.archives.get(location).filter(|known| known.stamp.is_some())
            && let Answer::File { stamp, .. } = agent.ask(Query::Open { path: location.file.clone(), tail: 0 })?
            && known.stamp == Some(stamp)
        {
            return Ok(known.clone());
        }
        let archive = Arc::new(Archive::read(agent, location)?);
        self.archives.insert(location.clone(), archive.clone());
        Ok(archive)
    }

    pub fn survey(&self, agent: &dyn Agent, facts: &Facts, java: u32) -> Result<Survey> {
        let view = View { index: self, facts, agent, java };
        let unreadable = self.loaders.iter().flat_map(|(loader, indexed)| {
            indexed.damage.iter().map(|(location, damage)| Unreadable {
                loader: *loader,
                location: location.clone(),
                damage: damage.clone(),
            })
        });
        Ok(Survey {
            last_error: facts.linkage_errors.keys().next_back().copied(),
            shadows: shadows::find(view)?,
            unreadable: unreadable.collect(),
            errors: errors::backgrounds(view, &facts.linkage_errors),
            probes: errors::of_probes(view),
        })
    }
}

fn damage_of(loader: &Loader, standing: Standing, used: &Archive, current: &Archive) -> Option<Damage> {
    // A loader can be given a jar that was written after its birth, but not among its first.
    let was_first = || loader.class_path.iter().any(|url| Location::from_url(url).as_ref() == Some(&current.location));
    let is_newer =
        || current.stamp.is_some_and(|stamp| (loader.born_at + 1..=now()).contains(&stamp.modified_at)) && was_first();
    match &current.damage {
        // Class paths often list what is not there.
        Some(Damage::Gone) => (standing == Standing::Opened && current.location.file.to_lowercase().ends_with(".jar"))
            .then_some(Damage::Gone),
        _ if standing == Standing::Opened && (used.stamp != current.stamp || is_newer()) => Some(Damage::Replaced),
        // And, through a careless wildcard, what is no jar.
        damage => damage
            .clone()
            .filter(|_| [".jar", ".zip", ".war"].iter().any(|end| current.location.file.to_lowercase().ends_with(end))),
    }
}

impl<'v> View<'v> {
    /// Every copy that a loader could reach, in its order, the ignored ones included.
    pub fn reachable(
        &self,
        from: LoaderId,
        name: &str,
        defines: &dyn Fn(LoaderId) -> bool,
    ) -> Vec<(LoaderId, Place<'v>)> {
        let order = self.order(from, name, defines).into_iter();
        order.flat_map(|(id, indexed)| indexed.shelf.copies(name).into_iter().map(move |place| (id, place))).collect()
    }

    /// The latest loaders' first.
    pub fn everywhere(&self, name: &str) -> impl Iterator<Item = (LoaderId, Place<'v>)> {
        self.index
            .loaders
            .iter()
            .rev()
            .flat_map(move |(id, indexed)| indexed.shelf.copies(name).into_iter().map(move |place| (*id, place)))
    }

    pub fn describe(&self, (loader, place): (LoaderId, Place)) -> Copy {
        let release = Some(place.class.release).filter(|release| *release > 0);
        Copy {
            loader,
            source: place.archive.location.to_string(),
            version: place.archive.version(self.agent),
            release,
            ignored: place.ignored(self.java),
            ..Copy::default()
        }
    }

    /// Reads those that are not known yet, with one pass over each jar.
    pub fn apis(&self, places: &[Place]) -> Vec<Option<Arc<Api>>> {
        let mut cache = self.index.apis.borrow_mut();
        if cache.values().map(|(_, apis)| apis.len()).sum::<usize>() > MOST_CACHED_CLASSES {
            cache.clear();
        }
        let (key, mut wanted) =
            (|place: &Place| Arc::as_ptr(place.archive).addr(), HashMap::<usize, HashSet<String>>::new());
        for place in places {
            let (path, (_, known)) = (
                place.archive.path(place.class),
                cache.entry(key(place)).or_insert_with(|| (place.archive.clone(), HashMap::new())),
            );
            wanted.entry(key(place)).or_default().extend((!known.contains_key(&path)).then_some(path));
        }
        for (key, paths) in wanted.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            let Some((archive, known)) = cache.get_mut(&key) else { continue };
            archive.read_files(self.agent, &|path| paths.contains(path), |path, bytes| {
                drop(known.insert(path.into(), Api::parse(&bytes).into()))
            });
        }
        places.iter().map(|place| cache.get(&key(place))?.1.get(&place.archive.path(place.class)).cloned()).collect()
    }
}
