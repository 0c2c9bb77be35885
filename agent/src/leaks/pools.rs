//! What is known about the pool that a thread belongs to.

use loaderwatch_protocol::field_path::FieldPath;
use loaderwatch_protocol::leaks::Pool;
use loaderwatch_protocol::servers::{self, Worker};

use super::graph::{Choice, Edge};
use super::roots::LiveSearch;
use crate::capture::kinds::holds;
use crate::jvm::{Jvm, Ref};

/// From a thread to its executor or its timer's queue, and the class that this must have.
const POOLS: &[(&str, &str)] = &[
    ("Thread#target.this$0", "java.util.concurrent.ThreadPoolExecutor"),
    ("Thread#holder.task.this$0", "java.util.concurrent.ThreadPoolExecutor"),
    ("TimerThread#queue", "java.util.TaskQueue"),
];
/// These refer to a pool without using it: its own threads, and the JDK's wait for its owner to be collected.
const BYSTANDERS: &[&str] = &[
    "java.util.concurrent.ThreadPoolExecutor$Worker",
    "java.util.TimerThread",
    "jdk.internal.ref.CleanerImpl$PhantomCleanableRef",
];

fn worker(jvm: Jvm, thread: Ref) -> Option<&'static Worker> {
    let layout = jvm.layout(thread)?;
    servers::servers().filter_map(|server| server.worker.as_ref()).find(|worker| {
        layout.extends(&worker.class) && worker.when.as_ref().is_none_or(|condition| holds(jvm, thread, condition))
    })
}

/// Whether the thread is a server's worker, and whether the server is about to replace it.
pub fn renewal(jvm: Jvm, thread: Ref) -> Pool {
    let Some(worker) = worker(jvm, thread) else { return Pool::Unknown };
    let number = |path: &Option<FieldPath>| jvm.value_at(thread, path.as_ref()?)?.number();
    let is_due =
        number(&worker.created_at).zip(number(&worker.renew_before)).is_some_and(|(created, before)| created < before);
    if is_due && number(&worker.renewal_delay) >= Some(0) { Pool::Renewing } else { Pool::Serving }
}

/// Whether the thread serves a pool that no field outside the suspects leads to. The search must have got to its end.
pub fn is_orphaned(search: &mut LiveSearch, thread: Ref) -> bool {
    let jvm = search.heap.jvm;
    let pool = POOLS.iter().find_map(|(path, class)| {
        jvm.object_at(thread, path).filter(|pool| jvm.layout(pool.get()).is_some_and(|layout| layout.extends(class)))
    });
    let Some(pool) = search.heap.typed(pool) else { return false };
    let Ok((_, Some(node))) = search.graph.look_up(pool.local().address(), pool.shape().id) else { return false };
    let (graph, shapes) = (&search.graph, &search.heap.shapes);
    let is_use = |edge: Edge| !BYSTANDERS.contains(&shapes.get(graph.shape(edge.from)).name.as_str());
    let choose = |root: u32| match &search.roots[root as usize].origin {
        Some(origin) if origin.kind.is_stack() => Choice::Pass,
        _ => Choice::Take,
    };
    graph.shortest_path(node, is_use, choose).is_none()
}
