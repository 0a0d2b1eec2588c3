//! The nodes of a tree, and the names that lead to them.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::journal::Journal;
use super::{
    CompressedSpool, Entries, Losses, Name, NodeId, NodeKind, Origin, Spool, TreeNode, XattrSets,
};
use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};
use crate::image::Image;
use crate::model::NodeHeader;
use crate::source::Region;

pub(crate) struct Tree<'a> {
    pub(super) nodes: Vec<TreeNode>,
    pub xattr_sets: XattrSets,
    pub spool: Spool,
    pub compressed_spool: Option<CompressedSpool>,
    /// The image that the tree was loaded from, which holds its stored content.
    pub origin: Option<Origin<'a>>,
    /// The other images that files were copied from, and the caller's own sources of content.
    pub(super) other_images: Vec<Image<'a>>,
    pub sources: Vec<Region<'a>>,
    pub journal: Journal,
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
            compressed_spool: None,
            origin: None,
            other_images: Vec::new(),
            sources: Vec::new(),
            journal: Journal::default(),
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

    /// Those without a name too.
    pub fn nodes(&self) -> &[TreeNode] {
        &self.nodes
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
        self[directory].entries()?.get(name)
    }

    /// Gives `node` a name that is free. A directory must get no more than one.
    pub fn link(&mut self, directory: NodeId, name: &[u8], node: NodeId) -> Result<()> {
        let entries = self.entries_mut(directory)?;
        if entries.contains(&Name::checked(name)?) {
            return Err(BackhandError::AlreadyExists);
        }
        entries.insert(name, node);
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
