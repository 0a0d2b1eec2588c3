//! Lending borrowed work to threads that start late or never.
//!
//! A rayon scope returns only when each of its jobs has run, so a pool that is busy with other work
//! would hold up a caller who has long done everything alone. A scope of the standard library cannot
//! be kept in a pool, to start threads only once there is work for them.

#![allow(unsafe_code, reason = "lends a borrowed closure to jobs that may outlive it")]

use std::sync::{Arc, PoisonError, RwLock};

type Work<'a> = &'a (dyn Fn() + Sync);

/// The work, for as long as it is on offer. A helper holds the read lock while it runs it.
#[derive(Clone, Default)]
pub(super) struct WorkOffer(Arc<RwLock<Option<Work<'static>>>>);

impl WorkOffer {
    /// Offers `work` while `lead` runs. `work` has to return once `lead` has.
    pub fn during<R>(&self, work: Work<'_>, lead: impl FnOnce() -> R) -> R {
        // SAFETY: only the lifetime changes. The reference is used only under the read lock, and
        // `_withdrawal` takes it away under the write lock before this function returns or unwinds.
        let work = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
        let _withdrawal = WithdrawOnDrop(self);
        self.set(Some(work));
        lead()
    }

    /// Does the work on this thread, if it is still on offer.
    pub fn take_up(&self) {
        if let Some(work) = &*self.0.read().unwrap_or_else(PoisonError::into_inner) {
            work();
        }
    }

    fn set(&self, work: Option<Work<'static>>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = work;
    }
}

struct WithdrawOnDrop<'o>(&'o WorkOffer);

impl Drop for WithdrawOnDrop<'_> {
    fn drop(&mut self) {
        self.0.set(None);
    }
}
