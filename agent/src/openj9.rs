//! What OpenJ9 lacks, going by its source. The agent has never run there.

use crate::faults;
use crate::jvm::Jvmti;
use crate::parts::Part;

pub fn is_running(jvmti: Jvmti) -> bool {
    faults::pretends_openj9() || jvmti.property("java.vm.name").is_some_and(|name| name.contains("J9"))
}

pub fn turn_off_what_it_lacks(jvmti: Jvmti) {
    if !is_running(jvmti) {
        return;
    }
    let release = jvmti.property("java.vm.specification.version").and_then(|version| version.parse::<u32>().ok());
    if release >= Some(17) {
        Part::Errors.set_unsupported("OpenJ9 builds errors inside the VM, so only refused loads are seen");
    } else {
        Part::Errors.set_unsupported("OpenJ9 builds errors inside the VM");
        Part::Natives.set_unsupported("before Java 17, OpenJ9 keeps the owners of libraries inside the VM");
    }
    Part::Leaks.set_unsupported("the search reads HotSpot's fields; stopped loaders still show in `tree`");
}
