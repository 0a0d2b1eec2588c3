//! Puts imported entries into a tree that may have their paths already.

use std::collections::HashSet;

use super::ImportOptions;
use crate::error::{BackhandError, Result};
use crate::model::name::{self, Namespace};
use crate::model::{FileType, NodeHeader, Xattr};
use crate::tree::{Name, NodeId, NodeKind, Tree, TreeNode};

/// The absolute form of `path`, without empty names and `.`.
pub(crate) fn absolute(path: &[u8]) -> Vec<u8> {
    let mut absolute = b"/".to_vec();
    name::components(path).for_each(|name| name::push(&mut absolute, name));
    absolute
}

/// Where an entry goes: its directory, or `None` for the root, and its absolute path.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'p> {
    pub parent: Option<NodeId>,
    pub path: &'p [u8],
}

impl Slot<'_> {
    fn name(&self) -> &[u8] {
        name::components(self.path).next_back().unwrap_or_default()
    }
}

pub(crate) struct Merger<'t, 'a> {
    pub tree: &'t mut Tree<'a>,
    keep_existing: bool,
    /// The nodes that this import has given new content in place.
    rewritten: HashSet<NodeId>,
    /// While set, new names gather here instead of going into their directory, which is empty.
    pub gathered: Option<Vec<(Name, NodeId)>>,
}

impl<'t, 'a> Merger<'t, 'a> {
    pub fn new(tree: &'t mut Tree<'a>, options: &ImportOptions<'_>) -> Self {
        Self {
            tree,
            keep_existing: options.keep_existing,
            rewritten: HashSet::new(),
            gathered: None,
        }
    }

    pub fn node(&mut self, (header, xattrs): (NodeHeader, Vec<Xattr>), kind: NodeKind) -> TreeNode {
        TreeNode { xattrs: self.tree.xattr_sets.intern(xattrs), ..TreeNode::new(header, kind) }
    }

    /// Returns the node that the path has afterwards, which for a directory may be an old one.
    pub fn place(&mut self, slot: Slot<'_>, mut node: TreeNode) -> Result<NodeId> {
        let old = slot.parent.map_or(Some(NodeId::ROOT), |it| self.tree.get(it, slot.name()));
        let is_dir = node.entries().is_some();
        match old.map(|old| (old, self.tree[old].kind.file_type())) {
            Some((old, FileType::Dir)) if is_dir => {
                if !self.keep_existing {
                    (self.tree[old].header, self.tree[old].xattrs) = (node.header, node.xattrs);
                }
                return Ok(old);
            }
            Some(_) if is_dir && self.keep_existing => {
                let followed = self.tree.find(slot.path, true).ok();
                let directory = followed.filter(|found| self.tree.is_directory(found));
                return directory.ok_or(BackhandError::NotADirectory);
            }
            Some((old, old_type)) if self.keep_existing && old_type == node.kind.file_type() => {
                node.header = NodeHeader { mtime: node.header.mtime, ..self.tree[old].header };
                node.xattrs = self.tree[old].xattrs;
                // Two names of one old inode that get different files must part.
                if self.rewritten.insert(old) {
                    self.tree[old] = node;
                    return Ok(old);
                }
            }
            _ => {}
        }
        let id = self.tree.add(node)?;
        self.link(slot, id).map(|()| id)
    }

    /// Gives `node` the name, whatever had it before.
    pub fn link(&mut self, slot: Slot<'_>, node: NodeId) -> Result<()> {
        let clash = || BackhandError::invalid("a directory in the image cannot become a file");
        let (parent, name) = (slot.parent.ok_or_else(clash)?, Name::checked(slot.name())?);
        if self.keep_existing
            && self.tree.get(parent, &name).is_some_and(|old| self.tree.is_directory(&old))
        {
            return Err(clash());
        }
        match &mut self.gathered {
            Some(gathered) => gathered.push((name, node)),
            None => drop(self.tree.entries_mut(parent)?.insert(name, node)),
        }
        Ok(())
    }
}
