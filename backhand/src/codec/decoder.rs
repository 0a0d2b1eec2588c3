//! Expands the blocks of one image, and works out on the way what they really are.
//!
//! The superblock may not say, or may lie. zlib, xz and zstd blocks identify themselves. An LZMA
//! framing is settled by the first block that ends cleanly under that framing and no other.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::{gzip, lz4, lzma, lzo, xz, zstd};
use crate::error::{BackhandError, Result};
use crate::kind::{Codec, Framing, Kind, LzmaProperties};
use crate::model::Compressor;
use crate::sync::lock;

/// How many searches for an unlisted framing one image gets, and how many a failed one counts as.
const SEARCHES: u8 = 60;
const FAILED_SEARCH: u8 = 16;
/// At how many places in a block a search lets the stream begin.
const SEARCHED_STARTS: usize = 12;

pub(crate) struct Decoder {
    declared: Compressor,
    own: Option<Arc<dyn Codec>>,
    framing: OnceLock<Framing>,
    /// A bit for each compressor that has decoded a block.
    seen: AtomicU8,
    searches_left: AtomicU8,
    /// Framings that decoded a block without being settled. They keep it readable after the
    /// searches have run out, or another framing has been settled.
    unsettled: Mutex<Vec<Framing>>,
    /// Whether the streams end in a way that liblzma does not take.
    needs_own_lzma: AtomicBool,
}

impl Decoder {
    pub fn new(declared: Compressor, kind: &Kind, may_search: bool) -> Self {
        Self {
            declared,
            own: kind.codec.clone(),
            framing: kind.dialect.framing.map(OnceLock::from).unwrap_or_default(),
            seen: AtomicU8::new(0),
            unsettled: Mutex::default(),
            needs_own_lzma: AtomicBool::new(false),
            searches_left: AtomicU8::new(if may_search { SEARCHES } else { 0 }),
        }
    }

    pub fn has_seen(&self, compressor: Compressor) -> bool {
        self.seen.load(Relaxed) >> compressor as u8 & 1 != 0
    }

    pub fn framing(&self) -> Option<Framing> {
        self.framing.get().copied()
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
                    self.may_be_lzma()
                        && !(self.has_seen(Compressor::Lzma) && self.framing().is_some())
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
        if self.may_be_lzma()
            && let Some(len) =
                self.decode_lzma(stored, plain)?.or_else(|| self.decode_as_before(stored, plain))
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

    fn decode_lzma(&self, stored: &[u8], plain: &mut [u8]) -> Result<Option<usize>> {
        if let Some(framing) = self.framing.get() {
            if !self.needs_own_lzma.load(Relaxed)
                && let Some(len) = lzma::decode_quickly(framing, stored, plain)
            {
                return Ok(Some(len));
            }
            let ending = lzma::decode(framing, stored, plain);
            self.needs_own_lzma.fetch_or(ending.is_some_and(|it| !it.end_marker), Relaxed);
            return Ok(ending.map(|ending| ending.written));
        }
        if let Some(len) = self.settle(Framing::LISTED.into_iter(), stored, plain)? {
            return Ok(Some(len));
        }
        // Once another codec has proved itself, a block that fits nothing is simply damaged.
        let is_unexplained = self.seen.load(Relaxed) & !(1 << Compressor::Lzma as u8) == 0;
        if !is_unexplained
            || self
                .searches_left
                .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(FAILED_SEARCH))
                .is_err()
        {
            return Ok(None);
        }
        let starts = (0..=Framing::MAX_HEADER_LEN).filter(|&at| stored.get(at) == Some(&0));
        let framings = starts.rev().take(SEARCHED_STARTS).flat_map(|header_len| {
            let models =
                (0..225).filter_map(LzmaProperties::from_byte).filter(|it| it.lc + it.lp <= 8);
            models.map(move |properties| Framing::skipping(header_len, properties))
        });
        let found = self.settle(framings, stored, plain)?;
        if found.is_some() {
            self.searches_left.fetch_add(FAILED_SEARCH - 1, Relaxed);
        }
        Ok(found)
    }

    fn decode_as_before(&self, stored: &[u8], plain: &mut [u8]) -> Option<usize> {
        let unsettled = lock(&self.unsettled).clone();
        unsettled.iter().find_map(|framing| fits(framing, stored, plain))
    }

    /// Decodes with every framing. One that fits alone is kept for the image; several that fit
    /// must agree on the content.
    fn settle(
        &self,
        framings: impl Iterator<Item = Framing>,
        stored: &[u8],
        plain: &mut [u8],
    ) -> Result<Option<usize>> {
        let mut found: Option<(Framing, Vec<u8>)> = None;
        let mut is_alone = true;
        for framing in framings {
            let Some(len) = fits(&framing, stored, plain) else { continue };
            let content = &plain[..len];
            match &found {
                None => found = Some((framing, content.to_vec())),
                Some((_, first)) if content.starts_with(first) || first.starts_with(content) => {
                    is_alone = false;
                }
                Some(_) => {
                    return Err(BackhandError::Unsupported(
                        "a block decodes differently under two LZMA framings; name the kind".into(),
                    ));
                }
            }
        }
        let Some((framing, content)) = found else { return Ok(None) };
        if is_alone {
            tracing::debug!(?framing, "settled the LZMA framing");
            self.framing.get_or_init(|| framing);
        }
        let mut unsettled = lock(&self.unsettled);
        if self.framing() != Some(framing) && !unsettled.contains(&framing) {
            unsettled.push(framing);
        }
        plain[..content.len()].copy_from_slice(&content);
        Ok(Some(content.len()))
    }
}

/// The expanded length, if the block ends cleanly under a framing that is only a guess.
fn fits(framing: &Framing, stored: &[u8], plain: &mut [u8]) -> Option<usize> {
    let ending = lzma::decode(framing, stored, plain)?;
    // Zeros within a header decode to zeros under any framing, so they prove nothing.
    (ending.unread == 0 || ending.end_marker || framing.size_field.is_some())
        .then_some(ending.written)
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
