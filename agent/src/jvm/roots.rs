//! The roots that no field leads to: JNI references and stacks. Listing them pauses the JVM.

use std::ffi::c_void;
use std::ptr;

use jni::sys::{jint, jlong};
use loaderwatch_protocol::leaks::RootKind;

use super::jvmti::{FrameInfo, HeapCallbacks, LocalInfo, REFERENCE_CALLBACK, Scratch};
use super::{Global, Jvm, Local, Ref, Result, StackFrame};

macro_rules! constants {
    ($($name:ident = $number:literal),* $(,)?) => {
        $(const $name: jint = $number;)*

        #[cfg(test)]
        pub(super) const CONSTANTS: &[(&str, jint)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    HEAP_REFERENCE_CONSTANT_POOL = 9,
    HEAP_REFERENCE_JNI_GLOBAL = 21,
    HEAP_REFERENCE_SYSTEM_CLASS = 22,
    HEAP_REFERENCE_STACK_LOCAL = 24,
    HEAP_REFERENCE_JNI_LOCAL = 25,
    HEAP_REFERENCE_OTHER = 27,
    VISIT_OBJECTS = 0x100,
    VISIT_ABORT = 0x8000,
}

/// Finding tagged objects again takes time in proportion to the square of their number.
const MOST_OBJECTS: jlong = 32_768;
const MOST_ROOTS: usize = 500_000;
/// Each look-up holds off the JVM's safepoints, so it must be short.
const TAGS_PER_LOOKUP: usize = 64;

/// Tags with a meaning. The positive ones number the objects that roots refer to.
const OWN_THREAD: jlong = -1;
const VIRTUAL_THREAD_CLASS: jlong = -3;
const VIRTUAL_THREAD: jlong = -4;
const LASTING_CLASS: jlong = -5;

pub enum Reach<'r> {
    /// Stops where the walk of the heap would begin.
    Roots,
    /// Walks the whole heap, for the stacks of virtual threads and for links from the `lasting` classes.
    Heap { suspects: &'r [Local<'r>], lasting: &'r [Local<'r>] },
}

pub struct HiddenRoot<'a> {
    pub kind: RootKind,
    /// Its place among the objects.
    pub object: usize,
    pub thread_id: i64,
    pub frame: Option<StackFrame<'a>>,
}

#[derive(Default)]
pub struct HiddenRoots<'a> {
    pub roots: Vec<HiddenRoot<'a>>,
    /// `None` for one that has been collected since.
    pub objects: Vec<Option<Global>>,
    pub virtual_threads: Vec<Global>,
    pub overflowed: bool,
    pub pause: std::time::Duration,
}

struct Walk<'a> {
    found: HiddenRoots<'a>,
    last_tag: jlong,
    /// The first tags, up to this one, are on the classes of suspects.
    suspects: jlong,
    whole_heap: bool,
}

/// Runs while the JVM stands still, where it must not call the JVM. Nothing in it can panic.
unsafe extern "system" fn on_reference(
    kind: jint,
    info: *const LocalInfo,
    class_tag: jlong,
    _referrer_class_tag: jlong,
    _size: jlong,
    tag: *mut jlong,
    referrer_tag: *const jlong,
    _length: jint,
    walk: *mut c_void,
) -> jint {
    // SAFETY: the JVM passes the `Walk` that it was given, a valid tag, and null or a valid tag for the referrer.
    let (walk, tag, referrer) = unsafe { (&mut *walk.cast::<Walk>(), &mut *tag, referrer_tag.as_ref().copied()) };
    let is_suspects = |tag: jlong| (1..=walk.suspects).contains(&tag);
    let enters_suspect = is_suspects(*tag) || is_suspects(class_tag);
    let go_on = if walk.whole_heap && !enters_suspect { VISIT_OBJECTS } else { 0 };
    if class_tag == VIRTUAL_THREAD_CLASS && *tag == 0 {
        *tag = VIRTUAL_THREAD;
    }
    let (kind, local) = match kind {
        // SAFETY: for these two kinds the JVM passes a record that begins like `LocalInfo`.
        HEAP_REFERENCE_STACK_LOCAL | HEAP_REFERENCE_JNI_LOCAL => (RootKind::StackLocal, unsafe { info.as_ref() }),
        HEAP_REFERENCE_JNI_GLOBAL => (RootKind::JniGlobal, None),
        HEAP_REFERENCE_SYSTEM_CLASS if !walk.whole_heap => return VISIT_ABORT,
        HEAP_REFERENCE_CONSTANT_POOL if enters_suspect && referrer == Some(LASTING_CLASS) => {
            (RootKind::ConstantPool, None)
        }
        HEAP_REFERENCE_OTHER => (RootKind::Jvm, None),
        _ => return go_on,
    };
    if local.is_some_and(|local| local.thread_tag == OWN_THREAD) {
        return 0;
    }
    // Objects that are plainly the suspects' still get in when the rest no longer do.
    let room = if enters_suspect { 2 * MOST_OBJECTS } else { MOST_OBJECTS };
    if (*tag == 0 && walk.last_tag - walk.suspects >= room) || walk.found.roots.len() >= MOST_ROOTS {
        walk.found.overflowed = true;
        return go_on;
    }
    if *tag == 0 {
        walk.last_tag += 1;
        *tag = walk.last_tag;
    }
    if *tag > 0 {
        let in_method = local.filter(|local| !local.method.is_null());
        let frame = in_method.map(|local| StackFrame::new(&FrameInfo { method: local.method, location: -1 }));
        let thread_id = local.map_or(0, |local| local.thread_id);
        walk.found.roots.push(HiddenRoot { kind, object: *tag as usize - 1, thread_id, frame });
    }
    go_on
}

