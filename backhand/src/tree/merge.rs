//! Merges a detached subtree into the tree, under a [`MergePolicy`]. Every kind of merge goes through here.
//!
//! Directories are merged first. All other entries wait until then, so that their content can be
//! compared in parallel. Old inodes stay wherever they can, and with them their stored blocks and
//! their hard links from elsewhere.

use std::collections::{HashMap, HashSet};

use super::compare::are_equal;
use super::merge_policy::Resolution;
use super::{Attributes, ChangeKind, MergePolicy, Name, NodeId, NodeKind, Tree, TreeNode};
use crate::error::{BackhandError, Result};
use crate::model::{FileType, name};
use crate::parallel::Parallelism;

/// Hard links hold across all that one merger merges.
pub(crate) struct Merger<'m, 'a> {
    pub tree: &'m mut Tree<'a>,
    policy: MergePolicy<'m>,
    parallelism: &'m Parallelism,
    /// The directories of the tree that take part, each with its path.
    directories: Vec<(NodeId, Vec<u8>)>,
    /// A directory of the source, an index into `directories`, and whether that one is new.
    pending: Vec<(NodeId, usize, bool)>,
    leaves: Vec<PendingLeaf>,
    /// What each inode of the source has become: several, where its names differ in the tree.
    results: HashMap<NodeId, Vec<NodeId>>,
    /// The old inodes whose content is settled.
    claimed: HashSet<NodeId>,
}

/// A name that is not a directory in the source.
struct PendingLeaf {
    /// An index into [`Merger::directories`].
    directory: usize,
    name: Name,
    source: NodeId,
    old: Option<(NodeId, Attributes)>,
    /// Whether its parent's change covers it.
    is_reported: bool,
}

impl<'m, 'a> Merger<'m, 'a> {
    pub fn new(
        tree: &'m mut Tree<'a>,
        policy: MergePolicy<'m>,
        parallelism: &'m Parallelism,
    ) -> Self {
        let linked = policy.archive().into_iter().flat_map(|archive| &archive.linked).copied();
        Self {
            directories: Vec::new(),
            pending: Vec::new(),
            leaves: Vec::new(),
            results: linked.clone().map(|node| (node, vec![node])).collect(),
            claimed: linked.collect(),
            tree,
            policy,
            parallelism,
        }
    }

    /// Merges `source` at `path`, which is absolute and whose parent exists.
    pub fn merge(&mut self, source: NodeId, path: &[u8]) -> Result<()> {
        let parent = (path != b"/").then(|| self.tree.find_parent(path)).transpose()?;
        self.merge_into(parent.map(|(parent, _)| parent), source, path)
    }

    /// As [`merge`](Self::merge), for a caller who knows the `parent` of `path`. The root has none.
    pub fn merge_into(
        &mut self,
        parent: Option<NodeId>,
        source: NodeId,
        path: &[u8],
    ) -> Result<()> {
        let first_change = self.tree.journal.changes.len();
        self.directories.clear();
        self.begin(parent, source, path)?;
        while let Some((source, directory, is_new)) = self.pending.pop() {
            self.merge_directory(source, directory, is_new)?;
        }
        self.settle_leaves()?;
        self.tree.journal.changes[first_change..]
            .sort_by(|one, other| one.path().cmp(other.path()));
        Ok(())
    }

    /// As [`merge_into`](Self::merge_into), for another name of a node that is in the tree already.
    pub fn link(&mut self, parent: Option<NodeId>, node: NodeId, path: &[u8]) -> Result<()> {
        if !self.adopts_subtrees() {
            self.results.insert(node, vec![node]);
        }
        self.merge_into(parent, node, path)
    }

    fn begin(&mut self, parent: Option<NodeId>, source: NodeId, path: &[u8]) -> Result<()> {
        let (parent_path, name) = name::split_last(path).unwrap_or_default();
        let old = parent.map_or(Some(NodeId::ROOT), |parent| self.tree.get(parent, name));
        let old_type = old.map(|old| self.tree[old].kind.file_type());
        let new_type = self.tree[source].kind.file_type();
        let is_import = matches!(self.policy, MergePolicy::Overwrite | MergePolicy::KeepAttributes);
        match (parent, old.zip(old_type)) {
            (_, Some((old, FileType::Dir))) if new_type == FileType::Dir => {
                // The mode of a source directory, such as a temporary one, is not meant for `/`.
                if !matches!(self.policy, MergePolicy::Sync) {
                    self.update_directory(old, source, path);
                }
                self.enter(source, old, path, false);
                Ok(())
            }
            (Some(parent), _) if is_import || old_type.is_none_or(|it| it == new_type) => {
                self.directories.push((parent, parent_path.to_vec()));
                self.merge_entry(0, Name::checked(name)?, source, false)
            }
            (_, None | Some((_, FileType::Dir))) if !is_import => {
                let clash = self.policy.clash(FileType::Dir, new_type);
                Err(BackhandError::invalid(format!(
                    "{clash}; a path that ends in / puts a file into it"
                )))
            }
            _ => Err(self.policy.clash(old_type.unwrap_or(FileType::Dir), new_type)),
        }
    }

