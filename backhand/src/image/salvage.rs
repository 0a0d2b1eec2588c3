//! Making do without the end of a filesystem that is cut short.
//!
//! Content comes first in an image and the small tables last, so a cut often spares every file and
//! takes only the id table, or the index that says where a table's blocks lie.

use super::Image;
use crate::error::{BackhandError, Result};
use crate::format::xattr::SET_RECORD_LEN;
use crate::model::METADATA_SIZE;

/// Each lookup walks back through the table, so only a short one is worth it.
const MAX_RECOVERED_BLOCKS: u64 = 64;

impl Image<'_> {
    /// How many bytes of the filesystem its input lacks. That is 0 unless it was opened with
    /// [`OpenOptions::salvage`](crate::OpenOptions::salvage).
    pub fn missing_bytes(&self) -> u64 {
        self.superblock().bytes_used - self.window().len()
    }

    /// Whether the table of owners is among the [missing bytes](Self::missing_bytes). Every entry
    /// then belongs to root, and has no setuid or setgid bit.
    pub fn has_lost_owners(&self) -> bool {
        self.ids().is_ok_and(|ids| ids.are_lost)
    }

    /// Finds block `slot` of a table without the index at `index`. A table's blocks lie back to back
    /// right before its index, so the last is the one whose length word leads there, and so on.
    pub(super) fn recover_table_block(&self, index: u64, slot: u64) -> Result<Option<u64>> {
        let superblock = self.superblock();
        let (mut end, len) = if index == superblock.id_table {
            (index, 4 * u64::from(superblock.id_count))
        } else if index == superblock.frag_table {
            (index, self.dialect().fragment_entry_len() as u64 * u64::from(superblock.frag_count))
        } else if Some(index) == superblock.xattr_table.checked_add(SET_RECORD_LEN as u64) {
            (superblock.xattr_table, SET_RECORD_LEN as u64 * u64::from(self.xattr_set_count()?))
        } else {
            return Ok(None);
        };
        let count = len.div_ceil(METADATA_SIZE as u64);
        if slot >= count || count > MAX_RECOVERED_BLOCKS || end > self.window().len() {
            return Ok(None);
        }
        for number in (slot..count).rev() {
            let plain_len = (len - number * METADATA_SIZE as u64).min(METADATA_SIZE as u64);
            let Some(start) = self.block_ending_at(end, plain_len as usize)? else {
                return Ok(None);
            };
            end = start;
        }
        Ok(Some(end))
    }

    fn block_ending_at(&self, end: u64, plain_len: usize) -> Result<Option<u64>> {
        let header_len = self.dialect().metadata_header_len();
        let first = end.saturating_sub((METADATA_SIZE + header_len) as u64);
        let mut bytes = vec![0; (end - first) as usize];
        self.window().read(&mut bytes, first, "a table")?;
        let leads_to_end = |at: &usize| {
            let (len, _) = self.dialect().parse_metadata_header([bytes[*at], bytes[at + 1]]);
            at + header_len + len == bytes.len()
        };
        // Two bytes within a block may look like such a word, but hardly more than once or twice.
        for at in (0..bytes.len().saturating_sub(header_len)).rev().filter(leads_to_end).take(8) {
            match self.metadata_block(first + at as u64, "a table") {
                Ok(block) if block.bytes.len() == plain_len => return Ok(Some(first + at as u64)),
                Ok(_) | Err(BackhandError::Corrupt { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
