//! The JVM's heap, as the search sees it.

use foldhash::{HashMap, HashSet};
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};
use loaderwatch_protocol::leaks::is_jdk_class;

use super::graph::Slot;
use super::search::{Heap, ITSELF, Kind, Sighting, Tie};
use crate::jvm::{Form, Jvm, Kept, Local, Ref, Shapes, Typed, Value, hidden_suffix};

/// Elements that are read at a time.
const BATCH: u32 = 32;

/// What a [`Slot`] means.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// Of an array, or of a loader's list of classes.
    Element(u32),
    Field(u32),
    Static(u32),
    ItsClass,
    ItsLoader,
    Itself,
}

const FIELD: Slot = 0x8000_0000;
const STATIC: Slot = 0xC000_0000;
const ITS_CLASS: Slot = ITSELF - 1;
const ITS_LOADER: Slot = ITSELF - 2;

impl From<Slot> for Step {
    fn from(slot: Slot) -> Step {
        match slot {
            ITSELF => Step::Itself,
            ITS_CLASS => Step::ItsClass,
            ITS_LOADER => Step::ItsLoader,
            STATIC.. => Step::Static(slot - STATIC),
            FIELD.. => Step::Field(slot - FIELD),
            _ => Step::Element(slot),
        }
    }
}

/// What the search needs of a shape, worked out once.
struct Plan {
    suspect: Option<LoaderId>,
    /// The fields to follow, by their place.
    fields: Vec<(u32, Tie)>,
}

pub struct LiveHeap<'a> {
    pub jvm: Jvm<'a>,
    pub shapes: Shapes,
    /// The suspect that each loader belongs to, by the loader's tag.
    suspects: &'a HashMap<LoaderId, LoaderId>,
    /// The tags of the loaders that nobody can drop.
    lasting: &'a HashSet<LoaderId>,
    /// Each class whose static fields have been read.
    pub classes: Vec<Kept>,
    plans: Vec<Plan>,
}

impl<'a> LiveHeap<'a> {
    pub fn new(jvm: Jvm<'a>, suspects: &'a HashMap<LoaderId, LoaderId>, lasting: &'a HashSet<LoaderId>) -> Self {
        LiveHeap { jvm, shapes: Shapes::default(), suspects, lasting, classes: Vec::new(), plans: Vec::new() }
    }

    pub fn typed(&mut self, object: Option<Local<'a>>) -> Option<Typed<'a>> {
        let typed = self.shapes.typed(self.jvm, object?);
        while self.plans.len() < self.shapes.len() {
            self.plans.push(self.plan(self.plans.len() as u32));
        }
        typed
    }

    fn plan(&self, shape: u32) -> Plan {
        let shape = self.shapes.get(shape);
        let fields = shape.fields.iter().zip(0..).filter_map(|(field, place)| {
            let owner = self.shapes.get(field.owner);
            let tie = match (owner.name.as_str(), &*field.name) {
                ("java.lang.ref.Reference", "referent") if shape.form == Form::SoftReference => Tie::Soft,
                ("java.lang.ref.Reference", "referent" | "discovered") => return None,
                // These two are followed as steps of their own.
                ("java.lang.ClassLoader", "classes") | ("java.lang.Class", "classLoader") => return None,
                _ if is_jdk_class(&owner.name, owner.loader) => Tie::Plumbing,
                _ => Tie::Named,
            };
            Some((place, tie))
        });
        Plan { suspect: self.suspects.get(&shape.loader).copied(), fields: fields.collect() }
    }

    /// The tag of the loader that an object keeps alive by what it is: itself, a class's own, or its class's.
    pub fn loader_of(&self, object: &Typed) -> LoaderId {
        let own = match object.shape().form {
            Form::Class => self.jvm.loader_tag(object.get()),
            Form::Loader => self.jvm.tag(object.get()) as LoaderId,
            _ => 0,
        };
        if own != 0 && (self.suspects.contains_key(&own) || self.plans[object.shape().id as usize].suspect.is_none()) {
            own
        } else {
            object.shape().loader
        }
    }

    /// The array behind an object's numbered references: the object itself, or a loader's list of classes.
    pub fn with_elements<T>(&mut self, object: &Typed<'a>, read: impl FnOnce(&mut Self, &Typed<'a>) -> T) -> Option<T> {
        match object.shape().form {
            Form::Array => Some(read(self, object)),
            Form::Loader => {
                let classes = self.typed(self.jvm.object_at(object.get(), "ClassLoader#classes.elementData"))?;
                Some(read(self, &classes))
            }
            _ => None,
        }
    }

