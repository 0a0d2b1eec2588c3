//! Splits a block into literals and matches as LZMA would, but greedily and with one look at each
//! position.

use super::step::{History, LONGEST_MATCH, Step};
use crate::codec::repeats::{common_prefix, slot_of, word_at};

const TABLE_BITS: u32 = 15;
const NO_MATCH: Step = Step { len: 0, distance: 0 };

/// A run of literals and the match after it, which is empty in the last of a block.
#[derive(Clone, Copy)]
pub(super) struct Sequence {
    pub literals: u32,
    pub then: Step,
}

pub(super) fn parse(plain: &[u8], dictionary: usize) -> Vec<Sequence> {
    let mut last_seen = vec![0u32; 1 << TABLE_BITS];
    let mut sequences = Vec::with_capacity(plain.len() / 8);
    let mut history = History::START;
    let (mut at, mut first_literal) = (1, 0);
    while let Some(word) = word_at(plain, at) {
        let mut best = NO_MATCH;
        let mut consider = |from: usize, margin: u32| {
            let len = common_prefix(plain, from, at, LONGEST_MATCH) as u32;
            if len > best.len + margin {
                best = Step { len, distance: (at - from) as u32 };
            }
        };
        for from in history.recent.map(|distance| at - distance as usize) {
            if word_at(plain, from).is_some_and(|it| it as u16 == word as u16) {
                consider(from, 0);
            }
        }
        let from = std::mem::replace(&mut last_seen[slot_of(word, TABLE_BITS)], at as u32) as usize;
        if word_at(plain, from) == Some(word) && at - from <= dictionary {
            // A new distance costs about as much as two literals.
            consider(from, 2);
        }
        if best == NO_MATCH {
            at += 1;
            continue;
        }
        history = history.after(history.form_of(best), best.distance);
        sequences.push(Sequence { literals: (at - first_literal) as u32, then: best });
        // What lies deep within a match can still be found where it came from.
        for within in at + 1..at + best.len.min(16) as usize {
            if let Some(word) = word_at(plain, within) {
                last_seen[slot_of(word, TABLE_BITS)] = within as u32;
            }
        }
        at += best.len as usize;
        first_literal = at;
    }
    sequences.push(Sequence { literals: (plain.len() - first_literal) as u32, then: NO_MATCH });
    sequences
}
