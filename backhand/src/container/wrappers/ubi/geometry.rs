//! The size of an erase block, which no field states.

use memchr::memmem;

use super::headers::{EraseHeader, HEADER_LEN, MAGIC, NAME, is_sealed};
use crate::container::fields::damaged;
use crate::error::Result;
use crate::source::Region;

/// How far the second header is looked for, which erased or bad blocks may keep from the first.
const MAX_FIRST_DISTANCE: u64 = 64 << 20;
/// How many headers are measured, within how many times the distance of the first two.
const MEASURED_HEADERS: usize = 3;
const MEASURED_SPAN: u64 = 8;
const CHUNK_LEN: u64 = 64 << 10;
const MIN_BLOCK_LEN: u64 = 1 << 10;
/// How many supposed blocks are asked whether they are really two.
const PROBED_BLOCKS: u64 = 64;

/// The greatest common divisor of the distances between the headers that match `first`.
pub(super) fn block_len(region: &Region<'_>, first: &EraseHeader) -> Result<u64> {
    let from = MIN_BLOCK_LEN.max(first.data_offset() + 1);
    let Some(mut position) = next_header(&region.slice(..MAX_FIRST_DISTANCE), first, from)? else {
        return Err(damaged(NAME, "no second erase block follows the first"));
    };
    // A finer grid than this comes from an image that a volume holds.
    let is_plausible = |len: u64| len >= MIN_BLOCK_LEN.max(4 * first.data_offset());
    let mut len = position;
    let measured = region.slice(..MEASURED_SPAN * len);
    for _ in 1..MEASURED_HEADERS {
        match next_header(&measured, first, position + 1)? {
            Some(next) if is_plausible(common_divisor(len, next)) => position = next,
            _ => break,
        }
        len = common_divisor(len, position);
    }
    while len % 2 == 0 && is_plausible(len / 2) && have_headers_halfway(region, first, len)? {
        len /= 2;
    }
    Ok(len)
}

/// Whether blocks of this length are likely to have NAND's spare bytes behind each page.
pub(super) fn suggests_spare_bytes(block_len: u64) -> bool {
    let without = 1 << block_len.ilog2();
    (1..=without / 8).contains(&(block_len - without))
}

fn is_header_like(first: &EraseHeader, bytes: &[u8]) -> bool {
    EraseHeader::parse(bytes).is_some_and(|it| is_sealed(&it.0) && it.matches(first))
}

fn next_header(region: &Region<'_>, first: &EraseHeader, from: u64) -> Result<Option<u64>> {
    for start in (from..region.len()).step_by(CHUNK_LEN as usize) {
        let chunk = region.slice(start..start + CHUNK_LEN + HEADER_LEN).to_vec()?;
        let mut magics = memmem::find_iter(&chunk, MAGIC);
        if let Some(at) = magics.find(|at| is_header_like(first, &chunk[*at..])) {
            return Ok(Some(start + at as u64));
        }
    }
    Ok(None)
}

/// Whether a quarter of the supposed blocks have one. A few may, where a volume holds another image.
fn have_headers_halfway(region: &Region<'_>, first: &EraseHeader, len: u64) -> Result<bool> {
    let mut at_start = 0;
    let mut halfway = 0;
    for index in 0..PROBED_BLOCKS {
        for (count, offset) in [(&mut at_start, 0), (&mut halfway, len / 2)] {
            let bytes = region.array::<{ HEADER_LEN as usize }>(index * len + offset)?;
            *count += u64::from(bytes.is_some_and(|it| is_header_like(first, &it)));
        }
    }
    Ok(halfway > 0 && 4 * halfway >= at_start)
}

fn common_divisor(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { common_divisor(other, one % other) }
}
