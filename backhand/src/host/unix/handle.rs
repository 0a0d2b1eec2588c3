//! Setting the attributes of an entry that has been made.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

use rustix::fs::{self, AtFlags, Gid, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::directory::Directory;
use super::interposed::is_interposed;
use super::libc_calls::{chmod, chmod_at};
use super::paths::path_of_handle;
use super::xattrs::XattrOwner;
use crate::host::entry::OwnerAndMode;
use crate::host::status::FileStatus;
use crate::model::{Xattr, name};

/// How system calls reach an entry.
#[derive(Clone, Copy)]
pub(crate) enum EntryHandle<'t> {
    Open(BorrowedFd<'t>),
    Named(&'t Directory, &'t [u8]),
}

impl<'t> EntryHandle<'t> {
    pub fn of_file(file: &'t File) -> Self {
        Self::Open(file.as_fd())
    }

    pub fn of_directory(directory: &'t Directory) -> Self {
        Self::Open(directory.fd())
    }

    /// For what cannot be opened, such as a link or a special file.
    pub fn named(parent: &'t Directory, name: &'t [u8]) -> Self {
        Self::Named(parent, name)
    }

    /// `None` if it cannot be known. fakeroot shows a file as root's only until it first records
    /// anything for it, so under such a library everything has to be set.
    pub fn owner_and_mode(self) -> Option<OwnerAndMode> {
        let status = (!is_interposed()).then(|| self.status().ok())??;
        Some(OwnerAndMode { owner: status.owner, mode: status.mode as u16 })
    }

    fn status(self) -> io::Result<FileStatus> {
        match self {
            Self::Open(file) => Ok(FileStatus::from_stat(&fs::fstat(file)?)),
            Self::Named(parent, name) => parent.status(name),
        }
    }

    pub fn chown(self, uid: u32, gid: u32) -> io::Result<()> {
        // To the system call, all ones means "leave as it is".
        if uid == u32::MAX || gid == u32::MAX {
            return Err(Errno::INVAL.into());
        }
        match self {
            Self::Open(file) => std::os::unix::fs::fchown(file, Some(uid), Some(gid)),
            Self::Named(parent, name) => {
                let uid = Some(Uid::from_raw(uid));
                let gid = Some(Gid::from_raw(gid));
                Ok(fs::chownat(parent.fd(), name, uid, gid, AtFlags::SYMLINK_NOFOLLOW)?)
            }
        }
    }

    pub fn chmod(self, mode: u16) -> io::Result<()> {
        match self {
            Self::Open(file) => chmod(file, mode),
            Self::Named(parent, name) => chmod_at(parent.fd(), name, mode),
        }
    }

    pub fn set_time(self, seconds: u32) -> io::Result<()> {
        let time = Timespec { tv_sec: seconds.into(), tv_nsec: 0 };
        let times = Timestamps { last_access: time, last_modification: time };
        Ok(match self {
            Self::Open(file) => fs::futimens(file, &times),
            Self::Named(parent, name) => {
                fs::utimensat(parent.fd(), name, &times, AtFlags::SYMLINK_NOFOLLOW)
            }
        }?)
    }

    pub fn set_xattr(self, xattr: &Xattr, host_path: &dyn Fn() -> PathBuf) -> io::Result<()> {
        // No portable call sets an xattr by directory handle and name, so a path is needed.
        let path = match self {
            Self::Open(file) => return XattrOwner::Open(file).set(xattr),
            Self::Named(parent, name) => match path_of_handle(parent.fd()) {
                Some(directory) => directory.join(name::path_of(name)),
                None => self.confirm(host_path())?,
            },
        };
        XattrOwner::Path(&path).set(xattr)
    }

    /// Fails if a link that was put on the way makes `path` lead to another file.
    fn confirm(self, path: PathBuf) -> io::Result<PathBuf> {
        if FileStatus::of_link(&path)?.inode != self.status()?.inode {
            return Err(io::Error::other("its path leads to another file now"));
        }
        Ok(path)
    }
}
