//! Handles on the directories below the destination.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, Stat, fstat, openat};

use crate::model::name;
use crate::sys;

const FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// A directory that exists on the host. It is opened when needed, so that any number of them cost
/// a few descriptors.
pub(super) struct Dir {
    /// The absolute path within the image.
    pub path: Box<[u8]>,
    /// Its device and inode numbers on the host.
    identity: (u64, u64),
}

#[allow(clippy::unnecessary_cast, reason = "the widths of the fields vary by platform")]
fn identity_of(stat: &Stat) -> (u64, u64) {
    (stat.st_dev as u64, stat.st_ino as u64)
}

impl Dir {
    pub fn new(path: Vec<u8>, stat: &Stat) -> Self {
        Self { path: path.into(), identity: identity_of(stat) }
    }

    /// The destination itself, whose handle the job keeps.
    pub fn root() -> Self {
        Self { path: (*b"/").into(), identity: (0, 0) }
    }

    /// Never gives a directory that a link leads to.
    pub fn open(&self, root: BorrowedFd<'_>) -> io::Result<OwnedFd> {
        // Opening the whole path at once follows links on the way, so the result is checked.
        if let Ok(opened) = sys::open_at(root, &self.path[1..], FLAGS)
            && identity_of(&fstat(&opened)?) == self.identity
        {
            return Ok(opened);
        }
        // A mismatch need not be a link: FAT and some network filesystems renumber their inodes.
        let start = openat(root, ".", FLAGS, Mode::empty())?;
        let step = |parent, name| openat(parent, name, FLAGS, Mode::empty());
        Ok(name::components(&self.path).try_fold(start, step)?)
    }
}

/// Keeps the directory that was used last open.
pub(super) struct Handles<'j> {
    root: BorrowedFd<'j>,
    latest: Option<(Arc<Dir>, OwnedFd)>,
}

impl<'j> Handles<'j> {
    pub fn new(root: &'j OwnedFd) -> Self {
        Self { root: root.as_fd(), latest: None }
    }

    pub fn get(&mut self, dir: &Arc<Dir>) -> io::Result<BorrowedFd<'_>> {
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
