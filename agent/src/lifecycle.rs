//! The agent's start and end, and the JVM's callbacks in between.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use loaderwatch_protocol::servers;

use crate::capture::recent_classes::RECENT;
use crate::capture::{classes, libraries, loaders};
use crate::hooks::Moment;
use crate::jvm::{Binding, Jdk, Jvm, Jvmti, KnownClass, Listener, Local, Notification, Ref, Result, Value};
use crate::observer::{self, Order};
use crate::options::Options;
use crate::outbox::Outbox;
use crate::parts::{self, Part};
use crate::queue::Queue;
use crate::{faults, heal, hooks, identity, leaks, link, openj9, platform, worker};

const FLUSH_LIMIT: Duration = Duration::from_millis(500);
/// With `exit=examine`.
const EXAMINATION_LIMIT: Duration = Duration::from_secs(30);
const CONNECT_LIMIT: Duration = Duration::from_millis(100);
const INDEXING_LIMIT: Duration = Duration::from_secs(10);

pub struct Agent {
    pub queue: Queue,
    pub outbox: Outbox,
    /// The application's shutdown hooks have started.
    pub shutting_down: AtomicBool,
    pub searches: leaks::Gate,
    /// The ids of the threads that started as shutdown hooks and wait for the last look.
    shutdown_hooks: Mutex<Vec<i64>>,
    orders: Sender<Order>,
    /// Nothing is sent: it disconnects when the last of the agent's threads has ended.
    threads_ended: Receiver<()>,
}

static OPTIONS: OnceLock<Options> = OnceLock::new();
static AGENT: OnceLock<Agent> = OnceLock::new();
static SHUTDOWN_CLASS: OnceLock<KnownClass> = OnceLock::new();

pub fn agent() -> Result<&'static Agent> {
    AGENT.get().ok_or_else(|| "the agent has not started".into())
}

pub fn options() -> &'static Options {
    OPTIONS.get_or_init(Options::default)
}

impl Agent {
    /// Returns whether there is an observer to carry it out.
    pub fn order(&self, order: Order) -> bool {
        let sent = self.orders.send(order).is_ok();
        self.queue.wake();
        sent
    }

    fn order_and_wait(&self, order: impl FnOnce(Sender<()>) -> Order) {
        let (done, finished) = crossbeam_channel::bounded(0);
        self.order(order(done));
        let _ = finished.recv_timeout(EXAMINATION_LIMIT);
    }

    /// Returns once the facts hold all that has happened so far.
    pub fn catch_up(&self) {
        self.order_and_wait(Order::CatchUp);
    }

    /// Returns once the observer has looked at each error that it holds or that waits in the queue.
    pub fn await_round(&self) {
        self.order_and_wait(Order::Round);
    }

    /// The observer does this in each round. It is for when there may be no observer.
    pub fn publish_health(&self) {
        self.outbox.edit(|ledger| ledger.set_health(observer::health(self, ledger.facts().health.resyncs)));
    }

