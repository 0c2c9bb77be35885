//! Threads, their stacks and their methods.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use jni::objects::{JClass, JObject};
use jni::sys::{JNIEnv, jmethodID};
use jni::{JValue, jni_sig};
use loaderwatch_protocol::facts::Frame;

use super::jvmti::{FrameInfo, RawEnv, StackInfo, ThreadInfo};
use super::{Jvm, Local, Ref, Result};

const NORMAL_PRIORITY: i32 = 5;
const STATIC: i32 = 0x8;
const NATIVE: i32 = 0x100;

/// JVMTI rejects one whose class has been unloaded. Use one from another thread's stack at once all the same: on older
/// JDKs it dangles after its class has been redefined and the old method purged (JDK-8313816).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MethodId<'m>(pub(super) jmethodID, pub(super) PhantomData<&'m ()>);

impl MethodId<'_> {
    /// HotSpot never gives an id to another method, so it can be a key for good.
    pub fn number(self) -> u64 {
        self.0.addr() as u64
    }
}

#[derive(Clone, Copy, Hash)]
pub struct StackFrame<'a> {
    pub method: MethodId<'a>,
    pub location: i64,
}

impl StackFrame<'_> {
    pub(super) fn new(info: &FrameInfo) -> Self {
        StackFrame { method: MethodId(info.method, PhantomData), location: info.location }
    }
}

pub struct Method {
    pub name: String,
    pub descriptor: String,
    pub is_static: bool,
    pub is_native: bool,
}

type Body = Box<dyn FnOnce(Jvm) + Send>;

