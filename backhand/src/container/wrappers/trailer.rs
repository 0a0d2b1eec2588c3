//! What the formats share that stand behind their payload.

use super::{chk, dni, seama, trx, uimage};
use crate::container::padding::ERASED;
use crate::container::{Offer, Wrapper};
use crate::error::Result;
use crate::source::Region;

/// Most regions end with something else than `ff`, so the first read is short.
const FIRST_CHUNK_LEN: u64 = 16;
const CHUNK_LEN: u64 = 64 << 10;

/// Where the run of `ff` begins with which `region` ends, but no earlier than `max_len` before that end.
pub(super) fn erased_tail_start(region: &Region<'_>, max_len: u64) -> Result<u64> {
    let earliest = region.len().saturating_sub(max_len);
    let mut end = region.len();
    while end > earliest {
        let len = if end == region.len() { FIRST_CHUNK_LEN } else { CHUNK_LEN };
        let start = end.saturating_sub(len).max(earliest);
        if let Some(last) = region.slice(start..end).to_vec()?.iter().rposition(|it| *it != ERASED)
        {
            return Ok(start + last as u64 + 1);
        }
        end = start;
    }
    Ok(earliest)
}

/// Whether the offered bytes begin with a header whose length covers the trailer that ends at `end`.
/// The trailer then belongs to that header's payload, and is found again there.
pub(super) fn lies_within_a_header(offer: &Offer<'_, '_>, end: u64) -> bool {
    let available = offer.region().len();
    let open = |header: &dyn Wrapper| header.open(offer).ok().flatten();
    let with_length: [&dyn Wrapper; _] = [&trx::Trx, &uimage::UImage, &chk::Chk, &seama::Seama];
    let mut layers = with_length.into_iter().filter_map(open).filter(|it| it.id != seama::SEAL_ID);
    // A DNI image ends with a checksum byte, which may look like erased flash.
    layers.any(|layer| (end..=available).contains(&layer.len))
        || end + 1 == available && open(&dni::Dni).is_some()
}
