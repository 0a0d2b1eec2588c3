//! The bytes of one filesystem, and reading its tables in few requests.

use std::sync::Arc;

use crate::cache::Cache;
use crate::cancel::Cancellation;
use crate::error::{BackhandError, Damage, Result};
use crate::model::SuperBlock;
use crate::source::{Region, read_exact_at};

/// A lookup moves through about this many places in the tables at once.
const CACHED_PAGES: usize = 8;

/// Reads at the positions that the format stores, which count from the superblock.
#[derive(Clone)]
pub(crate) struct Window<'a> {
    region: Region<'a>,
    /// Whether the input ends before the filesystem does.
    pub is_cut: bool,
    pub cancellation: Cancellation,
    /// From here on lie the tables. One lookup reads them in many small pieces, so they are fetched
    /// in pages. These count back from the end, where the root and the small tables lie together.
    tables_start: u64,
    page_len: u64,
    pages: Arc<Cache<u64, Vec<u8>>>,
}

impl<'a> Window<'a> {
    /// `region` begins with `superblock`.
    pub fn new(
        region: &Region<'a>,
        superblock: &SuperBlock,
        page_len: usize,
        cancellation: Cancellation,
    ) -> Self {
        Self {
            is_cut: superblock.bytes_used > region.len(),
            region: region.slice(..superblock.bytes_used),
            tables_start: superblock.inode_table,
            page_len: page_len as u64,
            pages: Arc::new(Cache::new(CACHED_PAGES, 1)),
            cancellation,
        }
    }

    /// The length of the filesystem, or of what the cut has left of it.
    pub fn len(&self) -> u64 {
        self.region.len()
    }

    pub fn region(&self) -> Region<'a> {
        self.region.cancellable(&self.cancellation)
    }

    /// Fails unless `len` bytes at `position` lie inside the filesystem. `what` names them.
    pub fn check(&self, position: u64, len: u64, what: &str) -> Result<()> {
        if position.checked_add(len).is_some_and(|end| end <= self.len()) {
            return Ok(());
        }
        let (reason, end) = match self.is_cut {
            true => (Damage::Truncated, "cut"),
            false => (Damage::OutOfBounds, "end of the filesystem"),
        };
        Err(BackhandError::damaged(reason, format!("{what} lies beyond the {end}")).at(position))
    }

    pub fn read(&self, mut buffer: &mut [u8], mut position: u64, what: &str) -> Result<()> {
        self.check(position, buffer.len() as u64, what)?;
        self.cancellation.check()?;
        if position < self.tables_start || self.page_len == 0 {
            return Ok(read_exact_at(&self.region, buffer, position)?);
        }
        while !buffer.is_empty() {
            let end = self.len() - (self.len() - 1 - position) / self.page_len * self.page_len;
            let start = end.saturating_sub(self.page_len).max(self.tables_start);
            let page = self.pages.get(end, || {
                let mut page = vec![0; (end - start) as usize];
                read_exact_at(&self.region, &mut page, start)?;
                Ok(page)
            })?;
            let rest = &page[(position - start) as usize..];
            let (part, later) = buffer.split_at_mut(rest.len().min(buffer.len()));
            part.copy_from_slice(&rest[..part.len()]);
            position += part.len() as u64;
            buffer = later;
        }
        Ok(())
    }
}
