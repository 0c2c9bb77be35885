//! Examines stopped loaders: what holds them, or whether they only await collection.
//!
//! [`schedule`] says when. A [`pass`] runs the [`search`] from the [`roots`] over the [`live_heap`], and [`holders`]
//! traces what it found through the [`graph`] into [`chains`]. Where it finds none, a [`canary`] tells the rest.

mod arena;
pub mod canary;
mod chains;
mod gate;
mod graph;
pub mod held_errors;
mod holders;
mod live_heap;
pub mod memory;
mod naming;
mod pass;
mod pools;
mod roots;
mod schedule;
mod search;
mod suspects;
mod trimming;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use loaderwatch_protocol::facts::{Fact, LoaderId};
use loaderwatch_protocol::leaks::{COLLECTIONS_FOR_PROOF, Examination, Holder, Progress, RootKind, Suspect};
use loaderwatch_protocol::messages::FromAgent;
use loaderwatch_protocol::{Millis, causes, now};

pub use self::gate::Gate;
use self::memory::LoaderSizes;
use self::pass::{Budget, Depth, Outcome, Pass, milliseconds};
pub use self::roots::thread_id;
use self::schedule::Schedule;
use self::suspects::{Case, Suspects};
use self::trimming::Trimming;
use crate::jvm::{Jvm, Result};
use crate::lifecycle::Agent;
use crate::{faults, platform, waiting};

const AUTOMATIC: Budget = Budget { time: Duration::from_secs(2), bytes: 64 << 20, handles: 60_000 };
/// For a loader that has outlived a collection and that the small budget has not explained.
const AUTOMATIC_AFTER_CANARY: Budget = Budget { time: Duration::from_secs(10), bytes: 256 << 20, handles: 60_000 };
const ASKED: Budget = Budget { time: Duration::from_secs(60), bytes: 1536 << 20, handles: 1_000_000 };
const AT_EXIT: Budget = Budget { time: Duration::from_secs(10), ..ASKED };
/// A search takes at most one part in this many of the memory that the machine or container has left.
const MEMORY_SHARE: u64 = 4;
/// What the JVM itself takes to list the roots on a stack of a hundred frames.
const BYTES_PER_STACK: usize = 512 << 10;

/// A thread may hold a loader for this long after its stop, while it finishes something.
const SETTLING: Millis = 2000;
/// A stack or a JNI reference counts only if it holds on for this long.
const SECOND_LOOK: Millis = 500;
const NAP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Schedule,
    /// A library was refused because of a stopped owner, and someone is about to wonder why.
    Conflict,
    Check,
    DeepCheck,
    Exit,
}

pub struct Examiner<'a> {
    jvm: Jvm<'a>,
    agent: &'a Agent,
    schedule: Schedule,
    pub trimming: Trimming,
}

impl<'a> Examiner<'a> {
    pub fn new(jvm: Jvm<'a>, agent: &'a Agent) -> Self {
        Examiner { jvm, agent, schedule: Schedule::default(), trimming: Trimming::default() }
    }

    pub fn next_search(&self) -> Option<Instant> {
        self.schedule.next_search().filter(|_| !self.agent.shutting_down.load(Ordering::Acquire))
    }

    /// Some loaders have stopped, and these have been collected.
    pub fn notice(&mut self, collected: &[LoaderId]) {
        let suspects = self.agent.outbox.edit(|ledger| suspects::ids(ledger.facts()));
        self.schedule.set_suspects(suspects.into_iter(), Instant::now());
        self.schedule.collected(collected, Instant::now());
    }