impl<'a> Jvm<'a> {
    pub fn own_stack(self, most: usize) -> Vec<StackFrame<'a>> {
        let mut frames = vec![FrameInfo { method: ptr::null_mut(), location: 0 }; most];
        let mut count = 0;
        // For a null thread, JDK 21 would hold up every virtual thread that is about to mount or unmount.
        let Some(thread) = self.current_thread() else { return Vec::new() };
        // SAFETY: it is a thread, and the buffer has room for `most` frames.
        let _ =
            unsafe { self.jvmti.GetStackTrace(thread.get().raw(), 0, most as i32, frames.as_mut_ptr(), &mut count) };
        frames[..count as usize].iter().map(StackFrame::new).collect()
    }

    pub fn current_thread(self) -> Option<Local<'a>> {
        let mut thread = ptr::null_mut();
        // SAFETY: the answer is a new local reference.
        unsafe { self.jvmti.GetCurrentThread(&mut thread).ok().and_then(|()| self.own(thread)) }
    }

    /// Where a throwable was made. It asks `Throwable`'s own method, and never one that overrides it.
    pub fn stack_of(self, throwable: Ref, most: usize) -> Vec<Frame> {
        let Some(class) = self.boot_class(c"java/lang/Throwable").filter(|class| self.is_instance(throwable, class))
        else {
            return Vec::new();
        };
        let elements = self.keep_result(|env| {
            // SAFETY: both references outlive this closure, and these wrappers do not delete them.
            let (class, throwable) =
                unsafe { (JClass::from_raw(env, class.get().raw()), JObject::from_raw(env, throwable.raw())) };
            let (name, signature) = (jni::jni_str!("getStackTrace"), jni_sig!("()[Ljava/lang/StackTraceElement;"));
            env.call_nonvirtual_method(&throwable, &class, name, signature, &[])?.l()
        });
        let frame = |element: Local| {
            let (text, line) =
                (|name| self.text_at(element.get(), name), self.field(element.get(), "lineNumber")?.number()?);
            Some(Frame {
                class: text("declaringClass")?,
                method: text("methodName")?,
                file: text("fileName"),
                line: line.try_into().ok(),
                is_native: line == -2,
            })
        };
        let Ok(Some(elements)) = elements else { return Vec::new() };
        self.array_elements(elements.get()).into_iter().flatten().take(most).filter_map(frame).collect()
    }

    /// The live platform threads.
    pub fn threads(self) -> Result<Vec<Local<'a>>> {
        // SAFETY: the function allocates an array of new local references.
        unsafe { Ok(self.own_all(&self.jvmti.array(|count, out| self.jvmti.GetAllThreads(count, out))?)) }
    }

    /// Every platform thread with its frames, taken in one pause.
    pub fn all_stacks(self, most_frames: usize) -> Result<Vec<(Local<'a>, Vec<StackFrame<'a>>)>> {
        // SAFETY: the function allocates one block, with a new local reference to each thread and the frames that
        // each record points to.
        unsafe {
            let stacks = self.jvmti.array(|count, out| self.jvmti.GetAllStackTraces(most_frames as i32, out, count))?;
            self.expect_locals(stacks.len() + 64);
            let read = |stack: &StackInfo| {
                let frames = (0..stack.frame_count as usize).map(|index| StackFrame::new(&*stack.frames.add(index)));
                Some((self.own(stack.thread)?, frames.collect()))
            };
            Ok(stacks.iter().filter_map(read).collect())
        }
    }

    pub fn declaring_class(self, method: MethodId) -> Option<Local<'a>> {
        let mut class = ptr::null_mut();
        // SAFETY: JVMTI checks the method, and the answer is a new local reference.
        unsafe {
            self.jvmti.GetMethodDeclaringClass(method.0, &mut class).ok()?;
            self.own(class)
        }
    }

    pub fn method_name(self, method: MethodId) -> Option<String> {
        let none = ptr::null_mut();
        // SAFETY: JVMTI checks the method, and the answer is allocated.
        Some(unsafe { self.jvmti.text(|out| self.jvmti.GetMethodName(method.0, out, none, none)) }?.decode())
    }

    pub fn method(self, method: MethodId) -> Option<Method> {
        let (none, mut modifiers) = (ptr::null_mut(), 0);
        // SAFETY: JVMTI checks the method, and the descriptor is allocated.
        let descriptor = unsafe {
            self.jvmti.GetMethodModifiers(method.0, &mut modifiers).ok()?;
            self.jvmti.text(|out| self.jvmti.GetMethodName(method.0, none, out, none))?.decode()
        };
        let (is_static, is_native) = (modifiers & STATIC != 0, modifiers & NATIVE != 0);
        Some(Method { name: self.method_name(method)?, descriptor, is_static, is_native })
    }

    pub fn methods(self, class: Ref) -> Result<Vec<Method>> {
        // SAFETY: JVMTI checks that `class` is one, and allocates its answer.
        let ids = unsafe { self.jvmti.array(|count, out| self.jvmti.GetClassMethods(class.raw(), count, out)) }?;
        Ok(ids.iter().filter_map(|id| self.method(MethodId(*id, PhantomData))).collect())
    }

    pub fn describe_frame(self, frame: StackFrame) -> Option<Frame> {
        let (jvmti, class) = (self.jvmti, self.declaring_class(frame.method)?);
        // SAFETY: the class and its method are valid, and both answers are allocated.
        let (file, lines) = unsafe {
            (
                jvmti.text(|out| jvmti.GetSourceFileName(class.get().raw(), out)),
                jvmti.array(|count, out| jvmti.GetLineNumberTable(frame.method.0, count, out)),
            )
        };
        let line = lines.ok().and_then(|lines| {
            let before = lines.iter().filter(|entry| entry.start <= frame.location);
            before.max_by_key(|entry| entry.start).map(|entry| entry.line as u32)
        });
        let (class, method) = (self.class_name(class.get())?, self.method_name(frame.method)?);
        Some(Frame { class, method, file: file.map(|file| file.decode()), line, is_native: frame.location < 0 })
    }

    /// This thread's name and context loader.
    pub fn own_thread(self) -> Option<(String, Option<Local<'a>>)> {
        let (thread, none) = (self.current_thread()?, ptr::null_mut());
        let mut info =
            ThreadInfo { name: ptr::null_mut(), priority: 0, is_daemon: false, group: none, context_loader: none };
        // SAFETY: JVMTI checks that `thread` is one. It allocates the name, and makes two new local references.
        unsafe {
            self.jvmti.GetThreadInfo(thread.get().raw(), &mut info).ok()?;
            let (_group, context_loader) = (self.own(info.group), self.own(info.context_loader));
            let name = self.jvmti.text(|out| {
                *out = info.name;
                Ok(())
            });
            Some((name?.decode(), context_loader))
        }
    }

    /// Starts a thread that Java code does not list, and that does not keep the JVM from exiting.
    /// `body` must catch its own panics.
    pub fn spawn(self, name: &str, body: impl FnOnce(Jvm) + Send + 'static) -> Result<()> {
        unsafe extern "system" fn run(_: RawEnv, env: *mut JNIEnv, body: *mut c_void) {
            // SAFETY: `spawn` boxed the body for this one call, and `env` is this thread's until it returns.
            let (body, jvm) = unsafe { (Box::from_raw(body.cast::<Body>()), Jvm::from_raw(env)) };
            if let Some(jvm) = jvm {
                body(jvm);
            }
        }

        let class = self.boot_class(c"java/lang/Thread").ok_or("java.lang.Thread was not found")?;
        // SAFETY: the function allocates an array of new local references.
        let groups =
            unsafe { self.own_all(&self.jvmti.array(|count, out| self.jvmti.GetTopThreadGroups(count, out))?) };
        let group = groups.first().ok_or("the JVM has no thread group")?;
        self.with_env(|env| {
            // SAFETY: both references outlive this closure, and these wrappers do not delete them.
            let (class, group) =
                unsafe { (JClass::from_raw(env, class.get().raw()), JObject::from_raw(env, group.get().raw())) };
            let name = env.new_string(name)?;
            let constructor = jni_sig!("(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
            let thread = env.new_object(&class, constructor, &[JValue::Object(&group), JValue::Object(&name)])?;
            let body: *mut Body = Box::into_raw(Box::new(Box::new(body)));
            // SAFETY: the thread is new, and `run` takes over the box. If the call fails, the box is merely leaked.
            Ok(unsafe { self.jvmti.RunAgentThread(thread.as_raw(), run, body.cast(), NORMAL_PRIORITY) })
        })?
        .map_err(String::from)
    }
}
