//! Sorts the ends of files into fragment blocks so that like meets like.
//!
//! A compressor finds repeats only within one block. Each tail is reduced to a sample of its short
//! substrings, and a block grows by the tail that has the largest share of its sample in the block
//! already.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};

const SUBSTRING_LEN: usize = 6;
/// One substring in so many is a feature. Its hash decides, so two tails sample a shared passage alike.
const SAMPLING: u64 = 16;
/// A feature that more tails have raises the scores of only this many, which keeps the work linear.
const MAX_HOLDERS: usize = 64;
/// Added to a tail's number of features, so that a tiny one does not win by one chance match.
const BIAS: u32 = 16;
/// A feature's weight falls as this over the number of tails that have it.
const RARITY: usize = 128;
/// How far to look for a tail that fills what is left of a block, once no similar one fits.
const MAX_FILLERS: usize = 256;

/// The features of all tails, and who has them.
struct FeatureIndex {
    /// Each feature with a tail that has it, sorted. Features that only one tail has are left out.
    holders: Vec<(u32, u32)>,
    /// For each tail, where its features stand in `holders`.
    positions: Vec<Vec<u32>>,
    /// For each tail, how many features it has, shared or not.
    counts: Vec<u32>,
}

impl FeatureIndex {
    fn of(tails: &[&[u8]]) -> Self {
        let mut all = Vec::new();
        for (number, tail) in (0..).zip(tails) {
            let mut own: Vec<u32> = tail.array_windows().filter_map(feature_of).collect();
            own.sort_unstable();
            own.dedup();
            all.extend(own.into_iter().map(|feature| (feature, number)));
        }
        all.sort_unstable();
        let mut index = Self {
            holders: Vec::new(),
            positions: vec![Vec::new(); tails.len()],
            counts: vec![0; tails.len()],
        };
        for sharers in all.chunk_by(|one, other| one.0 == other.0) {
            for &(feature, tail) in sharers {
                index.counts[tail as usize] += 1;
                if sharers.len() > 1 {
                    index.positions[tail as usize].push(index.holders.len() as u32);
                    index.holders.push((feature, tail));
                }
            }
        }
        index
    }

    /// The tails nearest in path order that have the feature at `position`.
    fn sharers(&self, position: usize) -> impl Iterator<Item = usize> {
        let feature = self.holders[position].0;
        let (before, after) = self.holders.split_at(position);
        let is_same = move |holder: &&(u32, u32)| holder.0 == feature;
        let earlier = before.iter().rev().take(MAX_HOLDERS / 2).take_while(is_same);
        let later = after.iter().take(MAX_HOLDERS / 2).take_while(is_same);
        earlier.chain(later).map(|(_, tail)| *tail as usize)
    }
}

fn feature_of(substring: &[u8; SUBSTRING_LEN]) -> Option<u32> {
    let mut word = [0; 8];
    word[8 - SUBSTRING_LEN..].copy_from_slice(substring);
    let hash = u64::from_le_bytes(word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (hash <= u64::MAX / SAMPLING).then_some((hash >> 28) as u32)
}

/// The block that is being filled.
#[derive(Default)]
struct OpenBlock {
    tails: Vec<usize>,
    len: usize,
    features: HashSet<u32>,
    /// The weight of the features that each tail shares with the block, and the tails for which that is not zero.
    scores: Vec<u32>,
    scored: Vec<usize>,
    /// By share, and then in path order. A tail stands here once for each score that it has had.
    candidates: BinaryHeap<(u32, Reverse<usize>)>,
}

impl OpenBlock {
    fn add(&mut self, tail: usize, len: usize, index: &FeatureIndex, is_placed: &[bool]) {
        self.tails.push(tail);
        self.len += len;
        let mut raised = Vec::new();
        for position in index.positions[tail].iter().map(|it| *it as usize) {
            if self.features.insert(index.holders[position].0) {
                // A common feature will find a match in any block, so a rare one counts for more.
                let weight = (RARITY / (index.sharers(position).count() + 1)).max(1) as u32;
                let waiting = index.sharers(position).filter(|other| !is_placed[*other]);
                raised.extend(waiting.map(|other| (other, weight)));
            }
        }
        raised.sort_unstable();
        for raises in raised.chunk_by(|one, other| one.0 == other.0) {
            let other = raises[0].0;
            self.scored.extend((self.scores[other] == 0).then_some(other));
            self.scores[other] += raises.iter().map(|(_, weight)| weight).sum::<u32>();
            let share =
                (u64::from(self.scores[other]) << 16) / u64::from(index.counts[other] + BIAS);
            self.candidates.push((share as u32, Reverse(other)));
        }
    }

    fn close(&mut self) -> Vec<usize> {
        self.scored.drain(..).for_each(|tail| self.scores[tail] = 0);
        self.features.clear();
        self.candidates.clear();
        self.len = 0;
        std::mem::take(&mut self.tails)
    }
}

/// Returns the numbers of the tails in each block. None is empty or longer than a block.
pub(super) fn group(tails: &[&[u8]], block_size: usize) -> Vec<Vec<usize>> {
    let index = FeatureIndex::of(tails);
    let mut is_placed = vec![false; tails.len()];
    let mut block = OpenBlock { scores: vec![0; tails.len()], ..OpenBlock::default() };
    let mut blocks = Vec::new();
    // A long tail finds no room in a block that others have begun, so the longest go first.
    let mut seeds: Vec<usize> = (0..tails.len()).collect();
    seeds.sort_by_key(|tail| Reverse(tails[*tail].len()));
    let mut unplaced: BTreeSet<usize> = (0..tails.len()).collect();
    for seed in seeds {
        let mut next = (!is_placed[seed]).then_some(seed);
        while let Some(tail) = next {
            is_placed[tail] = true;
            unplaced.remove(&tail);
            block.add(tail, tails[tail].len(), &index, &is_placed);
            let room = block_size - block.len;
            let fits = |other: &usize| !is_placed[*other] && tails[*other].len() <= room;
            let mut similar = std::iter::from_fn(|| block.candidates.pop()).map(|(_, it)| it.0);
            let mut neighbours = unplaced.range(tail..).chain(&unplaced).take(MAX_FILLERS).copied();
            next = similar.find(fits).or_else(|| neighbours.find(fits));
        }
        blocks.extend(Some(block.close()).filter(|tails| !tails.is_empty()));
    }
    blocks
}
