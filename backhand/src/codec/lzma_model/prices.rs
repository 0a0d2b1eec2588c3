//! What lengths and distances cost under the model as it stands, as tables for the parser.

use super::coder::price;
use super::model::{Distances, Lengths, MatchModel};
use super::step::LONGEST_MATCH;

pub(super) struct Prices {
    /// By the position's phase, and the length.
    pub new_lengths: [[u32; LONGEST_MATCH + 1]; 16],
    pub recent_lengths: [[u32; LONGEST_MATCH + 1]; 16],
    /// For the lengths 2, 3, 4 and more.
    magnitudes: [[u32; 4]; 64],
}

impl Prices {
    pub fn new() -> Box<Self> {
        let lengths = [[0; LONGEST_MATCH + 1]; 16];
        let magnitudes = [[0; 4]; 64];
        Box::new(Self { new_lengths: lengths, recent_lengths: lengths, magnitudes })
    }

    pub fn update(&mut self, model: &mut MatchModel) {
        let phases = model.position_mask + 1;
        price_lengths(&mut self.new_lengths[..phases], &mut model.new_lengths);
        price_lengths(&mut self.recent_lengths[..phases], &mut model.recent_lengths);
        for (magnitude, prices) in self.magnitudes.iter_mut().enumerate() {
            *prices = [2, 3, 4, 5]
                .map(|len| price(|it| model.distances.code_magnitude(it, magnitude, len)));
        }
    }

    /// For the lengths 2, 3, 4 and more.
    #[inline(always)]
    pub fn distance(&self, model: &mut MatchModel, distance: u32) -> [u32; 4] {
        let rest = price(|it| model.distances.code_rest(it, distance - 1));
        self.magnitudes[Distances::split(distance - 1).0].map(|it| it + rest)
    }
}

fn price_lengths(phases: &mut [[u32; LONGEST_MATCH + 1]], model: &mut Lengths) {
    let mut prices = [0; LONGEST_MATCH + 1];
    for (phase, table) in phases.iter_mut().enumerate() {
        let end = if phase == 0 { prices.len() } else { Lengths::LONG };
        for (len, slot) in prices[..end].iter_mut().enumerate().skip(2) {
            *slot = price(|it| model.code(it, phase, len));
        }
        *table = prices;
    }
}
