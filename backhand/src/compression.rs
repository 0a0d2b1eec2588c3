//! Compressors and their options.

use crate::error::{BackhandError, Result};
pub use crate::model::Compressor;

/// The options of one compressor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompressionOptions {
    /// For [`Compressor::Gzip`].
    Gzip(Gzip),
    /// For [`Compressor::Lzma`].
    Lzma(Lzma),
    /// For [`Compressor::Lzo`].
    Lzo(Lzo),
    /// For [`Compressor::Xz`].
    Xz(Xz),
    /// For [`Compressor::Lz4`].
    Lz4(Lz4),
    /// For [`Compressor::Zstd`].
    Zstd(Zstd),
}

/// The options of gzip.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gzip {
    /// From 1 to 9, the default.
    pub compression_level: u32,
    /// The base-2 logarithm of the window, from 8 to 15, the default.
    pub window_size: u16,
    /// The strategies to try on each block: a bit for each of [`Gzip::STRATEGIES`].
    pub strategies: u16,
}

impl Gzip {
    /// The names of the strategies, from bit 0 up.
    pub const STRATEGIES: &[&str] =
        &["default", "filtered", "huffman_only", "run_length_encoded", "fixed"];
}

impl Default for Gzip {
    fn default() -> Self {
        Self { compression_level: 9, window_size: 15, strategies: 0 }
    }
}

/// The tuning of LZMA, alone or within xz.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lzma {
    /// The default, `None`, is the block size, but at least 8 KiB.
    pub dictionary_size: Option<u32>,
    /// The effort, from 0 to 9. The default is 6.
    pub preset: u32,
    /// Whether to search longer for a small gain.
    pub extreme: bool,
    /// Literal context bits. The default is 3, and `lc + lp` is at most 4.
    pub lc: u8,
    /// Literal position bits. The default is 0.
    pub lp: u8,
    /// Position bits, at most 4. The default is 2.
    pub pb: u8,
}

impl Default for Lzma {
    fn default() -> Self {
        Self { dictionary_size: None, preset: 6, extreme: false, lc: 3, lp: 0, pb: 2 }
    }
}

/// The options of xz.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Xz {
    /// The branch filters that a block may use: a bit for each of [`Xz::FILTERS`]. Each block gets
    /// the one that is predicted to make it smallest, or none.
    pub filters: u32,
    /// The tuning. The dictionary size is 2^n or 3 * 2^n, from 8 KiB up to the block size.
    pub lzma: Lzma,
}

impl Xz {
    /// The names of the branch filters, from bit 0 up.
    pub const FILTERS: &[&str] =
        &["x86", "powerpc", "ia64", "arm", "armthumb", "sparc", "arm64", "riscv"];
}

/// The options of lzo. They trade time for size, and any reader takes the result of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lzo {
    /// A position in [`Lzo::ALGORITHMS`]. The default is 4.
    pub algorithm: u32,
    /// From 1 to 9 for algorithm 4, and 0 for the others. The default is 8.
    pub compression_level: u32,
}

impl Lzo {
    /// The names of the algorithms.
    pub const ALGORITHMS: &[&str] =
        &["lzo1x_1", "lzo1x_1_11", "lzo1x_1_12", "lzo1x_1_15", "lzo1x_999"];
}

impl Default for Lzo {
    fn default() -> Self {
        Self { algorithm: 4, compression_level: 8 }
    }
}

/// The options of lz4.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lz4 {
    /// Whether to use the slower encoder that compresses more.
    pub high_compression: bool,
}

/// The options of zstd.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Zstd {
    /// From 1 to 22, or negative for speed. The default is 15.
    pub compression_level: i32,
}

impl Default for Zstd {
    fn default() -> Self {
        Self { compression_level: 15 }
    }
}

impl CompressionOptions {
    /// The defaults of `compressor`.
    pub fn default_for(compressor: Compressor) -> Self {
        match compressor {
            Compressor::Gzip => Self::Gzip(Gzip::default()),
            Compressor::Lzma => Self::Lzma(Lzma::default()),
            Compressor::Lzo => Self::Lzo(Lzo::default()),
            Compressor::Xz => Self::Xz(Xz::default()),
            Compressor::Lz4 => Self::Lz4(Lz4::default()),
            Compressor::Zstd => Self::Zstd(Zstd::default()),
        }
    }