    pub fn shutdown_hooks(&self) -> Vec<i64> {
        self.shutdown_hooks.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// With `exit=examine`, each caller waits here until the stopped loaders have been examined, once.
    fn begin_shutdown(&self) {
        static LAST_LOOK: Once = Once::new();
        if options().examine_at_exit {
            LAST_LOOK.call_once(|| {
                self.searches.cancel();
                self.order_and_wait(Order::LastLook);
                self.outbox.ask_to_exit(CONNECT_LIMIT, INDEXING_LIMIT);
            });
        }
        self.shutting_down.store(true, Ordering::Release);
    }
}

fn prepare(jvmti: Jvmti, options: Options) -> Result<()> {
    platform::mark_process();
    // A panic goes into the report, not into the application's output.
    std::panic::set_hook(Box::new(|_| {}));
    link::aim_at(&options);
    options.heal.into_iter().for_each(heal::set_mode);
    OPTIONS.get_or_init(|| options).off.iter().for_each(|part| part.turn_off());
    openj9::turn_off_what_it_lacks(jvmti);
    jvmti.listen::<Callbacks>()
}

/// Does next to nothing, so that the JVM starts as it would without us, with class sharing and its AOT cache.
pub fn load(jvmti: Jvmti, options: Options) -> Result<()> {
    prepare(jvmti, options)?;
    // The JVM has a long way to go before the table is needed, and whoever needs it first reads it otherwise.
    let _ = std::thread::Builder::new().name("loaderwatch-init".into()).spawn(|| LazyLock::force(&servers::BUILT_IN));
    jvmti.notify(Notification::VMInit, true)
}

/// A failure goes into the report: the JVM would answer one by unmapping code that it may still call.
pub fn attach(jvm: Jvm, options: Options) {
    run_or_report(|| prepare(jvm.jvmti, options).and_then(|()| start(jvm, Moment::Attach)));
}

/// For work whose failure leaves no observer to tell of it.
fn run_or_report(work: impl FnOnce() -> Result<()>) {
    if let Err(cause) = parts::catch(work) {
        Part::Classes.fail(cause);
        let _ = parts::catch(|| agent().map(Agent::publish_health));
    }
}

fn are_hooks_installed() -> MutexGuard<'static, bool> {
    static ARE_INSTALLED: Mutex<bool> = Mutex::new(false);
    ARE_INSTALLED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns whether the agent has a daemon already, which it then keeps.
pub fn attach_again(jvm: Jvm, options: &Options) -> bool {
    if let Some(mode) = options.heal {
        let was_on = heal::mode().is_some();
        heal::set_mode(mode);
        // An attach can overtake the start, which then finds the mode set.
        if !was_on && *are_hooks_installed() {
            hooks::install(jvm, Moment::Attach);
        }
    }
    let is_connected = agent().is_ok_and(|agent| agent.outbox.is_connected());
    if !is_connected {
        link::aim_at(options);
    }
    is_connected
}

fn start(jvm: Jvm, moment: Moment) -> Result<()> {
    let (queue, inbox) = Queue::new();
    let (orders, order_inbox) = crossbeam_channel::unbounded();
    let (jobs, job_inbox) = crossbeam_channel::unbounded();
    let (alive, threads_ended) = crossbeam_channel::bounded(0);
    let agent = Agent {
        queue,
        outbox: Outbox::default(),
        shutting_down: false.into(),
        searches: leaks::Gate::default(),
        shutdown_hooks: Mutex::default(),
        orders,
        threads_ended,
    };
    let agent = AGENT.get_or_init(|| agent);

    // The link goes first, so that a failure below still reaches the daemon.
    let (hello, link_alive) = (identity::hello(jvm.jvmti, options()), alive.clone());
    std::thread::Builder::new()
        .name("loaderwatch-link".into())
        .spawn(move || thread_body(link_alive, || link::run(agent, hello)))
        .map_err(|error| error.to_string())?;

    jvm.jvmti.notify(Notification::VMDeath, true)?;
    faults::site("start");
    let is_openj9 = openj9::is_running(jvm.jvmti);
    Jdk::open(jvm, is_openj9)?;
    jvm.jvmti.add_capabilities()?;
    let _ = jvm.boot_class(c"java/lang/Shutdown").map(|class| SHUTDOWN_CLASS.set(class));
    jvm.jvmti.notify(Notification::ObjectFree, true)?;
    if !is_openj9 {
        jvm.jvmti.notify(Notification::GarbageCollectionStart, true)?;
        jvm.jvmti.notify(Notification::GarbageCollectionFinish, true)?;
        RECENT.set_paused(false);
    }
    if moment == Moment::Attach {
        loaders::announce_earlier(jvm, &agent.queue)?;
    }
    for event in
        [Notification::ClassLoad, Notification::ClassPrepare, Notification::NativeMethodBind, Notification::ThreadStart]
    {
        jvm.jvmti.notify(event, true)?;
    }
    let mut are_installed = are_hooks_installed();
    hooks::install(jvm, moment);
    *are_installed = true;
    drop(are_installed);

    let worker_alive = alive.clone();
    jvm.spawn("loaderwatch-worker", move |jvm| thread_body(worker_alive, || worker::run(jvm, agent, job_inbox)))?;
    jvm.spawn("loaderwatch", move |jvm| thread_body(alive, || observer::run(jvm, agent, inbox, order_inbox, jobs)))
}

fn thread_body(_alive: Sender<()>, body: impl FnOnce()) {
    run_or_report(|| {
        body();
        Ok(())
    });
}

/// A shutdown hook is a thread, so the first one to start tells us that what stops from now on stops for good.
fn notice_shutdown(jvm: Jvm, agent: &Agent, thread: Ref) {
    const APPLICATION_HOOKS: i64 = 1;
    let running = SHUTDOWN_CLASS.get().and_then(|class| jvm.static_field(class.get(), "currentRunningHook"));
    if running.and_then(Value::number).is_none_or(|slot| slot < APPLICATION_HOOKS) {
        return;
    }
    if options().examine_at_exit && !agent.shutting_down.load(Ordering::Acquire) {
        let id = leaks::thread_id(jvm, thread);
        agent.shutdown_hooks.lock().unwrap_or_else(PoisonError::into_inner).push(id);
    }
    agent.begin_shutdown();
}

struct Callbacks;

impl Callbacks {
    fn class_event<'a>(jvm: Jvm<'a>, class: &Local<'a>, prepared: bool) {
        Part::Classes.run(|| {
            faults::site("class");
            classes::on_class(jvm, &agent()?.queue, class, prepared);
            Ok(())
        });
    }
}

