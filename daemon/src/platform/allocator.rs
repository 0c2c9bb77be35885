//! glibc keeps freed memory in each thread's arena, so one burst of loaders would leave the daemon large for good.
#![cfg_attr(all(target_os = "linux", target_env = "gnu"), allow(unsafe_code))]

/// Gives the system what the allocator holds and does not use.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these take only numbers, and glibc locks its arenas for them.
    unsafe {
        // Left alone, both rise with each large block, and only the first trims the end of a thread's arena.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::malloc_trim(0);
    }
}
