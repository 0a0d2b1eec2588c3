//! Stored records to and from the model. With `kind` and `codec`, the only code that knows
//! versions.
//!
//! An image has these parts, in this order:
//!
//! | Part | Holds | File |
//! |---|---|---|
//! | Superblock | The settings, and where each table begins | `superblock` |
//! | Compressor options | Tuning, if it is not the default | `options` |
//! | Data and fragment blocks | Files in blocks of one size; small files and ends of files ("tails") share fragment blocks | |
//! | Inode table | Each entry's attributes, and for a file the stored length of each block | `inode` |
//! | Directory table | Each directory's names, with a reference to the inode of each | `directory` |
//! | Fragment, export and id tables | Where each fragment block lies; inodes by number; uids and gids | `tables` |
//! | Xattr tables | Extended attributes | `xattr` |
//!
//! Each table is a stream of records that is cut into *metadata blocks* of 8 KiB, which are
//! compressed one by one, so a record may straddle two. A *reference* to a record is the distance
//! of its block from the start of the table, shifted left by 16, plus its offset in the expanded
//! block.
//!
//! Version 4 has whole integers, declared in `record`. Versions 1 to 3 have bit fields: see `bits`.

mod bits;
mod capabilities;
pub(crate) mod directory;
mod inode;
mod inode_old;
mod inode_v4;
pub(crate) mod options;
mod quirks;
mod record;
pub(crate) mod superblock;
pub(crate) mod tables;
pub(crate) mod xattr;

pub(crate) use inode::InodeRecord;
pub(crate) use record::RecordSource;

use crate::error::Result;
use crate::kind::Dialect;

impl Dialect {
    /// Reads an inode up to its block list or index.
    #[inline(always)]
    pub(crate) fn read_inode(&self, source: &mut impl RecordSource) -> Result<InodeRecord> {
        match self.major {
            4 => inode_v4::read(source, self.endian),
            _ => inode_old::read(source, self),
        }
    }

    /// Writes an inode up to its block list or index.
    pub(crate) fn write_inode(&self, out: &mut Vec<u8>, inode: &InodeRecord) -> Result<()> {
        match self.major {
            4 => inode_v4::write(out, self.endian, inode),
            _ => inode_old::write(out, self, inode),
        }
    }
}
