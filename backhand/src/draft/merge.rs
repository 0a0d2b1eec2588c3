//! Bringing a tree that has no name yet into the image.
//!
//! Inodes of the image stay wherever they can, so that their stored blocks and their hard links
//! from elsewhere do too.

use std::collections::{HashMap, HashSet};

use super::change::{Attributes, Change, ChangeKind};
use super::{Editor, compare};
use crate::error::{BackhandError, Result};
use crate::model::{FileType, name};
use crate::tree::{Name, NodeId, NodeKind};

#[derive(Clone, Copy)]
pub(crate) enum Policy<'p> {
    /// Directories merge; any other name must be free.
    Add,
    /// Content changes; the attributes of what exists stay.
    Put,
    /// As `Put`, but modes and types change too, and what the source lacks is removed.
    Sync,
    /// The source wins in everything. Changed content gets the time in this map, unless the source
    /// asks for a new one.
    Exact(&'p HashMap<NodeId, u32>),
}

/// A name that is not a directory in the source.
struct Leaf {
    /// An index into [`Merge::directories`].
    directory: usize,
    name: Name,
    source: NodeId,
    old: Option<(NodeId, Attributes)>,
    /// Whether its parent's change covers it.
    is_reported: bool,
}

struct Merge<'m, 'a> {
    editor: &'m mut Editor<'a>,
    policy: Policy<'m>,
    /// The directories of the image that take part, each with its path.
    directories: Vec<(NodeId, Vec<u8>)>,
    /// A directory of the source, an index into `directories`, and whether that one is new.
    pending: Vec<(NodeId, usize, bool)>,
    leaves: Vec<Leaf>,
    /// What each inode of the source has become: several, where its names differ in the image.
    results: HashMap<NodeId, Vec<NodeId>>,
    /// The old inodes whose content is settled.
    claimed: HashSet<NodeId>,
}

impl Editor<'_> {
    /// `path` is absolute and without links, and its parent exists.
    pub(crate) fn merge(&mut self, source: NodeId, path: &[u8], policy: Policy<'_>) -> Result<()> {
        let first_change = self.changes.len();
        let mut merge = Merge {
            editor: self,
            policy,
            directories: Vec::new(),
            pending: Vec::new(),
            leaves: Vec::new(),
            results: HashMap::new(),
            claimed: HashSet::new(),
        };
        merge.begin(source, path)?;
        while let Some((source, directory, is_new)) = merge.pending.pop() {
            merge.merge_directory(source, directory, is_new)?;
        }
        merge.settle_leaves()?;
        self.changes[first_change..].sort_by(|one, other| one.path().cmp(other.path()));
        Ok(())
    }
}

fn clash(old: FileType, new: FileType) -> BackhandError {
    let advice = match (old, new) {
        (FileType::Dir, _) => "; a path that ends in / puts a file into it",
        // Naming its target instead would, for a link to busybox, replace every applet.
        (FileType::Symlink, FileType::File) => " unless the link is removed first",
        _ => "",
    };
    BackhandError::invalid(format!("a {} cannot replace this {}{advice}", new.name(), old.name()))
}

impl Merge<'_, '_> {
    fn mirrors(&self) -> bool {
        matches!(self.policy, Policy::Sync | Policy::Exact(_))
    }

    fn path(&self, directory: usize, name: &[u8]) -> Vec<u8> {
        let mut path = self.directories[directory].1.clone();
        name::push(&mut path, name);
        path
    }

    fn begin(&mut self, source: NodeId, path: &[u8]) -> Result<()> {
        let tree = &self.editor.writer.tree;
        let new_type = tree[source].kind.file_type();
        match tree.find(path, false).map(|old| (old, tree[old].kind.file_type())) {
            Ok((_, old_type)) if old_type != new_type => Err(clash(old_type, new_type)),
            Ok((old, FileType::Dir)) => {
                // The mode of a source directory, such as a temporary one, is not meant for `/`.
                if matches!(self.policy, Policy::Exact(_)) {
                    self.update_directory(old, source, path);
                }
                self.enter(source, old, path.to_vec(), false);
                Ok(())
            }
            _ => {
                let (parent, name) = tree.find_parent(path)?;
                self.directories.push((parent, path[..path.len() - name.len()].to_vec()));
                self.merge_entry(0, Name::checked(name)?, source, false)
            }
        }
    }

    fn enter(&mut self, source: NodeId, directory: NodeId, path: Vec<u8>, is_new: bool) {
        self.pending.push((source, self.directories.len(), is_new));
        self.directories.push((directory, path));
    }

