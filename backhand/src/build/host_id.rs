//! Host files by device and inode number, which is how plain excludes and sort files name them.

use std::io;
use std::path::Path;

use crate::host::FileStatus;
pub(super) use crate::host::HostId;

/// Without following a link at the end.
pub(super) fn of(path: &Path) -> io::Result<HostId> {
    FileStatus::of_link(path)?.inode.ok_or(io::ErrorKind::Unsupported.into())
}
