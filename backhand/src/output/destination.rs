//! What the path of an output stands for.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::held_file::HeldFile;
use crate::error::{BackhandError, Result};
use crate::source::{FileId, FileStatus, InputFile};

/// As many links as Linux follows in one lookup.
const MAX_LINKS: usize = 40;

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
    pub(super) target: Target,
    /// Whether the result builds on what is there, which therefore must not change meanwhile.
    pub(super) is_locked: bool,
}

#[derive(Debug)]
pub(super) enum Target {
    /// A regular file by its path, with links resolved. It need not exist.
    Named { path: PathBuf, existing: Option<HeldFile> },
    /// A regular file that the caller has open, and that may have no name.
    Descriptor(HeldFile),
    /// Storage of a fixed size, to be written from `start` on.
    Device { device: HeldFile, start: u64, end: u64 },
    /// What takes bytes in order: a pipe, a terminal, or a file that others write to as well.
    Stream(File),
}

pub(super) fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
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
        match Target::open(&name) {
            Ok(target) => Ok(Self { name, target, is_locked: false }),
            Err(error) => Err(BackhandError::host("create", name, error)),
        }
    }

    /// Waits until no other writer that uses this library has the file, and keeps them out until the
    /// commit. The commit fails if anything else has written, replaced or created it meanwhile.
    ///
    /// # Errors
    ///
    /// If the file can no longer be opened.
    pub fn lock(mut self) -> Result<Self> {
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
        self.is_device() || self.status().is_some_and(|it| it.is_file && it.len > 0)
    }

    /// Whether it only takes bytes in order, as a pipe does, so that nothing is replaced.
    pub fn is_stream(&self) -> bool {
        matches!(self.target, Target::Stream(_))
    }

    /// Whether it is storage of a fixed size.
    pub fn is_device(&self) -> bool {
        matches!(self.target, Target::Device { .. })
    }

    /// A place for large temporary files: beside the output where that can be written, since the
    /// system's directory for them is often kept in memory.
    pub fn scratch_directory(&self) -> PathBuf {
        match &self.target {
            Target::Named { path, .. } if is_writable(directory_of(path)) => {
                directory_of(path).to_owned()
            }
            _ => std::env::temp_dir(),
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

impl Target {
    fn open(given: &Path) -> io::Result<Self> {
        let mut path = given.to_owned();
        for _ in 0..MAX_LINKS {
            #[cfg(unix)]
            if let Some(target) = Self::open_descriptor(&path)? {
                return Ok(target);
            }
            let Ok(link) = fs::read_link(&path) else { break };
            path = directory_of(&path).join(link);
        }
        let Some(found) = HeldFile::open(given)? else {
            // A path that ends in a slash can only be a directory's.
            let is_directory = path.as_os_str().as_encoded_bytes().ends_with(b"/");
            if is_directory || !directory_of(&path).exists() {
                return Err(io::Error::new(
                    io::ErrorKind::NotFound,
                    "its directory does not exist",
                ));
            }
            return Ok(Self::Named { path, existing: None });
        };
        if !found.status.is_file {
            return Self::of_special(found);
        }
        // Another process's `/proc/PID/fd/N` is a link whose text need not be the file's path.
        let is_named = fs::symlink_metadata(&path).is_ok_and(|it| it.is_file());
        Ok(if is_named {
            Self::Named { path, existing: Some(found) }
        } else {
            Self::Descriptor(found)
        })
    }

    /// A device is what has an end to seek to: a disk, or raw flash as a character device.
    fn of_special(mut found: HeldFile) -> io::Result<Self> {
        let is_block_device = matches!(found.status.id, Some(FileId::BlockDevice(_)));
        let start = found.file.stream_position().unwrap_or(0);
        let end = found.file.seek(SeekFrom::End(0)).unwrap_or(0);
        if is_block_device || end > 0 {
            found.file.seek(SeekFrom::Start(start))?;
            return Ok(Self::Device { device: found, start, end });
        }
        found.file.try_clone().map(Self::Stream)
    }

    /// Uses the descriptor itself, which needs no `/proc` and no right to open its file anew.
    #[cfg(unix)]
    fn open_descriptor(path: &Path) -> io::Result<Option<Self>> {
        use rustix::fs::{OFlags, fcntl_getfl};

        let Some(number) = descriptor_number(path) else { return Ok(None) };
        let shared = HeldFile::new(crate::host::duplicate(number)?)?;
        let flags = fcntl_getfl(&shared.file)?;
        let is_writable = flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        let is_log = flags.contains(OFlags::APPEND) || matches!(number, 1 | 2);
        // A handle of our own leaves the caller's position alone, and has a lock of its own.
        let reopen = || File::options().write(true).open(path).and_then(HeldFile::new);
        Ok(Some(match (shared.status.is_file, is_writable) {
            (true, true) if is_log => Self::Stream(shared.file.try_clone()?),
            (true, true) => Self::Descriptor(reopen().unwrap_or(shared)),
            (true, false) => Self::Descriptor(reopen()?),
            (false, true) => Self::of_special(shared)?,
            (false, false) => Self::of_special(reopen()?)?,
        }))
    }

    pub fn file(&self) -> Option<&File> {
        match self {
            Self::Named { existing, .. } => existing.as_ref().map(|it| &it.file),
            Self::Descriptor(held) | Self::Device { device: held, .. } => Some(&held.file),
            Self::Stream(file) => Some(file),
        }
    }

    pub fn lock(&mut self) -> io::Result<()> {
        match self {
            Self::Named { path, existing } => {
                // A lock that we hold already would be waited for too.
                *existing = None;
                *existing = HeldFile::open_locked(path)?;
                Ok(())
            }
            Self::Descriptor(held) | Self::Device { device: held, .. } => held.lock(),
            Self::Stream(_) => Ok(()),
        }
    }
}

#[cfg(unix)]
fn descriptor_number(path: &Path) -> Option<std::os::fd::RawFd> {
    let own = format!("/proc/{}/fd", std::process::id());
    let (directory, name) = (path.parent()?.to_str()?, path.file_name()?.to_str()?);
    if directory == "/dev" {
        return (0..).zip(["stdin", "stdout", "stderr"]).find(|it| it.1 == name).map(|it| it.0);
    }
    name.parse().ok().filter(|_| ["/dev/fd", "/proc/self/fd", &own].contains(&directory))
}

#[cfg(unix)]
fn is_writable(directory: &Path) -> bool {
    rustix::fs::access(directory, rustix::fs::Access::WRITE_OK).is_ok()
}

#[cfg(not(unix))]
fn is_writable(_: &Path) -> bool {
    true
}
