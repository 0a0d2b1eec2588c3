//! Finding magics in a region, a chunk at a time.

use aho_corasick::AhoCorasick;

use crate::error::Result;
use crate::source::{Region, read_exact_at};
use crate::stream::sole_byte;

/// How many bytes are at hand behind a magic, unless the region ends first.
const HEAD_LEN: usize = 512;
/// Most things lie at the very start, so the first read is short.
const FIRST_CHUNK_LEN: u64 = 4 << 10;
const PIECE_LEN: usize = 16 << 10;
const CHUNK_LEN: u64 = 256 << 10;

/// The chunk of a region that was read last.
#[derive(Default)]
pub(super) struct Lookahead {
    start: u64,
    bytes: Vec<u8>,
}

impl Lookahead {
    /// The bytes of `region` from `position` on: 512 or more, or all that are left.
    pub fn at(&mut self, region: &Region<'_>, position: u64) -> Result<&[u8]> {
        let left = region.len().saturating_sub(position);
        let end = self.start + self.bytes.len() as u64;
        if position < self.start || position + left.min(HEAD_LEN as u64 + 1) > end {
            let len = if self.bytes.is_empty() { FIRST_CHUNK_LEN } else { CHUNK_LEN };
            self.bytes.resize(len.min(left) as usize, 0);
            self.start = position;
            read_exact_at(region, &mut self.bytes, position).inspect_err(|_| self.bytes.clear())?;
        }
        Ok(&self.bytes[(position - self.start) as usize..])
    }

    /// The first position from `from` on, and before `until`, at which one of `magics` begins.
    pub fn find(
        &mut self,
        region: &Region<'_>,
        magics: &AhoCorasick,
        mut from: u64,
        until: u64,
    ) -> Result<Option<u64>> {
        while from < until.min(region.len()) {
            // No magic is one repeated byte, but one may begin with a few.
            let fill_end = region.fill_at(from).map_or(0, |(_, end)| end);
            if fill_end.saturating_sub(HEAD_LEN as u64) > from {
                from = fill_end - HEAD_LEN as u64;
                continue;
            }
            let bytes = self.at(region, from)?;
            // A magic near the end may be cut in two, so those bytes are left to the next chunk.
            let is_last = from + bytes.len() as u64 == region.len();
            let settled = if is_last { bytes.len() } else { bytes.len() - HEAD_LEN };
            let settled = (settled as u64).min(until - from) as usize;
            for start in (0..settled).step_by(PIECE_LEN) {
                let end = settled.min(start + PIECE_LEN);
                let piece = &bytes[start..bytes.len().min(end + HEAD_LEN)];
                // Flash is mostly zeros or `ff`, on which the search for magics is at its slowest.
                let hit = sole_byte(piece).is_none().then(|| magics.find(piece)).flatten();
                if let Some(hit) = hit.map(|it| start + it.start()).filter(|hit| *hit < end) {
                    return Ok(Some(from + hit as u64));
                }
            }
            from += settled as u64;
        }
        Ok(None)
    }
}
