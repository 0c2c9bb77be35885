//! What the daemon knows: a mirror of each agent's facts, and the little that only the daemon can know.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Fact, Facts, Library, Loader, PartState, Party};
use loaderwatch_protocol::leaks::{Examination, Metaspace};
use loaderwatch_protocol::messages::Hello;
use loaderwatch_protocol::natives::HealMode;
use loaderwatch_protocol::servers::{self, Lore};
use loaderwatch_protocol::socket::User;
use serde::{Deserialize, Serialize};

use crate::class_path::Survey;
use crate::ignored::Ignored;
use crate::{diagnose, names};

/// How long, and how many, ended JVMs stay visible: their last events explain crashes.
const KEEP_ENDED_FOR: Millis = 15 * 60 * 1000;
const MOST_ENDED: usize = 100;
/// In characters. A JVM's name is in each of its series.
const LONGEST_NAME: usize = 200;
/// Conflicts and heals of further applications and libraries count under empty labels.
const MOST_COUNTERS: usize = 1000;
/// Listed among the agent's parts, as failed, while the daemon has no room for all facts of a JVM.
pub const FACTS_PART: &str = "facts";

/// The user is part of the key, so that nobody can speak for another user's JVM.
pub type JvmKey = (User, u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Running,
    Exited,
    /// The connection broke without a goodbye: the JVM was killed, or crashed.
    Lost,
}

#[derive(Clone, Debug, Default)]
pub struct Jvm {
    pub hello: Hello,
    pub name: String,
    pub pid: u32,
    pub status: Status,
    pub ended_at: Option<Millis>,
    pub checked_at: Millis,
    /// How long its agent has left a question unanswered.
    pub silent_for: Duration,
    pub facts: Facts,
    pub is_incomplete: bool,
    pub class_paths: Arc<Survey>,
    pub ignored: Arc<Ignored>,
    /// By application and library. These only grow, although the agent's list of refusals is bounded.
    pub conflicts: BTreeMap<(String, String), u64>,
    /// The same, and by what worked.
    pub heals: BTreeMap<((String, String), Option<HealMode>), u64>,
}

impl Jvm {
    /// Stores a fact, and returns the one that it replaces.
    pub fn apply(&mut self, fact: Fact) -> Option<Fact> {
        if let Fact::Refusal(refusal) = &fact
            && !diagnose::is_ignored_refusal(self, refusal)
        {
            let counted = self.facts.refusals.get(&refusal.id).map_or(0, |known| known.count);
            let labels = labels(&refusal.requester, &refusal.path);
            count(&mut self.conflicts, labels, Default::default(), refusal.count.saturating_sub(counted));
        }
        if let Fact::Heal(heal) = &fact {
            let counted = self.facts.heals.get(&heal.id).map_or(0, |known| known.count);
            let (labels, others) = ((labels(&heal.requester, &heal.path), heal.by), (Default::default(), heal.by));
            count(&mut self.heals, labels, others, heal.count.saturating_sub(counted));
        }
        let earlier = self.facts.put(fact);
        if self.is_incomplete && matches!(earlier, Some(Fact::Health(_))) {
            self.set_incomplete(true);
        }
        earlier
    }

    /// It shows as a failed part, so that every report, `check` and the metrics tell of it.
    pub fn set_incomplete(&mut self, is_incomplete: bool) {
        self.is_incomplete = is_incomplete;
        let parts = &mut self.facts.health.parts;
        match is_incomplete {
            true => parts.insert(FACTS_PART.into(), PartState::Failed("the daemon has no room for all of them".into())),
            false => parts.remove(FACTS_PART),
        };
    }

    pub fn is_jdk_library(&self, library: &Library) -> bool {
        let home = &self.hello.java_home;
        // A library that is linked into the launcher has a name, and no path.
        let path = std::path::Path::new(&library.path);
        !path.is_absolute() || (!home.is_empty() && path.starts_with(home))
    }

    /// From the user's table of loaders, then from the built-in one.
    pub fn lore(&self) -> impl Iterator<Item = &Lore> {
        static BUILT_IN: LazyLock<Lore> = LazyLock::new(|| Lore::of(&servers::BUILT_IN));
        [&self.hello.lore, &*BUILT_IN].into_iter()
    }

    pub fn java_release(&self) -> u32 {
        self.hello.java_version.trim_start_matches("1.").parse().unwrap_or(0)
    }

    pub fn examination(&self) -> Option<&Examination> {
        self.facts.examinations.values().next()
    }

    pub fn metaspace(&self) -> Option<Metaspace> {
        self.examination()?.metaspace
    }

    pub fn owner(&self, library: &Library) -> Option<&Loader> {
        self.facts.loaders.get(&library.loader)
    }
}

fn labels(requester: &Party, path: &str) -> (String, String) {
    (clipped(requester.loader.app.as_deref().unwrap_or_default()), clipped(&names::library_label(path)))
}

fn clipped(name: &str) -> String {
    name.chars().take(LONGEST_NAME).collect()
}

fn count<K: Ord>(counters: &mut BTreeMap<K, u64>, labels: K, others: K, added: u64) {
    let has_room = counters.len() < MOST_COUNTERS || counters.contains_key(&labels);
    let counter = counters.entry(if has_room { labels } else { others }).or_default();
    *counter = counter.saturating_add(added);
}

#[derive(Default)]
pub struct Model {
    pub jvms: BTreeMap<JvmKey, Jvm>,
    pub ignored: Arc<Ignored>,
}

