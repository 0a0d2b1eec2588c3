//! Working within a directory by its path, which an open handle keeps from leading elsewhere.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::native;
use crate::host::entry::Refusal;
use crate::host::names::{fault_here, host_path_of};
use crate::host::status::{FileStatus, HostId};
use crate::model::{Device, FileType, Xattr, name};

/// An open directory. What makes a name in it fails with `AlreadyExists` if that is taken.
pub(crate) struct Directory {
    pub(super) path: PathBuf,
    /// Itself, and those on the way from where it was opened.
    _pins: Vec<File>,
}

fn pin(path: &Path, follows: bool) -> io::Result<File> {
    let handle = native::pin_directory(path, follows)?;
    FileStatus::of(&handle)?.is_dir().then_some(handle).ok_or(ErrorKind::NotADirectory.into())
}

/// Every name goes through here, so that none can stand for another place or for a device.
fn join(directory: &Path, name: &[u8]) -> io::Result<PathBuf> {
    match fault_here(name) {
        Some(fault) => Err(io::Error::new(ErrorKind::InvalidFilename, fault)),
        None => Ok(directory.join(host_path_of(name))),
    }
}

fn lacks(file_type: FileType) -> io::Error {
    let fault = format!("this system cannot hold a {} as Linux has it", file_type.name());
    io::Error::new(ErrorKind::Unsupported, fault)
}

impl Directory {
    pub(super) fn join(&self, name: &[u8]) -> io::Result<PathBuf> {
        join(&self.path, name)
    }

    /// Follows links.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { _pins: vec![pin(path, true)?], path: std::path::absolute(path)? })
    }

    /// Makes it unless it exists.
    pub fn create(path: &Path) -> io::Result<Self> {
        match fs::create_dir(path) {
            // Windows denies access to a drive's root, and does not say that it exists.
            Err(error) if !path.exists() => Err(error),
            _ => Self::open(path),
        }
    }

    /// Opens the directory at a `relative` path. It fails if a link has been put in its place or
    /// on the way.
    pub fn open_below(&self, relative: &[u8], _: Option<HostId>) -> io::Result<Self> {
        let mut path = self.path.clone();
        let mut pins = Vec::new();
        for name in name::components(relative) {
            path = join(&path, name)?;
            pins.push(pin(&path, false)?);
        }
        Ok(Self { path, _pins: pins })
    }

    pub fn for_each_name(&self, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        fs::read_dir(&self.path)?
            .try_for_each(|entry| entry.map(|it| each(it.file_name().as_encoded_bytes())))
    }

    /// A link is not followed.
    pub fn status(&self, name: &[u8]) -> io::Result<FileStatus> {
        FileStatus::of_link(&self.join(name)?)
    }

    pub fn create_file(&self, name: &[u8], _: u16) -> io::Result<File> {
        File::create_new(self.join(name)?).map_err(|error| match self.status(name) {
            // For a directory, Windows says that access is denied.
            Ok(_) => ErrorKind::AlreadyExists.into(),
            Err(_) => error,
        })
    }

    pub fn create_directory(&self, name: &[u8], _: u16) -> io::Result<()> {
        fs::create_dir(self.join(name)?)
    }

    /// A link of Windows needs a privilege, and cannot hold most targets of an image.
    pub fn create_symlink(&self, _: &[u8], _: &[u8]) -> io::Result<()> {
        Err(lacks(FileType::Symlink))
    }

    pub fn create_special(
        &self,
        _: &[u8],
        file_type: FileType,
        _: u16,
        _: Option<Device>,
    ) -> io::Result<()> {
        Err(lacks(file_type))
    }

    pub fn create_hard_link(&self, name: &[u8], from: &Self, existing: &[u8]) -> io::Result<()> {
        fs::hard_link(from.join(existing)?, self.join(name)?)
    }

    pub fn rename(&self, old: &[u8], new: &[u8]) -> io::Result<()> {
        fs::rename(self.join(old)?, self.join(new)?)
    }

    /// Removes an entry, or an empty directory. A link to a directory counts as one.
    pub fn remove(&self, name: &[u8]) -> io::Result<()> {
        let path = self.join(name)?;
        fs::remove_file(&path).or_else(|error| match self.status(name)?.is_file() {
            true => Err(error),
            false => fs::remove_dir(&path),
        })
    }

    /// What an error in making an entry means.
    pub fn refusal(error: &io::Error) -> Option<Refusal> {
        (error.kind() == ErrorKind::Unsupported).then_some(Refusal::NotSupported)
    }
}

/// A file that is being imported. A link is never followed.
pub(crate) struct HostEntry<'a> {
    pub path: &'a Path,
    /// Its directory and its name there, unless it is a source itself.
    pub within: Option<(&'a Directory, &'a [u8])>,
}

impl HostEntry<'_> {
    pub fn status(&self) -> io::Result<FileStatus> {
        match FileStatus::of_link(self.path)? {
            // Other systems can leave a file whose name leads to a device.
            found if self.within.is_some() && found.file_type == Some(FileType::Fifo) => {
                Err(io::Error::new(ErrorKind::InvalidFilename, "its name is that of a device"))
            }
            found => Ok(found),
        }
    }

    pub fn link_target(&self) -> io::Result<Vec<u8>> {
        Ok(name::bytes_of(&fs::read_link(self.path)?).into_owned())
    }

    pub fn xattrs(&self, _: Option<FileType>) -> io::Result<Vec<Xattr>> {
        Ok(Vec::new())
    }
}
