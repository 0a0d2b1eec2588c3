//! The mutable graph of inodes that an image is written from.
//!
//! Identity is the node, not the path: a hard link is one node in two directories. Nodes that no
//! name leads to stay in the arena and are not written.

mod content;
mod host_file;
pub(crate) mod import_merge;
mod import_options;
mod load;
mod losses;
mod name;
mod paths;
mod spool;
mod xattr_sets;

use std::collections::{BTreeMap, btree_map};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub(crate) use content::{Content, OpenContent};
pub(crate) use host_file::HostFile;
pub(crate) use import_options::Found;
pub use import_options::{ImportEntry, ImportOptions, ImportReport, ImportWarning};
pub(crate) use load::Origin;
pub use losses::Loss;
pub(crate) use losses::{Losses, Remedy};
pub(crate) use name::Name;
pub(crate) use spool::{Spool, is_zero};
pub(crate) use xattr_sets::{XattrSetId, XattrSets};

use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};
use crate::model::{Device, FileType, NodeHeader};

/// Linux refuses a longer target.
const MAX_TARGET_LEN: usize = 4095;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    pub const ROOT: Self = Self(0);

    /// For tables beside the arena.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) type Entries = BTreeMap<Name, NodeId>;

#[derive(Debug, Clone)]
pub(crate) enum NodeKind {
    Dir(Entries),
    File(Content),
    Symlink(Box<[u8]>),
    BlockDevice(Device),
    CharDevice(Device),
    Fifo,
    Socket,
}

impl NodeKind {
    pub fn empty_dir() -> Self {
        Self::Dir(Entries::new())
    }

    pub fn symlink(target: &[u8]) -> Result<Self> {
        if target.is_empty() || target.len() > MAX_TARGET_LEN || target.contains(&0) {
            let rule = "a link target must have 1 to 4095 bytes and no NUL";
            return Err(BackhandError::Unrepresentable(rule.into()));
        }
        Ok(Self::Symlink(target.into()))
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

    pub fn content(&self) -> Option<&Content> {
        match &self.kind {
            NodeKind::File(content) => Some(content),
            _ => None,
        }
    }
}

pub(crate) struct Tree<'a> {
    nodes: Vec<TreeNode>,
    pub xattr_sets: XattrSets,
    pub spool: Spool,
    /// The image that the tree was loaded from, which holds its stored content.
    pub origin: Option<Origin<'a>>,
    pub cancellation: Cancellation,
    /// Set if files of the host that cannot be read are passed over.
    pub losses: Option<Arc<Losses>>,
}

impl Default for Tree<'_> {
    fn default() -> Self {
        let root = TreeNode::new(NodeHeader::new(0o755, 0, 0, 0), NodeKind::empty_dir());
        Self {
            nodes: vec![root],
            xattr_sets: XattrSets::default(),
            spool: Spool::default(),
            origin: None,
            cancellation: Cancellation::new(),
            losses: None,
        }
    }
}

impl Tree<'_> {
    /// One more than the highest [`NodeId::index`].
    pub fn arena_len(&self) -> usize {
        self.nodes.len()
    }

    /// Adds a node that has no name yet.
    pub fn add(&mut self, node: TreeNode) -> Result<NodeId> {
        let id = u32::try_from(self.nodes.len()).ok().filter(|id| *id < u32::MAX - 1);
        let id = id.ok_or_else(|| BackhandError::Unrepresentable("too many inodes".into()))?;
        self.nodes.push(node);
        Ok(NodeId(id))
    }

    pub fn entries_mut(&mut self, directory: NodeId) -> Result<&mut Entries> {
        match &mut self[directory].kind {
            NodeKind::Dir(entries) => Ok(entries),
            _ => Err(BackhandError::NotADirectory),
        }
    }

    pub fn get(&self, directory: NodeId, name: &[u8]) -> Option<NodeId> {
        self[directory].entries()?.get(name).copied()
    }

    /// Gives `node` a name that is free. A directory must get no more than one.
    pub fn link(&mut self, directory: NodeId, name: &[u8], node: NodeId) -> Result<()> {
        match self.entries_mut(directory)?.entry(Name::checked(name)?) {
            btree_map::Entry::Vacant(slot) => slot.insert(node),
            btree_map::Entry::Occupied(_) => return Err(BackhandError::AlreadyExists),
        };
        Ok(())
    }

    pub fn unlink(&mut self, directory: NodeId, name: &[u8]) -> Result<NodeId> {
        self.entries_mut(directory)?.remove(name).ok_or(BackhandError::NotFound)
    }

    /// Adds a node under a name that is free.
    pub fn create(&mut self, directory: NodeId, name: &[u8], node: TreeNode) -> Result<NodeId> {
        let id = self.add(node)?;
        self.link(directory, name, id).map(|()| id)
    }
}

impl Index<NodeId> for Tree<'_> {
    type Output = TreeNode;

    fn index(&self, id: NodeId) -> &TreeNode {
        &self.nodes[id.index()]
    }
}

impl IndexMut<NodeId> for Tree<'_> {
    fn index_mut(&mut self, id: NodeId) -> &mut TreeNode {
        &mut self.nodes[id.index()]
    }
}
