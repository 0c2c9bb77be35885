//! Reads fields by name, checked against the types that the JVM declares for them.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, RwLock};

use jni::sys::jfieldID;

use super::{Jdk, Jvm, Local, Ref};

const STATIC: i32 = 0x8;
const MOST_CACHED_LAYOUTS: usize = 256;
/// Longer strings are cut: no name or path that we read comes near this.
const MOST_CHARACTERS: i32 = 4096;

pub enum Value<'a> {
    Object(Local<'a>),
    Boolean(bool),
    Number(i64),
}

impl<'a> Value<'a> {
    pub fn object(self) -> Option<Local<'a>> {
        if let Value::Object(object) = self { Some(object) } else { None }
    }

    pub fn number(self) -> Option<i64> {
        if let Value::Number(number) = self { Some(number) } else { None }
    }
}

pub struct Field {
    pub name: String,
    pub signature: String,
    pub is_static: bool,
    pub(super) id: jfieldID,
}

/// A class and its superclasses, nearest first, each with the fields that it declares.
pub struct Layout(pub Vec<(String, Vec<Field>)>);

impl Layout {
    pub fn name(&self) -> &str {
        &self.0[0].0
    }

    pub fn extends(&self, class: &str) -> bool {
        self.0.iter().any(|(name, _)| name == class)
    }

    /// `name` is a field, or `Class#field` for one that a subclass may hide.
    pub(super) fn instance_field(&self, name: &str) -> Option<&Field> {
        let (levels, name) = match name.split_once('#') {
            Some((owner, name)) => {
                let is_package = |rest: &str| rest.is_empty() || rest.ends_with('.');
                let level = self.0.iter().rposition(|(class, _)| class.strip_suffix(owner).is_some_and(is_package))?;
                (&self.0[level..], name)
            }
            None => (&self.0[..], name),
        };
        levels.iter().flat_map(|(_, fields)| fields).find(|field| !field.is_static && field.name == name)
    }
}

// SAFETY: a field's id is only a number, and JNI lets every thread use it.
unsafe impl Send for Field {}
// SAFETY: as for `Send`.
unsafe impl Sync for Field {}

/// By class tag, with no reference to any class. Nobody waits for the lock: a thread that cannot have it does without.
/// A cache per thread would need a destructor, and registering one waits for any `dlopen` in the process.
static LAYOUTS: RwLock<BTreeMap<i64, Arc<Layout>>> = RwLock::new(BTreeMap::new());

/// Class tags are negative and never reused. Loaders have the positive ones.
static LAST_CLASS_TAG: AtomicI64 = AtomicI64::new(0);

impl<'a> Jvm<'a> {
    /// The fields that a class declares, or `None` if it is not a prepared class.
    fn declared_fields(self, class: Ref) -> Option<Vec<Field>> {
        self.chosen_fields(class, None, |_| true)
    }

    /// Those that are static or not, as asked, and whose signature is wanted.
    pub(super) fn chosen_fields(
        self,
        class: Ref,
        statics: Option<bool>,
        wanted: fn(&[u8]) -> bool,
    ) -> Option<Vec<Field>> {
        let (jvmti, class, none) = (self.jvmti, class.raw(), ptr::null_mut());
        // SAFETY: JVMTI checks that `class` is one. The ids are that class's own, and each answer is allocated.
        unsafe {
            let ids = jvmti.array(|count, out| jvmti.GetClassFields(class, count, out)).ok()?;
            let describe = |id: &jfieldID| {
                let mut modifiers = 0;
                jvmti.GetFieldModifiers(class, *id, &mut modifiers).ok()?;
                let is_static = Some(modifiers & STATIC != 0).filter(|is| statics.is_none_or(|asked| asked == *is))?;
                let signature = jvmti.text(|out| jvmti.GetFieldName(class, *id, none, out, none))?;
                wanted(&signature).then_some(())?;
                let name = jvmti.text(|out| jvmti.GetFieldName(class, *id, out, none, none))?.decode();
                Some(Field { name, signature: signature.decode(), is_static, id: *id })
            };
            Some(ids.iter().filter_map(describe).collect())
        }
    }

