//! What the other side of a merge has changed in the base.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::sections::cost_of_cut;
use super::write::PatchWriter;

/// Lines of the base, and those that the other side has in their place.
#[derive(Clone)]
pub(super) struct TheirChange {
    pub base: Range<usize>,
    pub theirs: Range<usize>,
}

/// The other side's changes in ascending order, found once from the top and once from the bottom.
/// Where sections resemble each other the two can differ, and then nothing tells which section a line belongs to.
///
/// `base` and `theirs` are the hashes of the lines, and `lines` is the text of `theirs`.
pub(super) fn alignments(base: &[u16], theirs: &[u16], lines: &[&[u8]]) -> [Vec<TheirChange>; 2] {
    let reversed = |hashes: &[u16]| hashes.iter().rev().copied().collect::<Vec<_>>();
    let mirror = |range: Range<usize>, len: usize| len - range.end..len - range.start;
    let sides = MergeSides { base, theirs, lines };
    let mut searcher = PatchWriter::default();
    let from_top = changes_between(&mut searcher, base, theirs);
    let from_bottom = changes_between(&mut searcher, &reversed(base), &reversed(theirs));
    let from_bottom = from_bottom.into_iter().rev().map(|it| TheirChange {
        base: mirror(it.base, base.len()),
        theirs: mirror(it.theirs, theirs.len()),
    });
    [sides.settled(from_top, true), sides.settled(from_bottom.collect(), false)]
}

fn changes_between(searcher: &mut PatchWriter, base: &[u16], theirs: &[u16]) -> Vec<TheirChange> {
    let mut changes = Vec::new();
    let mut base_from = 0;
    let mut theirs_from = 0;
    // This one first pairs the lines that stand only once, such as the names of sections.
    let steps = searcher.steps(Algorithm::Patience, base, theirs);
    let kept = steps.iter().filter(|it| it.tag() == DiffTag::Equal && !it.old_range().is_empty());
    let end = (base.len()..base.len(), theirs.len()..theirs.len());
    for (in_base, in_theirs) in kept.map(|it| (it.old_range(), it.new_range())).chain([end]) {
        if (base_from, theirs_from) != (in_base.start, in_theirs.start) {
            let theirs = theirs_from..in_theirs.start;
            changes.push(TheirChange { base: base_from..in_base.start, theirs });
        }
        base_from = in_base.end;
        theirs_from = in_theirs.end;
    }
    changes
}

struct MergeSides<'s> {
    base: &'s [u16],
    theirs: &'s [u16],
    lines: &'s [&'s [u8]],
}

impl MergeSides<'_> {
    /// Lines that were only added or only removed can often be seen a little higher or lower, with the
    /// same result. This moves them to where they are whole sections, and among equal places to the
    /// lowest or the highest.
    fn settled(&self, mut changes: Vec<TheirChange>, prefers_lowest: bool) -> Vec<TheirChange> {
        for index in 0..changes.len() {
            let TheirChange { base, theirs } = changes[index].clone();
            let (hashes, run) = match (base.is_empty(), theirs.is_empty()) {
                (true, _) => (self.theirs, &theirs),
                (_, true) => (self.base, &base),
                _ => continue,
            };
            let room_above = base.start - changes[..index].last().map_or(0, |it| it.base.end);
            let room_below =
                changes.get(index + 1).map_or(self.base.len(), |it| it.base.start) - base.end;
            let up = (1..=room_above)
                .take_while(|it| hashes[run.start - it] == hashes[run.end - it])
                .count();
            let down = (0..room_below)
                .take_while(|it| hashes[run.start + it] == hashes[run.end + it])
                .count();
            let moved = |range: &Range<usize>, step| range.start - up + step..range.end - up + step;
            let cost = |step: &usize| {
                let Range { start, end } = moved(&theirs, *step);
                cost_of_cut(self.lines, start) + cost_of_cut(self.lines, end)
            };
            let steps = 0..=up + down;
            let best =
                if prefers_lowest { steps.rev().min_by_key(cost) } else { steps.min_by_key(cost) };
            let best = best.unwrap_or(up);
            changes[index] = TheirChange { base: moved(&base, best), theirs: moved(&theirs, best) };
        }
        changes
    }
}
