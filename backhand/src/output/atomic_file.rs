//! Output that appears whole or not at all.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::destination::Destination;
use super::held_file::{HeldFile, status_at};
use super::overwrite;
use super::target::overtaken;
use super::target::{OutputKind, directory_of};
use super::temporary::{self, TemporaryName};
use crate::error::{BackhandError, Result};
use crate::host::{self, FileStatus, FileVersion, outputs};

/// A file that reaches its [`Destination`] only when it is [committed](Self::commit).
///
/// | Destination | The commit |
/// |---|---|
/// | A file, or none yet | Puts the new file in its place, with the old one's owner, mode, ACL and xattrs. On Linux it has no name until then, so that not even a kill leaves anything behind. |
/// | A file that cannot be replaced so: a descriptor, a mount point, another user's, one in a read-only directory, or an empty one, which the caller may hold open | Reserves the space, then copies over it |
/// | A device | Checks that the result fits, then copies it there |
/// | A pipe or another stream | Sends it all, if the first call was a seek. Otherwise each write goes out at once. |
#[derive(Debug)]
pub struct AtomicFile {
    destination: Destination,
    /// What is being written.
    file: File,
    staging: Staging,
    /// The lowest position so far. A device keeps what lies before it.
    lowest_position: Option<u64>,
    /// How far a device holds content that the result replaces.
    stale_end: u64,
    execute_bits: u32,
}

#[derive(Debug)]
enum Staging {
    /// The file is the stream itself.
    None,
    /// It is the null device, where nothing needs keeping.
    Discarded,
    /// It lies beside the destination, and can take its name.
    Beside(TemporaryName),
    /// It lies in the system's directory for temporary files, and is copied.
    Elsewhere,
}

fn stage_elsewhere() -> io::Result<(File, Staging)> {
    let file = tempfile::tempfile_in(host::temporary_directory()).map_err(|error| {
        BackhandError::host("create a file in", host::temporary_directory(), error)
    })?;
    Ok((file, Staging::Elsewhere))
}

fn is_null_device(destination: &Destination) -> bool {
    FileStatus::at(Path::new("/dev/null"))
        .is_ok_and(|null| !null.is_file() && destination.is_same_file(&null))
}

impl AtomicFile {
    /// Starts a file that is to become `destination`.
    ///
    /// # Errors
    ///
    /// As for [`Destination::open`] and [`new`](Self::new).
    pub fn create(destination: impl AsRef<Path>) -> Result<Self> {
        Self::new(Destination::open(destination)?)
    }

    /// Starts a file for a destination that is open already.
    ///
    /// # Errors
    ///
    /// If no temporary file can be made.
    pub fn new(destination: Destination) -> Result<Self> {
        let staged = match &destination.target {
            OutputKind::Stream(stream) | OutputKind::Log { stream, .. } => {
                let is_null = is_null_device(&destination);
                let staging = if is_null { Staging::Discarded } else { Staging::None };
                stream.try_clone().map(|file| (file, staging))
            }
            OutputKind::Named { path, existing } => stage_beside(path, existing.as_ref()),
            OutputKind::Descriptor(_) | OutputKind::Device { .. } => stage_elsewhere(),
        };
        let (file, staging) = staged.map_err(|error| named("create", &destination, error))?;
        Ok(Self {
            destination,
            file,
            staging,
            lowest_position: None,
            stale_end: 0,
            execute_bits: 0,
        })
    }

    /// Where it goes.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// The file being written, which can be read too unless it is a stream.
    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// The name that the file has meanwhile, if it needs one, for a signal handler to remove.
    pub fn temporary_path(&self) -> Option<&Path> {
        match &self.staging {
            Staging::Beside(TemporaryName(name)) => name.as_deref(),
            _ => None,
        }
    }

    /// Makes the commit write zeros from the end of the result up to `end`, on a device.
    pub(crate) fn erase_up_to(&mut self, end: u64) {
        self.stale_end = self.stale_end.max(end);
    }

    pub(crate) fn allow_executing(&mut self, bits: u32) {
        self.execute_bits = bits;
    }

    /// Flushes the file to the disk and puts it in place.
    ///
    /// # Errors
    ///
    /// If it does not fit, a pipe has closed, or a [locked](Destination::lock) destination has
    /// changed. A file or a device is then as it was, unless the copy over it failed midway.
    pub fn commit(self) -> Result<()> {
        self.commit_version().map(drop)
    }

    /// Returns what the destination has become.
    pub(crate) fn commit_version(mut self) -> Result<FileVersion> {
        self.deliver().map_err(|error| named("write", &self.destination, error))
    }

