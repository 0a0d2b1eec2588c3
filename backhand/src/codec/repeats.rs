//! Finds and measures repeats, as every LZ77 encoder must.

/// For how many bytes, up to `most`, those at `at` repeat the ones at the earlier position `from`.
#[inline(always)]
pub(super) fn common_prefix(bytes: &[u8], from: usize, at: usize, most: usize) -> usize {
    let most = most.min(bytes.len() - at);
    let (earlier, later) = (&bytes[from..from + most], &bytes[at..at + most]);
    let mut len = 0;
    for (a, b) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    len + earlier[len..].iter().zip(&later[len..]).take_while(|(a, b)| a == b).count()
}

/// The four bytes at `at`, the first of them lowest. `None` near the end.
#[inline(always)]
pub(super) fn word_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The slot for `word` in a table of 2^`bits` earlier positions.
#[inline(always)]
pub(super) fn slot_of(word: u32, bits: u32) -> usize {
    (word.wrapping_mul(0x9e37_79b1) >> (32 - bits)) as usize
}
