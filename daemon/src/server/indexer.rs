//! Keeps one JVM's class-path index up to date: at once for an error, and after a rest for anything else.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, Sender, select};
use loaderwatch_protocol::class_path::{Answer, Query};
use loaderwatch_protocol::facts::{Facts, PartState};
use loaderwatch_protocol::messages::{FromAgent, FromDaemon};

use super::Daemon;
use crate::class_path::which::{self, Whereabouts};
use crate::class_path::{Agent, Care, Index};
use crate::model::JvmKey;

/// Keeps the reading off a JVM's start, and off each step of a deployment.
const REST: Duration = Duration::from_secs(5);
/// After the rest, changes must have paused for this long, unless they go on past the limit.
const LULL: Duration = Duration::from_secs(1);
const LULL_LIMIT: Duration = Duration::from_secs(30);
const REST_AFTER_ERROR: Duration = Duration::from_millis(50);
/// Indexing takes at most one part in this many of the time.
const DUTY: u32 = 20;
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

pub struct Indexer {
    pub index: Arc<Mutex<Index>>,
    soon: Sender<()>,
    now: Sender<()>,
    is_exiting: Arc<AtomicBool>,
}

impl Indexer {
    /// Its thread ends when the result is dropped.
    pub fn start(daemon: Arc<Daemon>, key: JvmKey) -> std::io::Result<Indexer> {
        let ((soon, changes), (now, errors)) = (crossbeam_channel::bounded(1), crossbeam_channel::bounded(1));
        let indexer = Indexer { index: Arc::default(), soon, now, is_exiting: Arc::default() };
        let is_exiting = indexer.is_exiting.clone();
        std::thread::Builder::new()
            .spawn(move || work(&Remote { daemon: &daemon, key }, &changes, &errors, &is_exiting))?;
        Ok(indexer)
    }

    pub fn nudge(&self, is_urgent: bool) {
        // It fails if a nudge is waiting already.
        let _ = if is_urgent { &self.now } else { &self.soon }.try_send(());
    }

    pub fn before_exit(&self) {
        self.is_exiting.store(true, Ordering::Release);
        self.nudge(true);
    }
}

fn work(remote: &Remote, changes: &Receiver<()>, errors: &Receiver<()>, is_exiting: &AtomicBool) -> Option<()> {
    let mut rest = REST;
    loop {
        select! {
            recv(errors) -> error => error.ok()?,
            recv(changes) -> change => change.ok().map(|()| wait_for_lull(rest, changes, errors))?,
        }
        let (start, is_last) = (Instant::now(), is_exiting.load(Ordering::Acquire));
        let _ = changes.try_recv();
        // Nobody waits for this survey, and a command that asks gets the error for itself.
        let _ = remote.survey(if is_last { Care::Thorough } else { Care::Quick });
        if is_last {
            remote.daemon.hub().links.get(&remote.key)?.send(FromDaemon::MayExit);
        }
        rest = REST.max(start.elapsed() * DUTY);
        std::thread::sleep(REST_AFTER_ERROR);
    }
}

fn wait_for_lull(rest: Duration, changes: &Receiver<()>, errors: &Receiver<()>) {
    let (limit, mut pause) = (Instant::now() + rest + LULL_LIMIT, rest);
    while errors.recv_timeout(std::mem::replace(&mut pause, LULL)).is_err_and(|error| error.is_timeout()) {
        if changes.try_recv().is_err() || Instant::now() >= limit {
            return;
        }
    }
}

pub struct Remote<'d> {
    pub daemon: &'d Daemon,
    pub key: JvmKey,
}

impl Agent for Remote<'_> {
    fn ask(&self, query: Query) -> Result<Answer> {
        let (id, answers) =
            self.daemon.hub().send(self.key, |id| FromDaemon::Query { id, query }).context("the JVM has ended")?;
        let mut replies = std::iter::from_fn(|| answers.recv_timeout(ANSWER_LIMIT).ok());
        let answer = replies
            .find_map(|reply| if let (FromAgent::Answer { answer, .. }, _) = reply { Some(answer) } else { None });
        self.daemon.hub().links.get_mut(&self.key).map(|link| link.waiting.remove(&id));
        answer.context("its agent did not answer")
    }
}

impl Remote<'_> {
    /// `None` for a JVM that has ended, or whose class paths are not watched.
    fn with_index<T>(&self, care: Care, work: impl FnOnce(&Index, &Facts, u32) -> Result<T>) -> Result<Option<T>> {
        let Some(index) = self.daemon.hub().links.get(&self.key).map(|link| link.indexer.index.clone()) else {
            return Ok(None);
        };
        let mut index = index.lock().unwrap_or_else(PoisonError::into_inner);
        let known = self.daemon.hub().model.jvms.get(&self.key).map(|jvm| (jvm.facts.clone(), jvm.java_release()));
        let Some((facts, java)) =
            known.filter(|(facts, _)| facts.health.parts.get("classpath") == Some(&PartState::On))
        else {
            return Ok(None);
        };
        index.refresh(self, &facts, care)?;
        work(&index, &facts, java).map(Some)
    }

    pub fn survey(&self, care: Care) -> Result<()> {
        let store = |index: &Index, facts: &Facts, java| {
            let survey = Arc::new(index.survey(self, facts, java)?);
            let mut hub = self.daemon.hub();
            hub.model.jvms.entry(self.key).and_modify(|jvm| jvm.class_paths = survey);
            hub.revision += 1;
            Ok(())
        };
        self.with_index(care, store).map(drop)
    }

    pub fn which(&self, class: &str) -> Result<Whereabouts> {
        match self.with_index(Care::Wide, |index, facts, java| which::find(index, self, facts, java, class))? {
            Some(found) => Ok(found),
            None => bail!("it has ended, or runs with off=classpath"),
        }
    }
}
