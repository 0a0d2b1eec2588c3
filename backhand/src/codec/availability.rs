//! Which compressors this build has.

use crate::model::Compressor;

impl Compressor {
    /// Whether this build of the library can decompress such blocks. If not, reading one fails with
    /// [`NotCompiledIn`](crate::BackhandError::NotCompiledIn).
    pub fn can_read(self) -> bool {
        match self {
            Self::Gzip => cfg!(any(feature = "gzip", feature = "gzip-rust")),
            Self::Lzma => cfg!(any(feature = "lzma", feature = "lzma-rust")),
            Self::Lzo => cfg!(feature = "lzo"),
            Self::Xz => cfg!(any(feature = "xz", feature = "xz-rust")),
            Self::Lz4 => cfg!(any(feature = "lz4", feature = "lz4-rust")),
            Self::Zstd => cfg!(any(feature = "zstd", feature = "zstd-rust")),
        }
    }

    /// Whether this build of the library can compress such blocks. It can write whatever it
    /// [can read](Self::can_read), except that the feature `zstd-rust` only reads.
    ///
    /// ```
    /// use backhand::FilesystemCompressor;
    /// use backhand::compression::Compressor;
    ///
    /// let best = [Compressor::Zstd, Compressor::Xz].into_iter().find(|it| it.can_write());
    /// let compressor = FilesystemCompressor::new(best.unwrap_or(Compressor::Gzip), None)?;
    /// assert!(compressor.compressor().can_read());
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn can_write(self) -> bool {
        if self == Self::Zstd { cfg!(feature = "zstd") } else { self.can_read() }
    }

    /// The same as [`can_read`](Self::can_read).
    #[deprecated(
        note = "it is also true of a codec that only reads: use `can_read` or `can_write`"
    )]
    pub fn is_available(self) -> bool {
        self.can_read()
    }
}

/// Stands in for a codec whose feature is off.
#[allow(unused_macros, reason = "unused when every feature is on")]
macro_rules! missing_codec {
    ($compressor:ident, $options:ty $(, $other_encode:ident)?) => {
        mod backend {
            use $crate::compression::Compressor;
            use $crate::error::Result;

            pub fn decode(_: &[u8], _: &mut [u8]) -> Result<usize> {
                Err(Compressor::$compressor.not_compiled_in())
            }

            pub fn encode(_: &[u8], _: &$options) -> Result<Option<Vec<u8>>> {
                Err(Compressor::$compressor.not_compiled_in())
            }

            $(pub use encode as $other_encode;)?
        }
    };
}
#[allow(unused_imports, reason = "unused when every feature is on")]
pub(super) use missing_codec;
