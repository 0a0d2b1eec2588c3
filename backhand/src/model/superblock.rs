//! The settings and table positions of a filesystem.

use std::fmt;
use std::str::FromStr;

use crate::error::BackhandError;

/// The block size of a new image, 128 KiB.
pub const DEFAULT_BLOCK_SIZE: u32 = 128 << 10;
/// The smallest block size that can be written, 4 KiB.
pub const MIN_BLOCK_SIZE: u32 = 4 << 10;
/// The largest block size, 1 MiB.
pub const MAX_BLOCK_SIZE: u32 = 1 << 20;

/// What a full metadata block expands to.
pub(crate) const METADATA_SIZE: usize = 8192;
/// The position of a table that is not there.
pub(crate) const ABSENT: u64 = u64::MAX;

/// The bits of [`SuperBlock::flags`]. The low eight are the same in every version.
pub(crate) mod flag {
    pub const PLAIN_INODES: u16 = 0x1;
    pub const PLAIN_DATA: u16 = 0x2;
    pub const CHECK_BYTES: u16 = 0x4;
    pub const PLAIN_FRAGMENTS: u16 = 0x8;
    pub const NO_FRAGMENTS: u16 = 0x10;
    pub const TAIL_ENDS: u16 = 0x20;
    pub const DEDUPLICATED: u16 = 0x40;
    pub const EXPORTABLE: u16 = 0x80;
    pub const PLAIN_XATTRS: u16 = 0x100;
    pub const NO_XATTRS: u16 = 0x200;
    pub const OPTIONS: u16 = 0x400;
    pub const PLAIN_IDS: u16 = 0x800;
}

/// A compression algorithm, numbered as in the superblock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Compressor {
    /// Deflate in zlib framing.
    Gzip = 1,
    /// LZMA1, which no mainline kernel mounts.
    Lzma = 2,
    /// LZO1X.
    Lzo = 3,
    /// LZMA2 in xz framing.
    #[default]
    Xz = 4,
    /// LZ4.
    Lz4 = 5,
    /// Zstandard.
    Zstd = 6,
}

impl Compressor {
    /// Every compressor, in the order of their numbers.
    pub const ALL: [Self; 6] = [Self::Gzip, Self::Lzma, Self::Lzo, Self::Xz, Self::Lz4, Self::Zstd];

    /// The name that `mksquashfs -comp` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Lzma => "lzma",
            Self::Lzo => "lzo",
            Self::Xz => "xz",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        }
    }
}

impl fmt::Display for Compressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Compressor {
    type Err = BackhandError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|known| known.name() == name).ok_or_else(|| {
            BackhandError::invalid(format!(
                "unknown compressor {name:?}: choose gzip, lzma, lzo, xz, lz4 or zstd"
            ))
        })
    }
}

/// The superblock of any version. Positions count from its first byte, and `u64::MAX` stands for a
/// table that is absent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SuperBlock {
    /// The first four bytes.
    pub magic: [u8; 4],
    /// The number of inodes.
    pub inode_count: u32,
    /// The creation time, in seconds since 1970.
    pub mod_time: u32,
    /// What a full data block expands to.
    pub block_size: u32,
    /// The number of fragment blocks.
    pub frag_count: u32,
    /// The declared compressor: gzip before version 4. Vendors' images may hold another, which
    /// [`Image::compressor`](crate::Image::compressor) finds.
    pub compressor: Compressor,
    /// The base-2 logarithm of the block size.
    pub block_log: u16,
    /// The flag bits, as stored.
    pub flags: u16,
    /// The number of ids; before version 4, of uids.
    pub id_count: u16,
    /// Before version 4, the number of gids.
    pub gid_count: u16,
    /// The major version.
    pub version_major: u16,
    /// The minor version.
    pub version_minor: u16,
    /// The reference to the root inode.
    pub root_inode: u64,
    /// The size of the filesystem, without padding.
    pub bytes_used: u64,
    /// The position of the id index; before version 4, of the uids.
    pub id_table: u64,
    /// Before version 4, the position of the gids.
    pub gid_table: u64,
    /// The position of the xattr index.
    pub xattr_table: u64,
    /// The position of the inodes.
    pub inode_table: u64,
    /// The position of the directory listings.
    pub dir_table: u64,
    /// The position of the fragment index.
    pub frag_table: u64,
    /// The position of the export index.
    pub export_table: u64,
}

impl SuperBlock {
    pub(crate) fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }
}
