//! Lets messages and the progress bar share the screen.

use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::ProgressBar;

/// The bar on screen, which messages must step around.
static VISIBLE_BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Runs `print` with the bar, if there is one, out of the way.
pub fn above_bar<T>(print: impl FnOnce() -> T) -> T {
    let bar = visible_bar().clone();
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

pub fn visible_bar() -> MutexGuard<'static, Option<ProgressBar>> {
    VISIBLE_BAR.lock().unwrap_or_else(PoisonError::into_inner)
}
