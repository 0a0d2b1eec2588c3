//! Host files by device and inode number, which is how plain excludes and sort files name them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::model::name::path_of;
use crate::select::excludes::is_explicit;

pub(super) type HostId = (u64, u64);

/// Without following a link at the end.
pub(super) fn of(path: &Path) -> std::io::Result<HostId> {
    path.symlink_metadata().map(|found| (found.dev(), found.ino()))
}

/// The files that `path` names: by itself if it is explicit, and otherwise within each source.
pub(super) fn find(path: &[u8], sources: &[PathBuf]) -> Vec<HostId> {
    if is_explicit(path) || sources.is_empty() {
        return of(&path_of(path)).into_iter().collect();
    }
    sources.iter().filter_map(|source| of(&source.join(path_of(path))).ok()).collect()
}
