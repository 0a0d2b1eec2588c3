//! Works out the LZMA framing of one image while it expands the blocks.
//!
//! A framing is settled by the first block that ends cleanly under that framing and no other.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use super::lzma;
use crate::error::{BackhandError, Result};
use crate::kind::{Framing, LzmaProperties, PropertySource};
use crate::sync::lock;

/// How many searches for an unlisted framing one image gets, and how many a failed one counts as.
const SEARCHES: u8 = 60;
const FAILED_SEARCH: u8 = 16;
/// At how many places in a block a search lets the stream begin.
const SEARCHED_STARTS: usize = 12;
/// A shorter block may decode alike under several lc, lp and pb.
const TELLING_LEN: usize = 256;

pub(super) struct LzmaDetector {
    is_named: bool,
    framing: Mutex<Option<Framing>>,
    /// Framings that decoded a block and are not the settled one. They keep that block readable.
    unsettled: Mutex<Vec<Framing>>,
    has_seen_telling_block: AtomicBool,
    searches_left: AtomicU8,
    /// Whether the streams end in a way that liblzma does not take.
    needs_own_decoder: AtomicBool,
}

impl LzmaDetector {
    pub fn new(named: Option<Framing>, may_search: bool) -> Self {
        Self {
            is_named: named.is_some(),
            framing: Mutex::new(named),
            unsettled: Mutex::default(),
            has_seen_telling_block: AtomicBool::new(false),
            searches_left: AtomicU8::new(if may_search { SEARCHES } else { 0 }),
            needs_own_decoder: AtomicBool::new(false),
        }
    }

    pub fn framing(&self) -> Option<Framing> {
        *lock(&self.framing)
    }

    /// Whether more blocks are unlikely to change the framing.
    pub fn is_sure(&self) -> bool {
        let has_evidence = self.has_seen_telling_block.load(Relaxed);
        self.framing().is_some_and(|framing| has_evidence || !self.may_correct(&framing))
    }

    fn may_correct(&self, framing: &Framing) -> bool {
        !self.is_named && matches!(framing.properties, PropertySource::Implied(_))
    }

    /// The expanded length, unless no framing fits.
    pub fn decode(
        &self,
        stored: &[u8],
        plain: &mut [u8],
        may_search: bool,
    ) -> Result<Option<usize>> {
        let settled = self.framing();
        let mut len = match &settled {
            Some(framing) => self.decode_as(framing, stored, plain),
            None => self.settle(None, Framing::LISTED.into_iter(), stored, plain)?,
        };
        if len.is_none() && settled.map_or(may_search, |framing| self.may_correct(&framing)) {
            len = self.search(settled, stored, plain)?;
        }
        if len.is_none() {
            let unsettled = lock(&self.unsettled).clone();
            return Ok(unsettled.iter().find_map(|framing| fits(framing, stored, plain)));
        }
        self.has_seen_telling_block.fetch_or(stored.len() >= TELLING_LEN, Relaxed);
        Ok(len)
    }

    fn decode_as(&self, framing: &Framing, stored: &[u8], plain: &mut [u8]) -> Option<usize> {
        if !self.needs_own_decoder.load(Relaxed)
            && let Some(len) = lzma::decode_quickly(framing, stored, plain)
        {
            return Some(len);
        }
        let ending = lzma::decode(framing, stored, plain)?;
        self.needs_own_decoder.fetch_or(!ending.end_marker, Relaxed);
        Some(ending.written)
    }

    /// Tries every lc, lp and pb, behind the settled header or else behind any.
    fn search(
        &self,
        settled: Option<Framing>,
        stored: &[u8],
        plain: &mut [u8],
    ) -> Result<Option<usize>> {
        let pay = |left: u8| left.checked_sub(FAILED_SEARCH);
        if self.searches_left.fetch_update(Relaxed, Relaxed, pay).is_err() {
            return Ok(None);
        }
        let lengths =
            settled.map_or(0..=Framing::MAX_HEADER_LEN, |it| it.header_len..=it.header_len);
        let starts = lengths.filter(|&at| stored.get(at) == Some(&0));
        let framings = starts.rev().take(SEARCHED_STARTS).flat_map(|header_len| {
            let models =
                (0..225).filter_map(LzmaProperties::from_byte).filter(|it| it.lc + it.lp <= 8);
            models.map(move |properties| Framing::skipping(header_len, properties))
        });
        let found = self.settle(settled, framings, stored, plain)?;
        if found.is_some() {
            self.searches_left.fetch_add(FAILED_SEARCH - 1, Relaxed);
        }
        Ok(found)
    }

    /// Decodes with every framing. One that fits alone takes the place of `settled`; several that
    /// fit must agree on the content.
    fn settle(
        &self,
        settled: Option<Framing>,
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
        plain[..content.len()].copy_from_slice(&content);
        let (mut current, mut unsettled) = (lock(&self.framing), lock(&self.unsettled));
        // Another thread may have settled it meanwhile. One that has just failed cannot stay.
        let spare = if *current == settled && (is_alone || settled.is_some()) {
            tracing::debug!(?framing, "settled the LZMA framing");
            std::mem::replace(&mut *current, is_alone.then_some(framing))
        } else {
            None
        };
        for it in spare.into_iter().chain([framing]) {
            if *current != Some(it) && !unsettled.contains(&it) {
                unsettled.push(it);
            }
        }
        Ok(Some(content.len()))
    }
}

/// The expanded length, if the block ends cleanly under a framing that is only a guess.
fn fits(framing: &Framing, stored: &[u8], plain: &mut [u8]) -> Option<usize> {
    let ending = lzma::decode(framing, stored, plain)?;
    // Zeros within a header decode to zeros under any framing, so they prove nothing.
    let is_whole = ending.unread == 0 || ending.end_marker || framing.size_field.is_some();
    is_whole.then_some(ending.written)
}
