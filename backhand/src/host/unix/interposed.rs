//! Telling whether fakeroot or pseudo may be at work.

/// Whether a library may stand in for libc's functions, as fakeroot and pseudo do.
pub(crate) fn is_interposed() -> bool {
    static IS_INTERPOSED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        is_set("LD_PRELOAD") || is_set("DYLD_INSERT_LIBRARIES")
    });
    *IS_INTERPOSED
}
