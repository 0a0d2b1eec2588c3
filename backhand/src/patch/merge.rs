//! A three-way merge of a patch with someone else's changes to the same file.
//!
//! Such a merge needs the base, the file that both sides started from, but only to tell which of its
//! lines the other side has kept. A short hash of each line is enough for that. Two lines with one
//! hash can only mislead the alignment: what the patch removes is compared in full.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use similar::DiffTag;

use super::hunk::{Hunk, LineChange};
use super::parse::FilePatch;
use super::place::{Misfit, apply, locate, splice};
use super::write::PatchWriter;
use crate::text::split_lines;

/// The low 16 bits of the CRC-32 of each line of a file, ending included.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LineHashes(Vec<u16>);

fn hash(line: &[u8]) -> u16 {
    crc32fast::hash(line) as u16
}

impl LineHashes {
    pub fn of(content: &[u8]) -> Self {
        Self(split_lines(content).into_iter().map(hash).collect())
    }

    /// The hashes in big-endian order, as base64.
    pub fn encode(&self) -> String {
        BASE64.encode(self.0.iter().flat_map(|it| it.to_be_bytes()).collect::<Vec<_>>())
    }

    pub fn decode(text: &[u8]) -> Option<Self> {
        let bytes = BASE64.decode(text).ok()?;
        let (pairs, []) = bytes.as_chunks() else { return None };
        Some(Self(pairs.iter().copied().map(u16::from_be_bytes).collect()))
    }
}

/// `theirs` with the changes that `patch` makes to `base`. A change that it has already is no
/// conflict. A patch that does not fit `base`, since someone has rewritten it, is [applied](apply).
pub(crate) fn merge(
    patch: &FilePatch,
    base: &LineHashes,
    theirs: &[u8],
) -> Result<Vec<u8>, Misfit> {
    let is_in_base = |line: &u16, wanted: &[u8]| *line == hash(wanted);
    let Ok(positions) = locate(&patch.hunks, &base.0, is_in_base) else {
        return apply(patch, theirs);
    };
    let lines = split_lines(theirs);
    let hashes = LineHashes::of(theirs).0;
    if hashes == base.0 {
        return apply(patch, theirs);
    }
    if is_patched(&patch.hunks, &positions, &base.0, &lines) {
        return Ok(theirs.to_vec());
    }

    let alignments = align(&base.0, &hashes);
    let mut changes = Vec::new();
    let mut conflicts = Vec::new();
    for (hunk, in_base) in patch.hunks.iter().zip(positions) {
        // A hunk whose lines are unique on both sides has its place, even if its section has moved.
        let is_unique = hunk.positions(&base.0, 0, in_base, is_in_base).nth(1).is_none();
        let found = hunk.positions(&lines, 0, in_base, |line, wanted| *line == wanted).take(2);
        if let [at] = found.collect::<Vec<_>>()[..]
            && is_unique
            && hunk.context() != (false, false)
        {
            changes.extend(hunk.changes.iter().map(|it| (it.shifted(at), hunk.line_number)));
            continue;
        }
        for change in &hunk.changes {
            let removed = &hunk.old[change.removed.clone()];
            let [one, other] = alignments
                .each_ref()
                .map(|alignment| fate(&change.shifted(in_base), removed, alignment, &lines));
            match one {
                ChangeFate::Made if other == one || other == ChangeFate::Conflict => {}
                ChangeFate::Conflict if other == ChangeFate::Made => {}
                ChangeFate::GoesTo(at) if other == one => {
                    let added = change.added.clone();
                    let change = LineChange { removed: at..at + removed.len(), added };
                    changes.push((change, hunk.line_number));
                }
                _ => conflicts.push(hunk.line_number),
            }
        }
    }
    conflicts.dedup();
    if !conflicts.is_empty() {
        return Err(Misfit::BothChanged(conflicts));
    }
    changes.sort_by_key(|(change, _)| change.removed.start);
    splice(&lines, &changes).map_err(|hunk| Misfit::BothChanged(vec![hunk]))
}

/// Whether `lines` are the base with all the hunks applied.
fn is_patched(hunks: &[Hunk], positions: &[usize], base: &[u16], lines: &[&[u8]]) -> bool {
    let mut rest = lines.iter();
    let mut kept_from = 0;
    let placed = hunks.iter().zip(positions);
    let changes = placed.flat_map(|(hunk, at)| hunk.changes.iter().map(|it| it.shifted(*at)));
    let end = LineChange { removed: base.len()..base.len(), added: Vec::new() };
    changes.chain([end]).all(|change| {
        let kept = base.get(kept_from..change.removed.start).unwrap_or_default();
        kept_from = change.removed.end;
        kept.iter().all(|wanted| rest.next().is_some_and(|line| hash(line) == *wanted))
            && change.added.iter().all(|wanted| rest.next().is_some_and(|line| line == wanted))
    }) && rest.next().is_none()
}

/// Lines of the base, and those that the other side has in their place.
struct TheirChange {
    base: Range<usize>,
    theirs: Range<usize>,
}

/// The other side's changes, found once from the top and once from the bottom. Where sections
/// resemble each other the two differ, and then nothing tells which section a line belongs to.
fn align(base: &[u16], theirs: &[u16]) -> [Vec<TheirChange>; 2] {
    let reversed = |hashes: &[u16]| hashes.iter().rev().copied().collect::<Vec<_>>();
    let mirror = |range: Range<usize>, len: usize| len - range.end..len - range.start;
    let from_bottom = changes_between(&reversed(base), &reversed(theirs)).into_iter().rev();
    let from_bottom = from_bottom.map(|it| TheirChange {
        base: mirror(it.base, base.len()),
        theirs: mirror(it.theirs, theirs.len()),
    });
    [changes_between(base, theirs), from_bottom.collect()]
}

fn changes_between(base: &[u16], theirs: &[u16]) -> Vec<TheirChange> {
    let mut changes = Vec::new();
    let mut base_from = 0;
    let mut theirs_from = 0;
    let steps = PatchWriter::default().steps(base, theirs);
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

#[derive(PartialEq, Eq)]
enum ChangeFate {
    /// The lines that it replaces start here in the other side's file.
    GoesTo(usize),
    /// The other side has made the same change.
    Made,
    Conflict,
}

/// What becomes of `ours`, a change to the base that takes out the lines `removed`.
fn fate(
    ours: &LineChange,
    removed: &[Vec<u8>],
    alignment: &[TheirChange],
    lines: &[&[u8]],
) -> ChangeFate {
    let Range { start, end } = ours.removed;
    let (before, rest) = alignment.split_at(alignment.partition_point(|it| it.base.end < start));
    let mut previous = before.last();
    for near in rest.iter().take_while(|it| it.base.start <= end) {
        if near.base == ours.removed && lines[near.theirs.clone()] == ours.added {
            return ChangeFate::Made;
        }
        // Changes that only touch have a clear order if one of them goes line for line. Otherwise a
        // line could end up in a section that the other side has removed, or in the wrong one.
        let has_clear_order =
            near.base.len() == near.theirs.len() || removed.len() == ours.added.len();
        if !has_clear_order || near.base.start < end && start < near.base.end {
            return ChangeFate::Conflict;
        }
        previous = Some(near).filter(|it| it.base.end <= start).or(previous);
    }
    let at = previous.map_or(start, |it| it.theirs.end + (start - it.base.end));
    match lines.get(at..at + removed.len()) {
        Some(found) if found == removed => ChangeFate::GoesTo(at),
        _ => ChangeFate::Conflict,
    }
}