    fn merge_directory(&mut self, source: NodeId, directory: usize, is_new: bool) -> Result<()> {
        let entries = std::mem::take(self.editor.writer.tree.entries_mut(source)?);
        if self.mirrors() {
            let present = self.editor.writer.tree[self.directories[directory].0].entries();
            let names = present.into_iter().flat_map(|present| present.keys());
            let surplus: Vec<_> = names.filter(|it| !entries.contains_key(*it)).cloned().collect();
            surplus.iter().try_for_each(|name| self.remove(directory, name))?;
        }
        entries.into_iter().try_for_each(|(name, source)| {
            let merged = self.merge_entry(directory, name.clone(), source, is_new);
            merged.map_err(|error| error.for_entry(&self.path(directory, &name)))
        })
    }

    fn remove(&mut self, directory: usize, name: &[u8]) -> Result<()> {
        let node = self.editor.writer.tree.unlink(self.directories[directory].0, name)?;
        self.editor.record_tree(ChangeKind::Removed, &self.path(directory, name), node);
        Ok(())
    }

    fn merge_entry(
        &mut self,
        directory: usize,
        name: Name,
        source: NodeId,
        is_reported: bool,
    ) -> Result<()> {
        let (tree, parent) = (&self.editor.writer.tree, self.directories[directory].0);
        let new_type = tree[source].kind.file_type();
        let mut old = tree.get(parent, &name);
        match old.map(|old| tree[old].kind.file_type()) {
            None => {}
            Some(FileType::Dir) if new_type == FileType::Dir => {}
            // An overlay's `lib/` goes where the image's `lib -> usr/lib` leads.
            Some(FileType::Symlink) if new_type == FileType::Dir && !self.mirrors() => {
                let (path, target) = self.editor.locate(&self.path(directory, &name), true)?;
                tree[target].entries().ok_or_else(|| clash(FileType::Symlink, new_type))?;
                self.enter(source, target, path, false);
                return Ok(());
            }
            Some(_) if matches!(self.policy, Policy::Add) => {
                return Err(BackhandError::AlreadyExists);
            }
            Some(old_type) if old_type == new_type => {}
            Some(old_type) if !self.mirrors() => return Err(clash(old_type, new_type)),
            Some(_) => {
                self.remove(directory, &name)?;
                old = None;
            }
        }
        let tree = &self.editor.writer.tree;
        if new_type != FileType::Dir {
            let old = old.map(|old| (old, Attributes::of(&tree[old])));
            self.leaves.push(Leaf { directory, name, source, old, is_reported });
            return Ok(());
        }
        let path = self.path(directory, &name);
        if let Some(old) = old {
            self.update_directory(old, source, &path);
            self.enter(source, old, path, false);
            return Ok(());
        }
        if !is_reported {
            self.editor.record_tree(ChangeKind::Added, &path, source);
        }
        let tree = &mut self.editor.writer.tree;
        let mut node = crate::tree::TreeNode::new(tree[source].header, NodeKind::empty_dir());
        node.xattrs = tree[source].xattrs;
        let made = tree.create(parent, &name, node)?;
        self.enter(source, made, path, true);
        Ok(())
    }

    fn update_directory(&mut self, old: NodeId, source: NodeId, path: &[u8]) {
        let wanted = self.attributes(Attributes::of(&self.editor.writer.tree[old]), source, true);
        self.editor.set_attributes(old, path, wanted);
    }

    /// What a name that had `old` gets.
    fn attributes(&mut self, old: Attributes, source: NodeId, is_equal: bool) -> Attributes {
        let tree = &mut self.editor.writer.tree;
        let mut new = Attributes::of(&tree[source]);
        if matches!(self.policy, Policy::Exact(_)) && new.xattrs != old.xattrs {
            // No source can name the xattrs of unknown namespaces, so those stay.
            let visible = tree.xattr_sets.get(new.xattrs).to_vec();
            new.xattrs = tree.xattr_sets.replaced(old.xattrs, visible);
        }
        let node = &tree[source];
        let mut kept = if is_equal { old } else { old.with_time(new.header.mtime) };
        match self.policy {
            Policy::Exact(times) if !is_equal && new.header.mtime == old.header.mtime => {
                times.get(&source).map_or(new, |time| new.with_time(*time))
            }
            Policy::Exact(_) => new,
            Policy::Sync if node.kind.file_type() != FileType::Symlink => {
                // An ordinary user's copy of a file has lost its setuid bit, not given it up.
                let (was, is) = (old.header.permissions, new.header.permissions);
                kept.header.permissions = if (was ^ is) & 0o777 == 0 { was | is } else { is };
                kept
            }
            _ => kept,
        }
    }

