//! Slow work, on a thread of its own so that events keep draining.

use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use loaderwatch_protocol::class_path::{Answer, Definition, Pattern};
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};
use loaderwatch_protocol::messages::{ClassEvent, FromAgent};

use crate::capture::loaders;
use crate::jvm::{Global, Jvm, Local, Result};
use crate::leaks::{Examiner, Occasion};
use crate::lifecycle::Agent;
use crate::parts::{self, Part};
use crate::{observer, waiting};

pub const CLASSES_PER_MESSAGE: usize = 1_000;
const MOST_DEFINITIONS: usize = 10_000;
const DAEMON_LIMIT: Duration = Duration::from_secs(10);
const MOST_TRIES: usize = 3;

pub enum Job {
    Describe {
        request: u64,
        pattern: String,
        /// Those that it matches, if they are known.
        classes: Option<Vec<Global>>,
    },
    ListClasses {
        request: u64,
    },
    /// Some loaders have stopped, or these have been collected.
    Notice {
        collected: Vec<LoaderId>,
    },
    Examine(Occasion, Asker),
}

pub enum Asker {
    Nobody,
    Daemon(u64),
    /// It waits until this is dropped.
    Thread(Sender<()>),
}

/// Ends when the observer does.
pub fn run(jvm: Jvm, agent: &Agent, jobs: Receiver<Job>) {
    let mut examiner = Examiner::new(jvm, agent);
    let answer = |request, error| {
        agent.outbox.edit(|ledger| {
            // If the work has turned a part off, the asker must know.
            ledger.set_health(observer::health(agent, ledger.facts().health.resyncs));
            ledger.post(FromAgent::Done { request, error });
        });
    };
    while !agent.outbox.is_closed() {
        let next_search = examiner.next_search().filter(|_| Part::Leaks.is_on());
        let job = match next_search.into_iter().chain(examiner.trimming.due()).min() {
            Some(time) => jobs.recv_deadline(time),
            None => jobs.recv().map_err(RecvTimeoutError::from),
        };
        let (occasion, asker) = match job {
            Ok(Job::ListClasses { request }) => {
                answer(request, parts::catch(|| jvm.with_frame(|jvm| list_classes(jvm, agent, request))).err());
                continue;
            }
            Ok(Job::Describe { request, pattern, classes }) => {
                let answer = parts::catch(|| jvm.with_frame(|jvm| describe(jvm, &pattern, classes)))
                    .map_or_else(Answer::Failed, Answer::Definitions);
                agent.outbox.edit(|ledger| ledger.post(FromAgent::Answer { request, answer }));
                continue;
            }
            Ok(Job::Notice { collected }) => {
                examiner.notice(&collected);
                continue;
            }
            Ok(Job::Examine(occasion, asker)) => (occasion, asker),
            Err(RecvTimeoutError::Timeout) if examiner.trimming.run_if_due() => continue,
            Err(RecvTimeoutError::Timeout) => (Occasion::Schedule, Asker::Nobody),
            Err(RecvTimeoutError::Disconnected) => return,
        };
        // Whoever asked still wants an answer after a heal has interrupted the search.
        let tries = if matches!(asker, Asker::Nobody) { 1 } else { MOST_TRIES };
        let is_cancelled = (0..tries)
            .all(|_| !agent.outbox.is_closed() && Part::Leaks.run(|| examiner.examine(occasion)) == Some(false));
        match asker {
            Asker::Daemon(request) => answer(request, is_cancelled.then(|| "its search gave way to a heal".into())),
            Asker::Thread(done) => drop(done),
            Asker::Nobody => {}
        }
    }
}

fn list_classes(jvm: Jvm, agent: &Agent, request: u64) -> Result<()> {
    let mut source_of = jvm.sources();
    let describe = |class: Local| {
        let name = jvm.class_name(class.get()).filter(|name| !name.ends_with("[]"))?;
        let loader =
            jvm.loader_of(class.get()).map_or(Some(BOOTSTRAP), |loader| loaders::known_id(jvm, loader.get()))?;
        let (source, prepared) = (source_of(class.get()), jvm.is_prepared(class.get()));
        Some(ClassEvent { at: None, name, loader, source, prepared })
    };
    let mut classes = jvm.loaded_classes()?.into_iter().filter_map(describe).peekable();
    while classes.peek().is_some() {
        // A daemon that reads slowly must not cost the JVM a copy of every name.
        let has_room = || !agent.outbox.edit(|ledger| ledger.is_backed_up());
        waiting::until(DAEMON_LIMIT, Duration::from_millis(1), has_room)
            .then_some(())
            .ok_or("the daemon did not keep up")?;
        let events = classes.by_ref().take(CLASSES_PER_MESSAGE).collect();
        agent.outbox.edit(|ledger| ledger.post(FromAgent::Classes { request: Some(request), events }));
    }
    Ok(())
}

fn describe(jvm: Jvm, pattern: &str, known: Option<Vec<Global>>) -> Result<Vec<Definition>> {
    let (pattern, property) = (Pattern::new(pattern), |name| jvm.jvmti.property(name).unwrap_or_default());
    let archived = property("java.vm.info")
        .contains("sharing")
        .then(|| std::fs::read_to_string(property("java.home") + "/lib/classlist").ok());
    let archived = archived.flatten().unwrap_or_default();
    let archived: foldhash::HashSet<&str> = archived.lines().collect();
    let definition = |class: Local| {
        let signature = jvm.signature(class.get())?;
        let internal = simd_cesu8::mutf8::decode_lossy(signature.strip_prefix(b"L")?.strip_suffix(b";")?);
        pattern.matches(&internal).then_some(())?;
        let (name, source) = (jvm.class_name(class.get())?, jvm.source_of(class.get()));
        let is_archived =
            archived.contains(&*internal) && source.as_ref().is_none_or(|source| source.starts_with("jrt:"));
        Some(Definition {
            name,
            loader: jvm.loader_tag(class.get()),
            source,
            progress: jvm.progress(class.get()),
            is_archived,
        })
    };
    let classes = match known {
        Some(known) => known.iter().filter_map(|class| jvm.local(class.get())).collect(),
        None => jvm.loaded_classes()?,
    };
    Ok(classes.into_iter().filter_map(definition).take(MOST_DEFINITIONS).collect())
}
