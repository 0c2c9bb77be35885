//! Fast reads of every reference in an object. An object carries the shape of its class, so no read can use a
//! field of another.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;
use jni::sys::jfieldID;
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};

use super::{Global, Jvm, Local, Ref, Weak};

/// Fields of these types lead to nothing that could hold a loader.
const DEAD_ENDS: &[&[u8]] = &[
    b"Ljava/lang/String;",
    b"[Ljava/lang/String;",
    b"Ljava/lang/Integer;",
    b"Ljava/lang/Long;",
    b"Ljava/lang/Boolean;",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Instance,
    /// Of references.
    Array,
    Class,
    Loader,
    Thread,
    SoftReference,
}

#[derive(Clone)]
pub struct RefField {
    /// The shape of the class that declares it.
    pub owner: u32,
    pub name: Rc<str>,
    id: jfieldID,
}

pub struct Shape {
    pub id: u32,
    pub name: String,
    /// The tag of its loader, which is zero for one that the agent has yet to meet.
    pub loader: LoaderId,
    pub form: Form,
    /// Its own and those that it inherits.
    pub fields: Vec<RefField>,
    /// For the user of this table, to do something once for each shape.
    pub is_met: Cell<bool>,
    /// The place of `Class.module`, in the shape of that class.
    module: Option<usize>,
    class: Global,
}

impl Shape {
    pub fn class(&self) -> Ref<'_> {
        self.class.get()
    }
}

pub struct Typed<'a> {
    object: Local<'a>,
    shape: Rc<Shape>,
}

/// Like [`Typed`], for later. It is weak, so that what the application drops meanwhile is free to be collected.
pub struct Kept {
    object: Weak,
    shape: Rc<Shape>,
}

impl<'a> Typed<'a> {
    pub fn local(&self) -> &Local<'a> {
        &self.object
    }

    pub fn get(&self) -> Ref<'_> {
        self.object.get()
    }

    pub fn shape(&self) -> &Rc<Shape> {
        &self.shape
    }
}

/// It holds each class that it has met, so it must not outlive one search.
#[derive(Default)]
pub struct Shapes {
    all: Vec<Rc<Shape>>,
    by_address: HashMap<u64, u32>,
    by_name: HashMap<(String, LoaderId), Vec<u32>>,
}

fn may_lead_on(signature: &[u8]) -> bool {
    signature.ends_with(b";") && !DEAD_ENDS.contains(&signature)
}

impl Shapes {
    pub fn get(&self, id: u32) -> &Rc<Shape> {
        &self.all[id as usize]
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn typed<'a>(&mut self, jvm: Jvm, object: Local<'a>) -> Option<Typed<'a>> {
        let shape = self.of_class(jvm, &jvm.class_of(object.get())?)?;
        // The test of `is_dormant`, without its search for the field.
        Some(Typed { object, shape }).filter(|typed| typed.shape.module.is_none_or(|at| jvm.read(typed, at).is_some()))
    }

    /// The shape of a class's instances. `None` for a class that has none yet, or an object that is no class.
    pub fn of_class(&mut self, jvm: Jvm, class: &Local) -> Option<Rc<Shape>> {
        // The collector moves classes, so only the JVM's own comparison can confirm the address.
        let is_it = |id: &&u32| jvm.same(self.all[**id as usize].class(), class.get());
        if let Some(id) = self.by_address.get(&class.address()).filter(is_it) {
            return Some(self.get(*id).clone());
        }
        (!jvm.is_dormant(class.get())).then_some(())?;
        let signature = jvm.signature(class.get())?;
        let key = (super::dotted_name(&signature), jvm.loader_tag(class.get()));
        let shape = match self.by_name.get(&key).and_then(|ids| ids.iter().find(is_it)) {
            Some(id) => self.get(*id).clone(),
            None => self.learn(jvm, class, &signature, key)?,
        };
        self.by_address.insert(class.address(), shape.id);
        Some(shape)
    }

    fn learn(&mut self, jvm: Jvm, class: &Local, signature: &[u8], key: (String, LoaderId)) -> Option<Rc<Shape>> {
        let is_array = signature.starts_with(b"[");
        let parent = match jvm.superclass(class.get()).filter(|_| !is_array) {
            Some(parent) => Some(self.of_class(jvm, &parent)?),
            None => None,
        };
        let (id, (name, loader)) = (self.all.len() as u32, key.clone());
        let mut fields = parent.as_ref().map(|parent| parent.fields.clone()).unwrap_or_default();
        if !is_array {
            let declared = jvm.chosen_fields(class.get(), Some(false), may_lead_on)?;
            fields.extend(declared.into_iter().map(|field| RefField {
                owner: id,
                name: field.name.into(),
                id: field.id,
            }));
        }
        let form = match (name.as_str(), loader) {
            _ if is_array && may_lead_on(signature) => Form::Array,
            ("java.lang.Class", BOOTSTRAP) => Form::Class,
            ("java.lang.ClassLoader", BOOTSTRAP) => Form::Loader,
            ("java.lang.Thread", BOOTSTRAP) => Form::Thread,
            ("java.lang.ref.SoftReference", BOOTSTRAP) => Form::SoftReference,
            _ => parent.map_or(Form::Instance, |parent| parent.form),
        };
        if signature == b"Ljava/lang/Throwable;" && fields.iter().all(|field| &*field.name != "backtrace") {
            fields.extend(jvm.backtrace_field(class.get()).map(|field| RefField {
                owner: id,
                name: "backtrace".into(),
                id: field,
            }));
        }
        let module = fields.iter().position(|field| form == Form::Class && &*field.name == "module");
        let class = jvm.global(class.get())?;
        self.all.push(Rc::new(Shape { id, name, loader, form, fields, is_met: false.into(), module, class }));
        self.by_name.entry(key).or_default().push(id);
        self.all.last().cloned()
    }
}

