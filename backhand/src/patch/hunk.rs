//! One hunk of a patch.

use std::ops::Range;

/// Some changes that lie close together, with the unchanged lines around them.
#[derive(Debug, Default)]
pub(crate) struct Hunk {
    /// Where its `@@` stands in the patch, counted from 1.
    pub line_number: usize,
    /// How many lines of the old file came before it.
    pub start: usize,
    /// What the file must have: the context and the removed lines.
    pub old: Vec<Vec<u8>>,
    /// In order, with context between any two.
    pub changes: Vec<LineChange>,
}

/// Lines that take the place of others.
#[derive(Debug, Clone)]
pub(crate) struct LineChange {
    pub removed: Range<usize>,
    pub added: Vec<Vec<u8>>,
}

impl LineChange {
    /// The same change, for lines that lie `distance` further on.
    pub fn shifted(&self, distance: usize) -> Self {
        let removed = self.removed.start + distance..self.removed.end + distance;
        Self { removed, added: self.added.clone() }
    }
}

impl Hunk {
    /// Takes the next line, whose `mark` is a space, `-` or `+`.
    pub fn push(&mut self, mark: u8, text: Vec<u8>) {
        let at = self.old.len();
        if mark != b' ' && self.changes.last().is_none_or(|last| last.removed.end != at) {
            self.changes.push(LineChange { removed: at..at, added: Vec::new() });
        }
        match (mark, self.changes.last_mut()) {
            (b'+', Some(change)) => change.added.push(text),
            (b'-', Some(change)) => {
                change.removed.end += 1;
                self.old.push(text);
            }
            _ => self.old.push(text),
        }
    }

    /// Whether it has unchanged lines before its first change, and after its last.
    pub fn context(&self) -> (bool, bool) {
        let before = self.changes.first().is_some_and(|first| first.removed.start > 0);
        let after = self.changes.last().is_some_and(|last| last.removed.end < self.old.len());
        (before, after)
    }

    /// Each position from `earliest` on where it fits `lines`, nearest to `expected` first.
    pub fn positions<'h, T>(
        &'h self,
        lines: &'h [T],
        earliest: usize,
        expected: usize,
        is_same: impl Fn(&T, &[u8]) -> bool + 'h,
    ) -> impl Iterator<Item = usize> + 'h {
        let last = lines.len().checked_sub(self.old.len());
        let allowed = last.map_or(0..0, |last| match self.context() {
            // Context is missing on one side only where the file ends, and there the hunk must stay.
            (false, true) if self.start == 0 => 0..1,
            (true, false) => last..last + 1,
            // The file was empty.
            _ if self.old.is_empty() && self.start == 0 => 0..usize::from(lines.is_empty()),
            // Nothing could show that a bare insertion has moved.
            _ if self.old.is_empty() => expected..(last + 1).min(expected.saturating_add(1)),
            _ => 0..last + 1,
        });
        let allowed = allowed.start.max(earliest)..allowed.end;
        let middle = expected.min(allowed.end).max(allowed.start);
        let outwards = (0..=allowed.len())
            .flat_map(move |distance| [Some(middle + distance), middle.checked_sub(distance + 1)]);
        outwards.flatten().filter(move |at| {
            allowed.contains(at) && lines[*at..].iter().zip(&self.old).all(|(a, b)| is_same(a, b))
        })
    }
}
