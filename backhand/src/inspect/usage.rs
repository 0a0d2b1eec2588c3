//! What each file and directory costs in the image.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::error::{BackhandError, Result};
use crate::image::{DirEntry, Image, Meter};
use crate::model::{HardLinks, Storage, Tail, name};

/// The owner of what only files outside the selection use.
const NOBODY: u32 = u32::MAX;

/// The space that the files and directories of an image take.
///
/// A block that several files share is charged to the first of them. A fragment block is shared
/// out in proportion to the bytes that each file has in it. So the root's
/// [`stored`](UsageEntry::stored) bytes and the three figures here add up to the filesystem's size.
#[derive(Debug, Clone)]
pub struct Usage {
    /// In the order of the walk, so that a directory's content follows it.
    nodes: Vec<Node>,
    names: Vec<u8>,
    metadata: u64,
    unselected: u64,
    unused: u64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Node {
    size: u64,
    stored: u64,
    name_start: usize,
    parent: u32,
    descendants: u32,
    files: u32,
    name_len: u16,
    is_dir: bool,
}

/// The end of a file. Sorting brings duplicates together, the one to charge first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    fragment: u32,
    offset: u32,
    len: u32,
    node: u32,
}

/// A directory or a regular file of a [`Usage`].
#[derive(Clone, Copy)]
pub struct UsageEntry<'u> {
    usage: &'u Usage,
    index: usize,
}

impl Image<'_> {
    /// Measures the tree from the metadata alone: no data block is decoded.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let usage = backhand::Image::open(path)?.usage()?;
    /// assert_eq!(usage.largest(1)[0].path_bytes(), b"/bin/busybox");
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn usage(&self) -> Result<Usage> {
        self.usage_of(|_| true)
    }

    /// Measures the regular files that `select` accepts.
    pub fn usage_of(&self, mut select: impl FnMut(&DirEntry) -> bool) -> Result<Usage> {
        let mut tally = Tally {
            image: self,
            meter: Meter::new(self),
            usage: Usage {
                nodes: Vec::new(),
                names: Vec::new(),
                metadata: 0,
                unselected: 0,
                unused: 0,
            },
            blocks: HashMap::new(),
            claims: Vec::new(),
            linked: Default::default(),
        };
        let mut parents = Vec::new();
        for entry in self.walk() {
            let entry = entry?;
            parents.truncate(entry.depth);
            let parent = parents.last().copied().unwrap_or(0);
            if entry.metadata.is_dir() {
                parents.push(tally.usage.push(&entry, parent)?);
            } else if entry.metadata.is_file() {
                let node = if select(&entry) { tally.usage.push(&entry, parent)? } else { NOBODY };
                tally.add_file(&entry, node).map_err(|error| error.for_path(entry.path()))?;
            }
        }
        tally.finish()
    }

    /// Where the data blocks begin: after the superblock and the compressor options.
    pub(super) fn data_start(&self) -> Result<u64> {
        let header = self.dialect().superblock_len() as u64;
        if !self.superblock().has(crate::model::flag::OPTIONS) {
            return Ok(header);
        }
        let options = self.metadata_payload(header, "the compressor options")?;
        Ok(options.position + u64::from(options.stored_len))
    }
}

struct Tally<'i, 'a> {
    image: &'i Image<'a>,
    meter: Meter,
    usage: Usage,
    /// By position: a block's stored length, and the node that pays for it.
    blocks: HashMap<u64, (u32, u32)>,
    claims: Vec<Claim>,
    /// The inodes met under a selected name, and those met under another.
    linked: [HardLinks<()>; 2],
}

impl Tally<'_, '_> {
    fn add_file(&mut self, entry: &DirEntry, node: u32) -> Result<()> {
        let inode = &entry.metadata;
        let file = inode.stored_file()?;
        if self.linked[usize::from(node == NOBODY)].is_repeat(inode) {
            return Ok(());
        }
        if let Some(node) = self.usage.nodes.get_mut(node as usize) {
            node.size = inode.len();
        }
        let pieces = self.image.pieces(&file)?;
        self.meter.block_list(inode)?;
        for piece in pieces {
            let piece = piece?;
            match piece.storage {
                Storage::Hole => {}
                Storage::Block(block) => {
                    let (_, payer) =
                        self.blocks.entry(block.position).or_insert((block.stored_len, node));
                    *payer = node.min(*payer);
                }
                Storage::Tail(Tail { fragment, offset }) => {
                    self.claims.push(Claim { fragment, offset, len: piece.len as u32, node });
                }
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Usage> {
        let usage = &mut self.usage;
        self.blocks.into_values().for_each(|(len, node)| usage.charge(node, len.into()));
        self.claims.sort_unstable();
        self.claims.dedup_by_key(|claim| (claim.fragment, claim.offset, claim.len));
        for sharers in self.claims.chunk_by(|a, b| a.fragment == b.fragment) {
            let stored = u128::from(self.image.fragment_block(sharers[0].fragment)?.stored_len);
            let whole: u128 = sharers.iter().map(|claim| u128::from(claim.len)).sum();
            // Rounding the running total makes the shares add up exactly.
            let (mut covered, mut charged) = (0, 0);
            for claim in sharers {
                covered += u128::from(claim.len);
                let due = (stored * covered / whole) as u64;
                usage.charge(claim.node, due - charged);
                charged = due;
            }
        }
        for index in (1..usage.nodes.len()).rev() {
            let child = usage.nodes[index];
            let parent = &mut usage.nodes[child.parent as usize];
            parent.size = parent.size.saturating_add(child.size);
            parent.stored += child.stored;
            parent.files += child.files;
            parent.descendants += child.descendants + 1;
        }
        let superblock = self.image.superblock();
        let data = superblock.inode_table.saturating_sub(self.image.data_start()?);
        usage.metadata = superblock.bytes_used - data;
        usage.unused = data.saturating_sub(usage.root().stored() + usage.unselected);
        Ok(self.usage)
    }
}

impl Usage {
    fn push(&mut self, entry: &DirEntry, parent: u32) -> Result<u32> {
        let index = u32::try_from(self.nodes.len()).ok().filter(|index| *index != NOBODY);
        let limit = BackhandError::LimitExceeded { limit: "max-entries", value: NOBODY.into() };
        let is_dir = entry.metadata.is_dir();
        let (name_start, name_len) = (self.names.len(), entry.name_len as u16);
        let files = (!is_dir).into();
        self.nodes.push(Node { name_start, name_len, parent, files, is_dir, ..Node::default() });
        self.names.extend_from_slice(entry.name_bytes());
        index.ok_or(limit)
    }

    fn charge(&mut self, node: u32, bytes: u64) {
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
    fn node(&self) -> &'u Node {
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
