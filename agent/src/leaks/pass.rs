//! One search of the heap for all suspects, within a budget.

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::facts::LoaderId;
use loaderwatch_protocol::leaks::{Examination, Holder, Progress, RootKind};

use super::holders::{self, Tracer};
use super::live_heap::LiveHeap;
use super::memory;
use super::roots::{self, LiveSearch, PausedRoots};
use super::search::{Hold, Search};
use crate::jvm::{Jvm, Result};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const ROOM_CHECK_EVERY: Duration = Duration::from_millis(1);
const HANDS_OFF: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Budget {
    pub time: Duration,
    pub bytes: usize,
    pub handles: usize,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    Fields,
    /// Also JNI references and stacks, at the price of a short pause.
    Roots,
    /// Also what only a walk of the whole heap at a safepoint shows.
    Heap,
}

pub struct Pass<'p> {
    /// The suspect that each loader belongs to, by the loader's tag.
    pub suspects: &'p HashMap<LoaderId, LoaderId>,
    pub lasting: &'p HashSet<LoaderId>,
    pub running: &'p HashSet<LoaderId>,
    /// The ids of the threads that are shutdown hooks.
    pub hooks: &'p [i64],
    pub depth: Depth,
    pub budget: Budget,
    pub is_cancelled: &'p (dyn Fn() -> bool + Sync),
    pub report: &'p (dyn Fn(Progress) + Sync),
}

pub struct Outcome {
    /// Empty for a suspect whose holders all let go before they could be read again.
    pub holders: HashMap<LoaderId, Vec<Holder>>,
    /// Suspects that an earlier search found held a moment ago, and this one did not.
    pub have_let_go: Vec<LoaderId>,
    /// The search saw every direct hold, even if it was cut short after that.
    pub saw_all_direct: bool,
    /// Of the stacks that were listed.
    pub frames: usize,
    pub examination: Examination,
}

struct Meter<'p> {
    pass: &'p Pass<'p>,
    start: Instant,
    last_report: Instant,
    last_room_check: Instant,
    first_holder: Option<(Holder, Duration)>,
    entries_tried: usize,
    objects: u64,
    cut_short: Option<String>,
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl Pass<'_> {
    pub fn run(&self, jvm: Jvm) -> Result<Outcome> {
        jvm.with_frame(|jvm| self.search(jvm))
    }

    fn search(&self, jvm: Jvm) -> Result<Outcome> {
        let start = Instant::now();
        let mut paused = match self.depth {
            Depth::Fields => PausedRoots::default(),
            depth => PausedRoots::list(jvm, self.suspects, (depth == Depth::Heap).then_some(self.running))?,
        };
        let mut meter = Meter {
            pass: self,
            start,
            last_report: start,
            last_room_check: start,
            first_holder: None,
            entries_tried: 0,
            objects: 0,
            cut_short: None,
        };
        let mut search = Search::new(LiveHeap::new(jvm, self.suspects, self.lasting), self.budget.handles);
        roots::add_plain(&mut search, self.hooks)?;
        let mut saw_all_direct = false;
        if let Err(error) = self.phases(&mut search, &mut paused, &mut meter, &mut saw_all_direct) {
            meter.cut_short = Some(format!("the system refused it memory: {error}"));
        }
        if search.overflowed || paused.overflowed {
            saw_all_direct = false;
            meter.cut_short.get_or_insert_with(|| "there were more references to keep than its limit".into());
        }

        let (tracing, mut is_late) = (Instant::now(), false);
        let holders = holders::of_all(&mut search, saw_all_direct, || {
            is_late = tracing.elapsed() > self.budget.time || (self.is_cancelled)();
            meter.report(0);
            !is_late
        });
        if is_late {
            meter.cut_short.get_or_insert_with(|| "there were more holders than it had time to trace".into());
        }
        let first_holder = meter.first_holder.map(|(_, time)| time).or((!holders.is_empty()).then(|| start.elapsed()));
        let examination = Examination {
            first_holder_ms: first_holder.map(milliseconds),
            objects: search.graph.len() as u64,
            memory_bytes: search.graph.bytes() as u64,
            roots_stall_ms: (self.depth > Depth::Fields).then(|| milliseconds(paused.longest_pause)),
            cut_short: meter.cut_short,
            ..Examination::default()
        };
        Ok(Outcome {
            holders,
            have_let_go: Vec::new(),
            saw_all_direct: saw_all_direct && !is_late,
            frames: paused.frames,
            examination,
        })
    }

    fn phases(
        &self,
        search: &mut LiveSearch,
        paused: &mut PausedRoots,
        meter: &mut Meter,
        saw_all_direct: &mut bool,
    ) -> std::io::Result<()> {
        let count = self.suspects.values().collect::<HashSet<_>>().len();
        let is_open = |search: &LiveSearch| search.held().len() < count;
        paused.add(search, |kind| kind != RootKind::Jvm)?;
        *saw_all_direct = search.run(|search| meter.allows(search))?;
        let mut is_whole = *saw_all_direct;
        while is_whole && is_open(search) && search.weaken()? {
            is_whole = search.run(|search| meter.allows(search))?;
        }
        // Compiled code refers to objects without holding them, so the JVM's own roots explain only what nothing else does.
        if is_whole && is_open(search) {
            search.begin_last_resort();
            paused.add(search, |_| true)?;
            search.run(|search| meter.allows(search))?;
        }
        Ok(())
    }
}

impl Meter<'_> {
    fn allows(&mut self, search: &mut LiveSearch) -> bool {
        let Budget { time, bytes, .. } = self.pass.budget;
        if self.first_holder.is_none() && self.entries_tried < search.entries.len().min(8) {
            let entry = std::mem::replace(&mut self.entries_tried, search.entries.len());
            if search.entries[entry].hold == Hold::Direct {
                search.graph.sort();
                let first = Tracer::default().trace(search, entry, false).into_iter().next();
                self.first_holder = first.map(|(holder, _)| (holder, self.start.elapsed()));
            }
        }
        if self.last_room_check.elapsed() >= ROOM_CHECK_EVERY {
            // The object in our hands may be garbage by now, and the application may need its room.
            if !memory::heap_has_room(search.heap.jvm) {
                search.end_turn();
                std::thread::sleep(HANDS_OFF);
            }
            self.last_room_check = Instant::now();
        }
        self.report(search.graph.len() as u64);
        self.cut_short = match () {
            () if (self.pass.is_cancelled)() => Some("it gave way to something more urgent".into()),
            () if self.start.elapsed() > time => Some(format!("it used up its {} s", time.as_secs())),
            () if search.graph.bytes() > bytes => Some(format!("it used up its {} MB", bytes >> 20)),
            () => None,
        };
        self.cut_short.is_none()
    }

    fn report(&mut self, objects: u64) {
        self.objects = self.objects.max(objects);
        if self.last_report.elapsed() >= PROGRESS_EVERY {
            self.last_report = Instant::now();
            let first_holder = self.first_holder.as_ref().map(|(holder, _)| holder.clone());
            (self.pass.report)(Progress { objects: self.objects, first_holder });
        }
    }
}
