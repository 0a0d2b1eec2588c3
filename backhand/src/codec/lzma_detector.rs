//! Works out the LZMA framing of one image: the header that its writer put before each stream.
//!
//! Nothing in an image names its framing, so framings are tried on blocks: first those in
//! `Framing::LISTED`, then, in a search, any header length with any lc, lp and pb. A framing is
//! settled by the first block that ends cleanly under that framing and no other.

use super::lzma;
use crate::error::{BackhandError, Result};
use crate::kind::{Framing, LzmaProperties, PropertySource};

/// A search decodes a block up to some thousand times, so an image gets a budget of them. One that
/// succeeds costs 1, and one that fails costs more, lest a damaged image take forever.
const SEARCHES: u8 = 60;
const FAILED_SEARCH: u8 = 16;
/// At how many places in a block a search lets the stream begin.
const SEARCHED_STARTS: usize = 12;
/// A block of this length confirms a guess of lc, lp and pb. A shorter one may decode under
/// several.
const CONFIRMING_LEN: usize = 256;

#[derive(Clone)]
pub(super) struct LzmaDetector {
    /// Whether the caller gave the framing, which rules out all others.
    is_named: bool,
    framing: Option<Framing>,
    /// Framings that decoded a block and are not the settled one. They keep that block readable.
    unsettled: Vec<Framing>,
    has_seen_long_block: bool,
    searches_left: u8,
    /// Whether liblzma, which is faster than our decoder, takes the way in which the streams end.
    suits_liblzma: Option<bool>,
}

/// A framing under which a block ends cleanly.
struct FramingFit {
    framing: Framing,
    /// The expanded length.
    len: usize,
    /// Whether no other framing that was tried fits too.
    is_alone: bool,
}

impl LzmaDetector {
    pub fn new(named: Option<Framing>, may_search: bool) -> Self {
        Self {
            is_named: named.is_some(),
            framing: named,
            unsettled: Vec::new(),
            has_seen_long_block: false,
            searches_left: if may_search { SEARCHES } else { 0 },
            suits_liblzma: None,
        }
    }

    pub fn framing(&self) -> Option<Framing> {
        self.framing
    }

    /// Whether more blocks are unlikely to change the framing.
    pub fn is_sure(&self) -> bool {
        self.framing.is_some() && (self.has_seen_long_block || !self.has_guessed_properties())
    }

    /// Whether lc, lp and pb stand in no header, so that a later block may correct them.
    fn has_guessed_properties(&self) -> bool {
        !self.is_named && self.framing.is_some_and(|it| !has_properties_in_header(&it))
    }

    /// Whether [`learn`](Self::learn) would search on a block that nothing known fits.
    pub fn would_search(&self, may_be_unlisted: bool) -> bool {
        self.searches_left >= FAILED_SEARCH
            && (self.has_guessed_properties() || self.framing.is_none() && may_be_unlisted)
    }

    /// The expanded length under a known or listed framing, unless none fits.
    pub fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<Option<usize>> {
        let known = self
            .decode_as_settled(stored, plain)
            .or_else(|| self.unsettled.iter().find_map(|framing| fits(framing, stored, plain)));
        if known.is_some() {
            return Ok(known);
        }
        match best_fit(Framing::LISTED.into_iter(), stored, plain)? {
            Some(_) if self.is_named => Err(BackhandError::invalid(
                "a block has another LZMA framing than the kind that was named",
            )),
            fit => Ok(fit.map(|fit| fit.len)),
        }
    }

    fn decode_as_settled(&self, stored: &[u8], plain: &mut [u8]) -> Option<usize> {
        let framing = self.framing.as_ref()?;
        let is_worth_trying = self.suits_liblzma != Some(false);
        let quick = is_worth_trying.then(|| lzma::decode_quickly(framing, stored, plain));
        quick.flatten().or_else(|| Some(lzma::decode(framing, stored, plain)?.written))
    }

