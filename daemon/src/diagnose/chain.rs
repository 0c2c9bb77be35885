//! A holder's chain as people read it: from its root, with the insides of collections in short.

use loaderwatch_protocol::causes::{self, Cut};
use loaderwatch_protocol::leaks::{DEFINED_CLASS, ELEMENT, GAP, Holder, Hop, ITS_CLASS, ITS_LOADER, RootKind};

use crate::names;
use crate::report::Link;

const THREAD_LOCAL_MAP: &str = "java.lang.ThreadLocal$ThreadLocalMap";
const THREADS_SHOWN: usize = 3;

pub fn links(holder: &Holder, cut: Cut) -> Vec<Link> {
    let root =
        root(holder).map(|text| Link { text, class: holder.root.class.clone(), cut: cut.is_none(), field: None });
    let mut links = Vec::from_iter(root);
    let (hops, mut at) = (&holder.hops, 0);
    while at < hops.len() {
        let before = at.checked_sub(1).map(|before| &hops[before]);
        let length = collection_length(&hops[at..cut.filter(|cut| *cut >= at).unwrap_or(hops.len())]);
        let last = &hops[at + length.max(1) - 1];
        let text = match length {
            0 => Some(step(last, before)),
            // The entry's value follows, and says it all.
            _ if last.class.starts_with(THREAD_LOCAL_MAP) => None,
            _ => {
                Some(format!("{} of {}", part_of_collection(last), before.map_or(&holder.root.class, |hop| &hop.class)))
            }
        };
        let name = last.name.as_ref().map(|name| format!(", named \"{name}\"")).unwrap_or_default();
        let field = (length == 0 && last.is_field()).then(|| field(last));
        links.extend(text.map(|text| Link {
            text: text + &name,
            field,
            class: last.class.clone(),
            cut: cut == Some(at),
        }));
        at += length.max(1);
    }
    links
}

pub fn field(hop: &Hop) -> String {
    format!("{}.{}", names::without_lambda_number(&hop.owner), hop.field)
}

/// `None` if the first hop, a static field, says it.
fn root(Holder { root, hops, threads, thread_count, .. }: &Holder) -> Option<String> {
    let mut names: Vec<_> = threads.iter().take(THREADS_SHOWN).map(|name| format!("\"{name}\"")).collect();
    let more = thread_count.saturating_sub(names.len() as u64);
    let threads = match () {
        () if *thread_count <= 1 => format!("thread \"{}\"", root.thread.as_deref().unwrap_or_default()),
        () => {
            names.extend((more > 0).then(|| "...".into()));
            format!("{thread_count} threads: {}", names.join(", "))
        }
    };
    let frame = root.frame.as_ref().map_or("native code".into(), names::method);
    Some(match root.kind {
        RootKind::Class if hops.first().is_some_and(|hop| hop.is_static) => return None,
        RootKind::Class => root.class.clone(),
        RootKind::Thread => threads,
        RootKind::ShutdownHook => format!("shutdown hook, {threads}"),
        RootKind::StackLocal => format!("a local variable in {frame}, on {threads}"),
        RootKind::RunningCode => format!("{threads}, at {}", root.frame.as_ref().map(names::frame).unwrap_or_default()),
        RootKind::JniGlobal => "a JNI global reference".into(),
        RootKind::ConstantPool => "the constant pool of a class that stays".into(),
        RootKind::Jvm => "a root inside the JVM".into(),
    })
}

fn step(hop: &Hop, before: Option<&Hop>) -> String {
    let repeats = if hop.repeats > 0 { format!(", {} times", u64::from(hop.repeats) + 1) } else { String::new() };
    match hop.field.as_str() {
        GAP => format!("{} more hops", u64::from(hop.repeats) + 1),
        ELEMENT => "an element of that array".into(),
        ITS_CLASS => "its class".into(),
        ITS_LOADER => "its loader".into(),
        DEFINED_CLASS => format!("its {}", hop.class),
        "value" if hop.owner.starts_with(THREAD_LOCAL_MAP) => {
            format!("value of ThreadLocal {}", before.and_then(|entry| entry.name.as_deref()).unwrap_or_default())
        }
        _ if hop.is_soft() => "softly, the referent of that SoftReference".into(),
        _ if hop.is_static => format!("static {}", field(hop)),
        _ => format!("{}{repeats}", field(hop)),
    }
}

fn is_node(class: &str) -> bool {
    ["Node", "Entry", "TreeBin", "Index"].iter().any(|end| class.trim_end_matches("[]").ends_with(end))
        && (class.starts_with("java.util.") || class.starts_with(THREAD_LOCAL_MAP))
}

/// How many of these hops lead from one collection to something that was put into it. Zero if none do.
fn collection_length(hops: &[Hop]) -> usize {
    let is_inside = |hop: &&Hop| {
        let is_collections = hop.owner.starts_with("java.util.") || hop.owner.starts_with(THREAD_LOCAL_MAP);
        hop.field == ELEMENT || (is_collections && causes::is_plumbing(hop))
    };
    let comes_out = |hop: &Hop| (hop.field == ELEMENT || is_node(&hop.owner)) && !is_node(&hop.class);
    let inside = &hops[..hops.iter().take_while(is_inside).count()];
    let ends_at_node = inside.last().is_some_and(|hop| is_node(&hop.class)).then_some(inside.len());
    inside.iter().position(comes_out).map(|at| at + 1).or(ends_at_node).unwrap_or(0)
}

fn part_of_collection(last: &Hop) -> &'static str {
    match last.field.as_str() {
        "key" => "a key",
        "value" | "val" => "a value",
        _ => "an element",
    }
}
