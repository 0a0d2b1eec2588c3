//! Dialects of SquashFS: version, byte order, magic and LZMA framing.
//!
//! Opening an image detects its dialect, so a [`Kind`] is needed only to insist on one, to create
//! an image in one, or to plug in a magic or a [`Codec`] of your own.

mod custom_codec;
mod dialect;
mod framing;
mod names;

use std::fmt;
use std::sync::Arc;

pub use custom_codec::Codec;
pub use dialect::{AVM_BE_V4_0, BE_V4_0, Dialect, LE_V4_0};
pub(crate) use dialect::{Endian, STREAMED_MAGIC, is_known_magic, known_magics};
pub(crate) use framing::{Framing, LzmaProperties, PropertySource};

use crate::error::Result;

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
    /// The kind for one of this module's constants.
    ///
    /// # Errors
    ///
    /// Never.
    pub fn from_const(dialect: Dialect) -> Result<Self> {
        Ok(Self::of(dialect))
    }

    /// Parses a name: `[avm_]{le|be}_v{major}_{minor}`, then any of a magic (`_shsq`), `_check` for
    /// check bytes, a framing (`_lzma0`, `_lzma4`, `_lzma5`, `_lzma9`, `_lzma13`, or `_skipN` for N
    /// unknown header bytes) and its properties (`_lc0`, `_lp2`, `_pb2`).
    ///
    /// # Errors
    ///
    /// If the name has another form, or combines what no version has, such as `le_v4_1`.
    pub fn from_target(name: &str) -> Result<Self> {
        names::parse(name).map(Self::of)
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
        f.pad(&names::name(&self.dialect))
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
