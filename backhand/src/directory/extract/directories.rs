//! Handles on the directories below the destination.

use std::io;
use std::sync::{Arc, Mutex};

use crate::host::{Directory, HostId, OwnerAndMode};
use crate::model::FileType;

/// A directory that exists on the host. It is opened when needed, so that any number of them cost
/// a few descriptors.
pub(super) struct HostDir {
    /// The absolute path below the destination.
    pub path: Box<[u8]>,
    id: Option<HostId>,
    /// What entries that were made in it got, by their type and the mode that was asked for.
    pub initial_attributes: Mutex<Vec<((FileType, u16), OwnerAndMode)>>,
}

impl HostDir {
    pub fn new(path: Vec<u8>, id: Option<HostId>) -> Self {
        Self { path: path.into(), id, initial_attributes: Mutex::default() }
    }

    /// The destination itself, whose handle stays open throughout.
    pub fn root() -> Self {
        Self::new(b"/".into(), None)
    }

    /// Opens it below `root`. It fails if a symbolic link has been put in its place or on the way.
    pub fn open(&self, root: &Directory) -> io::Result<Directory> {
        root.open_below(&self.path[1..], self.id)
    }
}

/// Keeps the directory that was used last open.
pub(super) struct DirHandles<'e> {
    root: &'e Directory,
    latest: Option<(Arc<HostDir>, Directory)>,
}

impl<'e> DirHandles<'e> {
    pub fn new(root: &'e Directory) -> Self {
        Self { root, latest: None }
    }

    pub fn get(&mut self, dir: &Arc<HostDir>) -> io::Result<&Directory> {
        if *dir.path == *b"/" {
            return Ok(self.root);
        }
        let latest = match self.latest.take().filter(|(latest, _)| Arc::ptr_eq(latest, dir)) {
            Some(latest) => latest,
            None => (Arc::clone(dir), dir.open(self.root)?),
        };
        Ok(&self.latest.insert(latest).1)
    }
}
