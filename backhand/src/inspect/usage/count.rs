//! Shares the stored bytes of an image out among its files.

use std::collections::HashMap;

use super::tree::{UNSELECTED, Usage};
use crate::error::Result;
use crate::image::{DirEntry, Image, Meter};
use crate::model::{HardLinks, Storage, Tail};

/// The part of a fragment block that a file uses. Sorting brings duplicates together, with the
/// earliest file, which is charged for them, in front.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TailClaim {
    fragment: u32,
    offset: u32,
    len: u32,
    node: u32,
}

impl Image<'_> {
    /// Measures the tree from the metadata alone: no data block is decoded.
    ///
    /// # Errors
    ///
    /// If the metadata is damaged or passes a [limit](crate::Limits).
    ///
    /// # Examples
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
    ///
    /// # Errors
    ///
    /// As [`usage`](Self::usage).
    pub fn usage_of(&self, mut select: impl FnMut(&DirEntry) -> bool) -> Result<Usage> {
        let _span = tracing::debug_span!("usage").entered();
        let mut counter = UsageCounter {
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
                parents.push(counter.usage.push(&entry, parent)?);
            } else if entry.metadata.is_file() {
                let node =
                    if select(&entry) { counter.usage.push(&entry, parent)? } else { UNSELECTED };
                counter.add_file(&entry, node).map_err(|error| error.for_path(entry.path()))?;
            }
        }
        counter.finish()
    }
}

struct UsageCounter<'i, 'a> {
    image: &'i Image<'a>,
    meter: Meter,
    usage: Usage,
    /// By position: a block's stored length, and the node that pays for it.
    blocks: HashMap<u64, (u32, u32)>,
    claims: Vec<TailClaim>,
    /// The inodes met under a selected name, and those met under another.
    linked: [HardLinks<()>; 2],
}

impl UsageCounter<'_, '_> {
    fn add_file(&mut self, entry: &DirEntry, node: u32) -> Result<()> {
        let inode = &entry.metadata;
        let file = inode.stored_file()?;
        if self.linked[usize::from(node == UNSELECTED)].is_repeat(inode) {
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
                    self.claims.push(TailClaim { fragment, offset, len: piece.len as u32, node });
                }
            }
        }
        Ok(())
    }

    /// Charges the blocks and fragment blocks to their files, and sums the files up by directory.
    fn finish(mut self) -> Result<Usage> {
        let usage = &mut self.usage;
        self.blocks.into_values().for_each(|(len, node)| usage.charge(node, len.into()));
        self.claims.sort_unstable();
        self.claims.dedup_by_key(|claim| (claim.fragment, claim.offset, claim.len));
        for sharers in self.claims.chunk_by(|a, b| a.fragment == b.fragment) {
            let stored = u128::from(self.image.fragment_block(sharers[0].fragment)?.stored_len);
            let whole: u128 = sharers.iter().map(|claim| u128::from(claim.len)).sum();
            // Rounding the running total makes the shares add up exactly.
            let mut covered = 0;
            let mut charged = 0;
            for claim in sharers {
                covered += u128::from(claim.len);
                let due = (stored * covered / whole) as u64;
                usage.charge(claim.node, due - charged);
                charged = due;
            }
        }
        // Children follow their parent, so going backwards completes each before it is added.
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