    /// As [`decode`](Self::decode), and settles or corrects the framing by what the block shows.
    pub fn learn(
        &mut self,
        stored: &[u8],
        plain: &mut [u8],
        may_be_unlisted: bool,
    ) -> Result<Option<usize>> {
        let mut len = self.decode_as_settled(stored, plain);
        if self.framing.is_none() {
            len = best_fit(Framing::LISTED.into_iter(), stored, plain)?.map(|it| self.adopt(it));
        } else if self.has_guessed_properties() {
            // A header that states its properties is better evidence than a guess.
            let explicit = Framing::LISTED.into_iter().filter(has_properties_in_header);
            let mut spare = vec![0; plain.len()];
            if let Some(fit) = best_fit(explicit, stored, &mut spare)?.filter(|it| it.is_alone) {
                plain.copy_from_slice(&spare);
                len = Some(self.adopt(fit));
            }
        }
        if len.is_none() && self.would_search(may_be_unlisted) {
            len = self.search(stored, plain)?;
        }
        if len.is_none() {
            return self.decode(stored, plain);
        }
        if let Some(framing) = self.framing.filter(|_| self.suits_liblzma.is_none()) {
            let mut spare = vec![0; plain.len()];
            self.suits_liblzma = Some(lzma::decode_quickly(&framing, stored, &mut spare) == len);
        }
        self.has_seen_long_block |= stored.len() >= CONFIRMING_LEN;
        Ok(len)
    }

    /// Tries every lc, lp and pb, behind the settled header or else behind any.
    fn search(&mut self, stored: &[u8], plain: &mut [u8]) -> Result<Option<usize>> {
        let lengths =
            self.framing.map_or(0..=Framing::MAX_HEADER_LEN, |it| it.header_len..=it.header_len);
        // The range coder's first byte is always zero.
        let starts = lengths.filter(|&at| stored.get(at) == Some(&0));
        let framings = starts.rev().take(SEARCHED_STARTS).flat_map(|header_len| {
            // Each valid properties byte, but for those whose tables would take megabytes.
            let models =
                (0..225).filter_map(LzmaProperties::from_byte).filter(|it| it.lc + it.lp <= 8);
            models.map(move |properties| Framing::skipping(header_len, properties))
        });
        let found = best_fit(framings, stored, plain);
        self.searches_left -= if matches!(found, Ok(Some(_))) { 1 } else { FAILED_SEARCH };
        Ok(found?.map(|fit| self.adopt(fit)))
    }

    /// Settles on a framing that fits alone. Otherwise none is settled, since the former one has
    /// just failed. Returns the expanded length.
    fn adopt(&mut self, FramingFit { framing, len, is_alone }: FramingFit) -> usize {
        tracing::debug!(?framing, is_alone, "found an LZMA framing");
        let former = std::mem::replace(&mut self.framing, is_alone.then_some(framing));
        self.suits_liblzma = None;
        for it in former.into_iter().chain([framing]) {
            if self.framing != Some(it) && !self.unsettled.contains(&it) {
                self.unsettled.push(it);
            }
        }
        // A block that needed a search, beside one with a proper header, has a damaged header.
        if self.framing.as_ref().is_some_and(has_properties_in_header) {
            self.unsettled.retain(|it| Framing::LISTED.contains(it));
        }
        len
    }
}

fn has_properties_in_header(framing: &Framing) -> bool {
    !matches!(framing.properties, PropertySource::Implied(_))
}

/// Decodes with every framing, and leaves the content in `plain`. Several that fit must agree on
/// it.
fn best_fit(
    framings: impl Iterator<Item = Framing>,
    stored: &[u8],
    plain: &mut [u8],
) -> Result<Option<FramingFit>> {
    let mut found: Option<(FramingFit, Vec<u8>)> = None;
    for framing in framings {
        let Some(len) = fits(&framing, stored, plain) else { continue };
        let content = &plain[..len];
        match &mut found {
            None => found = Some((FramingFit { framing, len, is_alone: true }, content.to_vec())),
            Some((fit, first)) if content.starts_with(first) || first.starts_with(content) => {
                fit.is_alone = false;
            }
            Some(_) => {
                return Err(BackhandError::Unsupported(
                    "a block decodes differently under two LZMA framings; name the kind".into(),
                ));
            }
        }
    }
    let Some((fit, content)) = found else { return Ok(None) };
    plain[..fit.len].copy_from_slice(&content);
    Ok(Some(fit))
}

/// The expanded length, if the block ends cleanly under a framing that is only a guess.
fn fits(framing: &Framing, stored: &[u8], plain: &mut [u8]) -> Option<usize> {
    let ending = lzma::decode(framing, stored, plain)?;
    // Zeros within a header decode to zeros under any framing, so they prove nothing.
    let is_whole = ending.unread == 0 || ending.end_marker || framing.size_field.is_some();
    is_whole.then_some(ending.written)
}
