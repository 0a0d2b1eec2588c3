//! Holds one operation on one image to its [`Limits`](crate::Limits).

use std::collections::HashMap;
use std::sync::Arc;

use super::Image;
use super::spill::FragmentSpill;
use crate::error::Result;
use crate::limits::Budget;
use crate::model::{FileBody, Metadata, Xattr};

/// About how many bytes of fragment blocks an image keeps expanded.
const CACHED_BYTES: u64 = 8 << 20;
/// This many bytes of fragment blocks are not charged, so that a low output limit bounds only content.
const FREE_BYTES: u64 = 64 << 20;

/// What one operation has left of the limits.
#[derive(Debug)]
pub(crate) struct Meter {
    pub output: Budget,
    pub metadata: Budget,
    /// For fragment blocks that are neither cached nor spilled. Tiny files that hop between large blocks
    /// would otherwise cost time out of all proportion to their content.
    fragments: Budget,
    block_size: u32,
    /// How many fragment blocks were decoded, and that count when each was decoded last. They stand in
    /// for the cache, whose real state depends on the timing of threads.
    loads: u64,
    loaded_at: HashMap<u32, u64>,
    spill: Arc<FragmentSpill>,
}

impl Meter {
    pub fn new(image: &Image<'_>) -> Self {
        Self {
            output: image.output_budget(),
            metadata: image.metadata_budget(),
            fragments: image.output_budget(),
            block_size: image.block_size(),
            loads: 0,
            loaded_at: HashMap::new(),
            spill: Arc::clone(&image.0.caches.spill),
        }
    }

    /// Pays for reading a file's block list.
    pub fn block_list(&mut self, file: &Metadata) -> Result<()> {
        let count = file.file().map_or(0, |body| body.block_count(self.block_size));
        self.metadata.spend(count.saturating_mul(4))
    }

    /// Pays for a use of a fragment block.
    pub fn fragment(&mut self, number: u32) -> Result<()> {
        let block_size = u64::from(self.block_size);
        let latest = self.loaded_at.get(&number).copied();
        let is_cached = |at| (self.loads - at) * block_size < CACHED_BYTES;
        // While all blocks can be spilled, decoding them again costs about as much as the content.
        if latest.is_some_and(|at| is_cached(at) || self.spill.can_keep(self.loaded_at.len())) {
            return Ok(());
        }
        self.loads += 1;
        self.loaded_at.insert(number, self.loads);
        self.fragments.spend(if self.loads * block_size > FREE_BYTES { block_size } else { 0 })
    }

    /// Pays for the fragment block that holds a file's end, if any does.
    pub fn tail(&mut self, file: &FileBody) -> Result<()> {
        let tail = file.tail.filter(|_| file.tail_len(self.block_size) > 0);
        tail.map_or(Ok(()), |tail| self.fragment(tail.fragment))
    }

    /// Pays for a file's block list and for its content, holes aside, without decoding it. Damage
    /// is left to whoever does.
    pub fn content(&mut self, image: &Image<'_>, file: &Metadata) -> Result<()> {
        let Some(body) = file.file() else { return Ok(()) };
        self.output.spend(body.tail_len(self.block_size) as u64)?;
        if body.block_count(self.block_size) == 0 {
            return Ok(());
        }
        let pieces = match image.pieces(&file.stored_file()?) {
            Err(error) if error.ends_the_operation() => return Err(error),
            pieces => pieces.into_iter().flat_map(|it| it.without_tail()).flatten(),
        };
        for piece in pieces {
            self.metadata.spend(4)?;
            self.output.spend(if piece.is_hole() { 0 } else { piece.len as u64 })?;
        }
        Ok(())
    }

    /// Reads an inode's xattrs, in the order of their names.
    pub fn xattrs(&mut self, image: &Image<'_>, inode: &Metadata) -> Result<Vec<Xattr>> {
        let mut xattrs = image.xattrs_within(inode, &mut self.metadata)?;
        xattrs.sort();
        Ok(xattrs)
    }
}