    fn path(&self, directory: usize, name: &[u8]) -> Vec<u8> {
        let mut path = self.directories[directory].1.clone();
        name::push(&mut path, name);
        path
    }

    fn enter(&mut self, source: NodeId, directory: NodeId, path: &[u8], is_new: bool) {
        self.pending.push((source, self.directories.len(), is_new));
        self.directories.push((directory, path.to_vec()));
    }

    /// Whether new entries can be adopted with all that is below them, without a look at each.
    fn adopts_subtrees(&self) -> bool {
        matches!(self.policy, MergePolicy::Overwrite) && !self.tree.journal.is_on
    }

    fn merge_directory(&mut self, source: NodeId, directory: usize, is_new: bool) -> Result<()> {
        self.tree.cancellation.check()?;
        let entries = std::mem::take(self.tree.entries_mut(source)?);
        let adopts = self.adopts_subtrees();
        let present = self.tree.entries_mut(self.directories[directory].0)?;
        if adopts && present.is_empty() {
            *present = entries;
            return Ok(());
        }
        if self.policy.mirrors() {
            let surplus: Vec<_> = present.names().filter(|it| !entries.contains(it)).collect();
            surplus.iter().try_for_each(|name| self.remove(directory, name))?;
        }
        entries.iter().try_for_each(|(name, source)| {
            let merged = self.merge_entry(directory, Name::new(name), source, is_new);
            merged.map_err(|error| error.for_entry(&self.path(directory, name)))
        })
    }

    fn remove(&mut self, directory: usize, name: &[u8]) -> Result<()> {
        let node = self.tree.unlink(self.directories[directory].0, name)?;
        self.tree.record_subtree(ChangeKind::Removed, &self.path(directory, name), node);
        Ok(())
    }

    fn merge_entry(
        &mut self,
        directory: usize,
        name: Name,
        source: NodeId,
        is_reported: bool,
    ) -> Result<()> {
        let parent = self.directories[directory].0;
        let new_type = self.tree[source].kind.file_type();
        let mut old = self.tree.get(parent, &name);
        let old_type = old.map(|old| self.tree[old].kind.file_type());
        match old_type.map(|old_type| self.policy.resolve(old_type, new_type)).transpose()? {
            Some(Resolution::FollowLink) => {
                let (path, target) = self.tree.locate(&self.path(directory, &name), true)?;
                if !self.tree[target].is_dir() {
                    return Err(self.policy.clash(FileType::Symlink, new_type));
                }
                self.enter(source, target, &path, false);
                return Ok(());
            }
            Some(Resolution::Replace) => {
                self.remove(directory, &name)?;
                old = None;
            }
            Some(Resolution::Update) | None => {}
        }
        if old.is_none() && self.adopts_subtrees() {
            self.tree.entries_mut(parent)?.insert(&name, source);
            return Ok(());
        }
        if new_type != FileType::Dir {
            let old = old.map(|old| (old, Attributes::of(&self.tree[old])));
            self.leaves.push(PendingLeaf { directory, name, source, old, is_reported });
            return Ok(());
        }

        let path = self.path(directory, &name);
        if let Some(old) = old {
            self.update_directory(old, source, &path);
            self.enter(source, old, &path, false);
            return Ok(());
        }
        if !is_reported {
            self.tree.record_subtree(ChangeKind::Added, &path, source);
        }
        let empty = TreeNode { kind: NodeKind::empty_dir(), ..self.tree[source] };
        let made = self.tree.create(parent, &name, empty)?;
        self.enter(source, made, &path, true);
        Ok(())
    }

    fn update_directory(&mut self, old: NodeId, source: NodeId, path: &[u8]) {
        let wanted =
            self.policy.attributes(self.tree, Attributes::of(&self.tree[old]), source, true);
        self.tree.set_attributes(old, path, wanted);
    }