    fn deliver(&mut self) -> io::Result<FileVersion> {
        let is_locked = self.destination.is_locked;
        if !is_locked {
            self.destination.target.lock()?;
        }
        let mut content = &self.file;
        let execute_bits = self.execute_bits;
        let copy_over = |target: &HeldFile| {
            overwrite::file(content, &target.file)?;
            allow_executing(&target.file, execute_bits);
            version_of(&target.file)
        };
        match (&self.destination.target, &mut self.staging) {
            (OutputKind::Stream(stream) | OutputKind::Log { stream, .. }, staging) => {
                if matches!(staging, Staging::Elsewhere) {
                    content.rewind()?;
                    overwrite::copy(&mut content, stream)?;
                }
                outputs::sync(stream).and_then(|()| version_of(stream))
            }
            (OutputKind::Device { device, start, end }, _) => {
                let first = self.lowest_position.unwrap_or(0);
                overwrite::device(content, first, self.stale_end, &device.file, *start..*end)?;
                version_of(&device.file)
            }
            (OutputKind::Descriptor(held), _)
                if is_locked && version_of(&held.file)? != held.status.version() =>
            {
                Err(overtaken())
            }
            (OutputKind::Descriptor(held), _) => copy_over(held),
            (OutputKind::Named { path, existing }, staging) => {
                // Flushing takes the longest, so it comes before the last look at the destination.
                content.sync_all()?;
                if is_locked
                    && status_at(path)?.map(|it| it.version())
                        != existing.as_ref().map(|it| it.status.version())
                {
                    return Err(overtaken());
                }
                let Staging::Beside(name) = staging else {
                    return copy_over(existing.as_ref().ok_or(ErrorKind::NotFound)?);
                };
                let takes_place_of = |old: &HeldFile| {
                    old.status.len > 0 && outputs::pass_on_rights(&old.file, content).is_ok()
                };
                if let Some(old) = existing.as_ref().filter(|old| !takes_place_of(old)) {
                    return copy_over(old);
                }
                allow_executing(content, execute_bits);
                // After the rename, pseudo would know the open file by a stale name.
                let version = version_of(content)?;
                let renamed = match existing {
                    Some(_) => name.replace(content, path),
                    None => name.claim(content, path),
                };
                match (renamed.as_ref().map_err(io::Error::kind), existing) {
                    (Err(ErrorKind::AlreadyExists), None) if is_locked => return Err(overtaken()),
                    (Err(ErrorKind::AlreadyExists), None) => name.replace(content, path)?,
                    // A mount point keeps its name.
                    (Err(ErrorKind::ResourceBusy | ErrorKind::CrossesDevices), Some(old)) => {
                        return copy_over(old);
                    }
                    _ => renamed?,
                }
                // Makes the new name last too, where a directory can be flushed at all.
                let _ = File::open(directory_of(path)).and_then(|directory| directory.sync_all());
                Ok(version)
            }
        }
    }

    fn naming<T>(&self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.map_err(|error| match (error.kind(), &self.staging) {
            (ErrorKind::Interrupted, _) => error,
            (_, Staging::Elsewhere) => {
                BackhandError::host("write a temporary file in", host::temporary_directory(), error)
                    .into()
            }
            _ => named("write", &self.destination, error).into(),
        })
    }
}

fn stage_beside(path: &Path, existing: Option<&HeldFile>) -> io::Result<(File, Staging)> {
    let is_closed = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
    };
    if existing.is_some_and(|it| outputs::is_mount_point(&it.file)) {
        // The directory is then on another filesystem, which may be much smaller.
        return stage_elsewhere();
    }
    let (file, name) = match temporary::create_in(directory_of(path)) {
        Err(error) if existing.is_some() && is_closed(&error) => return stage_elsewhere(),
        other => other?,
    };
    if let Some(old) = existing {
        // A private file's successor is private from the start. The commit sets the rest.
        let _ = FileStatus::of(&old.file).and_then(|it| outputs::set_mode(&file, it.mode));
    }
    Ok((file, Staging::Beside(name)))
}

/// Adds those of the execute `bits` whose class may read the file.
fn allow_executing(file: &File, bits: u32) {
    // FAT has no modes, and the mode of another user's file is not ours to set.
    let _ =
        FileStatus::of(file).and_then(|it| outputs::set_mode(file, it.mode | bits & it.mode >> 2));
}

fn version_of(file: &File) -> io::Result<FileVersion> {
    FileStatus::of(file).map(|status| status.version())
}

/// An error of ours has its path already.
fn named(action: &'static str, destination: &Destination, error: io::Error) -> BackhandError {
    error.downcast().unwrap_or_else(|error| BackhandError::host(action, &destination.name, error))
}

impl Read for AtomicFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.staging {
            Staging::Discarded => io::repeat(0).read(buffer),
            _ => self.naming((&self.file).read(buffer)),
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lowest_position.get_or_insert(0);
        self.naming(overwrite::BlockingWriter(&self.file).write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.naming((&self.file).flush())
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        if matches!(self.staging, Staging::None) && self.lowest_position.is_none() {
            (self.file, self.staging) = stage_elsewhere()?;
            self.destination.target.take_whole();
        }
        let position = self.naming((&self.file).seek(to))?;
        self.lowest_position = Some(self.lowest_position.map_or(position, |it| it.min(position)));
        Ok(position)
    }
}
