//! One block in, one block out. Each thread keeps its own codec contexts and reuses them.
//!
//! A codec's `decode` returns the expanded length. Its `encode` returns `None` for a block that
//! would not shrink.

mod back_reference;
mod decoder;
mod encoder;
mod gzip;
#[cfg(any(feature = "xz", feature = "lzma"))]
mod liblzma;
mod lz4;
mod lzma;
mod lzma_detector;
mod lzma_stream;
mod lzo;
#[cfg(feature = "lzo")]
mod lzo_stream;
mod xz;
mod zstd;
mod zstd_frame;

pub(crate) use decoder::{Decoder, compressor_by_signature};
pub(crate) use encoder::{BlockRole, Encoder};
pub(crate) use lzma::LzmaStyle;
pub(crate) use xz::XzHeader;
pub(crate) use zstd_frame::ZstdFrame;

use crate::error::{BackhandError, Damage, Result};
use crate::model::Compressor;

impl Compressor {
    /// Whether this build of the library has the codec.
    pub fn is_available(self) -> bool {
        match self {
            Self::Gzip => cfg!(any(feature = "gzip", feature = "gzip-rust")),
            Self::Lzma => cfg!(any(feature = "lzma", feature = "lzma-rust")),
            Self::Lzo => cfg!(feature = "lzo"),
            Self::Xz => cfg!(any(feature = "xz", feature = "xz-rust")),
            Self::Lz4 => cfg!(any(feature = "lz4", feature = "lz4-rust")),
            Self::Zstd => cfg!(any(feature = "zstd", feature = "zstd-rust")),
        }
    }

    fn not_compiled_in(self) -> BackhandError {
        BackhandError::NotCompiledIn(self.name())
    }

    fn require(self) -> Result<()> {
        if self.is_available() { Ok(()) } else { Err(self.not_compiled_in()) }
    }

    /// For a block that is sound, but asks for more than the decoder has.
    #[cfg(any(feature = "xz", feature = "xz-rust"))]
    fn beyond(self, reason: impl std::fmt::Display) -> BackhandError {
        BackhandError::Unsupported(format!("a block of {self} cannot be decoded here: {reason}"))
    }

    fn undecodable(self, reason: impl std::fmt::Display) -> BackhandError {
        BackhandError::damaged(
            Damage::Undecodable,
            format!("a block does not decode as {self}: {reason}"),
        )
    }
}
