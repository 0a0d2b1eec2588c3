//! Working within an open directory, so that no link on the way to it can lead elsewhere.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

use super::libc_calls;
use super::paths::{is_too_long, open_at, path_of_handle};
use super::xattrs::XattrOwner;
use crate::host::entry::Refusal;
use crate::host::status::{FileStatus, HostId};
use crate::model::{Device, FileType, Xattr, name};

const BELOW: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

fn mode(bits: u16) -> Mode {
    Mode::from_raw_mode(bits.into())
}

/// An open directory. What makes a name in it fails with `AlreadyExists` if that is taken.
pub(crate) struct Directory(OwnedFd);

impl Directory {
    pub(super) fn fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    /// Follows links.
    pub fn open(path: &Path) -> io::Result<Self> {
        open_at(CWD, path.as_os_str().as_encoded_bytes(), OFlags::DIRECTORY).map(Self)
    }

    /// Makes it unless it exists.
    pub fn create(path: &Path) -> io::Result<Self> {
        match fs::mkdir(path, mode(0o755)) {
            Ok(()) | Err(Errno::EXIST) => Self::open(path),
            Err(error) => Err(error.into()),
        }
    }

    /// Opens the directory `id` at a `relative` path. It fails if a symbolic link has been put in
    /// its place or on the way.
    pub fn open_below(&self, relative: &[u8], id: Option<HostId>) -> io::Result<Self> {
        // Opening the whole path at once follows links on the way, so the result is checked.
        if let Ok(opened) = open_at(self.fd(), relative, BELOW)
            && FileStatus::from_stat(&fs::fstat(&opened)?).inode == id
        {
            return Ok(Self(opened));
        }
        // A mismatch need not be a link: FAT and some network filesystems renumber their inodes. So
        // go name by name, following none.
        let start = fs::openat(&self.0, ".", BELOW, Mode::empty())?;
        let step = |parent, name| fs::openat(parent, name, BELOW, Mode::empty());
        Ok(Self(name::components(relative).try_fold(start, step)?))
    }

    pub fn for_each_name(&self, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        let mut listing = fs::Dir::new(self.0.try_clone()?)?;
        while let Some(entry) = listing.read().transpose()? {
            match entry.file_name().to_bytes() {
                b"." | b".." => {}
                name => each(name),
            }
        }
        Ok(())
    }

    /// A link is not followed.
    pub fn status(&self, name: &[u8]) -> io::Result<FileStatus> {
        Ok(FileStatus::from_stat(&fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn create_file(&self, name: &[u8], bits: u16) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, mode(bits))?.into())
    }

    pub fn create_directory(&self, name: &[u8], bits: u16) -> io::Result<()> {
        Ok(fs::mkdirat(&self.0, name, mode(bits))?)
    }

    pub fn create_symlink(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    /// Makes a device, a named pipe or a socket.
    pub fn create_special(
        &self,
        name: &[u8],
        file_type: FileType,
        bits: u16,
        device: Option<Device>,
    ) -> io::Result<()> {
        let file_type = match file_type {
            FileType::BlockDevice => fs::FileType::BlockDevice,
            FileType::CharDevice => fs::FileType::CharacterDevice,
            FileType::Fifo => fs::FileType::Fifo,
            _ => fs::FileType::Socket,
        };
        let device = device.map_or(0, |it| fs::makedev(it.major(), it.minor()));
        libc_calls::make_node_at(self.fd(), name, file_type, mode(bits), device)
    }

    pub fn create_hard_link(&self, name: &[u8], from: &Self, existing: &[u8]) -> io::Result<()> {
        Ok(fs::linkat(&from.0, existing, &self.0, name, AtFlags::empty())?)
    }

    pub fn rename(&self, old: &[u8], new: &[u8]) -> io::Result<()> {
        Ok(fs::renameat(&self.0, old, &self.0, new)?)
    }

    /// Removes an entry, or an empty directory.
    pub fn remove(&self, name: &[u8]) -> io::Result<()> {
        Ok(match fs::unlinkat(&self.0, name, AtFlags::empty()) {
            // Only Linux says outright that it is a directory.
            Err(Errno::ISDIR | Errno::PERM) if self.status(name).is_ok_and(|it| it.is_dir()) => {
                fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)
            }
            other => other,
        }?)
    }

    /// What an error in making an entry means.
    pub fn refusal(error: &io::Error) -> Option<Refusal> {
        match Errno::from_io_error(error)? {
            Errno::PERM => Some(Refusal::NotPermitted),
            Errno::NOTSUP | Errno::NOSYS | Errno::NAMETOOLONG => Some(Refusal::NotSupported),
            _ => None,
        }
    }
}

/// A file that is being imported. A link is never followed.
pub(crate) struct HostEntry<'a> {
    pub path: &'a Path,
    /// Its directory and its name there, unless it is a source itself.
    pub within: Option<(&'a Directory, &'a [u8])>,
}

impl HostEntry<'_> {
    fn place(&self) -> (BorrowedFd<'_>, &[u8]) {
        let whole = (CWD, self.path.as_os_str().as_encoded_bytes());
        self.within.map_or(whole, |(directory, name)| (directory.fd(), name))
    }

    pub fn status(&self) -> io::Result<FileStatus> {
        let (directory, name) = self.place();
        Ok(FileStatus::from_stat(&fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn link_target(&self) -> io::Result<Vec<u8>> {
        let (directory, name) = self.place();
        Ok(fs::readlinkat(directory, name, Vec::new())?.into_bytes())
    }

    pub fn xattrs(&self, file_type: Option<FileType>) -> io::Result<Vec<Xattr>> {
        if !is_too_long(self.path) {
            return XattrOwner::Path(self.path).read();
        }
        let (directory, name) = self.place();
        if matches!(file_type, Some(FileType::File | FileType::Dir)) {
            let file = open_at(directory, name, OFlags::NOFOLLOW | OFlags::NONBLOCK)?;
            return XattrOwner::Open(file.as_fd()).read();
        }
        let short = path_of_handle(directory).map(|it| it.join(name::path_of(name)));
        XattrOwner::Path(short.as_deref().unwrap_or(self.path)).read()
    }
}
