//! Searching one block or tail by itself, so that any thread can do it in any order.

use memchr::{memchr, memchr_iter, memrchr};

use super::options::{GrepOptions, GrepReport};
use super::pattern::LinePattern;

/// A pattern, and the options that bear on what it finds.
#[derive(Clone, Copy)]
pub(super) struct LineRules<'p> {
    pub pattern: &'p LinePattern,
    pub report: GrepReport,
    pub binary_as_text: bool,
    /// As in GNU grep. Holes are then runs of empty lines.
    pub nul_ends_line: bool,
}

/// All that the rest of the search needs of a piece, so that its bytes can be dropped.
#[derive(Default)]
pub(super) struct PieceMatches {
    /// What comes before the first line end, and so continues a line of the previous piece.
    pub head: Vec<u8>,
    /// What comes after the last line end. `None` if `head` does not end, or the piece is a whole file.
    pub rest: Option<Vec<u8>>,
    pub first_nul: Option<usize>,
    /// How many lines lie between `head` and `rest`. Counted only where lines are reported.
    pub inner_lines: u64,
    /// How many of them match. Counting stops where the report needs no more.
    pub count: u64,
    /// The matching lines that come before any NUL, each with a newline.
    listed_text: Vec<u8>,
    /// A bit for each inner line, set if it is listed. Numbers could take far more room than the text.
    listed_bits: Vec<u64>,
}

impl PieceMatches {
    /// The listed lines, each with its index among the inner ones.
    pub fn listed(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let words = (0..).step_by(64).zip(&self.listed_bits).filter(|(_, word)| **word != 0);
        let indices = words.flat_map(|(first, word)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit)
        });
        indices.zip(self.listed_text.split(|byte| *byte == b'\n'))
    }

    pub fn heap_size(&self) -> usize {
        let rest = self.rest.as_ref().map_or(0, Vec::len);
        self.head.len() + rest + self.listed_text.capacity() + 8 * self.listed_bits.capacity()
    }
}

/// Memory that the search of one piece after another reuses.
#[derive(Default)]
pub(super) struct PieceScratch {
    /// The piece, with a newline for each NUL.
    without_nuls: Vec<u8>,
    /// Results grow here and are copied once, since growing each by itself fragments the heap.
    listed_text: Vec<u8>,
}

impl<'p> LineRules<'p> {
    pub fn new(pattern: &'p LinePattern, options: &GrepOptions) -> Self {
        let GrepOptions { report, binary_as_text, .. } = *options;
        let nul_ends_line = !binary_as_text && !pattern.spells_nul;
        Self { pattern, report, binary_as_text, nul_ends_line }
    }

    pub fn search(
        &self,
        bytes: &[u8],
        is_whole_file: bool,
        scratch: &mut PieceScratch,
    ) -> PieceMatches {
        let PieceScratch { without_nuls, listed_text } = scratch;
        let first_nul = if self.binary_as_text { None } else { memchr(0, bytes) };
        let mut found = PieceMatches { first_nul, ..PieceMatches::default() };
        let bytes = if first_nul.is_some() && self.nul_ends_line {
            without_nuls.clear();
            without_nuls.extend(bytes.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }));
            without_nuls
        } else {
            bytes
        };
        if is_whole_file {
            self.search_lines(
                bytes.strip_suffix(b"\n").unwrap_or(bytes),
                first_nul,
                listed_text,
                &mut found,
            );
            return found;
        }
        let Some((first, last)) = memchr(b'\n', bytes).zip(memrchr(b'\n', bytes)) else {
            return PieceMatches { head: bytes.to_vec(), ..found };
        };
        found.head = bytes[..first].to_vec();
        found.rest = Some(bytes[last + 1..].to_vec());
        if let Some(lines) = bytes.get(first + 1..last) {
            self.search_lines(
                lines,
                first_nul.map(|at| at.saturating_sub(first + 1)),
                listed_text,
                &mut found,
            );
            if self.report == GrepReport::Lines && first_nul.is_none() {
                found.inner_lines = newlines(lines) as u64 + 1;
            }
        }
        found
    }

    /// The last of `lines` has no newline.
    fn search_lines(
        &self,
        lines: &[u8],
        first_nul: Option<usize>,
        listed_text: &mut Vec<u8>,
        found: &mut PieceMatches,
    ) {
        listed_text.clear();
        let mut from = 0;
        let mut index = 0;
        while from <= lines.len()
            && let Some(within) = self.pattern.find(lines, from)
        {
            found.count += 1;
            let end = memchr(b'\n', &lines[within..]).map_or(lines.len(), |at| within + at);
            match self.report {
                GrepReport::Counts => {}
                GrepReport::Lines if first_nul.is_none_or(|nul| end < nul) => {
                    let start = memrchr(b'\n', &lines[..within]).map_or(0, |at| at + 1);
                    index += newlines(&lines[from..start]);
                    found.listed_bits.resize(index / 64 + 1, 0);
                    found.listed_bits[index / 64] |= 1 << (index % 64);
                    listed_text.extend_from_slice(&lines[start..end]);
                    listed_text.push(b'\n');
                    index += 1;
                }
                GrepReport::Lines | GrepReport::Files => break,
            }
            from = end + 1;
        }
        found.listed_text = listed_text.clone();
    }
}

fn newlines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}
