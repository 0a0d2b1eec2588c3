//! The record of what an edit did.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::NodeId;
use crate::escape::escape_path;
use crate::model::name;

/// One thing that an [`Editor`](crate::Editor) did. It displays as a line for people.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    kind: ChangeKind,
    path: PathBuf,
    pub(super) entries: u64,
    pub(crate) detail: String,
}

/// The sort of a [`Change`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// A new name, with all that is below it.
    Added,
    /// New content, a new link target or a new device number.
    Replaced,
    /// A name is gone, with all that was below it.
    Removed,
    /// An entry has come to this path from another.
    Moved,
    /// The mode, owner, time, xattrs or hard links are different.
    Changed,
}

impl ChangeKind {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::Added, Self::Replaced, Self::Removed, Self::Moved, Self::Changed];
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Added => "added",
            Self::Replaced => "replaced",
            Self::Removed => "removed",
            Self::Moved => "moved",
            Self::Changed => "changed",
        })
    }
}

impl Change {
    pub(super) fn new(kind: ChangeKind, path: &[u8], detail: String) -> Self {
        Self { kind, path: name::path_of(path).into_owned(), entries: 1, detail }
    }

    /// What was done.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }

    /// The absolute path in the image, with the links on the way resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How many entries it concerns: more than one when a tree is added or removed.
    pub fn entries(&self) -> u64 {
        self.entries
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:8} {}", self.kind, escape_path(&self.path))?;
        if self.detail.is_empty() { Ok(()) } else { write!(f, " ({})", self.detail) }
    }
}

/// The list of changes to a tree. Nothing is listed unless it is on.
#[derive(Default)]
pub(crate) struct Journal {
    pub is_on: bool,
    pub changes: Vec<Change>,
    /// The inodes that were changed in place, each with a change that says so.
    pub(super) changed_inodes: HashMap<NodeId, Change>,
}
