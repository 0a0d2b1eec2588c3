//! Keeping the memory of a long-lived process near what it uses.

#![allow(unsafe_code, reason = "sets an option of glibc")]

/// glibc gives each thread an arena, and none reuses what is free in another. Cached blocks are made
/// by one thread and dropped by another, so each arena would grow to a good part of the cache.
pub fn share_one_arena() {
    // SAFETY: the call takes only integers.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
