//! Holds one operation on one image to its [`Limits`](crate::Limits).

use std::collections::HashMap;

use crate::error::Result;
use crate::image::Image;
use crate::limits::Budget;
use crate::model::{Metadata, Xattr};

/// About how many bytes of fragment blocks an image keeps expanded.
const CACHED_BYTES: u64 = 8 << 20;

pub(super) struct Meter {
    pub output: Budget,
    metadata: Budget,
    /// For fragment blocks that have left the cache. Tiny files that hop between large blocks
    /// would otherwise cost time out of all proportion to their content.
    repeats: Budget,
    block_size: u32,
    loads: u64,
    loaded_at: HashMap<u32, u64>,
}

impl Meter {
    pub fn new(image: &Image<'_>) -> Self {
        Self {
            output: image.output_budget(),
            metadata: image.metadata_budget(),
            repeats: image.output_budget(),
            block_size: image.block_size(),
            loads: 0,
            loaded_at: HashMap::new(),
        }
    }

    /// Pays for reading a file's block list.
    pub fn block_list(&mut self, file: &Metadata) -> Result<()> {
        let count = file.file().map_or(0, |body| body.block_count(self.block_size));
        self.metadata.spend(count.saturating_mul(4))
    }

    /// Pays for a use of a fragment block.
    pub fn fragment(&mut self, number: u32) -> Result<()> {
        let (block_size, latest) =
            (u64::from(self.block_size), self.loaded_at.get(&number).copied());
        if latest.is_some_and(|at| (self.loads - at) * block_size < CACHED_BYTES) {
            return Ok(());
        }
        self.loads += 1;
        self.loaded_at.insert(number, self.loads);
        self.repeats.spend(latest.map_or(0, |_| block_size))
    }

    /// Reads an inode's xattrs, in the order of their names.
    pub fn xattrs(&mut self, image: &Image<'_>, inode: &Metadata) -> Result<Vec<Xattr>> {
        let mut xattrs = image.xattrs_of(inode)?;
        let size: usize = xattrs.iter().map(|it| 8 + it.name.len() + it.value.len()).sum();
        self.metadata.spend(size as u64)?;
        xattrs.sort();
        Ok(xattrs)
    }

    /// Pays for repeating a path, as a hard link does.
    pub fn path(&mut self, path: &[u8]) -> Result<()> {
        self.metadata.spend(path.len() as u64)
    }
}
