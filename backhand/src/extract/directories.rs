//! Handles on the directories below the destination.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, openat};
use rustix::io::Result;

use crate::model::name;

/// A directory that exists on the host. It is opened when needed, so that any number of them cost
/// a few descriptors.
pub(super) struct Dir {
    /// The absolute path within the image.
    pub path: Box<[u8]>,
    /// Whether new entries get the process's owner and just the mode asked for, less the umask.
    pub is_plain: bool,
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

    pub fn get(&mut self, dir: &Arc<Dir>) -> Result<BorrowedFd<'_>> {
        if *dir.path == *b"/" {
            return Ok(self.root);
        }
        let latest = match self.latest.take().filter(|(latest, _)| Arc::ptr_eq(latest, dir)) {
            Some(latest) => latest,
            None => (Arc::clone(dir), open_beneath(self.root, &dir.path)?),
        };
        Ok(self.latest.insert(latest).1.as_fd())
    }
}

const FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Opens a directory by its path within the image, following no link, however long the path.
pub(super) fn open_beneath(root: BorrowedFd<'_>, path: &[u8]) -> Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    match open_in_long_strides(root, path) {
        // Older kernels and some sandboxes lack the call.
        Err(rustix::io::Errno::NOSYS | rustix::io::Errno::PERM) => {}
        other => return other,
    }
    name::components(path).try_fold(openat(root, ".", FLAGS, Mode::empty())?, |parent, name| {
        openat(parent, name, FLAGS, Mode::empty())
    })
}

#[cfg(target_os = "linux")]
fn open_in_long_strides(root: BorrowedFd<'_>, path: &[u8]) -> Result<OwnedFd> {
    use rustix::fs::{ResolveFlags, openat2};
    const LONGEST_STRIDE: usize = 4000;

    let (mut rest, mut parent) = (path.get(1..).unwrap_or_default(), None::<OwnedFd>);
    loop {
        let cut = rest.get(..LONGEST_STRIDE).and_then(|stride| memchr::memrchr(b'/', stride));
        let stride = match &rest[..cut.unwrap_or(rest.len())] {
            [] => b".",
            stride => stride,
        };
        let from = parent.as_ref().map_or(root, AsFd::as_fd);
        let opened = openat2(from, stride, FLAGS, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
        let Some(cut) = cut else { return Ok(opened) };
        (rest, parent) = (&rest[cut + 1..], Some(opened));
    }
}
