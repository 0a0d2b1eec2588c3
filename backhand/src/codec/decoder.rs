//! Expands the blocks of one image, and works out what they really are.
//!
//! Before version 4 the superblock names no compressor, and some vendors' images name zlib and hold
//! LZMA. So each block is asked: zlib, xz and zstd begin with a signature. LZO and LZ4 have none,
//! and are tried only if declared. Whatever is left may be LZMA.

use std::sync::Arc;

use super::lzma_detector::LzmaDetector;
use super::{gzip, lz4, lzma, lzo, xz, xz_header, zstd};
use crate::error::{BackhandError, Damage, Result};
use crate::kind::{Codec, Framing, Kind};
use crate::model::Compressor;

/// Expands blocks by what earlier ones have shown. Only [`learn`](Self::learn) changes it, so
/// [`decode`](Self::decode) gives the same answer for a block whenever it is asked.
#[derive(Clone)]
pub(crate) struct Decoder {
    /// What the superblock says.
    declared: Compressor,
    /// The caller's codec, which replaces all built-in ones.
    custom: Option<Arc<dyn Codec>>,
    lzma: LzmaDetector,
    /// A bit for each compressor that has decoded a block.
    seen: u8,
}

/// No compressor other than LZMA decodes the block. Holds the error of the first that was tried.
struct NotStandard(Option<BackhandError>);

impl Decoder {
    /// `may_search` allows the costly search for an LZMA framing that is not listed.
    pub fn new(declared: Compressor, kind: &Kind, may_search: bool) -> Self {
        let lzma = LzmaDetector::new(kind.dialect.framing, may_search);
        Self { declared, custom: kind.codec.clone(), lzma, seen: 0 }
    }

    pub fn has_seen(&self, compressor: Compressor) -> bool {
        self.seen >> compressor as u8 & 1 != 0
    }

    pub fn framing(&self) -> Option<Framing> {
        self.lzma.framing()
    }

    /// The compressor to go by: LZMA if any block is, since some images mix it with zlib.
    pub fn compressor(&self) -> Compressor {
        let mut order = [Compressor::Lzma, self.declared].into_iter().chain(Compressor::ALL);
        let seen = order.find(|compressor| self.has_seen(*compressor));
        seen.or(self.framing().map(|_| Compressor::Lzma)).unwrap_or(self.declared)
    }

    /// Whether decoding a block that begins with `start` could show a new compressor or framing.
    pub fn could_learn_from(&self, start: &[u8]) -> bool {
        self.custom.is_none()
            && match compressor_by_signature(start) {
                Some(compressor) => !self.has_seen(compressor),
                None if self.has_seen(Compressor::Lzma) => !self.lzma.is_sure(),
                None => !self
                    .declared_without_signature()
                    .is_some_and(|declared| self.has_seen(declared)),
            }
    }

    /// Whether other blocks could reveal a framing under which more of them decode.
    pub fn could_find_framing(&self) -> bool {
        self.custom.is_none() && self.lzma.would_search(self.may_be_unlisted_lzma())
    }

    /// Once another codec has proved itself, a block that fits nothing known is simply damaged.
    fn may_be_unlisted_lzma(&self) -> bool {
        self.seen & !(1 << Compressor::Lzma as u8) == 0
    }

    /// The declared compressor, if its blocks have no signature to know them by.
    fn declared_without_signature(&self) -> Option<Compressor> {
        Some(self.declared).filter(|it| matches!(it, Compressor::Lzo | Compressor::Lz4))
    }

    /// Returns the expanded length, which is at most that of `plain`.
    pub fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        if let Some(custom) = &self.custom {
            return match custom.decode(stored, plain)? {
                len if len <= plain.len() => Ok(len),
                _ => Err(BackhandError::damaged(
                    Damage::Undecodable,
                    "the codec reports more bytes than fit a block",
                )),
            };
        }
        match self.decode_standard(stored, plain) {
            Ok((_, len)) => Ok(len),
            Err(rest) => self.conclude(self.lzma.decode(stored, plain)?, rest),
        }
    }

    /// As [`decode`](Self::decode), and remembers what the block shows.
    pub fn learn(&mut self, stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        if self.custom.is_some() {
            return self.decode(stored, plain);
        }
        let (compressor, len) = match self.decode_standard(stored, plain) {
            Ok(decoded) => decoded,
            Err(rest) => {
                let len = self.lzma.learn(stored, plain, self.may_be_unlisted_lzma())?;
                (Compressor::Lzma, self.conclude(len, rest)?)
            }
        };
        if !self.has_seen(compressor) {
            tracing::debug!(%compressor, declared = %self.declared, "found a compressor in use");
        }
        self.seen |= 1 << compressor as u8;
        Ok(len)
    }

    fn decode_standard(
        &self,
        stored: &[u8],
        plain: &mut [u8],
    ) -> Result<(Compressor, usize), NotStandard> {
        let mut first_error = None;
        for compressor in
            self.declared_without_signature().into_iter().chain(compressor_by_signature(stored))
        {
            let decoded = match compressor {
                Compressor::Gzip => gzip::decode(stored, plain),
                Compressor::Xz => xz::decode(stored, plain),
                Compressor::Zstd => zstd::decode(stored, plain),
                Compressor::Lzo => lzo::decode(stored, plain),
                Compressor::Lz4 => lz4::decode(stored, plain),
                Compressor::Lzma => Err(lzma::undecodable()),
            };
            match decoded {
                Ok(len) => return Ok((compressor, len)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(NotStandard(first_error))
    }

    /// The last word on a block, given its length as LZMA if it is that.
    fn conclude(&self, as_lzma: Option<usize>, NotStandard(reason): NotStandard) -> Result<usize> {
        match as_lzma {
            Some(len) if Compressor::Lzma.can_read() => Ok(len),
            // Our own decoder is in every build, so that the error can name the missing feature.
            Some(_) => Err(Compressor::Lzma.not_compiled_in()),
            None => Err(reason.unwrap_or_else(|| match self.compressor() {
                Compressor::Lzma => lzma::undecodable(),
                other => other.undecodable("its signature is missing, and no LZMA framing fits"),
            })),
        }
    }
}

/// The compressor whose signature begins the block.
pub(crate) fn compressor_by_signature(stored: &[u8]) -> Option<Compressor> {
    if xz_header::has_signature(stored) {
        Some(Compressor::Xz)
    } else if zstd::has_signature(stored) {
        Some(Compressor::Zstd)
    } else {
        gzip::has_signature(stored).then_some(Compressor::Gzip)
    }
}
