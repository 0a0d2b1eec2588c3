//! The cheapest ways to one position.

use super::coder::UNITS_IN_BYTE;
use super::step::{History, Step};

/// How many ways to each position are kept.
const WAYS: usize = 8;
/// A way that costs this much more than the cheapest will hardly catch up.
const HOPELESS: u32 = 2 * UNITS_IN_BYTE;
const UNREACHED: u32 = u32::MAX - HOPELESS;

#[derive(Clone, Copy)]
pub(super) struct Way {
    pub history: History,
    /// The last step, and which of the ways to its start this continues.
    pub step: Step,
    pub before: u8,
}

impl Way {
    pub const fn starting_with(history: History) -> Self {
        Self { history, step: Step::LITERAL, before: 0 }
    }
}

/// Sorted, with the cheapest first.
#[derive(Clone)]
pub(super) struct Arrivals {
    /// Only a way that costs less is taken.
    limit: u32,
    costs: [u32; WAYS],
    pub ways: [Way; WAYS],
}

impl Arrivals {
    pub const NONE: Self = Self {
        limit: UNREACHED,
        costs: [UNREACHED; WAYS],
        ways: [Way::starting_with(History::START); WAYS],
    };

    pub fn clear(&mut self) {
        (self.limit, self.costs) = (UNREACHED, [UNREACHED; WAYS]);
    }

    /// The ways that are worth going on from, with their costs.
    pub fn hopeful(&self) -> impl Iterator<Item = (u32, &Way)> {
        let ways = self.costs.iter().copied().zip(&self.ways);
        ways.take_while(|(cost, _)| *cost < self.costs[0] + HOPELESS)
    }

    #[inline(always)]
    pub fn offer(&mut self, cost: u32, way: impl FnOnce() -> Way) {
        if cost < self.limit {
            self.insert(cost, way());
        }
    }

    /// Of two ways that are alike only the cheaper stays, which leaves room for different ones.
    fn insert(&mut self, cost: u32, way: Way) {
        let is_replaced = |&it: &usize| {
            self.costs[it] == UNREACHED || self.ways[it].history.is_like(&way.history)
        };
        let mut place = (0..WAYS).find(is_replaced).unwrap_or(WAYS - 1);
        if self.costs[place] <= cost {
            return;
        }
        while place > 0 && self.costs[place - 1] > cost {
            (self.costs[place], self.ways[place]) = (self.costs[place - 1], self.ways[place - 1]);
            place -= 1;
        }
        (self.costs[place], self.ways[place]) = (cost, way);
        self.limit = self.costs[WAYS - 1].min(self.costs[0] + HOPELESS);
    }
}