impl Model {
    /// Notes that a JVM has connected, and gives it a name that no other running JVM has.
    pub fn admit(&mut self, key: JvmKey, hello: Hello, pid: u32) -> &mut Jvm {
        let is_free = |name: &String| {
            self.jvms.iter().all(|(other, jvm)| *other == key || jvm.status != Status::Running || jvm.name != *name)
        };
        let own = clipped(&hello.name);
        let numbered = (2..).map(|number| format!("{own}-{number}"));
        let wishes = hello.given_name.iter().map(|name| clipped(name)).chain([own.clone()]);
        let name = wishes.chain(numbered).find(is_free).unwrap_or_default();
        let jvm = self.jvms.entry(key).or_default();
        jvm.ignored = self.ignored.clone();
        (jvm.hello, jvm.name, jvm.pid, jvm.status, jvm.ended_at) = (hello, name, pid, Status::Running, None);
        jvm
    }

    pub fn forget_ended(&mut self, now: Millis) {
        let mut ends: Vec<Millis> = self.jvms.values().filter_map(|jvm| jvm.ended_at).collect();
        ends.sort_unstable();
        let oldest_kept = ends.len().checked_sub(MOST_ENDED).map_or(0, |index| ends[index]);
        let oldest_kept = oldest_kept.max(now.saturating_sub(KEEP_ENDED_FOR));
        self.jvms.retain(|_, jvm| jvm.ended_at.is_none_or(|end| end >= oldest_kept));
    }

    /// The JVMs that a pid or a name means, among those that `may_see` allows: running ones first, oldest first.
    pub fn select(&self, wanted: Option<&str>, may_see: impl Fn(User) -> bool) -> Result<Vec<JvmKey>, String> {
        let mut visible: Vec<_> = self.jvms.iter().filter(|((user, _), _)| may_see(*user)).collect();
        visible.sort_by_key(|(_, jvm)| (jvm.ended_at.map(std::cmp::Reverse), jvm.hello.started_at));
        let Some(wanted) = wanted.map(str::trim) else { return Ok(visible.iter().map(|(key, _)| **key).collect()) };
        let exact = visible.iter().find(|(_, jvm)| jvm.name == wanted || jvm.pid.to_string() == wanted);
        if let Some((key, _)) = exact.or_else(|| visible.iter().find(|(_, jvm)| jvm.is_called(wanted))) {
            return Ok(vec![**key]);
        }
        let known: Vec<_> = visible.iter().map(|(_, jvm)| format!("{} (pid {})", jvm.name, jvm.pid)).collect();
        let known = if known.is_empty() { "It knows none".into() } else { format!("It knows {}", known.join(", ")) };
        Err(format!("the daemon knows no JVM {wanted:?}. {known}. {}", names::HOW_TO_ADD_AGENT))
    }
}

impl Jvm {
    pub fn is_called(&self, wanted: &str) -> bool {
        self.pid.to_string() == wanted.trim() || self.name.to_lowercase() == wanted.trim().to_lowercase()
    }
}

#[cfg(test)]
mod tests {
    use loaderwatch_protocol::facts::Refusal;

    use super::*;

    fn admit(model: &mut Model, key: JvmKey, given_name: Option<&str>) -> String {
        let hello = Hello { name: "tomcat".into(), given_name: given_name.map(Into::into), ..Hello::default() };
        model.admit(key, hello, 1).name.clone()
    }

    #[test]
    fn running_jvms_never_share_a_name_and_keep_theirs_under_a_new_daemon() {
        let mut model = Model::default();
        assert_eq!(admit(&mut model, (0, 1), None), "tomcat");
        assert_eq!(admit(&mut model, (0, 2), None), "tomcat-2");
        model.jvms.get_mut(&(0, 1)).unwrap().status = Status::Exited;
        assert_eq!(admit(&mut model, (0, 3), None), "tomcat");

        let mut model = Model::default();
        assert_eq!(admit(&mut model, (0, 2), Some("tomcat-2")), "tomcat-2");
        assert_eq!(admit(&mut model, (0, 3), Some("tomcat")), "tomcat");
    }

    #[test]
    fn a_name_means_the_running_jvm_and_hides_other_users() {
        let mut model = Model::default();
        admit(&mut model, (5, 1), None);
        let ended = model.jvms.get_mut(&(5, 1)).unwrap();
        (ended.status, ended.ended_at) = (Status::Lost, Some(1));
        admit(&mut model, (5, 2), None);
        assert_eq!(model.select(Some(" TOMCAT"), |_| true), Ok(vec![(5, 2)]));
        assert!(!model.select(Some("1"), |user| user == 6).unwrap_err().contains("tomcat"));
    }

    #[test]
    fn conflicts_beyond_the_counters_limit_are_still_counted() {
        let mut jvm = Jvm::default();
        for id in 0..3000 {
            let refusal = Refusal { id, path: format!("/lib{id}.so"), count: 1, ..Refusal::default() };
            jvm.apply(Fact::Refusal(refusal));
        }
        assert_eq!((jvm.conflicts.len(), jvm.conflicts.values().sum::<u64>()), (MOST_COUNTERS + 1, 3000));
    }

    #[test]
    fn ended_jvms_are_bounded_in_time_and_number() {
        let mut model = Model::default();
        model.jvms.extend((0..300).map(|at| ((0, at), Jvm { ended_at: (at > 0).then_some(at), ..Jvm::default() })));
        model.forget_ended(300);
        assert_eq!(model.jvms.len(), MOST_ENDED + 1);
        model.forget_ended(KEEP_ENDED_FOR + 300);
        assert_eq!(model.jvms.len(), 1);
    }
}
