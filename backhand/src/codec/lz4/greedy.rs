//! The fast LZ4 encoder, which takes the first match that it sees.
//!
//! Those of the libraries choose their hash by the processor's word size and byte order, so an image
//! would depend on the machine that made it.

use crate::codec::repeats::common_prefix;

const MIN_MATCH: usize = 4;
const MAX_DISTANCE: usize = 0xffff;
/// Decoders copy in whole words, so the format keeps matches away from the end of a block.
const LAST_LITERALS: usize = 5;
const LAST_MATCH_MARGIN: usize = 12;
const TABLE_BITS: u32 = 12;
/// In a token, this says that more of the length follows.
const LONG: usize = 15;

/// The eight bytes at `at`, the first of them lowest. The margin at the end leaves that many.
#[inline(always)]
fn bytes_at(plain: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(plain[at..at + 8].try_into().unwrap_or_default())
}

/// Five bytes choose the slot: a match of only four would save next to nothing.
#[inline(always)]
fn slot_of(bytes: u64) -> usize {
    ((bytes << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS)) as usize
}

pub(super) fn encode(plain: &[u8]) -> Vec<u8> {
    let mut stored = Vec::with_capacity(plain.len() + plain.len() / 255 + 32);
    let mut last_seen = [0u32; 1 << TABLE_BITS];
    let last_start = plain.len().saturating_sub(LAST_MATCH_MARGIN);
    let matchable = &plain[..plain.len().saturating_sub(LAST_LITERALS)];
    let mut done = 0;
    let mut at = 1;
    while at <= last_start {
        let bytes = bytes_at(plain, at);
        let mut from = std::mem::replace(&mut last_seen[slot_of(bytes)], at as u32) as usize;
        let distance = at - from;
        let difference = bytes ^ bytes_at(plain, from);
        if difference as u32 != 0 || distance > MAX_DISTANCE {
            // The longer nothing has matched, the less likely it is that anything will.
            at += 1 + ((at - done) / 64).min(64);
            continue;
        }
        let end = match difference {
            0 => at + common_prefix(matchable, from, at, usize::MAX),
            _ => at + difference.trailing_zeros() as usize / 8,
        };
        while at > done && from > 0 && plain[at - 1] == plain[from - 1] {
            (at, from) = (at - 1, from - 1);
        }
        let extra = end - at - MIN_MATCH;
        push_literals(&mut stored, &plain[done..], at - done, extra);
        stored.extend_from_slice(&(distance as u16).to_le_bytes());
        push_long_length(&mut stored, extra);
        if end <= last_start {
            last_seen[slot_of(bytes_at(plain, end - 2))] = (end - 2) as u32;
        }
        (at, done) = (end, end);
    }
    push_literals(&mut stored, &plain[done..], plain.len() - done, 0);
    stored
}

/// Writes the token, which has the start of both lengths, and the first `len` bytes of `rest`.
#[inline(always)]
fn push_literals(stored: &mut Vec<u8>, rest: &[u8], len: usize, match_extra: usize) {
    stored.push((len.min(LONG) << 4 | match_extra.min(LONG)) as u8);
    match rest.first_chunk::<16>() {
        // A copy of fixed length is much quicker, and most runs are short.
        Some(chunk) if len < LONG => {
            stored.extend_from_slice(chunk);
            stored.truncate(stored.len() - chunk.len() + len);
        }
        _ => {
            push_long_length(stored, len);
            stored.extend_from_slice(&rest[..len]);
        }
    }
}

#[inline(always)]
fn push_long_length(stored: &mut Vec<u8>, len: usize) {
    if let Some(more) = len.checked_sub(LONG) {
        stored.resize(stored.len() + more / 255, 255);
        stored.push((more % 255) as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::encode;
    use crate::codec::lz4::decode;
    use crate::codec::samples::any_block;

    proptest::proptest! {
        /// With no room to spare, liblz4 also holds a block to the rules about its end.
        #[test]
        fn any_block_decodes(plain in any_block()) {
            let mut decoded = vec![0; plain.len()];
            assert_eq!(decode(&encode(&plain), &mut decoded).unwrap(), plain.len());
            assert!(decoded == plain);
        }
    }
}