impl<'a> Jvm<'a> {
    /// Call this before the search holds anything, or it finds its own references.
    pub fn hidden_roots(self, reach: &Reach) -> Result<HiddenRoots<'a>> {
        let scratch = Scratch::new()?;
        scratch.0.add_capabilities()?;
        let tagger = Jvm { jvmti: scratch.0, ..self };
        let set_tag = |object: Ref, tag| tagger.set_tag(object, tag);
        set_tag(self.current_thread().ok_or("the JVM does not know this thread")?.get(), OWN_THREAD)?;

        let mut walk = Walk { found: HiddenRoots::default(), last_tag: 0, suspects: 0, whole_heap: false };
        if let Reach::Heap { suspects, lasting } = reach {
            lasting.iter().try_for_each(|class| set_tag(class.get(), LASTING_CLASS))?;
            suspects.iter().zip(1..).try_for_each(|(class, tag)| set_tag(class.get(), tag))?;
            let is_virtual_thread =
                |class: &&Local| self.signature(class.get()).is_some_and(|name| *name == *b"Ljava/lang/VirtualThread;");
            lasting
                .iter()
                .filter(is_virtual_thread)
                .try_for_each(|class| set_tag(class.get(), VIRTUAL_THREAD_CLASS))?;
            (walk.suspects, walk.last_tag, walk.whole_heap) = (suspects.len() as jlong, suspects.len() as jlong, true);
        }
        let mut callbacks: HeapCallbacks = [ptr::null(); _];
        callbacks[REFERENCE_CALLBACK] = on_reference as *const c_void;
        let (start, none) = (std::time::Instant::now(), ptr::null_mut());
        // SAFETY: the one callback has the declared signature, and only it uses `walk` until the call returns.
        unsafe { scratch.0.FollowReferences(0, none, none, &callbacks, (&raw mut walk).cast()) }?;

        let mut found = HiddenRoots { pause: start.elapsed(), ..walk.found };
        let mut tags: Vec<jlong> = found.roots.iter().map(|root| root.object as jlong + 1).collect();
        tags.sort_unstable();
        tags.dedup();
        found.objects.resize_with(walk.last_tag as usize, || None);
        for tags in tags.chunks(TAGS_PER_LOOKUP) {
            tagger.tagged(tags)?.into_iter().for_each(|(tag, object)| found.objects[tag as usize - 1] = Some(object));
        }
        found.virtual_threads = tagger.tagged(&[VIRTUAL_THREAD])?.into_iter().map(|(_, thread)| thread).collect();
        Ok(found)
    }

    fn tagged(self, tags: &[jlong]) -> Result<Vec<(jlong, Global)>> {
        let (jvmti, mut found_tags) = (self.jvmti, ptr::null_mut());
        // SAFETY: the function allocates two arrays of one length: new local references, and their tags.
        let (objects, found_tags) = unsafe {
            let objects = jvmti.array(|count, out| {
                jvmti.GetObjectsWithTags(tags.len() as jint, tags.as_ptr(), count, out, &mut found_tags)
            })?;
            let found_tags = jvmti.array(|count, out| {
                (*count, *out) = (objects.len() as jint, found_tags);
                Ok(())
            })?;
            (self.own_all(&objects), found_tags)
        };
        Ok(found_tags
            .iter()
            .zip(objects)
            .filter_map(|(tag, object)| Some((*tag, self.global(object.get())?)))
            .collect())
    }
}
