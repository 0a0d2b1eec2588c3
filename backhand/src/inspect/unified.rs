//! UnifiedDiffer diffs of the text files in two images.

use std::io::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::difference::{Change, Difference};
use super::list::ListedEntry;
use crate::error::Result;
use crate::escape::{Notation, escape, spell};
use crate::image::{Copier, Image};
use crate::parallel::Parallelism;

/// A longer file is not taken for text.
const MAX_TEXT_LEN: u64 = 4 << 20;
const CONTEXT_LINES: usize = 3;
/// How long one comparison of images may search for the shortest diffs, which can take quadratic
/// time. Diffs made after that are still right, but longer.
const SEARCH_TIME: Duration = Duration::from_secs(10);

pub(super) struct UnifiedDiffer<'a, 'b> {
    old: Copier<'a>,
    new: Copier<'b>,
    time_left: Duration,
}

impl<'a, 'b> UnifiedDiffer<'a, 'b> {
    pub fn new(old: &Image<'a>, new: &Image<'b>) -> Self {
        let serial = || Parallelism::threads(1);
        Self { old: old.copier(serial()), new: new.copier(serial()), time_left: SEARCH_TIME }
    }

    /// The diff as `patch -p1` takes it, if the entry is text wherever it exists.
    pub fn patch(&mut self, difference: &Difference) -> Result<Option<Vec<u8>>> {
        if !difference.changes.is_empty() && !difference.changes.contains(&Change::Content) {
            return Ok(None);
        }
        let Some(old) = text_of(&mut self.old, &difference.old)? else { return Ok(None) };
        let Some(new) = text_of(&mut self.new, &difference.new)? else { return Ok(None) };
        let [old, new] = [&old, &new]
            .map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let started = Instant::now();
        let deadline = Some(started + self.time_left);
        let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        let hunks = similar::group_diff_ops(steps, CONTEXT_LINES);
        if hunks.is_empty() {
            return Ok(None);
        }
        let mut out = Vec::new();
        for (mark, folder, side) in [("---", "a", &difference.old), ("+++", "b", &difference.new)] {
            let path = side.as_ref().map(|it| name_for_patch(folder, it.entry.path_bytes()));
            writeln!(out, "{mark} {}", path.as_deref().unwrap_or("/dev/null"))?;
        }
        hunks.iter().try_for_each(|hunk| write_hunk(&mut out, hunk, &old, &new))?;
        Ok(Some(out))
    }
}

/// `patch` needs a name with unprintable bytes quoted as a C string, and a tab after one with spaces.
fn name_for_patch(folder: &str, path: &[u8]) -> String {
    let shown = escape(path);
    if shown.as_bytes() == path {
        return format!("{folder}{shown}{}", if shown.contains(' ') { "\t" } else { "" });
    }
    let is_plain = |character| matches!(character, ' '..='~') && !matches!(character, '"' | '\\');
    format!("\"{folder}{}\"", spell(path, Notation::Octal, is_plain))
}

/// The content, or `None` if it is not text. An entry that is absent counts as empty text.
fn text_of(copier: &mut Copier<'_>, side: &Option<ListedEntry>) -> Result<Option<Vec<u8>>> {
    let mut text = Vec::new();
    if let Some(ListedEntry { entry, .. }) = side {
        if !entry.metadata().is_file() || entry.metadata().len() > MAX_TEXT_LEN {
            return Ok(None);
        }
        copier.copy(entry.metadata(), entry.path(), &mut text)?;
    }
    Ok((!text.contains(&0)).then_some(text))
}

fn write_hunk(
    out: &mut Vec<u8>,
    hunk: &[DiffOp],
    old: &[&[u8]],
    new: &[&[u8]],
) -> std::io::Result<()> {
    let extent = |range: fn(&DiffOp) -> std::ops::Range<usize>| {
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

#[test]
fn odd_names_are_quoted_as_git_does() {
    assert_eq!(name_for_patch("a", "/é b".as_bytes()), "a/é b\t");
    assert_eq!(name_for_patch("b", b"/\"\n\xe9"), r#""b/\042\012\351""#);
}
