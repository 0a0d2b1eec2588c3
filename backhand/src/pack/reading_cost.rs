//! What reading an image will count against the [`Limits`], worked out from its tree.
//!
//! Some limits grow with the size of the image, so the verdict has to wait until that is known.

use super::WriteStats;
use super::inode_order::InodeOrder;
use super::placements::Placements;
use crate::error::Result;
use crate::limits::{self, EFFORT_PER_BYTE, LISTED_ENTRY_COST, Limits, WALKED_ENTRY_COST};
use crate::model::name::Namespace;
use crate::tree::{NodeId, Tree};

#[derive(Default)]
pub(super) struct ReadingCost {
    depth: u64,
    entries: u64,
    /// The metadata limit applies to a walk, and apart from that to its xattrs and block lists.
    walk: u64,
    attachments: u64,
    output: u64,
}

impl ReadingCost {
    pub fn of(tree: &Tree<'_>, order: &InodeOrder, placed: &Placements, block_size: u32) -> Self {
        let mut cost = Self::default();
        let mut walk = tree.walk(NodeId::ROOT, b"/");
        let mut longest_linked: usize = 0;
        while let Some(id) = walk.next() {
            let path = walk.path();
            let name_len = path.len() - memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1);
            let mut len = WALKED_ENTRY_COST + path.len() + LISTED_ENTRY_COST + name_len;
            len += tree.link_target(&id).map_or(0, <[u8]>::len);
            let is_dir = tree.is_directory(&id);
            if !is_dir && order.links(id) > 1 {
                len += longest_linked.saturating_sub(path.len());
                longest_linked = longest_linked.max(path.len());
            }
            cost.walk += len as u64;
            cost.entries += 1;
            cost.depth = cost.depth.max((walk.open_directories() - usize::from(is_dir)) as u64);
            let xattrs = tree.xattr_sets.stored(tree[id].xattrs);
            cost.attachments += xattrs.iter().map(limits::xattr_cost).sum::<u64>();
        }
        for &id in &order.leaves {
            let Some(content) = tree[id].content() else { continue };
            let (file, words) = placed.body_of(id, content, block_size);
            cost.attachments += 4 * words.len() as u64;
            cost.output = cost.output.saturating_add(file.size - file.sparse);
        }
        cost
    }

    /// Fails with the first of `limits` that reading would pass.
    pub fn check(&self, limits: Limits, size: u64, stats: &WriteStats) -> Result<()> {
        // Each block of the tables is charged when it is decoded, and again when it is left.
        let effort = 2 * (stats.inode_bytes + stats.directory_bytes) / EFFORT_PER_BYTE;
        limits.depth().spend(self.depth)?;
        limits.entries().spend(self.entries)?;
        limits.metadata(size).spend((self.walk + effort).max(self.attachments))?;
        limits.output(size).spend(self.output)
    }
}
