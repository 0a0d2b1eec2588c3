//! An output that is open, but not yet touched.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::target::{OutputKind, directory_of};
use crate::error::{BackhandError, Result};
use crate::host::{self, FileStatus};
use crate::source::InputFile;

/// A place that an [`AtomicFile`](crate::AtomicFile) can be written to, opened but not yet touched.
///
/// Open it before the long work, so that a place that cannot be written is refused early. To change
/// a file that others may be changing too, lock it before reading it:
///
/// ```
/// use backhand::{AtomicFile, Destination, FilesystemWriter, Firmware, Image};
///
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("firmware.bin");
/// # std::fs::write(&path, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin")))?;
/// let destination = Destination::open(&path)?.lock()?;
/// let image = Image::open(&path)?;
/// let mut writer = FilesystemWriter::from_image(&image)?;
/// writer.remove("/usr/sbin/dropbear")?;
/// let mut file = AtomicFile::new(destination)?;
/// Firmware::new(&image)?.write_to_file(&mut writer, &mut file)?;
/// file.commit()?;
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug)]
pub struct Destination {
    /// As it was given.
    pub(super) name: PathBuf,
    pub(super) target: OutputKind,
    /// Whether the result builds on what is there, which therefore must not change meanwhile.
    pub(super) is_locked: bool,
}

impl Destination {
    /// Opens a file, a device, a pipe, or a descriptor such as `/dev/stdout` or `/dev/fd/3`. A link
    /// is followed. A named pipe waits for its reader here.
    ///
    /// # Errors
    ///
    /// If it is a directory, may not be written, or lies in a directory that does not exist.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().to_owned();
        match OutputKind::open(&name) {
            Ok(target) => Ok(Self { name, target, is_locked: false }),
            Err(error) => Err(BackhandError::host("create", name, error)),
        }
    }

    /// Standard output as `-` names it: written from where it stands, and never cut short.
    ///
    /// # Errors
    ///
    /// If it is closed.
    pub fn stdout() -> Result<Self> {
        let name = PathBuf::from("/dev/stdout");
        let target =
            OutputKind::stdout().map_err(|error| BackhandError::host("create", &name, error))?;
        Ok(Self { name, target, is_locked: false })
    }

    /// Waits until no other writer that uses this library has the file, and keeps them out until the
    /// commit. The commit fails if anything else has written, replaced or created it meanwhile.
    ///
    /// # Errors
    ///
    /// If the file can no longer be opened.
    pub fn lock(mut self) -> Result<Self> {
        self.target.take_whole();
        self.target.lock().map_err(|error| BackhandError::host("lock", &self.name, error))?;
        Ok(Self { is_locked: true, ..self })
    }

    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.name
    }

    /// What is there now, if anything, for asking about it.
    pub fn as_file(&self) -> Option<&File> {
        self.target.file()
    }

    /// Whether it is a device, or a regular file that is not empty.
    pub fn has_content(&self) -> bool {
        self.is_device() || self.status().is_some_and(|it| it.is_file() && it.len > 0)
    }

    /// Whether it only takes bytes in order, as a pipe does, so that nothing is replaced.
    pub fn is_stream(&self) -> bool {
        matches!(self.target, OutputKind::Stream(_) | OutputKind::Log { .. })
    }

    /// How many bytes a device has room for.
    pub(crate) fn capacity(&self) -> Option<u64> {
        let OutputKind::Device { start, end, .. } = self.target else { return None };
        Some(end.saturating_sub(start))
    }

    /// Whether it is storage of a fixed size.
    pub fn is_device(&self) -> bool {
        matches!(self.target, OutputKind::Device { .. })
    }

    /// A place for large temporary files: beside the output where that can be written, since the
    /// system's directory for them is often kept in memory.
    pub fn scratch_directory(&self) -> PathBuf {
        match &self.target {
            OutputKind::Named { path, .. } if host::files::is_writable(directory_of(path)) => {
                directory_of(path).to_owned()
            }
            _ => host::temporary_directory(),
        }
    }

    pub(crate) fn status(&self) -> Option<FileStatus> {
        FileStatus::of(self.target.file()?).ok()
    }

    pub(super) fn is_same_file(&self, other: &FileStatus) -> bool {
        self.status().is_some_and(|it| it.is_same_file(other))
    }

    /// Whether `input` is this file, or was until another writer replaced it.
    pub(crate) fn is_place_of(&self, input: &InputFile) -> bool {
        let found_now = input.path().and_then(|path| FileStatus::at(path).ok());
        found_now.iter().chain([&input.opened]).any(|it| self.is_same_file(it))
    }
}
