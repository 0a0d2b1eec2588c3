//! Entries of a tree that their own extractor may not read, such as an `/etc/shadow` of mode 0000.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::fs::Access;
use rustix::io::Errno;

use crate::error::{BackhandError, Result};
use crate::model::{FileType, name};
use crate::sync::lock;
use crate::tree::{ImportEntry, TreeNode};

/// By their paths in the image. Any thread may add to it.
pub(super) struct ClosedEntries<'p> {
    directory: &'p Path,
    found: Mutex<BTreeMap<Vec<u8>, Metadata>>,
}

impl<'p> ClosedEntries<'p> {
    pub fn below(directory: &'p Path) -> Self {
        Self { directory, found: Mutex::default() }
    }

    fn host_path(&self, path: &[u8]) -> PathBuf {
        self.directory.join(name::path_of(&path[1..]))
    }

    /// Notes `entry` if it is closed, and tells whether it is.
    pub fn note(&self, entry: &ImportEntry<'_>) -> bool {
        let needed = match entry.file_type() {
            Some(FileType::File) => Access::READ_OK,
            Some(FileType::Dir) if entry.path != b"/" => Access::READ_OK | Access::EXEC_OK,
            _ => return false,
        };
        let host = self.host_path(entry.path);
        let is_denied = rustix::fs::access(&host, needed) == Err(Errno::ACCESS);
        let Some(Ok(status)) = is_denied.then(|| fs::symlink_metadata(&host)) else { return false };
        lock(&self.found).insert(entry.path.to_vec(), status);
        true
    }

    /// The mode on the host of the closed entry at `path`, if its type, length and time are those of `old`.
    /// It is then struck off.
    pub fn claim(&self, path: &[u8], old: &TreeNode) -> Option<u16> {
        let mut found = lock(&self.found);
        let status = found.get(path).filter(|it| it.mtime() == i64::from(old.header.mtime))?;
        let is_alike = match old.content() {
            Some(content) => status.is_file() && status.len() == content.size(),
            None => status.is_dir() && old.is_dir(),
        };
        is_alike.then(|| found.remove(path))?.map(|status| (status.mode() & 0o7777) as u16)
    }

    /// The owner of each that is left.
    pub fn owners(&self) -> Vec<u32> {
        lock(&self.found).values().map(Metadata::uid).collect()
    }

    /// Fails if any is left.
    pub fn require_claimed(&self) -> Result<()> {
        lock(&self.found).keys().next().map_or(Ok(()), |path| {
            Err(BackhandError::host("read", self.host_path(path), ErrorKind::PermissionDenied))
        })
    }
}
