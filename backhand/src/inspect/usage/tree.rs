//! What each file and directory costs in the image.

use std::cmp::Reverse;

use crate::error::{BackhandError, Result};
use crate::image::DirEntry;
use crate::model::name;

/// Stands for a node's index where a file is not selected, and so has no node.
pub(super) const UNSELECTED: u32 = u32::MAX;

/// The space that the files and directories of an image take.
///
/// A block that several files share is charged to the first of them. A fragment block is shared
/// out in proportion to the bytes that each file has in it. So the root's
/// [`stored`](UsageEntry::stored) bytes and the three figures here add up to the filesystem's size.
#[derive(Debug, Clone)]
pub struct Usage {
    /// In the order of the walk, so that a directory's content follows it.
    pub(super) nodes: Vec<UsageNode>,
    pub(super) names: Vec<u8>,
    pub(super) metadata: u64,
    pub(super) unselected: u64,
    pub(super) unused: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct UsageNode {
    pub(super) size: u64,
    pub(super) stored: u64,
    name_start: usize,
    pub(super) parent: u32,
    pub(super) descendants: u32,
    pub(super) files: u32,
    name_len: u16,
    is_dir: bool,
}

/// A directory or a regular file of a [`Usage`].
#[derive(Clone, Copy)]
pub struct UsageEntry<'u> {
    usage: &'u Usage,
    index: usize,
}

impl Usage {
    pub(super) fn push(&mut self, entry: &DirEntry, parent: u32) -> Result<u32> {
        let index = u32::try_from(self.nodes.len()).ok().filter(|index| *index != UNSELECTED);
        let limit = BackhandError::LimitExceeded { limit: "max-entries", value: UNSELECTED.into() };
        let is_dir = entry.metadata.is_dir();
        let name_start = self.names.len();
        let name_len = entry.name_len as u16;
        let files = (!is_dir).into();
        self.nodes.push(UsageNode {
            name_start,
            name_len,
            parent,
            files,
            is_dir,
            ..UsageNode::default()
        });
        self.names.extend_from_slice(entry.name_bytes());
        index.ok_or(limit)
    }

    pub(super) fn charge(&mut self, node: u32, bytes: u64) {
        *self.nodes.get_mut(node as usize).map_or(&mut self.unselected, |it| &mut it.stored) +=
            bytes;
    }

    /// The root directory.
    pub fn root(&self) -> UsageEntry<'_> {
        UsageEntry { usage: self, index: 0 }
    }

    /// The bytes of the superblock and the tables.
    pub fn metadata(&self) -> u64 {
        self.metadata
    }

    /// The stored bytes of files that were not selected.
    pub fn unselected(&self) -> u64 {
        self.unselected
    }

    /// The bytes among the data that no file uses, as appending leaves them.
    pub fn unused(&self) -> u64 {
        self.unused
    }

    /// The size of the filesystem.
    pub fn total(&self) -> u64 {
        self.root().stored() + self.metadata + self.unselected + self.unused
    }

    /// The `count` files with the most stored bytes, the largest first.
    pub fn largest(&self, count: usize) -> Vec<UsageEntry<'_>> {
        let entries = (0..self.nodes.len()).map(|index| UsageEntry { usage: self, index });
        let mut files: Vec<_> = entries.filter(|entry| !entry.is_dir()).collect();
        if count < files.len() {
            files.select_nth_unstable_by_key(count, UsageEntry::rank);
            files.truncate(count);
        }
        files.sort_unstable_by_key(UsageEntry::rank);
        files
    }
}

impl<'u> UsageEntry<'u> {
    fn node(&self) -> &'u UsageNode {
        &self.usage.nodes[self.index]
    }

    fn rank(&self) -> (Reverse<u64>, usize) {
        (Reverse(self.stored()), self.index)
    }

    /// The last component of the path; empty for the root.
    pub fn name_bytes(&self) -> &'u [u8] {
        &self.usage.names[self.node().name_start..][..self.node().name_len.into()]
    }

    /// The absolute path as stored.
    pub fn path_bytes(&self) -> Vec<u8> {
        let parent =
            |it: &Self| (it.index > 0).then(|| Self { index: it.node().parent as usize, ..*it });
        let line: Vec<_> = std::iter::successors(Some(*self), parent).collect();
        let mut path = Vec::new();
        line.iter().rev().for_each(|entry| name::push(&mut path, entry.name_bytes()));
        path
    }

    /// Whether this is a directory, whose figures are the sums of all below it.
    pub fn is_dir(&self) -> bool {
        self.node().is_dir
    }

    /// The length of the content, holes included. A later name of a hard link has none.
    pub fn size(&self) -> u64 {
        self.node().size
    }

    /// The bytes that the content takes in the image.
    pub fn stored(&self) -> u64 {
        self.node().stored
    }

    /// The number of names of regular files.
    pub fn files(&self) -> u64 {
        self.node().files.into()
    }

    /// The directories and files in this directory that `keep` accepts, the largest first.
    pub fn children(&self, keep: impl FnMut(&Self) -> bool) -> Vec<Self> {
        let last = self.index + self.node().descendants as usize;
        let at = |index| (index <= last).then_some(Self { index, ..*self });
        let sibling = |it: &Self| at(it.index + it.node().descendants as usize + 1);
        let mut children: Vec<_> =
            std::iter::successors(at(self.index + 1), sibling).filter(keep).collect();
        children.sort_unstable_by_key(Self::rank);
        children
    }

    /// This entry and those up to `max_depth` levels below it: each directory, and then its
    /// [`children`](Self::children). What `keep` rejects is left out with all below it.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let usage = backhand::Image::open(path)?.usage()?;
    /// let top: Vec<_> = usage.root().walk(1, |entry| entry.is_dir()).collect();
    /// assert_eq!(top[0].path_bytes(), b"/");
    /// assert!(top.is_sorted_by(|a, b| a.stored() >= b.stored()));
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn walk(
        self,
        max_depth: usize,
        mut keep: impl FnMut(&Self) -> bool,
    ) -> impl Iterator<Item = Self> {
        let mut pending = vec![(self, 0)];
        std::iter::from_fn(move || {
            let (entry, depth) = pending.pop()?;
            if depth < max_depth {
                pending
                    .extend(entry.children(&mut keep).into_iter().rev().map(|it| (it, depth + 1)));
            }
            Some(entry)
        })
    }
}

impl std::fmt::Debug for UsageEntry<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UsageEntry")
            .field("path", &name::path_of(&self.path_bytes()))
            .field("size", &self.size())
            .field("stored", &self.stored())
            .finish_non_exhaustive()
    }
}
