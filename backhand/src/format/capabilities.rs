//! What each version can hold, so that no other module compares version numbers.

use crate::kind::Dialect;
use crate::model::{DEFAULT_BLOCK_SIZE, MAX_BLOCK_SIZE};

impl Dialect {
    pub(crate) fn has_xattrs(&self) -> bool {
        self.major >= 4
    }

    pub(crate) fn has_compressor_field(&self) -> bool {
        self.major >= 4
    }

    /// Older versions have neither inode numbers nor link counts.
    pub(crate) fn has_hard_links(&self) -> bool {
        self.major >= 3
    }

    /// The export table finds an inode by its number, which NFS needs.
    pub(crate) fn has_export_table(&self) -> bool {
        self.major >= 3
    }

    pub(crate) fn has_holes(&self) -> bool {
        self.major >= 4 || (self.major, self.minor) == (3, 1)
    }

    /// Version 2.1 began to sort directories, which an index needs.
    pub(crate) fn has_directory_index(&self) -> bool {
        (self.major, self.minor) >= (2, 1)
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.major >= 2
    }

    /// Before version 4, uids and gids are two plain arrays.
    pub(crate) fn has_one_id_table(&self) -> bool {
        self.major >= 4
    }

    pub(crate) fn default_block_size(&self) -> u32 {
        // Version 3.1 brought larger blocks along with holes.
        if self.has_holes() { DEFAULT_BLOCK_SIZE } else { 64 << 10 }
    }

    pub(crate) fn max_block_size(&self) -> u32 {
        // DD-WRT has large blocks in images that say 3.0, so the minor version does not count.
        if self.major >= 3 { MAX_BLOCK_SIZE } else { 64 << 10 }
    }
}
