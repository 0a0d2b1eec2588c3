//! Paths of any length. A tree can be deeper than the longest path that one system call takes.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags, openat};

const PATH_MAX: usize = libc::PATH_MAX as usize;

pub(crate) fn is_too_long(path: &Path) -> bool {
    path.as_os_str().len() >= PATH_MAX
}

/// As `openat`, in as many steps as the length of `path` needs.
pub(crate) fn open_at(start: BorrowedFd<'_>, path: &[u8], flags: OFlags) -> io::Result<OwnedFd> {
    let mut rest = path;
    let mut reached: Option<OwnedFd> = None;
    loop {
        let from = reached.as_ref().map_or(start, AsFd::as_fd);
        let Some(slash) = rest.get(..PATH_MAX).and_then(|it| memchr::memrchr(b'/', it)) else {
            return Ok(openat(from, rest, flags | OFlags::CLOEXEC, Mode::empty())?);
        };
        let on_the_way = OFlags::DIRECTORY | OFlags::CLOEXEC;
        reached = Some(openat(from, &rest[..slash], on_the_way, Mode::empty())?);
        rest = &rest[slash + 1..];
    }
}

/// A short path that leads to what `handle` has open, where `/proc` is mounted.
pub(crate) fn path_of_handle(handle: BorrowedFd<'_>) -> Option<PathBuf> {
    static HAS_PROC: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").is_dir());
    HAS_PROC.then(|| format!("/proc/self/fd/{}", handle.as_raw_fd()).into())
}
