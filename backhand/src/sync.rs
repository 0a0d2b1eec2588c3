//! Locking without panics.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks whether or not another thread panicked; that panic surfaces when its thread is joined.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