    /// Returns `false` if it was told to give way.
    pub fn examine(&mut self, occasion: Occasion) -> Result<bool> {
        faults::site("search");
        let (ticket, start) = (self.agent.searches.enter(), Instant::now());
        let is_asked = matches!(occasion, Occasion::Check | Occasion::DeepCheck | Occasion::Exit);
        if !is_asked && (self.agent.shutting_down.load(Ordering::Acquire) || self.schedule.is_resting(start)) {
            return Ok(true);
        }
        let mut suspects = self.suspects(occasion);
        let mut proven = Vec::new();
        if let Some(latest) =
            suspects.cases.iter().map(|case| case.stopped_at).max().filter(|_| occasion == Occasion::DeepCheck)
        {
            wait_until(latest + SETTLING, &|| ticket.is_cancelled());
            if self.force_collections()? {
                proven = suspects.cases.iter().map(|case| case.loader.id).collect();
            }
            suspects = self.suspects(occasion);
        }
        if !suspects.cases.iter().any(|case| case.is_wanted) {
            return Ok(true);
        }
        let has_room = memory::heap_has_room(self.jvm);
        let (depth, budget) = plan(occasion, &suspects, has_room, self.jvm.threads()?.len());
        let (agent, hooks) = (self.agent, self.agent.shutdown_hooks());
        let pass = Pass {
            suspects: &suspects.by_tag,
            lasting: &suspects.lasting,
            running: &suspects.running,
            hooks: &hooks,
            depth,
            budget,
            is_cancelled: &|| ticket.is_cancelled(),
            report: &|progress| agent.outbox.edit(|ledger| ledger.post_if_idle(FromAgent::Progress(progress))),
        };
        let (outcome, waited) = self.settled_pass(&pass, &suspects)?;
        self.trimming.after_listing(outcome.frames);
        let is_done = !(pass.is_cancelled)();
        if is_done {
            self.record(suspects, outcome, depth, is_asked, &proven, start);
        }
        self.schedule.rest(start.elapsed().saturating_sub(waited), Instant::now());
        Ok(is_done)
    }

    fn suspects(&mut self, occasion: Occasion) -> Suspects {
        self.notice(&[]);
        self.agent.outbox.edit(|ledger| Suspects::new(ledger.facts(), &self.schedule, occasion))
    }

    /// Returns whether the JVM unloaded classes each time.
    fn force_collections(&mut self) -> Result<bool> {
        let mut unloads_classes = true;
        for _ in 0..COLLECTIONS_FOR_PROOF {
            let canary = canary::plant(self.jvm);
            self.jvm.jvmti.collect_garbage()?;
            // Finalizers and cleaners let go on threads of their own.
            std::thread::sleep(10 * NAP);
            self.agent.catch_up();
            let is_gone = |id| self.agent.outbox.edit(|ledger| !ledger.facts().loaders.contains_key(&id));
            unloads_classes &= canary.is_ok_and(is_gone);
            self.agent.outbox.edit(|ledger| ledger.post_if_idle(FromAgent::Progress(Progress::default())));
        }
        Ok(unloads_classes)
    }

    /// Searches a second time if a holder may be about to let go, and keeps those that both searches found. Returns
    /// also how long it waited in between.
    fn settled_pass(&self, pass: &Pass, suspects: &Suspects) -> Result<(Outcome, Duration)> {
        let first = pass.run(self.jvm)?;
        let settles_at = |case: &Case, holder: &Holder| {
            let after_stop = case.stopped_at + SETTLING;
            let cause = causes::classify(holder).0;
            let is_virtual = holder.hops.iter().any(|hop| hop.class == "java.lang.VirtualThread");
            let may_pass =
                cause.may_pass || is_virtual || (holder.root.kind == RootKind::Thread && cause.id != "thread_local");
            match holder.root.kind {
                _ if holder.root.needs_heap_walk => 0,
                kind if !kind.needs_no_pause() => after_stop.max(holder.seen_at + SECOND_LOOK),
                _ if may_pass && !holder.is_soft && holder.seen_at < after_stop => after_stop,
                _ => 0,
            }
        };
        let found = || {
            suspects
                .cases
                .iter()
                .filter(|case| case.is_wanted)
                .filter_map(|case| Some((case, first.holders.get(&case.loader.id)?)))
        };
        let lost_one = found().any(|(_, holders)| holders.is_empty()).then_some(1);
        let times = found().flat_map(|(case, holders)| holders.iter().map(|holder| settles_at(case, holder)));
        let Some(settled_at) = times.filter(|at| *at > 0).max().or(lost_one) else {
            return Ok((first, Duration::ZERO));
        };

        let waited = wait_until(settled_at, pass.is_cancelled);
        if (pass.is_cancelled)() {
            return Ok((first, waited));
        }
        // One walk of the whole heap is enough.
        let mut second =
            Pass { depth: if pass.depth == Depth::Heap { Depth::Roots } else { pass.depth }, ..*pass }.run(self.jvm)?;
        for (suspect, holders) in &mut second.holders {
            let before: Vec<String> = first.holders.get(suspect).into_iter().flatten().map(holders::identity).collect();
            holders.retain(|holder| holder.root.kind.needs_no_pause() || before.contains(&holders::identity(holder)));
        }
        for (suspect, holders) in &first.holders {
            let is_gone = !second.holders.contains_key(suspect);
            let kept = second.holders.entry(*suspect).or_default();
            kept.extend(holders.iter().filter(|holder| holder.root.needs_heap_walk).cloned());
            second.have_let_go.extend(is_gone.then_some(*suspect));
        }
        let stalls = [&first, &second].map(|outcome| outcome.examination.roots_stall_ms);
        second.examination.roots_stall_ms = stalls.into_iter().flatten().reduce(f64::max);
        second.frames = second.frames.max(first.frames);
        second.examination.first_holder_ms = first.examination.first_holder_ms;
        Ok((second, waited))
    }

