//! A file that is about to be replaced or overwritten, and the lock that makes writers take turns.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::host::FileStatus;
use crate::host::outputs::set_lock;

#[derive(Debug)]
pub(super) struct HeldFile {
    pub file: File,
    /// As it was when it was opened or, later, locked.
    pub status: FileStatus,
    is_locked: bool,
}

impl HeldFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { status: FileStatus::of(&file)?, file, is_locked: false })
    }

    /// Opens for writing, which is what refuses a read-only file: a rename would replace it all the
    /// same. `None` means that there is no such file.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        match File::options().write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // A program that is running can be replaced, though not written to.
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => File::open(path),
            other => other,
        }
        .and_then(Self::new)
        .map(Some)
    }

    /// Opens and locks what `path` leads to once the writer before us, who may replace it, is done.
    pub fn open_locked(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let identity = || status_at(path).map(|status| status.map(|it| it.id()));
            let before = identity()?;
            let Some(mut held) = Self::open(path)? else { return Ok(None) };
            held.lock()?;
            if identity()? == before {
                return Ok(Some(held));
            }
        }
    }

    /// Where locks do not work, the check at the commit is left to notice another writer.
    pub fn lock(&mut self) -> io::Result<()> {
        if !self.is_locked {
            match set_lock(&self.file, true) {
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                outcome => self.is_locked = outcome.is_ok(),
            }
            self.status = FileStatus::of(&self.file)?;
        }
        Ok(())
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        // Closing is not enough where the caller, or a child process, shares the open file.
        let _ = self.is_locked.then(|| set_lock(&self.file, false));
    }
}

/// `None` means that there is no such file.
pub(super) fn status_at(path: &Path) -> io::Result<Option<FileStatus>> {
    match FileStatus::at(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
