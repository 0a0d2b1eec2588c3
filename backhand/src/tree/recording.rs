//! Changing a tree so that its journal tells of it.

use std::collections::HashSet;

use super::{Attributes, Change, ChangeKind, NodeId, Tree};
use crate::escape::escape_path;
use crate::model::name;

/// Each `path` is absolute and without links.
impl Tree<'_> {
    pub fn record(&mut self, kind: ChangeKind, path: &[u8], detail: String) {
        if self.journal.is_on {
            self.journal.changes.push(Change::new(kind, path, detail));
        }
    }

    /// Records the addition or removal of `node` and all that is below it.
    pub fn record_subtree(&mut self, kind: ChangeKind, path: &[u8], node: NodeId) {
        if self.journal.is_on {
            let entries = self.walk(node, b"").count() as u64;
            let detail = if entries > 1 { format!("{entries} entries") } else { String::new() };
            let mut change = Change::new(kind, path, detail);
            change.entries = entries;
            self.journal.changes.push(change);
        }
    }

    /// Records a change that all names of `node` see.
    pub(super) fn record_inode(
        &mut self,
        node: NodeId,
        kind: ChangeKind,
        path: &[u8],
        detail: String,
    ) {
        if !self.journal.is_on {
            return;
        }
        let change = Change::new(kind, path, detail);
        // New content says more than a new mode.
        let is_news =
            kind == ChangeKind::Replaced || !self.journal.changed_inodes.contains_key(&node);
        if is_news && !self[node].is_dir() {
            self.journal.changed_inodes.insert(node, change.clone());
        }
        self.journal.changes.push(change);
    }

    pub fn set_attributes(&mut self, node: NodeId, path: &[u8], new: Attributes) {
        let old = Attributes::of(&self[node]);
        new.apply(&mut self[node]);
        if self.journal.is_on && old != new {
            self.record_inode(node, ChangeKind::Changed, path, old.difference(new));
        }
    }

    /// Whether one of the journal's changes from number `first` on may have given `node` new content.
    #[cfg(feature = "tools")]
    pub fn has_changed_since(&self, node: NodeId, first: usize) -> bool {
        let Some(latest) = self.journal.changed_inodes.get(&node) else { return false };
        self.journal.changes.get(first..).is_none_or(|later| later.contains(latest))
    }

    /// The other hard links of what was changed, which no operation named and which have changed all
    /// the same. Finding them takes a walk of the tree.
    pub fn changes_through_links(&self) -> Vec<Change> {
        if self.journal.changed_inodes.is_empty() {
            return Vec::new();
        }
        let listed: HashSet<_> =
            self.journal.changes.iter().map(|it| (it.path(), it.kind())).collect();
        // The line that adds or moves a name covers it.
        let is_new = |kind| matches!(kind, ChangeKind::Added | ChangeKind::Moved);
        let mut found = Vec::new();
        let mut walk = self.walk(NodeId::ROOT, b"/");
        while let Some(node) = walk.next() {
            let Some(change) = self.journal.changed_inodes.get(&node) else { continue };
            let path = name::path_of(walk.path());
            let mut kinds =
                ChangeKind::ALL.iter().filter(|kind| listed.contains(&(&*path, **kind)));
            if !kinds.any(|kind| is_new(*kind) || *kind == change.kind()) {
                let detail = format!("a hard link to {}", escape_path(change.path()));
                found.push(Change::new(change.kind(), walk.path(), detail));
            }
        }
        found
    }
}
