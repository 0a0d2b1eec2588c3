//! Entries of a tree that their own extractor may not read, such as an `/etc/shadow` of mode 0000.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::{BackhandError, Result};
use crate::host::names::host_path_of;
use crate::host::{FileStatus, files};
use crate::model::FileType;
use crate::sync::lock;
use crate::tree::{ImportEntry, TreeNode};

/// By their paths in the image. Any thread may add to it.
pub(super) struct ClosedEntries<'p> {
    directory: &'p Path,
    found: Mutex<BTreeMap<Vec<u8>, FileStatus>>,
}

impl<'p> ClosedEntries<'p> {
    pub fn below(directory: &'p Path) -> Self {
        Self { directory, found: Mutex::default() }
    }

    fn host_path(&self, path: &[u8]) -> PathBuf {
        self.directory.join(host_path_of(&path[1..]))
    }

    /// Notes `entry` if it is closed, and tells whether it is.
    pub fn note(&self, entry: &ImportEntry<'_>) -> bool {
        let is_dir = match entry.file_type() {
            Some(FileType::File) => false,
            Some(FileType::Dir) if entry.path != b"/" => true,
            _ => return false,
        };
        let host = self.host_path(entry.path);
        let is_denied = files::is_closed(&host, is_dir);
        let Some(Ok(status)) = is_denied.then(|| FileStatus::of_link(&host)) else { return false };
        lock(&self.found).insert(entry.path.to_vec(), status);
        true
    }

    /// The mode on the host of the closed entry at `path`, if its type, length and time are those of `old`.
    /// It is then struck off.
    pub fn claim(&self, path: &[u8], old: &TreeNode) -> Option<u16> {
        let mut found = lock(&self.found);
        let status = found.get(path).filter(|it| it.modified.0 == i64::from(old.header.mtime))?;
        let is_alike = match old.content() {
            Some(content) => status.is_file() && status.len == content.size(),
            None => status.is_dir() && old.is_dir(),
        };
        is_alike.then(|| found.remove(path))?.map(|status| status.mode as u16)
    }

    /// The owner of each that is left.
    pub fn owners(&self) -> Vec<u32> {
        lock(&self.found).values().map(|it| it.owner.0).collect()
    }

    /// Fails if any is left.
    pub fn require_claimed(&self) -> Result<()> {
        lock(&self.found).keys().next().map_or(Ok(()), |path| {
            Err(BackhandError::host("read", self.host_path(path), ErrorKind::PermissionDenied))
        })
    }
}
