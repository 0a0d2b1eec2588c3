//! The tree by path. Links on the way to a path resolve inside the tree.

use std::path::PathBuf;

use super::{Change, ChangeKind, EntriesIter, Name, NodeId, NodeKind, Tree, TreeNode};
use crate::error::{BackhandError, Result};
use crate::model::NodeHeader;
use crate::model::name::{self, Namespace};

impl Namespace for Tree<'_> {
    type Node = NodeId;

    fn child(&self, directory: &NodeId, name: &[u8]) -> Result<NodeId> {
        self.get(*directory, name).ok_or(BackhandError::NotFound)
    }

    fn link_target<'n>(&'n self, node: &'n NodeId) -> Option<&'n [u8]> {
        match &self[*node].kind {
            NodeKind::Symlink(target) => Some(target),
            _ => None,
        }
    }

    fn is_directory(&self, node: &NodeId) -> bool {
        self[*node].is_dir()
    }
}

impl<'a> Tree<'a> {
    pub fn find(&self, path: &[u8], follow_last: bool) -> Result<NodeId> {
        let trail = self.resolve(&NodeId::ROOT, path, follow_last)?;
        Ok(trail.last().map_or(NodeId::ROOT, |(_, node)| *node))
    }

    /// An entry that exists, with its absolute path without links.
    pub fn locate(&self, path: &[u8], follow_last: bool) -> Result<(Vec<u8>, NodeId)> {
        let mut found = (b"/".to_vec(), NodeId::ROOT);
        for (name, node) in self.resolve(&NodeId::ROOT, path, follow_last)? {
            name::push(&mut found.0, &name);
            found.1 = node;
        }
        Ok(found)
    }

    /// The absolute form, without links, of a path whose parent exists.
    pub fn place_of(&self, path: &[u8]) -> Result<Vec<u8>> {
        let (_, name) = self.find_parent(path)?;
        let (mut place, _) = self.locate(name::split_last(path).unwrap_or_default().0, true)?;
        name::push(&mut place, name);
        Ok(place)
    }

