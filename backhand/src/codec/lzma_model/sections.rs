//! Divides a block into sections that are best written differently, as LZMA2 allows.
//!
//! A fragment block holds several files, and a program holds code, text and tables. Each of these
//! has its best properties, and what is compressed already only grows under LZMA.

use super::coder::UNITS_IN_BYTE;
use super::estimate::{CELL, Estimate};
use crate::kind::LzmaProperties;

/// Half of the bytes that it takes to end one LZMA chunk, store some bytes plain, and begin the next.
const COST_OF_NEW_CHUNK: u32 = 8 * UNITS_IN_BYTE;
/// New properties make the model forget all that it has learnt.
const COST_OF_NEW_PROPERTIES: u32 = 150 * UNITS_IN_BYTE;

#[derive(Debug, Clone, Copy)]
pub(super) struct Section {
    pub end: usize,
    /// `None` for bytes that are stored plain.
    pub properties: Option<LzmaProperties>,
}

pub(super) fn divide(plain: &[u8], dictionary: u32) -> Vec<Section> {
    let estimate = Estimate::new(plain, dictionary);
    let by_pb = [0, 1, 2, 3, 4].map(|pb| estimate.costs_of_matches(pb));
    let mut choices = Vec::new();
    let mut costs = Vec::<Vec<u32>>::new();
    for (lc, lp) in (0..=4).flat_map(|lc| (0..=4 - lc).map(move |lp| (lc, lp))) {
        let literals = estimate.costs_of_literals(lc, lp);
        for (pb, matches) in (0..).zip(&by_pb) {
            choices.push(LzmaProperties { lc, lp, pb });
            costs.push(literals.iter().zip(matches).map(|(a, b)| a + b).collect());
        }
    }
    let cell_len = |cell: usize| CELL.min(plain.len() - cell * CELL);
    let cells = 0..plain.len().div_ceil(CELL);
    let plain_costs: Vec<_> = cells.map(|cell| cell_len(cell) as u32 * UNITS_IN_BYTE).collect();

    let tentative = cheapest_choices(&costs, COST_OF_NEW_PROPERTIES);
    let lzma_costs = tentative.iter().enumerate().map(|(cell, &it)| costs[it][cell]).collect();
    let is_plain = cheapest_choices(&[lzma_costs, plain_costs], COST_OF_NEW_CHUNK);
    // What is stored plain has no say in the properties.
    for row in &mut costs {
        row.iter_mut().zip(&is_plain).filter(|(_, it)| **it == 1).for_each(|(cost, _)| *cost = 0);
    }
    let mut sections = Vec::<Section>::new();
    for (cell, choice) in cheapest_choices(&costs, COST_OF_NEW_PROPERTIES).into_iter().enumerate() {
        let properties = (is_plain[cell] == 0).then(|| choices[choice]);
        sections.pop_if(|last| last.properties == properties);
        sections.push(Section { end: cell * CELL + cell_len(cell), properties });
    }
    sections
}

/// Picks a row of `costs` for each cell, so that the sum is least with a `penalty` for each change.
fn cheapest_choices(costs: &[Vec<u32>], penalty: u32) -> Vec<usize> {
    let leader_of = |totals: &[u32]| (0..totals.len()).min_by_key(|&it| totals[it]).unwrap_or(0);
    let mut totals = vec![0; costs.len()];
    // For each cell, the row that leads before it, and a bit for each row that is best entered there.
    let mut changes = Vec::<(usize, u128)>::new();
    for cell in 0..costs[0].len() {
        let leader = leader_of(&totals);
        let (entry, mut entered) = (totals[leader] + penalty, 0);
        for (row, (total, costs)) in totals.iter_mut().zip(costs).enumerate() {
            entered |= u128::from(entry < *total) << row;
            *total = entry.min(*total) + costs[cell];
        }
        changes.push((leader, entered));
    }
    let mut row = leader_of(&totals);
    let mut rows = vec![0; changes.len()];
    for (cell, (leader, entered)) in changes.into_iter().enumerate().rev() {
        rows[cell] = row;
        if entered >> row & 1 != 0 {
            row = leader;
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::samples::{noise, prose};

    #[test]
    fn only_noise_that_is_worth_a_chunk_is_stored_plain() {
        let text = prose(12_288);
        let parts =
            [&text[..4096], &noise(1, 8192), &text[4096..8192], &noise(2, 40), &text[8192..]];
        let sections = divide(&parts.concat(), 1 << 16);
        let found: Vec<_> = sections.iter().map(|it| (it.end, it.properties.is_none())).collect();
        assert_eq!(found, [(4096, false), (12_288, true), (20_520, false)]);
    }
}
