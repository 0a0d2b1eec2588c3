//! The record of what an edit did.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::escape::escape_path;
use crate::model::{NodeHeader, name};
use crate::tree::{NodeId, Tree, TreeNode, XattrSetId};

/// One thing that an [`Editor`](crate::Editor) did. It displays as a line for people.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    kind: ChangeKind,
    path: PathBuf,
    entries: u64,
    detail: String,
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

    /// The addition or removal of `node` and all that is below it.
    pub(super) fn of_tree(kind: ChangeKind, path: &[u8], tree: &Tree<'_>, node: NodeId) -> Self {
        let entries = tree.walk(node, b"").count() as u64;
        let detail = if entries > 1 { format!("{entries} entries") } else { String::new() };
        Self { entries, ..Self::new(kind, path, detail) }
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

/// All of an inode but its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Attributes {
    pub header: NodeHeader,
    pub xattrs: XattrSetId,
}

impl Attributes {
    pub fn of(node: &TreeNode) -> Self {
        Self { header: node.header, xattrs: node.xattrs }
    }

    pub fn apply(self, node: &mut TreeNode) {
        (node.header, node.xattrs) = (self.header, self.xattrs);
    }

    #[cfg(unix)]
    pub fn with_time(self, mtime: u32) -> Self {
        Self { header: NodeHeader { mtime, ..self.header }, ..self }
    }

    /// How `new` differs, in words; empty if it does not.
    pub(super) fn difference(self, new: Self) -> String {
        let (was, is, mut parts) = (self.header, new.header, Vec::new());
        if was.permissions != is.permissions {
            parts.push(format!("mode {:04o} -> {:04o}", was.permissions, is.permissions));
        }
        if (was.uid, was.gid) != (is.uid, is.gid) {
            parts.push(format!("owner {}:{} -> {}:{}", was.uid, was.gid, is.uid, is.gid));
        }
        if was.mtime != is.mtime {
            parts.push(format!("time {} -> {}", was.mtime, is.mtime));
        }
        if self.xattrs != new.xattrs {
            parts.push("xattrs".into());
        }
        parts.join(", ")
    }
}
