//! The fast LZO1X encoder, which takes the first match that it sees.

use super::writer::{FAR_REACH, LzoWriter, Match};
use crate::codec::repeats::{common_prefix, slot_of, word_at};

/// Remembers 2^`table_bits` positions.
pub(super) fn encode(plain: &[u8], table_bits: u32) -> Vec<u8> {
    let mut last_seen = vec![0u32; 1 << table_bits];
    let mut writer = LzoWriter::new(plain);
    let mut at = 1;
    while let Some(word) = word_at(plain, at) {
        let slot = &mut last_seen[slot_of(word, table_bits)];
        let mut from = std::mem::replace(slot, at as u32) as usize;
        let distance = at - from;
        if distance > FAR_REACH || word_at(plain, from) != Some(word) {
            // The longer nothing has matched, the less likely it is that anything will.
            at += 1 + ((at - writer.done()) / 32).min(64);
            continue;
        }
        while at > writer.done() && from > 0 && plain[at - 1] == plain[from - 1] {
            (at, from) = (at - 1, from - 1);
        }
        let len = common_prefix(plain, from, at, usize::MAX);
        writer.push(at, Match { len, distance });
        at += len;
    }
    writer.finish()
}
