//! The members that have been staged so far, seen on top of the image.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::name::{self, Namespace};
use crate::tree::{Name, NodeId, NodeKind, Tree};

/// The names of the image that whiteouts hide, each by its directory and with its path.
pub(super) type HiddenNames = BTreeMap<(NodeId, Name), Vec<u8>>;

/// What has one path, on both sides. With neither, it is a directory that can be made.
#[derive(Clone, Copy)]
pub(super) struct UnionNode {
    pub staged: Option<NodeId>,
    pub old: Option<NodeId>,
}

pub(super) struct Union<'u, 'a> {
    pub tree: &'u Tree<'a>,
    pub staged_root: NodeId,
    pub hidden: &'u HiddenNames,
    /// Whether only the directories count among what is staged.
    pub is_for_whiteouts: bool,
    pub has_met_staged_link: Cell<bool>,
}

impl Union<'_, '_> {
    /// The absolute form of `path` without links, and what is there.
    pub fn locate(&self, path: &[u8], follow_last: bool) -> Result<(Vec<u8>, UnionNode)> {
        let root = UnionNode { staged: Some(self.staged_root), old: Some(NodeId::ROOT) };
        let mut found = (b"/".to_vec(), root);
        for (name, node) in self.resolve(&root, path, follow_last)? {
            name::push(&mut found.0, &name);
            found.1 = node;
        }
        Ok(found)
    }
}

impl Namespace for Union<'_, '_> {
    type Node = UnionNode;

    fn child(&self, directory: &UnionNode, name: &[u8]) -> Result<UnionNode> {
        let staged = directory.staged.and_then(|it| self.tree.get(it, name));
        let old = directory.old.filter(|it| !self.hidden.contains_key(&(*it, Name::new(name))));
        Ok(UnionNode {
            staged: staged.filter(|it| !self.is_for_whiteouts || self.tree[*it].is_dir()),
            old: old.and_then(|it| self.tree.get(it, name)),
        })
    }

    fn link_target<'n>(&'n self, node: &'n UnionNode) -> Option<&'n [u8]> {
        let NodeKind::Symlink(target) = &self.tree[node.staged.or(node.old)?].kind else {
            return None;
        };
        self.has_met_staged_link.update(|has| has || node.staged.is_some());
        Some(target)
    }

    /// Whether a directory may replace a file of the image is for the merge to say.
    fn is_directory(&self, node: &UnionNode) -> bool {
        node.staged.is_none_or(|it| self.tree[it].is_dir())
    }
}
