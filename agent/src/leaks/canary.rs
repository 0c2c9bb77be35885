//! A loader with one class that nothing holds. Once the JVM has collected it, it has had the chance to collect every
//! loader that was free when the canary was made. Only a loader shows that: a plain object dies in collections that
//! unload no classes.

use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};

use super::memory;
use crate::capture::loaders;
use crate::jvm::{Jvm, Result};

pub const CLASS: &str = "loaderwatch.Canary";

/// `final class Canary {}`, without a constructor.
pub const CLASS_FILE: &[u8] = b"\xCA\xFE\xBA\xBE\0\0\0\x34\0\x05\
    \x07\0\x02\x01\0\x12loaderwatch/Canary\x07\0\x04\x01\0\x10java/lang/Object\
    \0\x30\0\x01\0\x03\0\0\0\0\0\0\0\0";

/// Returns its id.
pub fn plant(jvm: Jvm) -> Result<LoaderId> {
    if !has_room(jvm)?.unloads_classes {
        return Err("the JVM runs with -Xnoclassgc or -XX:-ClassUnloading, and so frees no loader".into());
    }
    let loader = jvm.define_in_new_loader(CLASS, CLASS_FILE)?;
    loaders::known_id(jvm, loader.get()).ok_or_else(|| "the agent's queue is full".into())
}

/// Whether a loader can be made without risk to the application.
pub fn has_room(jvm: Jvm) -> Result<memory::Reading> {
    let manager = jvm.boot_static(c"java/lang/System", "security");
    if manager
        .and_then(|manager| jvm.class_of(manager.get()))
        .is_some_and(|class| jvm.loader_tag(class.get()) != BOOTSTRAP)
    {
        return Err("making a loader would run the application's security manager".into());
    }
    if !memory::heap_has_room(jvm) {
        return Err("the heap is nearly full".into());
    }
    let reading = memory::read_metaspace(jvm).ok_or("this JVM does not tell how full its Metaspace is")?;
    if reading.has_room { Ok(reading) } else { Err("Metaspace is nearly full".into()) }
}