    fn settle_leaves(&mut self) -> Result<()> {
        let leaves = std::mem::take(&mut self.leaves);
        self.refuse_collisions(&leaves)?;
        let (existing, new): (Vec<_>, Vec<_>) = leaves.into_iter().partition(|it| it.old.is_some());
        let pairs: Vec<_> = existing.iter().filter_map(|it| Some((it.old?.0, it.source))).collect();
        let writer = &self.editor.writer;
        let equal = compare::are_equal(&writer.tree, &writer.settings.parallelism, &pairs)?;
        // Unchanged names have the first claim on an inode that several share.
        for is_equal in [true, false] {
            for (leaf, _) in existing.iter().zip(&equal).filter(|(_, it)| **it == is_equal) {
                self.settle(leaf, is_equal)?;
            }
        }
        new.iter().try_for_each(|leaf| self.settle(leaf, false))
    }

    /// Through a link, two directories of the source can lead to one of the image.
    fn refuse_collisions(&self, leaves: &[Leaf]) -> Result<()> {
        let mut entered = HashSet::new();
        let twice: HashSet<_> =
            self.directories.iter().map(|it| it.0).filter(|it| !entered.insert(*it)).collect();
        let mut taken = HashSet::new();
        for leaf in leaves.iter().filter(|it| twice.contains(&self.directories[it.directory].0)) {
            let parent = self.directories[leaf.directory].0;
            let present = self.editor.writer.tree.get(parent, &leaf.name);
            if !taken.insert((parent, &leaf.name[..])) || present != leaf.old.map(|it| it.0) {
                let fault = BackhandError::invalid("two entries of the source lead here");
                return Err(fault.for_entry(&self.path(leaf.directory, &leaf.name)));
            }
        }
        Ok(())
    }

    fn settle(&mut self, leaf: &Leaf, is_equal: bool) -> Result<()> {
        let (node, change) = match leaf.old {
            Some((old, was)) => self.update(leaf.source, old, was, is_equal)?,
            None => {
                let node = self.results.entry(leaf.source).or_insert_with(|| vec![leaf.source])[0];
                (node, (!leaf.is_reported).then(|| (ChangeKind::Added, String::new())))
            }
        };
        let entries = self.editor.writer.tree.entries_mut(self.directories[leaf.directory].0)?;
        entries.insert(leaf.name.clone(), node);
        if let Some((kind, detail)) = change {
            let change = Change::new(kind, &self.path(leaf.directory, &leaf.name), detail);
            match leaf.old {
                Some((old, _)) if old == node => self.editor.record_inode(node, change),
                _ => self.editor.changes.push(change),
            }
        }
        Ok(())
    }

    /// The inode for a name that exists, and how it differs from the old one.
    fn update(
        &mut self,
        source: NodeId,
        old: NodeId,
        was: Attributes,
        is_equal: bool,
    ) -> Result<(NodeId, Option<(ChangeKind, String)>)> {
        let wanted = self.attributes(was, source, is_equal);
        let is_exact = matches!(self.policy, Policy::Exact(_));
        let tree = &mut self.editor.writer.tree;
        let suits = |node: NodeId| Attributes::of(&tree[node]).with_time(0) == wanted.with_time(0);
        let results = self.results.entry(source).or_default();
        // A link on the host must not cost an entry its owner or its xattrs.
        let node = match results.iter().copied().find(|linked| suits(*linked)) {
            Some(linked) => linked,
            _ if self.claimed.insert(old) => {
                if !is_equal {
                    tree[old].kind = tree[source].kind.clone();
                }
                wanted.apply(&mut tree[old]);
                old
            }
            // A copy of a tree loses its links without meaning to.
            _ if is_equal && !is_exact && suits(old) => old,
            _ => {
                let mut copy = tree[if is_equal { old } else { source }].clone();
                wanted.apply(&mut copy);
                tree.add(copy)?
            }
        };
        if !results.contains(&node) {
            results.push(node);
        }
        let detail =
            was.difference(if is_equal { wanted } else { wanted.with_time(was.header.mtime) });
        let change = match (is_equal, detail.is_empty()) {
            (false, _) => Some((ChangeKind::Replaced, detail)),
            (true, false) => Some((ChangeKind::Changed, detail)),
            (true, true) => (node != old).then(|| (ChangeKind::Changed, "hard links".into())),
        };
        Ok((node, change))
    }
}
