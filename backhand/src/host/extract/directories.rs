//! Handles on the directories below the destination.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags, Stat, fstat, openat};

use crate::model::{FileType, name};
use crate::sys;

const FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// The owner and the permission bits that an entry has on the host.
#[derive(Clone, Copy)]
pub(super) struct OwnerAndMode {
    pub owner: (u32, u32),
    pub mode: u16,
}

/// A directory that exists on the host. It is opened when needed, so that any number of them cost
/// a few descriptors.
pub(super) struct HostDir {
    /// The absolute path within the image.
    pub path: Box<[u8]>,
    /// Its device and inode numbers on the host.
    identity: (u64, u64),
    /// What entries that were made in it got, by their type and the mode that was asked for.
    pub initial_attributes: Mutex<Vec<((FileType, Mode), OwnerAndMode)>>,
}

#[allow(clippy::unnecessary_cast, reason = "the widths of the fields vary by platform")]
fn identity_of(stat: &Stat) -> (u64, u64) {
    (stat.st_dev as u64, stat.st_ino as u64)
}

impl HostDir {
    pub fn new(path: Vec<u8>, stat: &Stat) -> Self {
        Self {
            path: path.into(),
            identity: identity_of(stat),
            initial_attributes: Mutex::default(),
        }
    }

    /// The destination itself, whose handle stays open throughout.
    pub fn root() -> Self {
        Self { path: (*b"/").into(), identity: (0, 0), initial_attributes: Mutex::default() }
    }

    /// Opens it below `root`. It fails if a symbolic link has been put in its place or on the way.
    pub fn open(&self, root: BorrowedFd<'_>) -> io::Result<OwnedFd> {
        // Opening the whole path at once follows links on the way, so the result is checked.
        if let Ok(opened) = sys::open_at(root, &self.path[1..], FLAGS)
            && identity_of(&fstat(&opened)?) == self.identity
        {
            return Ok(opened);
        }
        // A mismatch need not be a link: FAT and some network filesystems renumber their inodes. So
        // go name by name, following none.
        let start = openat(root, ".", FLAGS, Mode::empty())?;
        let step = |parent, name| openat(parent, name, FLAGS, Mode::empty());
        Ok(name::components(&self.path).try_fold(start, step)?)
    }
}

/// Keeps the directory that was used last open.
pub(super) struct DirHandles<'e> {
    root: BorrowedFd<'e>,
    latest: Option<(Arc<HostDir>, OwnedFd)>,
}

impl<'e> DirHandles<'e> {
    pub fn new(root: &'e OwnedFd) -> Self {
        Self { root: root.as_fd(), latest: None }
    }

    pub fn get(&mut self, dir: &Arc<HostDir>) -> io::Result<BorrowedFd<'_>> {
        if *dir.path == *b"/" {
            return Ok(self.root);
        }
        let latest = match self.latest.take().filter(|(latest, _)| Arc::ptr_eq(latest, dir)) {
            Some(latest) => latest,
            None => (Arc::clone(dir), dir.open(self.root)?),
        };
        Ok(self.latest.insert(latest).1.as_fd())
    }
}
