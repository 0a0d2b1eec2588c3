//! The unified diff of two texts.

use std::hash::Hash;
use std::io::{self, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::names;
use crate::text::split_lines;

/// A longer file is not taken for text.
pub(crate) const MAX_TEXT_LEN: u64 = 4 << 20;
const CONTEXT_LINES: usize = 3;
/// How long one writer may search for the shortest diffs, which can take quadratic time. Diffs made
/// after that are still right, but longer.
const SEARCH_TIME: Duration = Duration::from_secs(10);

pub(crate) fn is_text(content: &[u8]) -> bool {
    !content.contains(&0)
}

pub(crate) struct PatchWriter {
    time_left: Duration,
}

impl Default for PatchWriter {
    fn default() -> Self {
        Self { time_left: SEARCH_TIME }
    }
}

impl PatchWriter {
    /// The diff of the file at the absolute `path` as `patch -p1` takes it, unless the texts are
    /// equal. A side that is `None` lacks the file.
    pub fn diff(
        &mut self,
        path: &[u8],
        old: Option<&[u8]>,
        new: Option<&[u8]>,
    ) -> io::Result<Option<Vec<u8>>> {
        let old_lines = split_lines(old.unwrap_or_default());
        let new_lines = split_lines(new.unwrap_or_default());
        let hunks = similar::group_diff_ops(
            self.steps(Algorithm::Myers, &old_lines, &new_lines),
            CONTEXT_LINES,
        );
        if hunks.is_empty() {
            return Ok(None);
        }
        let mut out = Vec::new();
        for (mark, folder, side) in [("---", "a", old), ("+++", "b", new)] {
            let name = side.map(|_| names::quote(folder, path));
            writeln!(out, "{mark} {}", name.as_deref().unwrap_or("/dev/null"))?;
        }
        hunks.iter().try_for_each(|hunk| write_hunk(&mut out, hunk, &old_lines, &new_lines))?;
        Ok(Some(out))
    }

    /// The steps that turn `old` into `new`.
    pub(super) fn steps<T: Hash + Ord>(
        &mut self,
        algorithm: Algorithm,
        old: &[T],
        new: &[T],
    ) -> Vec<DiffOp> {
        let started = crate::host::HAS_CLOCK.then(Instant::now);
        let deadline = started.map(|started| started + self.time_left);
        let steps = similar::capture_diff_slices_deadline(algorithm, old, new, deadline);
        self.time_left =
            self.time_left.saturating_sub(started.map_or(Duration::ZERO, |it| it.elapsed()));
        steps
    }
}

fn write_hunk(out: &mut Vec<u8>, hunk: &[DiffOp], old: &[&[u8]], new: &[&[u8]]) -> io::Result<()> {
    let extent = |range: fn(&DiffOp) -> Range<usize>| {
        let lines = || hunk.iter().flat_map(range);
        // Without lines of its own, a side names the line before the hunk.
        let start = lines().next().map_or_else(|| range(&hunk[0]).start, |first| first + 1);
        format!("{start},{}", lines().count())
    };
    writeln!(out, "@@ -{} +{} @@", extent(DiffOp::old_range), extent(DiffOp::new_range))?;
    for (tag, removed, added) in hunk.iter().map(DiffOp::as_tag_tuple) {
        let sides = match tag {
            DiffTag::Equal => [(b' ', &old[removed]), (b' ', &[][..])],
            _ => [(b'-', &old[removed]), (b'+', &new[added])],
        };
        for (mark, lines) in sides {
            for line in lines {
                out.push(mark);
                out.extend_from_slice(line);
                if !line.ends_with(b"\n") {
                    out.extend_from_slice(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
    Ok(())
}
