//! The switches that the flags of a superblock stand for.

use crate::model::{SuperBlock, flag};

/// How new content and the tables are stored. An edit starts from the flags of its image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// Pack files that are shorter than a block together. On by default.
    pub fragments: bool,
    /// Pack the ends of longer files with them. Off by default.
    pub tail_ends: bool,
    /// Store equal content once. On by default.
    pub deduplicate: bool,
    /// Store blocks of zeros as holes. On by default.
    pub sparse: bool,
    /// Write the table that NFS needs. On by default.
    pub export_table: bool,
    /// Store xattrs. On by default; turning it off drops them.
    pub xattrs: bool,
    /// Compress inodes and directories. On by default, like the four below.
    pub compress_inodes: bool,
    /// Compress the id table, unless inodes are not compressed.
    pub compress_ids: bool,
    /// Compress data blocks.
    pub compress_data: bool,
    /// Compress fragment blocks and their table.
    pub compress_fragments: bool,
    /// Compress xattrs.
    pub compress_xattrs: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self::from_flags(flag::DEDUPLICATED | flag::EXPORTABLE)
    }
}

impl Layout {
    /// What the flags of an image say about how it was made.
    pub fn of(superblock: &SuperBlock) -> Self {
        let export_table = superblock.export_table != crate::model::ABSENT;
        Self { export_table, ..Self::from_flags(superblock.flags) }
    }

    fn from_flags(flags: u16) -> Self {
        let has = |flag| flags & flag != 0;
        Self {
            fragments: !has(flag::NO_FRAGMENTS),
            tail_ends: has(flag::TAIL_ENDS),
            deduplicate: has(flag::DEDUPLICATED),
            sparse: true,
            export_table: has(flag::EXPORTABLE),
            xattrs: true,
            compress_inodes: !has(flag::PLAIN_INODES),
            compress_ids: !has(flag::PLAIN_IDS),
            compress_data: !has(flag::PLAIN_DATA),
            compress_fragments: !has(flag::PLAIN_FRAGMENTS),
            compress_xattrs: !has(flag::PLAIN_XATTRS),
        }
    }

    pub(super) fn flags(&self) -> u16 {
        let flags = [
            (!self.fragments, flag::NO_FRAGMENTS),
            (self.tail_ends, flag::TAIL_ENDS),
            (self.deduplicate, flag::DEDUPLICATED),
            (self.export_table, flag::EXPORTABLE),
            (!self.xattrs, flag::NO_XATTRS),
            (!self.compress_inodes, flag::PLAIN_INODES),
            (!self.compress_ids, flag::PLAIN_IDS),
            (!self.compress_data, flag::PLAIN_DATA),
            (!self.compress_fragments, flag::PLAIN_FRAGMENTS),
            (!self.compress_xattrs, flag::PLAIN_XATTRS),
        ];
        flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum()
    }
}