    fn settle_leaves(&mut self) -> Result<()> {
        if self.leaves.is_empty() {
            return Ok(());
        }
        let leaves = std::mem::take(&mut self.leaves);
        self.refuse_collisions(&leaves)?;
        let (existing, new): (Vec<_>, Vec<_>) = leaves.into_iter().partition(|it| it.old.is_some());
        let pairs: Vec<_> = existing.iter().filter_map(|it| Some((it.old?.0, it.source))).collect();
        let equal = match self.policy {
            MergePolicy::KeepAttributes => vec![false; pairs.len()],
            _ if pairs.is_empty() => Vec::new(),
            _ => are_equal(self.tree, self.parallelism, &pairs)?,
        };
        if matches!(self.policy, MergePolicy::Layer(_)) {
            self.spare_other_names(&pairs, &equal);
        }
        // Unchanged names have the first claim on an inode that several share.
        for is_equal in [true, false] {
            for (leaf, _) in existing.iter().zip(&equal).filter(|(_, it)| **it == is_equal) {
                self.settle(leaf, is_equal)?;
            }
        }
        new.iter().try_for_each(|leaf| self.settle(leaf, false))
    }

    /// Keeps each old inode of `pairs` as it is, if it has a name that the source does not replace.
    fn spare_other_names(&mut self, pairs: &[(NodeId, NodeId)], equal: &[bool]) {
        // Finding other names takes a walk of the tree. An inode whose names all change can be kept
        // whether or not it has any.
        let may_stay = |&(&(old, source), &is_equal): &(&(NodeId, NodeId), &bool)| {
            is_equal && self.tree[old].header == self.tree[source].header
        };
        let mut replaced_names: HashMap<NodeId, usize> =
            pairs.iter().zip(equal).filter(may_stay).map(|((old, _), _)| (*old, 0)).collect();
        for (old, _) in pairs {
            match replaced_names.get_mut(old) {
                Some(count) => *count += 1,
                None => drop(self.claimed.insert(*old)),
            }
        }
        if replaced_names.is_empty() {
            return;
        }
        for node in self.tree.walk(NodeId::ROOT, b"/") {
            match replaced_names.get_mut(&node) {
                Some(0) => drop(self.claimed.insert(node)),
                Some(count) => *count -= 1,
                None => {}
            }
        }
    }

    /// Through a link, two directories of the source can lead to one of the image.
    fn refuse_collisions(&self, leaves: &[PendingLeaf]) -> Result<()> {
        let mut entered = HashSet::new();
        let twice: HashSet<_> =
            self.directories.iter().map(|it| it.0).filter(|it| !entered.insert(*it)).collect();
        let mut taken = HashSet::new();
        for leaf in leaves.iter().filter(|it| twice.contains(&self.directories[it.directory].0)) {
            let parent = self.directories[leaf.directory].0;
            let present = self.tree.get(parent, &leaf.name);
            // In an import the later of two files wins, as in an archive.
            let is_repeat = !taken.insert((parent, &leaf.name[..]));
            if is_repeat && !matches!(self.policy, MergePolicy::KeepAttributes)
                || present != leaf.old.map(|it| it.0)
            {
                let fault = BackhandError::invalid("two entries of the source lead here");
                return Err(fault.for_entry(&self.path(leaf.directory, &leaf.name)));
            }
        }
        Ok(())
    }

    fn settle(&mut self, leaf: &PendingLeaf, is_equal: bool) -> Result<()> {
        let (node, change) = match leaf.old {
            Some((old, was)) => self.update(leaf.source, old, was, is_equal)?,
            None => {
                let node = self.results.entry(leaf.source).or_insert_with(|| vec![leaf.source])[0];
                (node, (!leaf.is_reported).then(|| (ChangeKind::Added, String::new())))
            }
        };
        let entries = self.tree.entries_mut(self.directories[leaf.directory].0)?;
        entries.insert(&leaf.name, node);
        if let Some((kind, detail)) = change {
            let path = self.path(leaf.directory, &leaf.name);
            match leaf.old {
                Some((old, _)) if old == node => self.tree.record_inode(node, kind, &path, detail),
                _ => self.tree.record(kind, &path, detail),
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
        let wanted = self.policy.attributes(self.tree, was, source, is_equal);
        let is_exact = matches!(self.policy, MergePolicy::Exact(_) | MergePolicy::Layer(_));
        let tree = &mut *self.tree;
        let keeps_all_links =
            matches!(self.policy, MergePolicy::KeepAttributes) || self.policy.archive().is_some();
        let suits = |node: NodeId| Attributes::of(&tree[node]).with_time(0) == wanted.with_time(0);
        let results = self.results.entry(source).or_default();
        // Names that are linked in the source stay linked, unless that would cost one its owner or xattrs.
        let node = match results.iter().copied().find(|linked| keeps_all_links || suits(*linked)) {
            Some(linked) => linked,
            _ if self.claimed.insert(old) => {
                if !is_equal {
                    tree[old].kind = tree[source].kind.clone();
                }
                wanted.apply(&mut tree[old]);
                old
            }
            // A plain `cp` parts hard links without meaning to, so equal names stay one inode.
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
