//! Output that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{BackhandError, Result};

const TEMPORARY_PREFIX: &str = ".backhand-";

/// A file that takes the place of its destination only when [committed](Self::commit).
///
/// Until then the destination is untouched. On Linux the file has no name meanwhile, so that not
/// even a kill leaves anything behind. A file that is replaced passes on its mode and, if allowed,
/// its owner; a link is followed. A device cannot be replaced, and is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    destination: PathBuf,
    staging: Staging,
}

#[derive(Debug)]
enum Staging {
    Direct,
    #[cfg(target_os = "linux")]
    Unnamed,
    Named(TempPath),
}

fn temporary_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX);
    builder
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl AtomicFile {
    /// Starts a file that is to become `destination`.
    pub fn create(destination: impl AsRef<Path>) -> Result<Self> {
        let given = destination.as_ref();
        Self::stage(given).map_err(|error| BackhandError::host("create", given, error))
    }

    fn stage(given: &Path) -> io::Result<Self> {
        let old = match fs::metadata(given) {
            Ok(old) if !old.is_file() => {
                let file = File::options().write(true).open(given)?;
                return Ok(Self { file, destination: given.to_owned(), staging: Staging::Direct });
            }
            Ok(old) => Some(old),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let mut destination = given.to_owned();
        // A loop of links would have failed above.
        while let Ok(target) = fs::read_link(&destination) {
            destination = directory_of(&destination).join(target);
        }
        let (file, staging) = open_staged(directory_of(&destination))?;
        if let Some(old) = old {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and others may still keep the group.
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| fchown(&file, None, Some(old.gid())));
            }
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, destination, staging })
    }

    /// The file being written, which can be read too unless it is a device.
    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// The name that the file has meanwhile, if it needs one, for a signal handler to remove.
    pub fn temporary_path(&self) -> Option<&Path> {
        match &self.staging {
            Staging::Named(path) => Some(path),
            _ => None,
        }
    }

    /// Flushes the file to the disk and puts it in place.
    pub fn commit(self) -> Result<()> {
        let Self { file, destination, staging } = self;
        let put_in_place = || {
            match file.sync_all() {
                // Pipes and character devices have nothing to flush.
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
                other => other?,
            }
            let temporary = match staging {
                Staging::Direct => return Ok(()),
                #[cfg(target_os = "linux")]
                Staging::Unnamed => match give_name(&file, &destination) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => temporary_names()
                        .make_in(directory_of(&destination), |path| give_name(&file, path))?
                        .into_temp_path(),
                    other => return other,
                },
                Staging::Named(temporary) => temporary,
            };
            temporary.persist(&destination).map_err(io::Error::from)
        };
        put_in_place().map_err(|error| BackhandError::host("write", &destination, error))?;
        // Makes the new name last too, where a directory can be flushed at all.
        let _ = File::open(directory_of(&destination)).and_then(|directory| directory.sync_all());
        Ok(())
    }

    fn naming<T>(&self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => BackhandError::host("write", &self.destination, error).into(),
        })
    }
}

fn open_staged(directory: &Path) -> io::Result<(File, Staging)> {
    #[cfg(target_os = "linux")]
    if Path::new("/proc/self/fd").is_dir() {
        use rustix::fs::{Mode, OFlags};
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if let Ok(file) = rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666)) {
            return Ok((file.into(), Staging::Unnamed));
        }
    }
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    let (file, path) = temporary_names().make_in(directory, create)?.into_parts();
    Ok((file, Staging::Named(path)))
}

#[cfg(target_os = "linux")]
fn give_name(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let through = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(linkat(CWD, through, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

impl Read for AtomicFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.naming((&self.file).read(buffer))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.naming((&self.file).write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.naming((&self.file).flush())
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.naming((&self.file).seek(to))
    }
}
