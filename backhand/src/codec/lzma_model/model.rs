//! LZMA's model: the bits that spell each step, and the probability that each bit takes.

use super::coder::{Coder, EVEN, Probability};
use super::step::{Form, History, Step};
use crate::kind::LzmaProperties;

/// All that a stream has taught its decoder.
pub(super) struct Model {
    pub literals: LiteralModel,
    pub matches: MatchModel,
    pub history: History,
}

impl Model {
    pub fn new(LzmaProperties { lc, lp, pb }: LzmaProperties) -> Self {
        let literals = LiteralModel::new(lc, lp);
        Self { literals, matches: MatchModel::new(pb), history: History::START }
    }

    pub fn code(&mut self, coder: &mut impl Coder, plain: &[u8], at: usize, step: Step) {
        let expected = self.history.expected(plain, at);
        self.matches.code(coder, &mut self.history, at, step);
        if step == Step::LITERAL {
            self.literals.code(coder, plain, at, expected);
        }
    }
}

/// A literal is predicted by `lc` bits of the byte before it, and `lp` bits of its position.
pub(super) struct LiteralModel {
    /// For each context a plain tree, and those for an expected bit that is clear and that is set.
    contexts: Vec<[[Probability; 256]; 3]>,
    lc: u8,
    position_mask: usize,
}

impl LiteralModel {
    pub fn new(lc: u8, lp: u8) -> Self {
        Self { contexts: vec![[[EVEN; 256]; 3]; 1 << (lc + lp)], lc, position_mask: (1 << lp) - 1 }
    }

    /// The bits of `expected` predict those of the literal, for as long as they agree.
    #[inline(always)]
    pub fn code(&mut self, coder: &mut impl Coder, plain: &[u8], at: usize, expected: Option<u8>) {
        let before = at.checked_sub(1).map_or(0, |it| usize::from(plain[it]));
        let context = (at & self.position_mask) << self.lc | before >> (8 - self.lc);
        let trees = &mut self.contexts[context];
        let byte = usize::from(plain[at]);
        let Some(expected) = expected.map(usize::from) else {
            return coder.tree(&mut trees[0], byte);
        };
        for place in (0..8).rev() {
            let agrees = usize::from((byte ^ expected) >> (place + 1) == 0);
            let tree = &mut trees[agrees << (expected >> place & 1)];
            coder.bit(&mut tree[(256 | byte) >> (place + 1)], byte >> place & 1 != 0);
        }
    }
}

/// Everything but the values of literals. Forms and lengths are predicted by `pb` bits of the position.
pub(super) struct MatchModel {
    is_match: [[Probability; 16]; 12],
    is_recent: [Probability; 12],
    is_older: [[Probability; 3]; 12],
    is_several: [[Probability; 16]; 12],
    pub new_lengths: Lengths,
    pub recent_lengths: Lengths,
    pub distances: Distances,
    pub position_mask: usize,
}

impl MatchModel {
    pub fn new(pb: u8) -> Self {
        Self {
            is_match: [[EVEN; 16]; 12],
            is_recent: [EVEN; 12],
            is_older: [[EVEN; 3]; 12],
            is_several: [[EVEN; 16]; 12],
            new_lengths: Lengths::NEW,
            recent_lengths: Lengths::NEW,
            distances: Distances::NEW,
            position_mask: (1 << pb) - 1,
        }
    }

    /// Also moves `history` past the step.
    #[inline(always)]
    pub fn code(&mut self, coder: &mut impl Coder, history: &mut History, at: usize, step: Step) {
        let form = history.form_of(step);
        let phase = at & self.position_mask;
        self.code_form(coder, history, at, form);
        match form {
            Form::Literal | Form::OneAgain => {}
            Form::Recent(_) => self.recent_lengths.code(coder, phase, step.len as usize),
            Form::New => {
                self.new_lengths.code(coder, phase, step.len as usize);
                self.distances.code(coder, step.distance - 1, step.len as usize);
            }
        }
        *history = history.after(form, step.distance);
    }

