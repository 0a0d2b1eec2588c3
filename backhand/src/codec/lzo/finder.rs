//! Finds the matches at each position that an LZO1X stream could use.

use super::writer::{FAR_REACH, MIDDLE_REACH, Match, NEAR_REACH, PAIR_REACH};
use crate::codec::repeats::{common_prefix, slot_of, word_at};
use crate::codec::work;

const PAIR_BITS: u32 = 12;
const TRIPLE_BITS: u32 = 14;
const WORD_BITS: u32 = 16;
/// Holds all positions within reach.
const CHAIN_LEN: usize = 1 << 16;

/// What begins at one position. A `len` of zero means none.
#[derive(Default)]
pub(super) struct Matches {
    pub pair: Match,
    /// The longest near, middle and far match. Each is longer than those before it.
    pub by_reach: [Match; 3],
    pub longest: Match,
}

impl Matches {
    /// Takes a match that is longer and further than all before it.
    #[inline(always)]
    fn add(&mut self, len: usize, distance: usize) {
        self.longest = Match { len, distance };
        let reach = usize::from(distance > NEAR_REACH) + usize::from(distance > MIDDLE_REACH);
        self.by_reach[reach] = self.longest;
    }
}

pub(super) struct MatchFinder<'a> {
    plain: &'a [u8],
    /// Where each two, three and four bytes were last seen, by their hash.
    pairs: Box<[u32; 1 << PAIR_BITS]>,
    triples: Box<[u32; 1 << TRIPLE_BITS]>,
    words: Box<[u32; 1 << WORD_BITS]>,
    /// For each position, the distance to the one before it with the same hash of four bytes.
    chain: Box<[u16; CHAIN_LEN]>,
}

fn table<T: Copy + Default, const N: usize>() -> Box<[T; N]> {
    vec![T::default(); N].try_into().unwrap_or_else(|_| Box::new([T::default(); N]))
}

impl<'a> MatchFinder<'a> {
    pub fn new(plain: &'a [u8]) -> Self {
        Self { plain, pairs: table(), triples: table(), words: table(), chain: table() }
    }

    /// Makes `at` findable. Returns the distances to the last pair, triple and word that may equal
    /// those here.
    #[inline(always)]
    pub fn insert(&mut self, at: usize) -> Option<[usize; 3]> {
        let word = word_at(self.plain, at).filter(|_| at > 0)?;
        let swap = |slot: &mut u32| at - std::mem::replace(slot, at as u32) as usize;
        let pair = swap(&mut self.pairs[slot_of(word << 16, PAIR_BITS)]);
        let triple = swap(&mut self.triples[slot_of(word << 8, TRIPLE_BITS)]);
        let word = swap(&mut self.words[slot_of(word, WORD_BITS)]);
        self.chain[at % CHAIN_LEN] = word.try_into().unwrap_or(u16::MAX);
        Some([pair, triple, word])
    }

    /// Inserts `at`, and tries up to `depth` earlier positions, the nearest first, until one has a
    /// match of `enough` bytes. `known` is a match here that the position before has shown.
    #[inline(always)]
    pub fn find(&mut self, at: usize, depth: usize, enough: usize, known: Match) -> Matches {
        let mut matches = Matches::default();
        let Some([pair, triple, mut distance]) = self.insert(at) else { return matches };
        let plain = self.plain;
        let here = word_at(plain, at).unwrap_or(0);
        let differing = |distance| word_at(plain, at - distance).unwrap_or(0) ^ here;
        if pair <= PAIR_REACH && differing(pair) << 16 == 0 {
            matches.pair = Match { len: 2, distance: pair };
        }
        if triple <= FAR_REACH && differing(triple) << 8 == 0 {
            matches.add(3, triple);
        }
        let enough = enough.min(plain.len() - at);
        // A longer match must have these four bytes, which end just past the longest so far.
        let (mut offset, mut wanted) = (0, Some(here));
        for _ in 0..depth {
            if distance > FAR_REACH.min(at) {
                break;
            }
            let from = at - distance;
            work::count(1);
            if word_at(plain, from + offset) == wanted {
                let len = common_prefix(plain, from, at, usize::MAX);
                work::count(len);
                if len > matches.longest.len.max(3) {
                    matches.add(len, distance);
                    if len >= enough {
                        break;
                    }
                    offset = len - 3;
                    wanted = word_at(plain, at + offset);
                }
            }
            if from == 0 {
                break;
            }
            distance += usize::from(self.chain[from % CHAIN_LEN]);
        }
        if known.len > matches.longest.len.max(2) && known.distance >= matches.longest.distance {
            matches.add(known.len, known.distance);
        }
        matches
    }
}
