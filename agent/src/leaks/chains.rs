//! Reads a path from the heap again, and describes it hop by hop.

use foldhash::HashMap;
use loaderwatch_protocol::facts::LoaderId;
use loaderwatch_protocol::leaks::{DEFINED_CLASS, ELEMENT, GAP, Holder, Hop, ITS_CLASS, ITS_LOADER, Root, RootKind};
use loaderwatch_protocol::now;

use super::graph::{Edge, Path};
use super::live_heap::{Step, is_alive};
use super::naming::Namer;
use super::pools;
use super::roots::LiveSearch;
use super::search::Heap;
use crate::jvm::{Form, Ref, Typed};

/// A longer chain keeps its two ends.
const HOPS_AT_EACH_END: usize = 24;
const LONGEST_RESCAN: u32 = 1 << 20;

pub struct Chain {
    pub holder: Holder,
    /// The edge behind each hop.
    pub edges: Vec<Edge>,
}

#[derive(Default)]
pub struct Reader {
    namer: Namer,
    sources: HashMap<u32, Option<String>>,
}

impl Reader {
    /// `None` if the path no longer leads into the suspect. `entry` is the suspect's object that it once led to.
    pub fn read<'a>(
        &mut self,
        search: &mut LiveSearch<'a>,
        path: &Path,
        suspect: LoaderId,
        entry: &Typed<'a>,
    ) -> Option<Chain> {
        [false, true].into_iter().find_map(|rescan| self.follow(search, path, (suspect, entry), rescan))
    }

    fn follow<'a>(
        &mut self,
        search: &mut LiveSearch<'a>,
        path: &Path,
        (suspect, entry): (LoaderId, &Typed<'a>),
        rescan: bool,
    ) -> Option<Chain> {
        let jvm = search.heap.jvm;
        let start = &search.roots[path.root as usize];
        let (origin, mut object) = (start.origin.clone(), jvm.fetch(&start.object)?);
        let thread = origin.as_ref().and_then(|origin| origin.thread.clone());
        let kind = origin.as_ref().map_or(RootKind::Class, |origin| origin.kind);
        let is_virtual = thread
            .as_ref()
            .and_then(|thread| jvm.layout(thread.get()))
            .is_some_and(|layout| layout.name() == "java.lang.VirtualThread");
        // A thread that has ended keeps its fields.
        (is_virtual || thread.as_ref().is_none_or(|thread| is_alive(jvm, thread.get()))).then_some(())?;
        let root = Root {
            kind,
            needs_heap_walk: is_virtual || matches!(kind, RootKind::ConstantPool | RootKind::Jvm),
            class: type_of(search, &object),
            thread: thread.as_ref().and_then(|thread| jvm.text_at(thread.get(), "Thread#name")),
            frame: origin.and_then(|origin| origin.frame.as_deref().cloned()),
            pool: thread.map(|thread| pools::renewal(jvm, thread.get())).unwrap_or_default(),
        };
        let mut chain = Chain { holder: Holder { root, seen_at: now(), ..Holder::default() }, edges: Vec::new() };
        let mut previous = None;
        for (index, edge) in path.edges.iter().enumerate() {
            let (step, left) = (Step::from(edge.slot), path.edges.len() - index - 1);
            let moved = (rescan && matches!(step, Step::Element(_))).then(|| find_again(search, &object, *edge, entry));
            let next = moved.flatten().or_else(|| search.heap.step(&object, step))?;
            // The next slot means something only in this shape.
            (left == 0 || next.shape().id == search.graph.shape(edge.to)).then_some(())?;

            let hops = &mut chain.holder.hops;
            let is_repeat = previous.replace((object.shape().id, edge.slot)) == Some((object.shape().id, edge.slot));
            let is_in_gap = hops.len() >= HOPS_AT_EACH_END && left >= HOPS_AT_EACH_END;
            match hops.last_mut() {
                _ if step == Step::Itself => {}
                Some(last) if (is_repeat && left > 0) || (is_in_gap && last.field == GAP) => last.repeats += 1,
                _ => {
                    let hop = if is_in_gap {
                        Hop { field: GAP.into(), ..Hop::default() }
                    } else {
                        self.hop(search, &object, step, &next, entry)?
                    };
                    hops.push(hop);
                    chain.edges.push(*edge);
                }
            }
            let other = search.heap.look(&object).suspect.filter(|other| *other != suspect);
            chain.holder.through = other.or(chain.holder.through);
            object = next;
        }
        (search.heap.look(&object).suspect == Some(suspect)).then_some(())?;
        let class = if object.shape().form == Form::Class { object.get() } else { object.shape().class() };
        let holder = &mut chain.holder;
        (holder.loader, holder.source) = (search.heap.loader_of(&object), jvm.source_of(class));
        holder.ends_at_loader = holder.loader == jvm.tag(object.get()) as LoaderId;
        holder.classes = vec![type_of(search, &object)];
        Some(chain)
    }

    fn hop<'a>(
        &mut self,
        search: &mut LiveSearch<'a>,
        from: &Typed<'a>,
        step: Step,
        to: &Typed<'a>,
        entry: &Typed<'a>,
    ) -> Option<Hop> {
        let jvm = search.heap.jvm;
        let hop = Hop { class: type_of(search, to), name: self.namer.name(search, to, entry), ..Hop::default() };
        let unowned = |field: &str| Hop { field: field.into(), ..hop.clone() };
        Some(match step {
            Step::Element(_) if from.shape().form == Form::Loader => unowned(DEFINED_CLASS),
            Step::Element(_) | Step::Itself => unowned(ELEMENT),
            Step::ItsClass => unowned(ITS_CLASS),
            Step::ItsLoader => unowned(ITS_LOADER),
            Step::Field(place) => {
                let field = from.shape().fields.get(place as usize)?;
                let owner = search.heap.shapes.get(field.owner);
                let source = self.sources.entry(owner.id).or_insert_with(|| jvm.source_of(owner.class())).clone();
                Hop { owner: owner.name.clone(), loader: owner.loader, source, ..unowned(&field.name) }
            }
            Step::Static(place) => {
                let (class, (field, _)): (Ref, _) = (from.get(), jvm.statics(from.get()).nth(place as usize)?);
                let (owner, loader, source) = (jvm.class_name(class)?, jvm.loader_tag(class), jvm.source_of(class));
                Hop { owner, loader, source, is_static: true, ..unowned(&field) }
            }
        })
    }
}

fn type_of(search: &LiveSearch, object: &Typed) -> String {
    match object.shape().form {
        Form::Class => format!("class {}", search.heap.jvm.class_name(object.get()).unwrap_or_default()),
        _ => object.shape().name.clone(),
    }
}

/// Looks for an element that has moved within its array, as those of a list or a heap do all the time.
fn find_again<'a>(search: &mut LiveSearch<'a>, array: &Typed<'a>, edge: Edge, entry: &Typed) -> Option<Typed<'a>> {
    let jvm = search.heap.jvm;
    let (length, element) = jvm.array(array);
    (0..length.min(LONGEST_RESCAN)).find_map(|index| {
        let element = search.heap.typed(element(index))?;
        let (_, node) = search.graph.look_up(element.local().address(), element.shape().id).ok()?;
        (node == Some(edge.to) || jvm.same(element.get(), entry.get())).then_some(element)
    })
}
