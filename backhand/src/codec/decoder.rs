//! Expands the blocks of one image, and works out on the way what they really are.
//!
//! The superblock may not say, or may lie. zlib, xz and zstd blocks identify themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::lzma_detector::LzmaDetector;
use super::{gzip, lz4, lzma, lzo, xz, zstd};
use crate::error::{BackhandError, Result};
use crate::kind::{Codec, Framing, Kind};
use crate::model::Compressor;

pub(crate) struct Decoder {
    declared: Compressor,
    own: Option<Arc<dyn Codec>>,
    lzma: LzmaDetector,
    /// A bit for each compressor that has decoded a block.
    seen: AtomicU8,
}

impl Decoder {
    pub fn new(declared: Compressor, kind: &Kind, may_search: bool) -> Self {
        Self {
            declared,
            own: kind.codec.clone(),
            lzma: LzmaDetector::new(kind.dialect.framing, may_search),
            seen: AtomicU8::new(0),
        }
    }

    pub fn has_seen(&self, compressor: Compressor) -> bool {
        self.seen.load(Relaxed) >> compressor as u8 & 1 != 0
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

    /// Whether a block that begins so could teach anything new.
    pub fn could_learn_from(&self, start: &[u8]) -> bool {
        self.own.is_none()
            && match signed_by(start) {
                Some(compressor) => !self.has_seen(compressor),
                None => {
                    self.may_be_lzma() && !(self.has_seen(Compressor::Lzma) && self.lzma.is_sure())
                }
            }
    }

    fn may_be_lzma(&self) -> bool {
        matches!(self.declared, Compressor::Gzip | Compressor::Lzma)
            || !self.has_seen(self.declared)
    }

    /// Returns the expanded length, which is at most that of `plain`.
    pub fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        if let Some(own) = &self.own {
            return match own.decode(stored, plain)? {
                len if len <= plain.len() => Ok(len),
                _ => Err(BackhandError::corrupt("the codec reports more bytes than fit a block")),
            };
        }
        let unsigned = matches!(self.declared, Compressor::Lzo | Compressor::Lz4);
        let guesses = [unsigned.then_some(self.declared), signed_by(stored)];
        let mut first_error = None;
        for compressor in guesses.into_iter().flatten() {
            match self.decode_as(compressor, stored, plain) {
                Ok(len) => return Ok(len),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        // Once another codec has proved itself, a block that fits nothing is simply damaged.
        let is_unexplained = self.seen.load(Relaxed) & !(1 << Compressor::Lzma as u8) == 0;
        if self.may_be_lzma()
            && let Some(len) = self.lzma.decode(stored, plain, is_unexplained)?
        {
            Compressor::Lzma.require()?;
            self.note(Compressor::Lzma);
            return Ok(len);
        }
        Err(first_error.unwrap_or_else(|| match self.compressor() {
            Compressor::Lzma => lzma::undecodable(),
            other => other.undecodable("its signature is missing, and no LZMA framing fits"),
        }))
    }

    fn note(&self, compressor: Compressor) {
        if !self.has_seen(compressor) {
            self.seen.fetch_or(1 << compressor as u8, Relaxed);
        }
    }

    fn decode_as(&self, compressor: Compressor, stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        let len = match compressor {
            Compressor::Gzip => gzip::decode(stored, plain),
            Compressor::Xz => xz::decode(stored, plain),
            Compressor::Zstd => zstd::decode(stored, plain),
            Compressor::Lzo => lzo::decode(stored, plain),
            Compressor::Lz4 => lz4::decode(stored, plain),
            Compressor::Lzma => Err(lzma::undecodable()),
        }?;
        self.note(compressor);
        Ok(len)
    }
}

/// The compressor whose signature begins the block.
pub(crate) fn signed_by(stored: &[u8]) -> Option<Compressor> {
    if xz::has_signature(stored) {
        Some(Compressor::Xz)
    } else if zstd::has_signature(stored) {
        Some(Compressor::Zstd)
    } else {
        gzip::has_signature(stored).then_some(Compressor::Gzip)
    }
}
