//! Running borrowed work on a rayon pool, without ever waiting for a busy pool.
//!
//! A rayon scope returns only when each of its jobs has run, so a pool that is busy with other work
//! would hold up a caller who has long done everything alone.

#![allow(unsafe_code, reason = "lends a borrowed closure to jobs that may outlive it")]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError, RwLock};

type Work<'a> = &'a (dyn Fn() + Sync);

/// The work, for as long as it is on offer. A job holds the read lock while it runs it.
struct LentWork(Arc<RwLock<Option<Work<'static>>>>);

impl Drop for LentWork {
    fn drop(&mut self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Runs `lead`, and `work` on up to `count` threads of `pool` that become free meanwhile. `work` has
/// to return once `lead` has.
pub(super) fn with_helpers<R>(
    pool: &rayon::ThreadPool,
    count: usize,
    work: Work<'_>,
    lead: impl FnOnce() -> R,
) -> R {
    // SAFETY: only the lifetime changes. The reference is used only under the read lock, and `offer`
    // takes it away under the write lock before this function returns or unwinds.
    let work = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
    let offer = LentWork(Arc::new(RwLock::new(Some(work))));
    for _ in 0..count {
        let offered = Arc::clone(&offer.0);
        pool.spawn(move || {
            if let Some(work) = &*offered.read().unwrap_or_else(PoisonError::into_inner) {
                // rayon would abort the process. The caller gets an error for the lost task instead.
                let _ = catch_unwind(AssertUnwindSafe(work));
            }
        });
    }
    lead()
}
