//! A file that must not change while it is read.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::device_reads::DeviceReads;
use crate::error::{BackhandError, Result};
use crate::host::FileStatus;
use crate::host::files;
use crate::sync::lock;

/// A file whose reads fail with [`BackhandError::InputChanged`] once anything has written to it, so
/// that no result mixes two versions. [`Image::open`](crate::Image::open) reads through one.
///
/// A file that is renamed, removed or replaced by another stays readable as it was. On a block
/// device, only a write through the same node to something that has been read counts.
#[derive(Debug)]
pub struct InputFile {
    file: File,
    pub(crate) opened: FileStatus,
    /// As it was given, and absolute.
    paths: Option<(PathBuf, PathBuf)>,
    is_strict: bool,
    device_reads: Option<Mutex<DeviceReads>>,
    /// The execute bits that an edited copy gets.
    pub(crate) execute_bits: u32,
}

impl InputFile {
    /// Opens a file or a block device.
    ///
    /// # Errors
    ///
    /// If it cannot be opened, or is a directory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || {
            let input = Self::new(File::open(path)?)?;
            if input.opened.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            Ok(Self { paths: Some((path.to_owned(), std::path::absolute(path)?)), ..input })
        };
        open().map_err(|error: io::Error| BackhandError::host("open", path, error))
    }

    /// Watches a file that is open already.
    ///
    /// # Errors
    ///
    /// If the system does not give its metadata.
    pub fn new(file: File) -> io::Result<Self> {
        let opened = FileStatus::of(&file)?;
        let execute_bits = opened.mode & 0o111;
        let is_device = opened.is_block_device();
        let device_reads = is_device.then(|| Mutex::new(DeviceReads::new(&opened)));
        Ok(Self { file, opened, paths: None, is_strict: false, device_reads, execute_bits })
    }

    /// Also notices a writer that puts the modification time back. That takes a new xattr for a
    /// change too, so it suits a short job better than a server.
    #[must_use]
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// The file itself. After reading from it directly, call [`check`](Self::check).
    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// Confirms that the file is as it was when it was opened.
    ///
    /// # Errors
    ///
    /// [`BackhandError::InputChanged`] if it is not.
    pub fn check(&self) -> Result<()> {
        let now = FileStatus::of(&self.file)?;
        let mut is_same =
            now.version() == self.opened.version() && !self.has_unexplained_change(&now);
        if let Some(reads) = &self.device_reads {
            is_same &= lock(reads).still_hold(&self.file, &now)?;
        }
        if is_same { Ok(()) } else { Err(self.changed()) }
    }

    pub(super) fn read_checked(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        // A writer sets the time before it changes the bytes, so a check afterwards misses nothing.
        let len = files::read_at(&self.file, buffer, offset)?;
        if self.device_reads.as_ref().is_some_and(|it| !lock(it).note(&buffer[..len], offset)) {
            return Err(self.changed().into());
        }
        self.check()?;
        Ok(len)
    }

    fn changed(&self) -> BackhandError {
        BackhandError::InputChanged { path: self.paths.as_ref().map(|(given, _)| given.clone()) }
    }

    /// `chmod`, `chown`, `ln` and `mv` move the time of the last status change as a write does.
    fn has_unexplained_change(&self, now: &FileStatus) -> bool {
        let is_still_at = |path| FileStatus::at(path).is_ok_and(|it| it.is_same_file(now));
        let explanations = |it: &FileStatus| (it.mode, it.owner, it.links);
        self.is_strict
            && now.is_file()
            && now.changed != self.opened.changed
            && explanations(now) == explanations(&self.opened)
            && self.path().is_none_or(is_still_at)
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.paths.as_ref().map(|(_, absolute)| absolute.as_path())
    }
}
