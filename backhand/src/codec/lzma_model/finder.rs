//! Finds the nearest match of each length, at each position of a block.

use std::collections::VecDeque;

use super::step::{LONGEST_MATCH, Step};
use crate::codec::repeats::{common_prefix, slot_of};
use crate::codec::work;

const ROOT_BITS: u32 = 16;
/// How many earlier positions are compared with each.
const DEPTH: usize = 96;
const NONE: u32 = u32::MAX;

/// The positions that begin with the same three bytes form a tree, sorted by what follows them. Each
/// new one becomes the root, so a search meets the nearest ones first.
pub(super) struct MatchFinder<'a> {
    plain: &'a [u8],
    dictionary: usize,
    roots: Vec<u32>,
    /// Where each two bytes were last seen.
    pairs: Vec<u32>,
    /// Each position's smaller and greater child.
    children: Vec<[u32; 2]>,
    /// The matches at the positions from `first_kept` on, since a parse goes over some twice.
    kept: VecDeque<Vec<Step>>,
    first_kept: usize,
    /// Lists that can be used again.
    spare: Vec<Vec<Step>>,
}

impl<'a> MatchFinder<'a> {
    pub fn new(plain: &'a [u8], dictionary: usize) -> Self {
        Self {
            plain,
            dictionary,
            roots: vec![NONE; 1 << ROOT_BITS],
            pairs: vec![NONE; 1 << 16],
            children: vec![[NONE; 2]; plain.len()],
            kept: VecDeque::new(),
            first_kept: 0,
            spare: Vec::new(),
        }
    }

    /// By rising distance. None is shorter than one before it.
    pub fn matches(&mut self, at: usize) -> &[Step] {
        while self.first_kept + self.kept.len() <= at {
            let mut matches = self.spare.pop().unwrap_or_default();
            matches.clear();
            self.insert(self.first_kept + self.kept.len(), &mut matches);
            self.kept.push_back(matches);
        }
        &self.kept[at - self.first_kept]
    }

    pub fn forget_before(&mut self, at: usize) {
        while self.first_kept < at {
            self.matches(self.first_kept);
            self.spare.extend(self.kept.pop_front());
            self.first_kept += 1;
        }
    }

    fn insert(&mut self, at: usize, matches: &mut Vec<Step>) {
        let plain = self.plain;
        let Some(&[a, b, c]) = plain[at..].first_chunk() else { return };
        let most = LONGEST_MATCH.min(plain.len() - at);
        let is_within_reach = |from: u32| from != NONE && at - from as usize <= self.dictionary;
        let pair = usize::from(u16::from_le_bytes([a, b]));
        let from = std::mem::replace(&mut self.pairs[pair], at as u32);
        if is_within_reach(from) && plain[from as usize + 2] != c {
            matches.push(Step { len: 2, distance: at as u32 - from });
        }
        let root = &mut self.roots[slot_of(u32::from_le_bytes([a, b, c, 0]), ROOT_BITS)];
        let mut node = std::mem::replace(root, at as u32);
        // The old tree is split in two. For each half: where its next node hangs, and how many
        // bytes its last one has in common with this position.
        let mut hooks = [(at, 0), (at, 1)];
        let mut common = [0, 0];
        let mut longest = 3;
        let mut ends = [NONE; 2];
        for _ in 0..DEPTH {
            if !is_within_reach(node) {
                break;
            }
            let from = node as usize;
            let known = common[0].min(common[1]);
            let len = known + common_prefix(plain, from + known, at + known, most - known);
            work::count(1);
            // A further match of the same length costs more, but its distance may be of use later.
            if len >= longest {
                longest = len;
                matches.push(Step { len: len as u32, distance: (at - from) as u32 });
            }
            if len == most {
                // The new position replaces its equal.
                ends = self.children[from];
                break;
            }
            let half = usize::from(plain[from + len] > plain[at + len]);
            self.children[hooks[half].0][hooks[half].1] = node;
            (hooks[half], common[half]) = ((from, 1 - half), len);
            node = self.children[from][1 - half];
        }
        for ((parent, side), end) in hooks.into_iter().zip(ends) {
            self.children[parent][side] = end;
        }
    }
}