impl<'a> Jvm<'a> {
    /// The tag of a class's loader.
    pub fn loader_tag(self, class: Ref) -> LoaderId {
        self.loader_of(class).map_or(BOOTSTRAP, |loader| self.tag(loader.get()) as LoaderId)
    }

    /// The shared archive has objects for classes that were never loaded, and JVMTI crashes on those. They have no module.
    fn is_dormant(self, class: Ref) -> bool {
        self.layout(class).is_none_or(|layout| layout.instance_field("module").is_some())
            && self.field(class, "module").is_none()
    }

    pub fn keep(self, object: &Typed) -> Option<Kept> {
        Some(Kept { object: self.weak(object.get())?, shape: object.shape.clone() })
    }

    pub fn fetch(self, kept: &Kept) -> Option<Typed<'a>> {
        Some(Typed { object: self.upgrade(&kept.object)?, shape: kept.shape.clone() })
    }

    /// The field at this place in the object's shape.
    pub fn read(self, object: &Typed, place: usize) -> Option<Local<'a>> {
        let field = object.shape.fields.get(place)?;
        // SAFETY: the shape is that of the object's class, and lists only instance fields that hold references.
        unsafe { self.own(jni!(self, v1_1.GetObjectField(object.get().raw(), field.id))) }
    }

    /// The length of an array of references, and a way to read its elements.
    pub fn array<'t>(self, array: &'t Typed) -> (u32, impl Fn(u32) -> Option<Local<'a>> + use<'a, 't>) {
        let (is_array, array) = (array.shape.form == Form::Array, array.get());
        // SAFETY: it is an array.
        let length = if is_array { unsafe { jni!(self, v1_1.GetArrayLength(array.raw())) as u32 } } else { 0 };
        let element = move |index: u32| {
            (index < length).then_some(())?;
            // SAFETY: it is an array of references, and the index is in bounds.
            unsafe { self.own(jni!(self, v1_1.GetObjectArrayElement(array.raw(), index as i32))) }
        };
        (length, element)
    }

    /// The name and value of each static field that may lead somewhere, always in the same order.
    pub fn statics(self, class: Ref) -> impl Iterator<Item = (String, Option<Local<'a>>)> {
        let fields = self.chosen_fields(class, Some(true), may_lead_on).unwrap_or_default();
        fields.into_iter().map(move |field| {
            // SAFETY: JVMTI listed it as a static field of this class that holds a reference.
            (field.name, unsafe { self.own(jni!(self, v1_1.GetStaticObjectField(class.raw(), field.id))) })
        })
    }
}
