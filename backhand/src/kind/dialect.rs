//! What tells one variant of the format from another.

use super::framing::Framing;

/// The byte order of integers. Before version 4, images had that of the machine they were for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Endian {
    Little,
    Big,
}

/// The magics met in the wild, as little-endian images spell them. Big-endian ones reverse them.
const MAGICS: [[u8; 4]; 4] = [*b"hsqs", *b"shsq", *b"hsqt", *b"zlqs"];

/// How an image begins that `mksquashfs` wrote to a pipe. Its real superblock comes at the end.
pub(crate) const STREAMED_MAGIC: [u8; 4] = *b"HSQS";

/// In both byte orders.
pub(crate) fn known_magics() -> impl Iterator<Item = [u8; 4]> {
    MAGICS.into_iter().flat_map(|magic @ [a, b, c, d]| [magic, [d, c, b, a]])
}

pub(crate) fn is_known_magic(magic: [u8; 4]) -> bool {
    known_magics().any(|known| known == magic)
}

/// A dialect as a constant, for [`Kind::from_const`](super::Kind::from_const).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    pub(crate) magic: [u8; 4],
    pub(crate) major: u16,
    pub(crate) minor: u16,
    pub(crate) endian: Endian,
    /// The byte order of the length before each metadata block. AVM, the maker of FRITZ!Box
    /// routers, keeps it little endian in big-endian images.
    pub(crate) length_endian: Endian,
    /// AVM stores the size of the filesystem in place of its creation time.
    pub(crate) size_in_time: bool,
    /// Whether a byte of 0xff follows that length, as it may before version 4.
    pub(crate) check_bytes: bool,
    /// How LZMA blocks are wrapped, where the dialect has them.
    pub(crate) framing: Option<Framing>,
}

impl Dialect {
    pub(crate) const fn standard(endian: Endian, major: u16, minor: u16) -> Self {
        Self {
            magic: match endian {
                Endian::Little => *b"hsqs",
                Endian::Big => *b"sqsh",
            },
            major,
            minor,
            endian,
            length_endian: endian,
            size_in_time: false,
            check_bytes: false,
            framing: None,
        }
    }

    pub(super) const fn avm(self) -> Self {
        Self { length_endian: Endian::Little, size_in_time: true, ..self }
    }

    pub(crate) fn has_standard_magic(&self) -> bool {
        self.magic == Self::standard(self.endian, self.major, self.minor).magic
    }
}

/// The standard, which Linux mounts.
pub const LE_V4_0: Dialect = Dialect::standard(Endian::Little, 4, 0);
/// Version 4.0 with every integer big endian.
pub const BE_V4_0: Dialect = Dialect::standard(Endian::Big, 4, 0);
/// AVM's 4.0: big endian but for the lengths of metadata blocks, with the size in the time field.
pub const AVM_BE_V4_0: Dialect = BE_V4_0.avm();
