//! Slow work, on a thread of its own so that events keep draining.

use crossbeam_channel::Receiver;
use loaderwatch_protocol::facts::BOOTSTRAP;
use loaderwatch_protocol::messages::{ClassEvent, FromAgent};

use crate::capture::loaders;
use crate::jvm::{Jvm, Local, Result};
use crate::lifecycle::Agent;
use crate::parts;

pub const CLASSES_PER_MESSAGE: usize = 1_000;

pub enum Job {
    ListClasses { request: u64 },
}

/// Ends when the observer does.
pub fn run(jvm: Jvm, agent: &Agent, jobs: Receiver<Job>) {
    for job in jobs {
        let Job::ListClasses { request } = job;
        let error = parts::catch(|| list_classes(jvm, agent, request)).err();
        agent.outbox.edit(|ledger| ledger.post(FromAgent::Done { request, error }));
    }
}

fn list_classes(jvm: Jvm, agent: &Agent, request: u64) -> Result<()> {
    let describe = |class: Local| {
        let name = jvm.class_name(class.get()).filter(|name| !name.ends_with("[]"))?;
        let loader =
            jvm.loader_of(class.get()).map_or(Some(BOOTSTRAP), |loader| loaders::known_id(jvm, loader.get()))?;
        let (source, prepared) = (jvm.source_of(class.get()), jvm.is_prepared(class.get()));
        Some(ClassEvent { at: None, name, loader, source, prepared })
    };
    let mut classes = jvm.loaded_classes()?.into_iter().filter_map(describe).peekable();
    while classes.peek().is_some() {
        let events = classes.by_ref().take(CLASSES_PER_MESSAGE).collect();
        agent.outbox.edit(|ledger| ledger.post(FromAgent::Classes { request: Some(request), events }));
    }
    Ok(())
}
