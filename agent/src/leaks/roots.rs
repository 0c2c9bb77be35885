//! Where a search starts.

use std::rc::Rc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::facts::{Frame, LoaderId};
use loaderwatch_protocol::leaks::RootKind;

use super::held_errors::HeldErrors;
use super::live_heap::{LiveHeap, stays};
use super::search::Search;
use crate::jvm::{Global, Jvm, Local, Reach, Ref, Result, Value};

/// A thread that is in a suspect's code below this depth goes unseen.
const MOST_FRAMES: usize = 1024;
const BREATHER: Duration = Duration::from_millis(50);

pub type LiveSearch<'a> = Search<LiveHeap<'a>, Origin>;

#[derive(Clone)]
pub struct Origin {
    pub kind: RootKind,
    pub thread: Option<Rc<Global>>,
    pub frame: Option<Rc<Frame>>,
}

/// The roots that took a pause to list.
#[derive(Default)]
pub struct PausedRoots {
    roots: Vec<(Origin, Rc<Global>)>,
    pub longest_pause: Duration,
    /// Of all stacks.
    pub frames: usize,
    pub overflowed: bool,
}

pub fn thread_id(jvm: Jvm, thread: Ref) -> i64 {
    jvm.field(thread, "Thread#tid").and_then(Value::number).unwrap_or(0)
}

/// Threads first, since they are few and hold most leaks.
pub fn add_plain(search: &mut LiveSearch, hooks: &[i64]) -> Result<()> {
    let jvm = search.heap.jvm;
    let threads = jvm.threads()?.into_iter().map(|thread| {
        let is_hook = !hooks.is_empty() && hooks.contains(&thread_id(jvm, thread.get()));
        let kind = if is_hook { RootKind::ShutdownHook } else { RootKind::Thread };
        (Some(Origin { kind, thread: jvm.global(thread.get()).map(Rc::new), frame: None }), thread)
    });
    for (origin, object) in threads.chain(jvm.bootstrap_classes()?.into_iter().map(|class| (None, class))) {
        if let Some(object) = search.heap.typed(Some(object)) {
            search.add_root(origin, &object).map_err(|error| error.to_string())?;
        }
    }
    Ok(())
}

impl PausedRoots {
    /// `deep` has the loaders that are running, whose classes may link to a suspect's.
    pub fn list(jvm: Jvm, suspects: &HashMap<LoaderId, LoaderId>, deep: Option<&HashSet<LoaderId>>) -> Result<Self> {
        let is_suspects = |class: &Local| suspects.contains_key(&jvm.loader_tag(class.get()));
        let mut held = HeldErrors::watch(jvm)?;
        let hidden = match deep {
            None => jvm.hidden_roots(&Reach::Roots)?,
            Some(running) => {
                let (suspects, mut lasting): (Vec<_>, Vec<_>) =
                    jvm.loaded_classes()?.into_iter().partition(is_suspects);
                lasting.retain(|class| stays(jvm, class.get(), running));
                jvm.hidden_roots(&Reach::Heap { suspects: &suspects, lasting: &lasting })?
            }
        };
        let mut frames = HashMap::default();
        for frame in hidden.roots.iter().filter_map(|root| root.frame) {
            frames.entry(frame.method).or_insert_with(|| jvm.describe_frame(frame).map(Rc::new));
        }
        // Two pauses in a row would feel like one.
        std::thread::sleep(hidden.pause.min(BREATHER));
        let start = Instant::now();
        let stacks = jvm.all_stacks(MOST_FRAMES)?;
        let mut listed = PausedRoots {
            roots: Vec::new(),
            longest_pause: hidden.pause.max(start.elapsed()),
            frames: stacks.iter().map(|(_, frames)| frames.len()).sum(),
            overflowed: hidden.overflowed,
        };

        let mut threads: HashMap<i64, Rc<Global>> =
            hidden.virtual_threads.into_iter().map(|thread| (thread_id(jvm, thread.get()), Rc::new(thread))).collect();
        let mut exiting = HashSet::default();
        let mut suspects_class = HashMap::default();
        for (thread, frames) in stacks {
            let (id, Some(thread)) = (thread_id(jvm, thread.get()), jvm.global(thread.get()).map(Rc::new)) else {
                continue;
            };
            threads.insert(id, thread.clone());
            let mut seen = HashSet::default();
            for frame in frames {
                let (class, is_exit) = suspects_class.entry(frame.method).or_insert_with(|| {
                    let class = jvm.declaring_class(frame.method);
                    let is_exit = class
                        .as_ref()
                        .and_then(|class| jvm.signature(class.get()))
                        .is_some_and(|name| *name == *b"Ljava/lang/Shutdown;");
                    (class.filter(is_suspects).and_then(|class| jvm.global(class.get())).map(Rc::new), is_exit)
                });
                // The thread that ends the JVM never returns to let go of anything.
                if *is_exit {
                    exiting.insert(id);
                    break;
                }
                if let Some(class) = class.as_ref().filter(|class| seen.insert(jvm.loader_tag(class.get()))) {
                    let origin = Origin {
                        kind: RootKind::RunningCode,
                        thread: Some(thread.clone()),
                        frame: jvm.describe_frame(frame).map(Rc::new),
                    };
                    listed.roots.push((origin, class.clone()));
                }
            }
        }

        let objects: Vec<_> = hidden.objects.into_iter().map(|object| object.map(Rc::new)).collect();
        let mut seen = HashSet::default();
        for root in hidden.roots {
            let thread = threads.get(&root.thread_id).cloned();
            let counts = |object: &Rc<Global>| match root.kind {
                // A thread that Java code cannot see, such as a compiler's, holds things for a moment only.
                RootKind::StackLocal => thread.is_some() && !exiting.contains(&root.thread_id),
                RootKind::JniGlobal => !held.include(jvm, object.get()),
                _ => true,
            };
            if let Some(object) = objects[root.object]
                .clone()
                .filter(counts)
                .filter(|_| seen.insert((root.kind, root.thread_id, root.object)))
            {
                listed.roots.push((
                    Origin {
                        kind: root.kind,
                        thread,
                        frame: root.frame.and_then(|frame| frames[&frame.method].clone()),
                    },
                    object,
                ));
            }
        }
        Ok(listed)
    }

    pub fn add(&mut self, search: &mut LiveSearch, wanted: impl Fn(RootKind) -> bool) -> std::io::Result<()> {
        for (origin, object) in self.roots.extract_if(.., |(origin, _)| wanted(origin.kind)) {
            if let Some(object) = search.heap.typed(search.heap.jvm.local(object.get())) {
                search.add_reference(origin, object)?;
            }
        }
        Ok(())
    }
}
