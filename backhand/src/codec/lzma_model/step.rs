//! The steps that an LZMA stream consists of, and what it remembers of the last ones.

pub(super) const LONGEST_MATCH: usize = 273;

/// The states below this one follow a literal, and the others a match.
const AFTER_MATCH: u8 = 7;
const STATE_AFTER_LITERAL: [u8; 12] = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5];

/// A literal or a match. A match of one byte must have the last distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Step {
    pub len: u32,
    pub distance: u32,
}

impl Step {
    pub const LITERAL: Self = Self { len: 1, distance: 0 };
}

/// How a step is written.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Literal,
    /// One byte from the last distance.
    OneAgain,
    /// A match whose distance has this place among the last four.
    Recent(usize),
    New,
}

#[derive(Clone, Copy)]
pub(super) struct History {
    /// The last four distances, the latest first.
    pub recent: [u32; 4],
    /// Sums up the forms of the last few steps.
    pub state: u8,
}

impl History {
    pub const START: Self = Self { recent: [1; 4], state: 0 };

    #[inline(always)]
    pub fn form_of(&self, step: Step) -> Form {
        match step {
            Step { distance: 0, .. } => Form::Literal,
            Step { len: 1, .. } => Form::OneAgain,
            _ => self
                .recent
                .iter()
                .position(|&it| it == step.distance)
                .map_or(Form::New, Form::Recent),
        }
    }

    #[inline(always)]
    pub fn after(&self, form: Form, distance: u32) -> Self {
        let [a, b, c, d] = self.recent;
        let either = |low, high| if self.state < AFTER_MATCH { low } else { high };
        let (recent, state) = match form {
            Form::Literal => (self.recent, STATE_AFTER_LITERAL[usize::from(self.state)]),
            Form::OneAgain => (self.recent, either(9, 11)),
            Form::Recent(0) => (self.recent, either(8, 11)),
            Form::Recent(1) => ([b, a, c, d], either(8, 11)),
            Form::Recent(2) => ([c, a, b, d], either(8, 11)),
            Form::Recent(_) => ([d, a, b, c], either(8, 11)),
            Form::New => ([distance, a, b, c], either(7, 10)),
        };
        Self { recent, state }
    }

    /// Whether the next steps would cost much the same after both.
    #[inline(always)]
    pub fn is_like(&self, other: &Self) -> bool {
        self.recent[0] == other.recent[0]
            && self.recent[1] == other.recent[1]
            && (self.state < AFTER_MATCH) == (other.state < AFTER_MATCH)
    }

    /// Right after a match, the byte that would have continued it.
    #[inline(always)]
    pub fn expected(&self, plain: &[u8], at: usize) -> Option<u8> {
        (self.state >= AFTER_MATCH).then(|| plain[at - self.recent[0] as usize])
    }
}
