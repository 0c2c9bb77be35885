#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::path::{Path, PathBuf};

/// For each version of control groups: where it is mounted, its files, and the line for page cache that can go.
const CONTROL_GROUPS: [(&str, &str, &str, &str); 2] = [
    ("/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "),
    ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "),
];

/// Other builds of the agent look for this name among the mappings of the process, so it must never change.
const MARK: &CStr = c"loaderwatch-is-watching";

pub fn is_process_marked() -> bool {
    let entry = [b"/memfd:", MARK.to_bytes()].concat();
    std::fs::read("/proc/self/maps").is_ok_and(|maps| maps.windows(entry.len()).any(|text| text == entry))
}

/// The mark is a mapping, since that needs no export, holds no descriptor, and is not passed on to child programs.
pub fn mark_process() {
    // SAFETY: the name is a C string, the descriptor is new and ours, and the mapping goes where the system has room.
    unsafe {
        // glibc 2.17 has no wrapper for this.
        let file = libc::syscall(libc::SYS_memfd_create, MARK.as_ptr(), libc::MFD_CLOEXEC) as c_int;
        if file >= 0 {
            libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_PRIVATE, file, 0);
            libc::close(file);
        }
    }
}

/// Gives the system what the allocator holds and does not use. None of the process's settings change.
#[cfg(target_env = "gnu")]
pub fn return_free_memory() {
    // SAFETY: it takes only a number, and glibc locks its arenas for it.
    unsafe { libc::malloc_trim(0) };
}

/// The bytes that this process can still take before the machine or its container runs out.
pub fn memory_left() -> Option<u64> {
    memory_left_in(&|path| std::fs::read_to_string(path).ok())
}

fn memory_left_in(read: &dyn Fn(&Path) -> Option<String>) -> Option<u64> {
    let number = |path: PathBuf, label: &str| {
        read(&path)?.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    let mut left = Vec::from_iter(number("/proc/meminfo".into(), "MemAvailable:").map(|kilobytes| kilobytes << 10));
    for line in read("/proc/self/cgroup".as_ref()).unwrap_or_default().lines() {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        let Some(version) = ["", "memory"].iter().position(|name| controllers.split(',').any(|own| own == *name))
        else {
            continue;
        };
        let (mount, limit, usage, cache) = CONTROL_GROUPS[version];
        // A limit above applies too, and a container sees its own group at the top.
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let of = |file: &str, label| number(Path::new(mount).join(group).join(file), label);
            let limits = of(limit, "").zip(of(usage, ""));
            left.extend(limits.map(|(limit, usage)| {
                limit.saturating_sub(usage.saturating_sub(of("memory.stat", cache).unwrap_or(0)))
            }));
        }
    }
    left.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(files: &[(&str, &str)]) -> Option<u64> {
        memory_left_in(&|path| files.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| text.to_string()))
    }

    #[test]
    fn the_tightest_of_machine_and_control_groups_counts() {
        let machine = ("/proc/meminfo", "MemTotal: 9 kB\nMemAvailable:  8 kB\n");
        assert_eq!(left(&[machine]), Some(8192));
        let second_version = [
            machine,
            ("/proc/self/cgroup", "0::/pod/app\n"),
            ("/sys/fs/cgroup/pod/app/memory.max", "max\n"),
            ("/sys/fs/cgroup/pod/app/memory.current", "10\n"),
            ("/sys/fs/cgroup/pod/memory.max", "1000\n"),
            ("/sys/fs/cgroup/pod/memory.current", "900\n"),
            ("/sys/fs/cgroup/pod/memory.stat", "anon 5\ninactive_file 50\n"),
        ];
        assert_eq!(left(&second_version), Some(150));
        let first_version = [
            ("/proc/self/cgroup", "4:memory:/docker/1\n3:cpu:/\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "500"),
            ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "480"),
        ];
        assert_eq!(left(&first_version), Some(20));
    }
}