impl Listener for Callbacks {
    fn vm_init(jvm: Jvm) {
        run_or_report(|| start(jvm, Moment::Start));
    }

    /// The JVM would wait 300 ms for a thread of ours that is still in native code, so they all end here.
    fn vm_death(_: Jvm) {
        // Whatever fails here, the daemon must not take the exit for a crash.
        run_or_report(|| {
            faults::site("vm_death");
            heal::remove_copies();
            agent().map(Agent::begin_shutdown)
        });
        let _ = parts::catch(|| {
            let agent = agent()?;
            agent.searches.cancel();
            if !agent.order(Order::Exit) {
                agent.outbox.close();
            }
            let limit = if options().examine_at_exit { EXAMINATION_LIMIT } else { FLUSH_LIMIT };
            Ok(agent.threads_ended.recv_timeout(limit))
        });
    }

    fn thread_start(jvm: Jvm, thread: Ref) {
        Part::Classes.run(|| {
            faults::site("thread_start");
            agent().map(|agent| notice_shutdown(jvm, agent, thread))
        });
    }

    fn class_load<'a>(jvm: Jvm<'a>, class: &Local<'a>) {
        Self::class_event(jvm, class, false);
    }

    fn class_prepare<'a>(jvm: Jvm<'a>, class: &Local<'a>) {
        Self::class_event(jvm, class, true);
    }

    fn native_bind(jvm: Jvm, binding: &Binding) -> Option<*mut c_void> {
        Part::Natives.run(|| {
            faults::site("native_bind");
            agent().map(|agent| libraries::on_bind(jvm, &agent.queue, binding))
        });
        Part::Classes.run(|| Ok(hooks::wrapper_for(jvm, binding.method, binding.function())))?
    }

    fn collector_pause(begins: bool) {
        RECENT.set_paused(begins);
        Part::Classes.run(|| {
            faults::site("collector_pause");
            Ok(())
        });
    }

    fn object_free(tag: i64) {
        if let Ok(loader) = tag.try_into() {
            Part::Classes.run(|| {
                faults::site("object_free");
                agent().map(|agent| agent.queue.send_collected(loader))
            });
        }
    }
}