    /// The directory that `path` lies in, and its last name, which need not exist.
    pub fn find_parent<'p>(&self, path: &'p [u8]) -> Result<(NodeId, &'p [u8])> {
        let is_root = || BackhandError::invalid("the root cannot be added, removed or moved");
        let (parent, name) = name::split_last(path).ok_or_else(is_root)?;
        let parent = self.find(parent, true).map_err(|error| match error {
            BackhandError::NotFound => error.for_entry(parent),
            other => other,
        })?;
        if !self.is_directory(&parent) {
            return Err(BackhandError::NotADirectory);
        }
        Ok((parent, name))
    }

    /// Adds a node at a path that is free.
    pub fn insert(&mut self, path: &[u8], node: TreeNode) -> Result<NodeId> {
        name::split_last(path).ok_or(BackhandError::AlreadyExists)?;
        let (parent, name) = self.find_parent(path)?;
        let node = self.create(parent, name, node)?;
        self.record_addition(path).map(|()| node)
    }

    fn record_addition(&mut self, path: &[u8]) -> Result<()> {
        if self.journal.is_on {
            let change = Change::new(ChangeKind::Added, &self.place_of(path)?, String::new());
            self.journal.changes.push(change);
        }
        Ok(())
    }

    /// Returns the directory at `path`, after making whichever directories are missing.
    pub fn make_dirs(&mut self, path: &[u8], header: NodeHeader) -> Result<NodeId> {
        let mut directory = NodeId::ROOT;
        for name in name::components(path) {
            let end = name.as_ptr().addr() - path.as_ptr().addr() + name.len();
            directory = match self.get(directory, name) {
                Some(child) if self.is_directory(&child) => child,
                None if name != b".." => {
                    let made =
                        self.create(directory, name, TreeNode::new(header, NodeKind::empty_dir()))?;
                    self.record_addition(&path[..end]).map(|()| made)?
                }
                _ => self.find(&path[..end], true)?,
            };
            if !self.is_directory(&directory) {
                return Err(BackhandError::NotADirectory);
            }
        }
        Ok(directory)
    }

    pub fn hard_link(&mut self, node: NodeId, path: &[u8]) -> Result<()> {
        if self.is_directory(&node) {
            return Err(BackhandError::invalid("a directory cannot have a hard link"));
        }
        let (parent, name) = self.find_parent(path)?;
        self.link(parent, name, node)?;
        self.record_addition(path)
    }

    /// Removes a name, and with a directory all that is below it.
    pub fn remove(&mut self, path: &[u8]) -> Result<NodeId> {
        let (parent, name) = self.find_parent(path)?;
        self.find(path, false)?;
        self.unlink(parent, name)
    }

    /// Moves an entry as `rename(2)` does: it may replace a non-directory, or an empty directory if
    /// it is a directory itself.
    pub fn rename(&mut self, from: &[u8], to: &[u8]) -> Result<()> {
        let in_source = |error: BackhandError| error.for_entry(from);
        let (old_parent, old_name) = self.find_parent(from).map_err(in_source)?;
        let node = self.find(from, false).map_err(in_source)?;
        let (new_parent, new_name) = self.find_parent(to)?;
        let new_name = Name::checked(new_name)?;
        if (old_parent, old_name) == (new_parent, &*new_name) {
            return Ok(());
        }
        let way = self.resolve(&NodeId::ROOT, name::split_last(to).unwrap_or_default().0, true)?;
        if way.iter().any(|(_, ancestor)| *ancestor == node) {
            return Err(BackhandError::invalid("a directory cannot be moved into itself"));
        }
        match self
            .get(new_parent, &new_name)
            .map(|old| (self.is_directory(&node), self[old].entries()))
        {
            None | Some((false, None)) => {}
            Some((true, Some(entries))) if entries.is_empty() => {}
            Some((true, None)) => return Err(BackhandError::NotADirectory),
            Some((_, Some(_))) => return Err(BackhandError::AlreadyExists),
        }
        self.unlink(old_parent, old_name)?;
        self.entries_mut(new_parent)?.insert(&new_name, node);
        Ok(())
    }

    /// The entries of `directory` whose names begin with `start`, in order.
    #[cfg_attr(not(feature = "tools"), allow(dead_code, reason = "only scripts have globs"))]
    pub fn children_starting(
        &self,
        directory: NodeId,
        start: &[u8],
    ) -> impl Iterator<Item = (&[u8], NodeId)> {
        let later = self[directory].entries().into_iter().flat_map(|it| it.iter_from(start));
        later.take_while(move |(name, _)| name.starts_with(start))
    }

    /// Every name at and below `start`, whose path is `path`, in path order.
    pub fn walk(&self, start: NodeId, path: &[u8]) -> TreeWalk<'_, 'a> {
        TreeWalk { tree: self, path: path.to_vec(), start: Some(start), stack: Vec::new() }
    }

    /// The first path of a node. It takes a walk, so it is for errors.
    pub fn path_of(&self, wanted: NodeId) -> PathBuf {
        let mut walk = self.walk(NodeId::ROOT, b"/");
        walk.find(|node| *node == wanted);
        name::path_of(walk.path()).into_owned()
    }
}

pub(crate) struct TreeWalk<'t, 'a> {
    tree: &'t Tree<'a>,
    path: Vec<u8>,
    start: Option<NodeId>,
    /// The open directories, each with the length of its path.
    stack: Vec<(EntriesIter<'t>, usize)>,
}

impl TreeWalk<'_, '_> {
    /// The path of the node that was returned last.
    pub fn path(&self) -> &[u8] {
        &self.path
    }

    /// How many directories lead to that node, itself included if it is one.
    pub fn open_directories(&self) -> usize {
        self.stack.len()
    }
}

impl Iterator for TreeWalk<'_, '_> {
    type Item = NodeId;

    fn next(&mut self) -> Option<NodeId> {
        let node = loop {
            if let Some(start) = self.start.take() {
                break start;
            }
            let (entries, path_len) = self.stack.last_mut()?;
            if let Some((name, node)) = entries.next() {
                self.path.truncate(*path_len);
                name::push(&mut self.path, name);
                break node;
            }
            self.stack.pop();
        };
        self.stack
            .extend(self.tree[node].entries().map(|entries| (entries.iter(), self.path.len())));
        Some(node)
    }
}
