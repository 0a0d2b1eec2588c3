//! A three-way merge of a patch with someone else's changes to the same file.
//!
//! Such a merge needs the base, the file that both sides started from, but only to tell which of its
//! lines the other side has kept. A short hash of each line is enough for that. Two lines with one
//! hash can only mislead the alignment: what the patch removes is compared in full.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::align::{TheirChange, alignments};
use super::hunk::LineChange;
use super::parse::FilePatch;
use super::place::{Misfit, apply, locate, splice};
use super::sections::header_of;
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
    let placed = patch.hunks.iter().zip(positions);
    let ours: Vec<_> = placed
        .flat_map(|(hunk, at)| hunk.changes.iter().map(move |it| (hunk, it, it.shifted(at))))
        .collect();
    if is_result(&lines, &base.0, 0..base.0.len(), ours.iter().map(|(.., change)| change)) {
        return Ok(theirs.to_vec());
    }

    let alignments = alignments(&base.0, &hashes, &lines);
    let mut changes = Vec::new();
    let mut conflicts = Vec::new();
    for (hunk, in_hunk, change) in ours {
        let removed = &hunk.old[in_hunk.removed.clone()];
        if alignments.iter().any(|it| is_made(&change, it, &base.0, &lines)) {
            continue;
        }
        let [one, other] = alignments.each_ref().map(|it| place_of(&change, removed, it, &lines));
        match one.filter(|_| one == other) {
            Some(at) => changes
                .push((LineChange { removed: at..at + removed.len(), ..change }, hunk.line_number)),
            None => conflicts.push(hunk.line_number),
        }
    }
    conflicts.dedup();
    if !conflicts.is_empty() {
        return Err(Misfit::BothChanged(conflicts));
    }
    splice(&lines, &changes).map_err(|hunk| Misfit::BothChanged(vec![hunk]))
}

/// Whether `lines` are the `span` of the base with `changes` made, which lie within it.
fn is_result<'c>(
    lines: &[&[u8]],
    base: &[u16],
    span: Range<usize>,
    changes: impl Iterator<Item = &'c LineChange>,
) -> bool {
    let mut rest = lines.iter();
    let mut kept_from = span.start;
    let mut parts = changes
        .map(|it| (it.removed.clone(), &it.added[..]))
        .chain([(span.end..span.end, &[][..])]);
    parts.all(|(removed, added)| {
        let kept = base.get(kept_from..removed.start).unwrap_or_default();
        kept_from = removed.end;
        kept.iter().all(|wanted| rest.next().is_some_and(|line| hash(line) == *wanted))
            && added.iter().all(|wanted| rest.next().is_some_and(|line| line == wanted))
    }) && rest.next().is_none()
}

/// Whether one of the other side's changes comes to the same as `ours`.
fn is_made(ours: &LineChange, alignment: &[TheirChange], base: &[u16], lines: &[&[u8]]) -> bool {
    let next = alignment.partition_point(|it| it.base.start < ours.removed.start);
    alignment[next.saturating_sub(1)..].iter().take(2).any(|near| {
        let span = near.base.start.min(ours.removed.start)..near.base.end.max(ours.removed.end);
        let start = near.theirs.start.checked_sub(near.base.start - span.start);
        let found =
            start.and_then(|start| lines.get(start..near.theirs.end + (span.end - near.base.end)));
        found.is_some_and(|found| is_result(found, base, span, [ours].into_iter()))
    })
}

/// Where the lines that `ours` takes out of the base, `removed`, start in the other side's file, unless
/// that is in conflict with it.
fn place_of(
    ours: &LineChange,
    removed: &[Vec<u8>],
    alignment: &[TheirChange],
    lines: &[&[u8]],
) -> Option<usize> {
    let Range { start, end } = ours.removed;
    let first_near = alignment.partition_point(|it| it.base.end < start);
    let mut previous = alignment[..first_near].last();
    for near in alignment[first_near..].iter().take_while(|it| it.base.start <= end) {
        // Changes that only touch have a clear order if one of them goes line for line. Otherwise a
        // line could end up in a section that the other side has removed, or in the wrong one.
        let has_clear_order =
            near.base.len() == near.theirs.len() || removed.len() == ours.added.len();
        if !has_clear_order || near.base.start < end && start < near.base.end {
            return None;
        }
        previous = Some(near).filter(|it| it.base.end <= start).or(previous);
    }
    let at = previous.map_or(start, |it| it.theirs.end + (start - it.base.end));
    lines.get(at..at + removed.len()).filter(|found| *found == removed)?;

    // Under a header that the other side has put in, the line would belong to another section. One
    // that it has only reworded, some lines up, is still the same.
    let header =
        removed.iter().chain(&ours.added).next().and_then(|line| header_of(line, &lines[..at]));
    let is_new_header = header.is_some_and(|header| {
        let change = alignment.get(alignment.partition_point(|it| it.theirs.end <= header));
        change.is_some_and(|it| {
            it.theirs.contains(&header) && (it.base.len() != it.theirs.len() || it.theirs.end == at)
        })
    });
    (!is_new_header).then_some(at)
}
