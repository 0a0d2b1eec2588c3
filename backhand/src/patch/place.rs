//! Applying hunks whose context must match.

use super::hunk::{Hunk, LineChange};
use super::parse::FilePatch;
use crate::text::{split_lines, without_ending};

/// Why a patch cannot be applied to a file. Each has the line of the patch where its hunk starts.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Misfit {
    /// The lines of the hunk are not in the file.
    Context(usize),
    /// They are, but end otherwise: in CRLF on one side and in LF on the other.
    LineEndings(usize),
    /// They are, but for spaces or a last newline at their ends.
    TrailingSpaces(usize),
    /// In a merge, both sides have changed the lines that these hunks change.
    BothChanged(Vec<usize>),
}

impl Misfit {
    /// The cause, as a clause about the file that the patch of this name was meant for.
    pub fn describe(&self, patch_name: &str) -> String {
        match self {
            Self::Context(line) => {
                format!("it lacks the lines of the hunk at {patch_name}, line {line}")
            }
            Self::LineEndings(line) => format!(
                "its line endings (CRLF or LF) are not those of the hunk at {patch_name}, line {line}"
            ),
            Self::TrailingSpaces(line) => format!(
                "its lines end in other spaces or newlines than those of the hunk at {patch_name}, line {line}"
            ),
            Self::BothChanged(lines) => {
                let lines: Vec<_> = lines.iter().map(|line| format!("line {line}")).collect();
                format!(
                    "the vendor changed the same lines as {patch_name}, {}, or their section",
                    lines.join(" and ")
                )
            }
        }
    }
}

/// The patched content. A hunk may have moved, and goes to the nearest place where it fits.
pub(crate) fn apply(patch: &FilePatch, content: &[u8]) -> Result<Vec<u8>, Misfit> {
    let lines = split_lines(content);
    let is_exact = |line: &&[u8], wanted: &[u8]| *line == wanted;
    let is_alike = |line: &&[u8], wanted: &[u8]| {
        without_ending(line) == without_ending(wanted)
            && line.ends_with(b"\n") == wanted.ends_with(b"\n")
    };
    let is_same = if patch.has_lost_endings { is_alike } else { is_exact };
    let positions = locate(&patch.hunks, &lines, is_same).map_err(|hunk| {
        let fits_otherwise =
            !patch.has_lost_endings && locate(&patch.hunks, &lines, is_alike).is_ok();
        let is_alike_when_trimmed =
            |line: &&[u8], wanted: &[u8]| line.trim_ascii_end() == wanted.trim_ascii_end();
        match fits_otherwise {
            true => Misfit::LineEndings(hunk),
            false if locate(&patch.hunks, &lines, is_alike_when_trimmed).is_ok() => {
                Misfit::TrailingSpaces(hunk)
            }
            false => Misfit::Context(hunk),
        }
    })?;

    let mut changes = Vec::new();
    for (hunk, at) in patch.hunks.iter().zip(positions) {
        for mut change in hunk.changes.iter().map(|change| change.shifted(at)) {
            if patch.has_lost_endings && ends_in_crlf(&lines, change.removed.start) {
                change.added.iter_mut().for_each(end_in_crlf);
            }
            changes.push((change, hunk.line_number));
        }
    }
    splice(&lines, &changes).map_err(Misfit::Context)
}

/// The position of each hunk in `lines`, or the line number of the first that has none.
pub(super) fn locate<T>(
    hunks: &[Hunk],
    lines: &[T],
    is_same: impl Fn(&T, &[u8]) -> bool,
) -> Result<Vec<usize>, usize> {
    let mut earliest = 0;
    let mut moved_by = 0;
    let mut positions = Vec::new();
    for hunk in hunks {
        let expected = hunk.start.saturating_add_signed(moved_by);
        let at =
            hunk.positions(lines, earliest, expected, &is_same).next().ok_or(hunk.line_number)?;
        // The context at the end of one hunk may be that at the start of the next.
        earliest = at + hunk.changes.last().map_or(0, |last| last.removed.end);
        moved_by = at.wrapping_sub(hunk.start).cast_signed();
        positions.push(at);
    }
    Ok(positions)
}

/// Makes the `changes`, which ascend. Fails with the number beside one that overlaps the one before,
/// or that would join two lines because the first has no newline.
pub(super) fn splice(lines: &[&[u8]], changes: &[(LineChange, usize)]) -> Result<Vec<u8>, usize> {
    let mut content = Vec::new();
    let mut append = |line: &[u8]| {
        let is_at_line_start = content.last().is_none_or(|last| *last == b'\n');
        content.extend_from_slice(line);
        is_at_line_start
    };
    let mut kept_from = 0;
    let mut latest = 0;
    for (change, number) in changes {
        latest = *number;
        let kept = lines.get(kept_from..change.removed.start).ok_or(latest)?;
        if !kept.iter().copied().chain(change.added.iter().map(Vec::as_slice)).all(&mut append) {
            return Err(latest);
        }
        kept_from = change.removed.end;
    }
    if lines[kept_from..].iter().copied().all(append) { Ok(content) } else { Err(latest) }
}

/// Whether the line at `position` ends in CRLF, or else the last one that has an ending.
fn ends_in_crlf(lines: &[&[u8]], position: usize) -> bool {
    let up_to = &lines[..lines.len().min(position + 1)];
    up_to.iter().rfind(|line| line.ends_with(b"\n")).is_some_and(|line| line.ends_with(b"\r\n"))
}

fn end_in_crlf(line: &mut Vec<u8>) {
    if line.ends_with(b"\n") && !line.ends_with(b"\r\n") {
        line.insert(line.len() - 1, b'\r');
    }
}
