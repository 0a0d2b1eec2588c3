//! Host files by device and inode, which is how plain excludes and sort files name them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub type Identity = (u64, u64);

/// Without following a link at the end.
pub fn of(path: &Path) -> std::io::Result<Identity> {
    path.symlink_metadata().map(|found| (found.dev(), found.ino()))
}

#[allow(clippy::unnecessary_cast, reason = "the widths of the fields vary by platform")]
pub fn of_regular_file(file: &std::fs::File) -> Option<Identity> {
    let found = rustix::fs::fstat(file).ok()?;
    let is_regular = rustix::fs::FileType::from_raw_mode(found.st_mode).is_file();
    is_regular.then_some((found.st_dev as u64, found.st_ino as u64))
}

/// Whether a path starts from the current directory or the host's root instead of a source.
pub fn is_explicit(path: &[u8]) -> bool {
    [&b"/"[..], b"./", b"../"].iter().any(|start| path.starts_with(start))
}

/// The files that `path` names: by itself if it is explicit, and otherwise within each source.
pub fn find(path: &[u8], sources: &[PathBuf]) -> Vec<Identity> {
    let is_explicit = is_explicit(path) || sources.is_empty();
    let path = Path::new(OsStr::from_bytes(path));
    if is_explicit {
        return of(path).into_iter().collect();
    }
    sources.iter().filter_map(|source| of(&source.join(path)).ok()).collect()
}
