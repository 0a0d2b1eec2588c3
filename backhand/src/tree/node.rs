//! One inode of a tree.

use super::{Content, Entries, Name, XattrSetId};
use crate::error::{BackhandError, Result};
use crate::model::{Device, FileType, NodeHeader, StoredFile};

/// Linux rejects a longer target (`PATH_MAX`, less the NUL).
const MAX_TARGET_LEN: usize = 4095;

/// Each variant has at most 12 bytes, as in [`Content`].
#[derive(Debug, Clone)]
pub(crate) enum NodeKind {
    Dir(Box<Entries>),
    File(Content),
    Symlink(Box<Name>),
    BlockDevice(Device),
    CharDevice(Device),
    Fifo,
    Socket,
}

impl NodeKind {
    pub fn empty_dir() -> Self {
        Self::Dir(Box::default())
    }

    pub fn symlink(target: &[u8]) -> Result<Self> {
        if target.is_empty() || target.len() > MAX_TARGET_LEN || target.contains(&0) {
            let rule = "a link target must have 1 to 4095 bytes and no NUL";
            return Err(BackhandError::Unrepresentable(rule.into()));
        }
        Ok(Self::Symlink(Name::new(target).into()))
    }

    pub fn file_type(&self) -> FileType {
        match self {
            Self::Dir(_) => FileType::Dir,
            Self::File(_) => FileType::File,
            Self::Symlink(_) => FileType::Symlink,
            Self::BlockDevice(_) => FileType::BlockDevice,
            Self::CharDevice(_) => FileType::CharDevice,
            Self::Fifo => FileType::Fifo,
            Self::Socket => FileType::Socket,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct TreeNode {
    pub header: NodeHeader,
    pub xattrs: XattrSetId,
    /// Files of higher priority are stored first.
    pub priority: i16,
    pub kind: NodeKind,
}

#[test]
fn a_node_stays_small() {
    assert!(size_of::<TreeNode>() <= 40, "{}", size_of::<TreeNode>());
}

impl TreeNode {
    pub fn new(header: NodeHeader, kind: NodeKind) -> Self {
        Self { header, xattrs: XattrSetId::EMPTY, priority: 0, kind }
    }

    pub fn entries(&self) -> Option<&Entries> {
        match &self.kind {
            NodeKind::Dir(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn is_dir(&self) -> bool {
        self.entries().is_some()
    }

    /// The content, if it is still where the tree's original image has it.
    pub fn stored(&self) -> Option<StoredFile> {
        self.content()?.stored()
    }

    pub fn content(&self) -> Option<&Content> {
        match &self.kind {
            NodeKind::File(content) => Some(content),
            _ => None,
        }
    }
}

/// All of an inode but its type and content.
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
        node.header = self.header;
        node.xattrs = self.xattrs;
    }

    pub fn with_time(self, mtime: u32) -> Self {
        Self { header: NodeHeader { mtime, ..self.header }, ..self }
    }

    /// How `new` differs, in words; empty if it does not.
    pub(super) fn difference(self, new: Self) -> String {
        let was = self.header;
        let is = new.header;
        let mut parts = Vec::new();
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
