//! The names that tell a holder from others of its kind.

use foldhash::HashMap;
use loaderwatch_protocol::causes::TABLE;

use super::live_heap::{LiveHeap, Step};
use super::roots::LiveSearch;
use crate::jvm::{Form, Global, Ref, Typed};

const THREAD_LOCAL_ENTRY: &str = "java.lang.ThreadLocal$ThreadLocalMap$Entry";

#[derive(Default)]
pub struct Namer {
    /// The row of the table that names each shape.
    paths: HashMap<u32, Option<&'static str>>,
    thread_locals: Vec<(Global, String)>,
}

impl Namer {
    /// `entry` is an object of the suspect, whose classes may declare a ThreadLocal.
    pub fn name<'a>(&mut self, search: &mut LiveSearch<'a>, object: &Typed<'a>, entry: &Typed<'a>) -> Option<String> {
        let jvm = search.heap.jvm;
        if object.shape().name == THREAD_LOCAL_ENTRY {
            let Some(key) = jvm.object_at(object.get(), "referent") else {
                return Some("that has been collected".into());
            };
            return self.thread_local(search, key.get(), entry);
        }
        let path = self.paths.entry(object.shape().id).or_insert_with(|| {
            let layout = jvm.layout(object.get())?;
            TABLE.names.iter().find(|name| layout.extends(&name.class)).map(|name| name.path.as_str())
        });
        jvm.text_at(object.get(), (*path)?)
    }

    /// A ThreadLocal has no name but that of the field that holds it.
    fn thread_local<'a>(&mut self, search: &mut LiveSearch<'a>, key: Ref, entry: &Typed<'a>) -> Option<String> {
        let jvm = search.heap.jvm;
        if let Some((_, name)) = self.thread_locals.iter().find(|(known, _)| jvm.same(known.get(), key)) {
            return Some(name.clone());
        }
        let heap = &mut search.heap;
        let steps: &[Step] = match entry.shape().form {
            Form::Loader => &[Step::Itself],
            Form::Class => &[Step::ItsLoader],
            _ => &[Step::ItsClass, Step::ItsLoader],
        };
        let loader = steps.iter().try_fold(heap.step(entry, Step::Itself)?, |from, step| heap.step(&from, *step));
        let name = [false, true].into_iter().find_map(|in_instances| {
            let of_suspect = loader.as_ref().and_then(|loader| {
                heap.with_elements(loader, |heap, classes| {
                    let (count, class) = jvm.array(classes);
                    (0..count).find_map(|index| field_holding(heap, class(index)?.get(), key, in_instances))
                })?
            });
            of_suspect.or_else(|| {
                (0..heap.classes.len())
                    .rev()
                    .find_map(|index| field_holding(heap, jvm.fetch(&heap.classes[index])?.get(), key, in_instances))
            })
        });
        let name = name.or_else(|| Some(format!("of type {}", jvm.class_name(jvm.class_of(key)?.get())?)))?;
        self.thread_locals.push((jvm.global(key)?, name.clone()));
        Some(name)
    }
}

/// A static field of the class that holds `wanted`, or a field of an object in such a field.
fn field_holding(heap: &mut LiveHeap, class: Ref, wanted: Ref, in_instances: bool) -> Option<String> {
    let jvm = heap.jvm;
    jvm.statics(class).find_map(|(name, value)| {
        if !in_instances {
            return jvm.same(value?.get(), wanted).then(|| Some(format!("{}.{name}", jvm.class_name(class)?)))?;
        }
        let value = heap.typed(value)?;
        let holds = |place: &usize| jvm.read(&value, *place).is_some_and(|inner| jvm.same(inner.get(), wanted));
        // Reading a weak reference would keep its object alive.
        let is_strong = |place: &usize| &*value.shape().fields[*place].name != "referent";
        let field = &value.shape().fields[(0..value.shape().fields.len()).filter(is_strong).find(holds)?];
        Some(format!("{}.{}", heap.shapes.get(field.owner).name, field.name))
    })
}