    /// The compressor that these options are for.
    pub fn compressor(&self) -> Compressor {
        match self {
            Self::Gzip(_) => Compressor::Gzip,
            Self::Lzma(_) => Compressor::Lzma,
            Self::Lzo(_) => Compressor::Lzo,
            Self::Xz(_) => Compressor::Xz,
            Self::Lz4(_) => Compressor::Lz4,
            Self::Zstd(_) => Compressor::Zstd,
        }
    }

    pub(crate) fn lzma_mut(&mut self) -> Option<&mut Lzma> {
        match self {
            Self::Lzma(lzma) | Self::Xz(Xz { lzma, .. }) => Some(lzma),
            _ => None,
        }
    }

    /// The rule that these options break, if any.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        Some(match *self {
            Self::Gzip(it) if !(1..=9).contains(&it.compression_level) => {
                "the level must be 1 to 9"
            }
            Self::Gzip(it) if !(8..=15).contains(&it.window_size) => "the window must be 8 to 15",
            Self::Gzip(it) if it.strategies >> Gzip::STRATEGIES.len() != 0 => "unknown strategy",
            Self::Lzo(it) if it.algorithm > 4 => "unknown algorithm",
            Self::Lzo(it) if it.algorithm == 4 && !(1..=9).contains(&it.compression_level) => {
                "the level must be 1 to 9"
            }
            Self::Lzo(it) if it.algorithm < 4 && it.compression_level != 0 => {
                "only lzo1x_999 takes a level"
            }
            Self::Zstd(Zstd { compression_level: ..-131072 | 0 | 23.. }) => {
                "the level must be 1 to 22, or -131072 to -1"
            }
            Self::Xz(it) if it.filters >> Xz::FILTERS.len() != 0 => "unknown branch filter",
            Self::Xz(it) if it.lzma.dictionary_size.is_some_and(|size| !is_xz_dictionary(size)) => {
                "the dictionary size must be 2^n or 3 * 2^n, and at least 8 KiB"
            }
            Self::Lzma(it) | Self::Xz(Xz { lzma: it, .. }) => match it {
                Lzma { preset: 10.., .. } => "the preset must be 0 to 9",
                Lzma { pb: 5.., .. } => "pb must be 0 to 4",
                Lzma { dictionary_size: Some(..4096), .. } => "the dictionary is below 4 KiB",
                _ if it.lc.saturating_add(it.lp) > 4 => "lc + lp must be at most 4",
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// An xz header can express only 2^n and 3 * 2^n, and a metadata block needs 8 KiB.
pub(crate) fn is_xz_dictionary(size: u32) -> bool {
    size >= 8192 && matches!(size >> size.trailing_zeros(), 1 | 3)
}

/// A compressor with options that have been checked. The default is xz.
///
/// ```
/// use backhand::FilesystemCompressor;
/// use backhand::compression::{CompressionOptions, Compressor, Zstd};
///
/// let level = CompressionOptions::Zstd(Zstd { compression_level: 19 });
/// let compressor = FilesystemCompressor::new(Compressor::Zstd, Some(level))?;
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FilesystemCompressor {
    pub(crate) options: CompressionOptions,
}

impl FilesystemCompressor {
    /// `compressor` with `options`, or with its defaults.
    ///
    /// # Errors
    ///
    /// If the options are out of range or belong to another compressor.
    pub fn new(compressor: Compressor, options: Option<CompressionOptions>) -> Result<Self> {
        let options = options.unwrap_or(CompressionOptions::default_for(compressor));
        let mismatch = (options.compressor() != compressor).then_some("they are for another codec");
        match mismatch.or(options.fault()) {
            Some(rule) => {
                Err(BackhandError::invalid(format!("invalid {compressor} options: {rule}")))
            }
            None => Ok(Self { options }),
        }
    }

    /// The compressor.
    pub fn compressor(&self) -> Compressor {
        self.options.compressor()
    }

    /// Its options.
    pub fn options(&self) -> CompressionOptions {
        self.options
    }
}

impl Default for FilesystemCompressor {
    fn default() -> Self {
        Self { options: CompressionOptions::default_for(Compressor::default()) }
    }
}
