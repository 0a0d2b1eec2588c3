//! What the path of an output stands for.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::held_file::HeldFile;
use crate::host::{CallersFile, outputs};
use crate::model::FileType;

/// As many links as Linux follows in one lookup.
const MAX_LINKS: usize = 40;

#[derive(Debug)]
pub(super) enum OutputKind {
    /// A regular file by its path, with links resolved. It need not exist.
    Named { path: PathBuf, existing: Option<HeldFile> },
    /// A regular file that the caller has open, and that may have no name.
    Descriptor(HeldFile),
    /// Storage of a fixed size, to be written from `start` on.
    Device { device: HeldFile, start: u64, end: u64 },
    /// What takes bytes in order: a pipe, a terminal, or a file that others write to as well.
    Stream(File),
    /// A file with content, which the caller has opened to add to. That suits a log, but an image
    /// has to begin its file, and takes it `whole`.
    Log { stream: File, whole: HeldFile },
}

pub(super) fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl OutputKind {
    pub fn stdout() -> io::Result<Self> {
        let shared = HeldFile::new(outputs::stdout()?)?;
        if shared.status.is_file() {
            shared.file.try_clone().map(Self::Stream)
        } else {
            Self::of_special(shared)
        }
    }

    pub fn open(given: &Path) -> io::Result<Self> {
        let mut path = given.to_owned();
        for _ in 0..MAX_LINKS {
            if let Some(target) = Self::open_descriptor(&path)? {
                return Ok(target);
            }
            let Ok(link) = fs::read_link(&path) else { break };
            path = directory_of(&path).join(link);
        }
        let Some(found) = HeldFile::open(given)? else {
            // A path that ends in a slash can only be a directory's.
            let is_directory = path.to_string_lossy().ends_with(std::path::is_separator);
            if is_directory || !directory_of(&path).exists() {
                return Err(io::Error::new(
                    io::ErrorKind::NotFound,
                    "its directory does not exist",
                ));
            }
            return Ok(Self::Named { path, existing: None });
        };
        if !found.status.is_file() {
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
        // On Windows, even a pipe lets one seek.
        if found.status.file_type == Some(FileType::Fifo) {
            return found.file.try_clone().map(Self::Stream);
        }
        let start = found.file.stream_position().unwrap_or(0);
        let end = found.file.seek(SeekFrom::End(0)).unwrap_or(0);
        if found.status.is_block_device() || end > 0 {
            found.file.seek(SeekFrom::Start(start))?;
            return Ok(Self::Device { device: found, start, end });
        }
        found.file.try_clone().map(Self::Stream)
    }

    /// For a path that names a file which the caller has open.
    fn open_descriptor(path: &Path) -> io::Result<Option<Self>> {
        let Some(found) = outputs::callers_file(path)? else { return Ok(None) };
        let CallersFile { file, is_writable, appends, is_standard } = found;
        let mut shared = HeldFile::new(file)?;
        // A handle of our own leaves the caller's position alone, and has a lock of its own.
        let reopen = || File::options().write(true).open(path).and_then(HeldFile::new);
        // Others go on writing there after us, unless it was opened as with `1<>`.
        let is_shared = is_standard
            && (appends || shared.file.stream_position().is_ok_and(|it| it >= shared.status.len));
        Ok(Some(match (shared.status.is_file(), is_writable) {
            (true, true) if is_shared || appends && shared.status.len == 0 => {
                Self::Stream(shared.file.try_clone()?)
            }
            (true, true) if appends => {
                Self::Log { stream: shared.file.try_clone()?, whole: reopen().unwrap_or(shared) }
            }
            (true, true) => Self::Descriptor(reopen().unwrap_or(shared)),
            (true, false) => Self::Descriptor(reopen()?),
            (false, true) => Self::of_special(shared)?,
            (false, false) if shared.file.stream_position().is_ok() => Self::of_special(reopen()?)?,
            // Holding the other end of our own input would keep that from ever ending.
            (false, false) => return Err(io::Error::other("it is open only for reading")),
        }))
    }

    pub fn take_whole(&mut self) {
        let placeholder = Self::Named { path: PathBuf::new(), existing: None };
        *self = match std::mem::replace(self, placeholder) {
            Self::Log { whole, .. } => Self::Descriptor(whole),
            other => other,
        };
    }

    pub fn file(&self) -> Option<&File> {
        match self {
            Self::Named { existing, .. } => existing.as_ref().map(|it| &it.file),
            Self::Descriptor(held) | Self::Device { device: held, .. } => Some(&held.file),
            Self::Stream(stream) | Self::Log { stream, .. } => Some(stream),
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
            Self::Descriptor(held) => {
                let links = held.status.links;
                held.lock()?;
                // The writer before us has given its name to another file.
                if held.status.links < links { Err(overtaken()) } else { Ok(()) }
            }
            Self::Device { device, .. } => device.lock(),
            Self::Stream(_) | Self::Log { .. } => Ok(()),
        }
    }
}

/// The error for a file that another writer got to first.
pub(crate) fn overtaken() -> io::Error {
    io::Error::other("another program has written it meanwhile, and its change would be lost")
}
