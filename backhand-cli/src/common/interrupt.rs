//! Keeps Ctrl-C and SIGTERM from leaving a temporary file or a half-filled directory behind.
//!
//! An [`AtomicFile`] has a name for a moment while it replaces another, and from the start on a
//! filesystem that has no nameless files.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use backhand::AtomicFile;
use nix::sys::signal::{SigSet, Signal, raise};

use super::Result;

enum Leftover {
    File(PathBuf),
    /// All that is in it, and itself if it is new.
    Directory {
        path: PathBuf,
        is_new: bool,
    },
}

impl Leftover {
    fn remove(&self) -> io::Result<()> {
        match self {
            Self::File(path) => fs::remove_file(path),
            Self::Directory { path, is_new: true } => fs::remove_dir_all(path),
            Self::Directory { path, is_new: false } => path.read_dir()?.try_for_each(|entry| {
                let entry = entry?;
                let remove =
                    if entry.file_type()?.is_dir() { fs::remove_dir_all } else { fs::remove_file };
                remove(entry.path())
            }),
        }
    }
}

/// Other threads may go on filling a directory for a moment.
const ATTEMPTS: usize = 1000;

/// What to remove. Whoever holds the lock is not interrupted.
static TEMPORARY: Mutex<Option<Leftover>> = Mutex::new(None);

fn lock() -> MutexGuard<'static, Option<Leftover>> {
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
    *temporary = file.temporary_path().map(|path| Leftover::File(path.to_owned()));
    drop(temporary);

    let value = fill(&mut file)?;
    let mut temporary = lock();
    file.commit()?;
    *temporary = None;
    Ok(value)
}

/// Runs `fill`, which refuses a directory that is not empty. No other thread may be running yet.
pub fn fill_directory<T>(path: &Path, fill: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_new = path.symlink_metadata().is_err();
    if is_new || path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        *lock() = Some(Leftover::Directory { path: path.to_owned(), is_new });
        watch()?;
    }
    let outcome = fill();
    *lock() = None;
    outcome
}

fn watch() -> Result<()> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block()?;
    std::thread::Builder::new().spawn(move || {
        while let Ok(signal) = signals.wait() {
            let temporary = lock();
            // The process is ending, and has nobody left to tell.
            let _ = temporary.as_ref().map(|it| (0..ATTEMPTS).any(|_| it.remove().is_ok()));
            let _ = signals.thread_unblock().and_then(|()| raise(signal));
            // Only a signal that the parent had us ignore gets here.
            let _ = signals.thread_block();
        }
    })?;
    Ok(())
}
