//! Estimates the size of a block under LZMA, in a small part of the time that compressing takes.
//!
//! A rough parse is priced by LZMA's own model. The result is too large, but by much the same for
//! each variant of one block, so it ranks branch filters and properties.

use super::coder::{UNITS_IN_BYTE, meter};
use super::greedy::{self, Sequence};
use super::model::{LiteralModel, MatchModel};
use super::step::{History, Step};
use crate::kind::LzmaProperties;

/// Costs are summed for each so many bytes.
pub(super) const CELL: usize = 256;

/// A parsed block, which can be priced under any properties.
pub(in crate::codec) struct Estimate<'a> {
    plain: &'a [u8],
    sequences: Vec<Sequence>,
}

impl<'a> Estimate<'a> {
    pub fn new(plain: &'a [u8], dictionary: u32) -> Self {
        Self { plain, sequences: greedy::parse(plain, dictionary as usize) }
    }

    /// In bytes.
    pub fn size(&self, LzmaProperties { lc, lp, pb }: LzmaProperties) -> u32 {
        let costs = self.costs_of_literals(lc, lp).into_iter().chain(self.costs_of_matches(pb));
        costs.sum::<u32>() / UNITS_IN_BYTE
    }

    /// For each cell, the cost of the values of its literals.
    pub(super) fn costs_of_literals(&self, lc: u8, lp: u8) -> Vec<u32> {
        let mut costs = vec![0; self.plain.len().div_ceil(CELL)];
        let mut model = LiteralModel::new(lc, lp);
        let (mut at, mut distance) = (0, 0);
        for &Sequence { literals, then } in &self.sequences {
            for _ in 0..literals {
                let expected = (distance != 0).then(|| self.plain[at - distance]);
                costs[at / CELL] += meter(|it| model.code(it, self.plain, at, expected));
                (at, distance) = (at + 1, 0);
            }
            (at, distance) = (at + then.len as usize, then.distance as usize);
        }
        costs
    }

    /// For each cell, the cost of all else.
    pub(super) fn costs_of_matches(&self, pb: u8) -> Vec<u32> {
        let mut costs = vec![0; self.plain.len().div_ceil(CELL)];
        let mut model = MatchModel::new(pb);
        let (mut at, mut history) = (0, History::START);
        for &Sequence { literals, then } in &self.sequences {
            for _ in 0..literals {
                costs[at / CELL] += meter(|it| model.code(it, &mut history, at, Step::LITERAL));
                at += 1;
            }
            if then.len != 0 {
                costs[at / CELL] += meter(|it| model.code(it, &mut history, at, then));
                at += then.len as usize;
            }
        }
        costs
    }
}
