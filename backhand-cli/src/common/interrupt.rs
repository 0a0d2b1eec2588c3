//! Keeps Ctrl-C and SIGTERM from leaving a temporary file behind.
//!
//! An [`AtomicFile`] has a name for a moment while it replaces another, and from the start on a
//! filesystem that has no nameless files.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use backhand::AtomicFile;
use nix::sys::signal::{SigSet, Signal, raise};

use super::Result;

/// The file to remove. Whoever holds the lock is not interrupted.
static TEMPORARY: Mutex<Option<PathBuf>> = Mutex::new(None);

fn lock() -> MutexGuard<'static, Option<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fills a file and puts it in place. No other thread may be running yet.
pub fn write_file<T>(path: &Path, fill: impl FnOnce(&mut AtomicFile) -> Result<T>) -> Result<T> {
    // Opening a device or a pipe may wait for ever, and leaves nothing to remove.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        let mut file = AtomicFile::create(path)?;
        let value = fill(&mut file)?;
        return Ok(file.commit().map(|()| value)?);
    }
    let mut temporary = lock();
    watch()?;
    let mut file = AtomicFile::create(path)?;
    *temporary = file.temporary_path().map(Path::to_owned);
    drop(temporary);

    let value = fill(&mut file)?;
    let mut temporary = lock();
    file.commit()?;
    *temporary = None;
    Ok(value)
}

fn watch() -> Result<()> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block()?;
    std::thread::Builder::new().spawn(move || {
        while let Ok(signal) = signals.wait() {
            let temporary = lock();
            // The process is ending, and has nobody left to tell.
            let _ = temporary.as_ref().map(std::fs::remove_file);
            let _ = signals.thread_unblock().and_then(|()| raise(signal));
            // Only a signal that the parent had us ignore gets here.
            let _ = signals.thread_block();
        }
    })?;
    Ok(())
}
