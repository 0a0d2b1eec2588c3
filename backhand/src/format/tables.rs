//! The small words of the format: block sizes, metadata lengths, fragment entries and indexes.
//!
//! The fragment, export and id tables are *lookup tables*: entries of one size in metadata blocks,
//! followed by an uncompressed index with the position of each block. The superblock points at
//! that.

use super::bits::{pack, unpack};
use super::record::{RecordSource, too_large};
use crate::error::{BackhandError, Damage, Result};
use crate::kind::{Dialect, Endian};
use crate::model::Block;

/// A block that would not shrink is stored as it is, with this bit set beside its length.
const PLAIN_METADATA: u64 = 1 << 15;
const PLAIN_DATA: u64 = 1 << 24;
/// What follows the length of a metadata block in a dialect with check bytes.
const CHECK_BYTE: u8 = 0xff;

/// Reads an unsigned integer of up to eight bytes.
#[inline]
pub(crate) fn integer(bytes: &[u8], endian: Endian) -> u64 {
    let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
    match endian {
        Endian::Little => bytes.iter().rev().fold(0, append),
        Endian::Big => bytes.iter().fold(0, append),
    }
}

/// Appends the low `width` bytes of `value`.
pub(crate) fn put_integer(out: &mut Vec<u8>, value: u64, width: usize, endian: Endian) {
    match endian {
        Endian::Little => out.extend_from_slice(&value.to_le_bytes()[..width]),
        Endian::Big => out.extend_from_slice(&value.to_be_bytes()[8 - width..]),
    }
}

/// The stored length and the "not compressed" bit of a data block in one word. A hole is exactly 0.
pub(crate) fn size_word(stored_len: u32, compressed: bool) -> u32 {
    if compressed || stored_len == 0 { stored_len } else { stored_len | PLAIN_DATA as u32 }
}

/// Undoes [`size_word`]. `damage` says where an invalid word was found.
fn block_of(position: u64, word: u64, damage: Damage) -> Result<Block> {
    if word >= PLAIN_DATA << 1 {
        return Err(BackhandError::damaged(damage, format!("invalid block size word {word:#x}")));
    }
    Ok(Block { position, stored_len: (word % PLAIN_DATA) as u32, compressed: word < PLAIN_DATA })
}

impl Dialect {
    /// The bytes before the payload of a metadata block.
    pub(crate) fn metadata_header_len(&self) -> usize {
        2 + usize::from(self.check_bytes)
    }

    /// Returns the payload's length, and whether it is compressed.
    pub(crate) fn parse_metadata_header(&self, header: [u8; 2]) -> (usize, bool) {
        let word = integer(&header, self.length_endian);
        ((word % PLAIN_METADATA) as usize, word < PLAIN_METADATA)
    }

    pub(crate) fn write_metadata_header(&self, out: &mut Vec<u8>, len: usize, compressed: bool) {
        let word = len as u64 | if compressed { 0 } else { PLAIN_METADATA };
        put_integer(out, word, 2, self.length_endian);
        out.extend(self.check_bytes.then_some(CHECK_BYTE));
    }

    /// Reads the next word of a file's block list, for the block at `position`.
    pub(crate) fn read_block(
        &self,
        source: &mut impl RecordSource,
        position: u64,
    ) -> Result<Block> {
        if self.major == 1 {
            // Version 1 has 16 bits and no holes. A whole block of 32 KiB overflows the length to
            // 0.
            let [word] = unpack(source, self.endian, [("size", 16)])?;
            let len = (word % PLAIN_METADATA) as u32;
            let stored_len = if len == 0 { PLAIN_METADATA as u32 } else { len };
            return Ok(Block { position, stored_len, compressed: word < PLAIN_METADATA });
        }
        let mut word = [0; 4];
        source.fill(&mut word)?;
        block_of(position, integer(&word, self.endian), Damage::Inode)
    }

    /// The width of a position in the index of a lookup table.
    pub(crate) fn index_width(&self) -> usize {
        if self.major >= 3 { 8 } else { 4 }
    }

    pub(crate) fn write_index_position(&self, out: &mut Vec<u8>, position: u64) -> Result<()> {
        if self.index_width() == 4 && position >> 32 != 0 {
            return Err(too_large(position, "size of the image"));
        }
        put_integer(out, position, self.index_width(), self.endian);
        Ok(())
    }

    pub(crate) fn fragment_entry_len(&self) -> usize {
        2 * self.index_width()
    }

    fn fragment_fields(&self) -> [(&'static str, u32); 3] {
        let width = 8 * self.index_width() as u32;
        [("size of the image", width), ("size", 32), ("unused", width - 32)]
    }

    /// Reads an entry of the fragment table, which says where a fragment block lies.
    pub(crate) fn read_fragment(&self, source: &mut impl RecordSource) -> Result<Block> {
        let [position, word, _] = unpack(source, self.endian, self.fragment_fields())?;
        block_of(position, word, Damage::Table)
    }

    pub(crate) fn write_fragment(&self, out: &mut Vec<u8>, block: &Block) -> Result<()> {
        let word = size_word(block.stored_len, block.compressed);
        pack(out, self.endian, self.fragment_fields(), [block.position, word.into(), 0])
    }
}