    fn record(
        &mut self,
        suspects: Suspects,
        mut outcome: Outcome,
        depth: Depth,
        is_asked: bool,
        proven: &[LoaderId],
        start: Instant,
    ) {
        let has_room = memory::heap_has_room(self.jvm);
        let is_any_held = outcome.holders.values().any(|holders| !holders.is_empty());
        let metaspace = has_room.then(|| memory::read_metaspace(self.jvm)).flatten().map(|reading| reading.metaspace);
        let sizes =
            metaspace.filter(|_| is_asked && is_any_held).and_then(|metaspace| LoaderSizes::read(self.jvm, metaspace));
        let (mut canary, mut records) = (None, Vec::new());
        for case in suspects.cases.iter().filter(|case| case.is_wanted) {
            let id = case.loader.id;
            let mut suspect: Suspect = case.updated(&mut outcome, depth, proven.contains(&id));
            suspect.metaspace_bytes =
                sizes.as_ref().and_then(|sizes| sizes.of(&case.loader)).or(suspect.metaspace_bytes);
            if case.has_just_let_go(&suspect) {
                self.schedule.set_canary(id, None);
            }
            if case.needs_canary(&suspect) && !self.schedule.has_canary(id) {
                let canary: &Result<LoaderId> = canary.get_or_insert_with(|| canary::plant(self.jvm));
                self.schedule.set_canary(id, canary.clone().ok());
                suspect.no_canary = canary.clone().err();
            }
            self.schedule.examined(id, Instant::now());
            records.push(suspect);
        }
        let examination =
            Examination { at: now(), duration_ms: milliseconds(start.elapsed()), metaspace, ..outcome.examination };
        self.agent.outbox.edit(|ledger| {
            for suspect in records {
                if ledger.facts().loaders.get(&suspect.id).is_some_and(|loader| loader.collected_at.is_none()) {
                    ledger.put(Fact::Suspect(suspect));
                }
            }
            ledger.put(Fact::Examination(examination));
        });
    }
}

/// Returns how long it waited, which is bounded even if the clock is set back.
fn wait_until(time: Millis, is_cancelled: &dyn Fn() -> bool) -> Duration {
    let start = Instant::now();
    waiting::until(Duration::from_millis(SETTLING), NAP, || now() >= time || is_cancelled());
    start.elapsed()
}

fn plan(occasion: Occasion, suspects: &Suspects, heap_has_room: bool, threads: usize) -> (Depth, Budget) {
    let (depth, budget) = match occasion {
        Occasion::DeepCheck => (Depth::Heap, ASKED),
        Occasion::Check => (Depth::Roots, ASKED),
        Occasion::Exit => (Depth::Roots, AT_EXIT),
        _ if suspects.cases.iter().any(|case| case.is_wanted && case.is_unexplained()) => {
            (Depth::Roots, AUTOMATIC_AFTER_CANARY)
        }
        _ => (Depth::Fields, AUTOMATIC),
    };
    let room = platform::memory_left().map_or(usize::MAX, |left| (left / MEMORY_SHARE) as usize);
    // From JDK 16, listing roots first moves objects that compiled code keeps on its stack to the heap.
    let has_room = heap_has_room && threads * BYTES_PER_STACK <= room;
    (if has_room { depth } else { Depth::Fields }, Budget { bytes: budget.bytes.min(room), ..budget })
}