    /// A match at the largest distance ends a stream.
    pub fn code_end_marker(&mut self, coder: &mut impl Coder, history: &History, at: usize) {
        self.code_form(coder, history, at, Form::New);
        self.new_lengths.code(coder, at & self.position_mask, 2);
        self.distances.code(coder, u32::MAX, 2);
    }

    #[inline(always)]
    pub fn code_form(&mut self, coder: &mut impl Coder, history: &History, at: usize, form: Form) {
        let (state, phase) = (usize::from(history.state), at & self.position_mask & 15);
        coder.bit(&mut self.is_match[state][phase], !matches!(form, Form::Literal));
        let place = match form {
            Form::Literal => return,
            Form::New => return coder.bit(&mut self.is_recent[state], false),
            Form::OneAgain => 0,
            Form::Recent(place) => place,
        };
        coder.bit(&mut self.is_recent[state], true);
        for (index, probability) in self.is_older[state].iter_mut().enumerate().take(place + 1) {
            coder.bit(probability, index < place);
        }
        if place == 0 {
            coder.bit(&mut self.is_several[state][phase], !matches!(form, Form::OneAgain));
        }
    }
}

pub(super) struct Lengths {
    is_longer: [Probability; 2],
    short: [[[Probability; 8]; 16]; 2],
    long: [Probability; 256],
}

impl Lengths {
    const NEW: Self = Self { is_longer: [EVEN; 2], short: [[[EVEN; 8]; 16]; 2], long: [EVEN; 256] };
    /// From this length on, the position has no say.
    pub const LONG: usize = 18;

    #[inline(always)]
    pub fn code(&mut self, coder: &mut impl Coder, phase: usize, len: usize) {
        coder.bit(&mut self.is_longer[0], len >= 10);
        if len >= 10 {
            coder.bit(&mut self.is_longer[1], len >= Self::LONG);
        }
        match len.checked_sub(Self::LONG) {
            Some(rest) => coder.tree(&mut self.long, rest),
            None => coder.tree(&mut self.short[(len - 2) / 8][phase], len - 2),
        }
    }
}

/// An offset, which is a distance less one, is spelled as its magnitude with the top two bits, and
/// then the rest.
pub(super) struct Distances {
    /// For the lengths 2, 3, 4 and more.
    magnitudes: [[Probability; 64]; 4],
    /// A tree for the rest of each magnitude below 14, and then one for the lowest four bits of
    /// all larger offsets.
    rests: [[Probability; 32]; 15],
}

impl Distances {
    const NEW: Self = Self { magnitudes: [[EVEN; 64]; 4], rests: [[EVEN; 32]; 15] };

    /// The magnitude, and the number of bits in the rest.
    #[inline(always)]
    pub fn split(offset: u32) -> (usize, u32) {
        let rest = (offset | 2).ilog2() - 1;
        ((2 * rest + (offset >> rest)) as usize, rest)
    }

    #[inline(always)]
    pub fn code(&mut self, coder: &mut impl Coder, offset: u32, len: usize) {
        self.code_magnitude(coder, Self::split(offset).0, len);
        self.code_rest(coder, offset);
    }

    #[inline(always)]
    pub fn code_magnitude(&mut self, coder: &mut impl Coder, magnitude: usize, len: usize) {
        coder.tree(&mut self.magnitudes[len.min(5) - 2], magnitude);
    }

    #[inline(always)]
    pub fn code_rest(&mut self, coder: &mut impl Coder, offset: u32) {
        let (magnitude, bits) = Self::split(offset);
        if magnitude < 14 {
            coder.reverse_tree(&mut self.rests[magnitude], offset, bits);
        } else {
            coder.even_bits(offset >> 4, bits - 4);
            coder.reverse_tree(&mut self.rests[14], offset, 4);
        }
    }
}
