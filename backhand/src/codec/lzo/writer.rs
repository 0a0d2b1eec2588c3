//! Writes the instructions of an LZO1X stream, and says what each costs.

/// How far back each form of match reaches. The nearer forms are shorter, or hold longer lengths.
pub(super) const PAIR_REACH: usize = 0x400;
pub(super) const NEAR_REACH: usize = 0x800;
pub(super) const TRIPLE_REACH: usize = 0xc00;
pub(super) const MIDDLE_REACH: usize = 0x4000;
pub(super) const FAR_REACH: usize = 0xbfff;

/// Fewer literals than this are counted in spare bits of the match before them.
pub(super) const LONG_RUN: usize = 4;

/// A repeat of earlier bytes. One of two bytes must lie within [`PAIR_REACH`], and follow a run of
/// literals that is neither empty nor long.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Match {
    pub len: usize,
    pub distance: usize,
}

impl Match {
    /// Whether this has a two-byte form after a long run of literals, and only there.
    pub fn is_triple(self) -> bool {
        self.len == 3 && (NEAR_REACH + 1..=TRIPLE_REACH).contains(&self.distance)
    }

    /// The stored bytes, wherever the match stands.
    #[inline(always)]
    pub fn cost(self) -> usize {
        if self.len <= 8 && self.distance <= NEAR_REACH {
            return 2;
        }
        let fits = if self.distance <= MIDDLE_REACH { 33 } else { 9 };
        3 + self.len.saturating_sub(fits).div_ceil(255)
    }
}

/// Whether the count of a long run takes one more byte with this literal.
pub(super) fn lengthens_count(literals: usize) -> bool {
    literals % 255 == 19
}

pub(super) struct LzoWriter<'a> {
    plain: &'a [u8],
    stored: Vec<u8>,
    /// How much of `plain` has been written.
    done: usize,
}

impl<'a> LzoWriter<'a> {
    pub fn new(plain: &'a [u8]) -> Self {
        Self { plain, stored: Vec::with_capacity(plain.len()), done: 0 }
    }

    pub fn done(&self) -> usize {
        self.done
    }

    /// Writes the literals before `at`, and then the match there.
    #[inline(always)]
    pub fn push(&mut self, at: usize, found: Match) {
        let is_after_long_run = at - self.done >= LONG_RUN;
        self.literals(at);
        let Match { len, distance } = found;
        if len == 2 || found.is_triple() && is_after_long_run {
            let offset = (distance - 1) % NEAR_REACH;
            self.stored.extend([(offset as u8 & 3) << 2, (offset >> 2) as u8]);
        } else if found.cost() == 2 {
            let offset = distance - 1;
            self.stored.extend([((len - 1) << 5 | (offset & 7) << 2) as u8, (offset >> 3) as u8]);
        } else if distance <= MIDDLE_REACH {
            self.count(32, 31, len - 2);
            self.stored.extend((((distance - 1) << 2) as u16).to_le_bytes());
        } else {
            let offset = distance - MIDDLE_REACH;
            self.count(16 | (offset >> 11) as u8 & 8, 7, len - 2);
            self.stored.extend(((offset << 2) as u16).to_le_bytes());
        }
        self.done = at + len;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.literals(self.plain.len());
        // A far match at no distance ends the stream.
        self.stored.extend([17, 0, 0]);
        self.stored
    }

    #[inline(always)]
    fn literals(&mut self, end: usize) {
        let count = end - self.done;
        match (count, &mut self.stored[..]) {
            (0, _) => return,
            (..=238, []) => self.stored.push(17 + count as u8),
            (..LONG_RUN, [.., spare_bits, _]) => *spare_bits |= count as u8,
            _ => self.count(0, 15, count - 3),
        }
        self.stored.extend_from_slice(&self.plain[self.done..end]);
    }

    /// Puts `count` into the instruction if it `fits`, and otherwise into the bytes after it.
    #[inline(always)]
    fn count(&mut self, instruction: u8, fits: usize, count: usize) {
        if count <= fits {
            return self.stored.push(instruction | count as u8);
        }
        let rest = count - fits - 1;
        self.stored.push(instruction);
        self.stored.resize(self.stored.len() + rest / 255, 0);
        self.stored.push((rest % 255 + 1) as u8);
    }
}
