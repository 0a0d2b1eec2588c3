//! Dialects of SquashFS: version, byte order, magic and LZMA framing.
//!
//! Opening an image detects its dialect, so a [`Kind`] is needed only to insist on one, to create
//! an image in one, or to plug in a magic or a [`Codec`] of your own.

mod framing;
mod target;

use std::fmt;
use std::sync::Arc;

pub(crate) use framing::{Framing, LzmaProperties, PropertySource};

use crate::error::Result;

/// A codec of your own, for images whose blocks none of the built-in ones can read.
///
/// Every compressed block goes through it, metadata included, from several threads at once.
pub trait Codec: Send + Sync {
    /// Expands `stored` into `plain` and returns the expanded length. `plain` is as long as the
    /// block may be, so a block that would not fit is damaged.
    fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize>;

    /// Compresses `plain`. A result that is no shorter is discarded, and the block stored plain.
    fn encode(&self, plain: &[u8]) -> Result<Vec<u8>>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Endian {
    Little,
    Big,
}

/// The magics met in the wild, as little-endian images spell them. Big-endian ones reverse them.
const MAGICS: [[u8; 4]; 4] = [*b"hsqs", *b"shsq", *b"hsqt", *b"zlqs"];

/// What streamed output has in place of its superblock.
pub(crate) const STREAMED_MAGIC: [u8; 4] = *b"HSQS";

pub(crate) fn is_known_magic(magic: [u8; 4]) -> bool {
    MAGICS.iter().any(|known| magic == *known || magic.iter().eq(known.iter().rev()))
}

/// A dialect as a constant, for [`Kind::from_const`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    pub(crate) magic: [u8; 4],
    pub(crate) major: u16,
    pub(crate) minor: u16,
    pub(crate) endian: Endian,
    /// The byte order of the word before each metadata block, in which AVM differs.
    pub(crate) length_endian: Endian,
    /// AVM stores the size of the filesystem in place of its creation time.
    pub(crate) size_in_time: bool,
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

    const fn avm(self) -> Self {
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

/// A dialect, and optionally a codec of your own.
///
/// It displays as the name that [`from_target`](Self::from_target) takes.
///
/// ```
/// use backhand::kind::Kind;
///
/// let dd_wrt = Kind::from_target("le_v3_0_hsqt_lzma4")?;
/// assert_eq!((dd_wrt.version(), dd_wrt.magic()), ((3, 0), *b"hsqt"));
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone)]
pub struct Kind {
    pub(crate) dialect: Dialect,
    pub(crate) codec: Option<Arc<dyn Codec>>,
}

impl Kind {
    /// The kind for one of this module's constants. It does not fail.
    pub fn from_const(dialect: Dialect) -> Result<Self> {
        Ok(Self::of(dialect))
    }

    /// Parses a name: `[avm_]{le|be}_v{major}_{minor}`, then any of a magic (`_shsq`), `_check` for
    /// check bytes, a framing (`_lzma0`, `_lzma4`, `_lzma5`, `_lzma9`, `_lzma13`, or `_skipN` for N
    /// unknown header bytes) and its properties (`_lc0`, `_lp2`, `_pb2`).
    pub fn from_target(name: &str) -> Result<Self> {
        target::parse(name).map(Self::of)
    }

    pub(crate) fn of(dialect: Dialect) -> Self {
        Self { dialect, codec: None }
    }

    /// The same dialect under another magic, given as it stands in the file.
    #[must_use]
    pub fn with_magic(mut self, magic: [u8; 4]) -> Self {
        self.dialect.magic = magic;
        self
    }

    /// The same dialect with every compressed block going through `codec`.
    #[must_use]
    pub fn with_codec(mut self, codec: impl Codec + 'static) -> Self {
        self.codec = Some(Arc::new(codec));
        self
    }

    /// The first four bytes of an image.
    pub fn magic(&self) -> [u8; 4] {
        self.dialect.magic
    }

    /// The major and minor version.
    pub fn version(&self) -> (u16, u16) {
        (self.dialect.major, self.dialect.minor)
    }

    /// Whether integers are big endian.
    pub fn is_big_endian(&self) -> bool {
        self.dialect.endian == Endian::Big
    }

    /// Whether its blocks are LZMA behind a vendor's header, which leaves no choice of compressor.
    pub fn has_lzma_framing(&self) -> bool {
        self.dialect.framing.is_some()
    }
}

impl Default for Kind {
    fn default() -> Self {
        Self::of(LE_V4_0)
    }
}

impl PartialEq for Kind {
    /// Codecs of your own are equal if one is a clone of the other.
    fn eq(&self, other: &Self) -> bool {
        let address = |kind: &Self| kind.codec.as_ref().map(|it| Arc::as_ptr(it).cast::<()>());
        self.dialect == other.dialect && address(self) == address(other)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&target::name(&self.dialect))
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kind({self}{})", if self.codec.is_some() { ", own codec" } else { "" })
    }
}

impl std::str::FromStr for Kind {
    type Err = crate::error::BackhandError;

    fn from_str(name: &str) -> Result<Self> {
        Self::from_target(name)
    }
}