    fn read_layout(self, class: Ref) -> Option<Layout> {
        let mut levels = Vec::new();
        let mut next = self.local(class);
        while let Some(class) = next {
            levels.push((self.class_name(class.get())?, self.declared_fields(class.get())?));
            next = self.superclass(class.get());
        }
        (!levels.is_empty()).then_some(Layout(levels))
    }

    /// The layout of an object's class.
    pub fn layout(self, object: Ref) -> Option<Arc<Layout>> {
        let class = self.class_of(object)?;
        let mut tag = self.tag(class.get());
        if let Some(known) = LAYOUTS.try_read().ok().and_then(|cache| cache.get(&tag).cloned()) {
            return Some(known);
        }
        let layout = Arc::new(self.read_layout(class.get())?);
        if tag == 0 {
            // Two threads may tag a class at once. The loser's tag names no class, which costs one cache miss.
            tag = LAST_CLASS_TAG.fetch_sub(1, Ordering::Relaxed) - 1;
            self.set_tag(class.get(), tag).ok()?;
        }
        if let Ok(mut cache) = LAYOUTS.try_write() {
            if cache.len() >= MOST_CACHED_LAYOUTS {
                cache.clear();
            }
            cache.insert(tag, layout.clone());
        }
        Some(layout)
    }

    /// `None` if the field is null, missing, or of a type that nothing here needs.
    pub fn field(self, object: Ref, name: &str) -> Option<Value<'a>> {
        let layout = self.layout(object)?;
        let field = layout.instance_field(name)?;
        let (object, id) = (object.raw(), field.id);
        // SAFETY: the id is an instance field of this object's class, and each getter matches its declared type.
        unsafe {
            match field.signature.as_bytes().first()? {
                b'L' | b'[' => self.own(jni!(self, v1_1.GetObjectField(object, id))).map(Value::Object),
                b'Z' => Some(Value::Boolean(jni!(self, v1_1.GetBooleanField(object, id)))),
                b'I' => Some(Value::Number(jni!(self, v1_1.GetIntField(object, id)).into())),
                b'J' => Some(Value::Number(jni!(self, v1_1.GetLongField(object, id)))),
                _ => None,
            }
        }
    }

    pub fn static_field(self, class: Ref, name: &str) -> Option<Value<'a>> {
        let fields = self.declared_fields(class)?;
        let field = fields.iter().find(|field| field.is_static && field.name == name)?;
        let (class, id) = (class.raw(), field.id);
        // SAFETY: the id is a static field of this class, and each getter matches its declared type.
        unsafe {
            match field.signature.as_bytes().first()? {
                b'L' | b'[' => self.own(jni!(self, v1_1.GetStaticObjectField(class, id))).map(Value::Object),
                b'I' => Some(Value::Number(jni!(self, v1_1.GetStaticIntField(class, id)).into())),
                _ => None,
            }
        }
    }

    /// The elements that are not null, or `None` if the object is not an array of references.
    pub(super) fn array_elements(self, array: Ref) -> Option<impl Iterator<Item = Local<'a>>> {
        let signature = self.signature(self.class_of(array)?.get())?;
        if !signature.starts_with(b"[L") && !signature.starts_with(b"[[") {
            return None;
        }
        // SAFETY: it is an array of references.
        let length = unsafe { jni!(self, v1_1.GetArrayLength(array.raw())) };
        // SAFETY: the index is in bounds.
        Some((0..length as usize).filter_map(move |index| unsafe { self.element(array, index) }))
    }

    /// # Safety
    /// `array` is an array of references, and `index` is within it.
    pub(super) unsafe fn element(self, array: Ref, index: usize) -> Option<Local<'a>> {
        // SAFETY: the caller vouches for both, so nothing is thrown. The answer is null or a new local reference.
        unsafe { self.own(jni!(self, v1_1.GetObjectArrayElement(array.raw(), index as i32))) }
    }

    /// `None` if the object is not a string.
    pub fn string(self, object: Ref) -> Option<String> {
        self.is_instance(object, Jdk::string_class()?).then_some(())?;
        // SAFETY: it is a string, the region is within it, and the buffer has room for the region.
        unsafe {
            let length = jni!(self, v1_1.GetStringLength(object.raw())).min(MOST_CHARACTERS);
            let mut units = vec![0; length as usize];
            jni!(self, v1_2.GetStringRegion(object.raw(), 0, length, units.as_mut_ptr()));
            Some(String::from_utf16_lossy(&units))
        }
    }
}