    pub fn step(&mut self, from: &Typed<'a>, step: Step) -> Option<Typed<'a>> {
        let jvm = self.jvm;
        let object = match step {
            Step::Element(index) => self.with_elements(from, |_, array| jvm.array(array).1(index))?,
            Step::Field(place) => jvm.read(from, place as usize),
            Step::Static(place) => jvm.statics(from.get()).nth(place as usize)?.1,
            Step::ItsClass => jvm.class_of(from.get()),
            Step::ItsLoader => jvm.loader_of(from.get()),
            Step::Itself => jvm.local(from.get()),
        };
        self.typed(object)
    }

    fn fields(&mut self, object: &Typed<'a>, into: &mut Vec<(Slot, Tie, Typed<'a>)>) {
        let (jvm, shape) = (self.jvm, object.shape());
        for index in 0..self.plans[shape.id as usize].fields.len() {
            let (place, tie) = self.plans[shape.id as usize].fields[index];
            into.extend(self.typed(jvm.read(object, place as usize)).map(|child| (FIELD + place, tie, child)));
        }
        // An instance keeps its class, and so its loader. One instance of each class is enough to get there.
        if shape.loader != BOOTSTRAP && !shape.is_met.replace(true) {
            into.extend(self.step(object, Step::ItsClass).map(|class| (ITS_CLASS, Tie::Plumbing, class)));
        }
        if shape.form == Form::Class {
            self.classes.extend(jvm.keep(object));
            for ((_, value), place) in jvm.statics(object.get()).zip(0..) {
                jvm.expect_locals(into.len() + 4096);
                into.extend(self.typed(value).map(|child| (STATIC + place, Tie::Static, child)));
            }
            into.extend(self.step(object, Step::ItsLoader).map(|loader| (ITS_LOADER, Tie::Plumbing, loader)));
        }
    }
}

/// Whether it is a platform thread that has started and not ended.
pub fn is_alive(jvm: Jvm, thread: Ref) -> bool {
    jvm.field(thread, "Thread#eetop").and_then(Value::number).is_some_and(|thread| thread != 0)
}

/// A hidden class can be collected although its loader stays.
pub fn stays(jvm: Jvm, class: Ref, lasting: &HashSet<LoaderId>) -> bool {
    lasting.contains(&jvm.loader_tag(class)) && jvm.signature(class).is_some_and(|name| hidden_suffix(&name).is_none())
}

impl<'a> Heap for LiveHeap<'a> {
    type Object = Typed<'a>;
    type Kept = Kept;

    fn look(&mut self, object: &Typed) -> Sighting {
        let (shape, plan) = (object.shape(), &self.plans[object.shape().id as usize]);
        let suspect = match shape.form {
            Form::Class | Form::Loader => self.suspects.get(&self.loader_of(object)).copied(),
            _ => plan.suspect,
        };
        let kind = match shape.form {
            Form::Class => Kind::Class,
            // It is a root. Its address cannot tell us so, once a collection has moved it.
            Form::Thread if is_alive(self.jvm, object.get()) => Kind::Leaf,
            _ if shape.form == Form::Array || !plan.fields.is_empty() => Kind::Plain,
            _ if suspect.is_some() || (shape.loader != BOOTSTRAP && !shape.is_met.get()) => Kind::Bare,
            _ => Kind::Leaf,
        };
        Sighting { address: object.local().address(), shape: shape.id, kind, suspect }
    }

    fn references(&mut self, object: &Typed<'a>, start: u32, into: &mut Vec<(Slot, Tie, Typed<'a>)>) -> Option<u32> {
        if start == 0 {
            self.fields(object, into);
        }
        let is_loader = object.shape().form == Form::Loader;
        self.with_elements(object, |heap, array| {
            let (length, element) = heap.jvm.array(array);
            let end = length.min(start.saturating_add(if is_loader { 8 * BATCH } else { BATCH }));
            into.extend((start..end).filter_map(|index| Some((index, Tie::Plumbing, heap.typed(element(index))?))));
            (end < length).then_some(end)
        })?
    }

    fn stays(&self, class: &Typed) -> bool {
        stays(self.jvm, class.get(), self.lasting)
    }

    fn keep(&self, object: &Typed) -> Option<Kept> {
        self.jvm.keep(object)
    }

    fn fetch(&self, kept: &Kept) -> Option<Typed<'a>> {
        self.jvm.fetch(kept)
    }
}
