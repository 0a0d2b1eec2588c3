//! The operations that look into files.

use std::collections::HashMap;

use super::failure::{StepFailure, StepResult};
use super::matches::{is_named_outright, paths_through_links};
use super::substitution::Substitution;
use crate::conflict::Conflict;
use crate::draft::content::MAX_EDITED_LEN;
use crate::error::{BackhandError, Result};
use crate::escape::escape_path;
use crate::facade::Editor;
use crate::model::{ImagePath, name};
use crate::patch::is_text;
use crate::select::Glob;
use crate::text::{split_lines, without_ending};
use crate::tree::ChangeKind;

/// Adds each of `texts`, with the line ending that the file uses, unless the file has it. A missing
/// file is made.
pub(super) fn append<'t>(
    editor: &mut Editor<'_>,
    path: &[u8],
    texts: impl IntoIterator<Item = &'t [u8]>,
) -> Result<()> {
    let draft = &editor.writer().draft;
    let (place, content) = match draft.tree.locate(path, true) {
        Ok((place, node)) => {
            let content = draft.read_file(node, &mut draft.reading_budget());
            (place, content.map_err(|error| error.for_entry(path))?)
        }
        Err(_) => (path.to_vec(), Vec::new()),
    };
    // A link to busybox must not make this a way to spoil every applet.
    if !is_text(&content) {
        return Err(BackhandError::invalid("it has NUL bytes, and is not text").for_entry(&place));
    }
    let lines = split_lines(&content);
    let mut present = IndexedLines::default();
    lines.iter().for_each(|line| present.push(without_ending(line)));
    let mut added_texts = 0;
    for text in texts {
        let wanted: Vec<_> = split_lines(text).into_iter().map(without_ending).collect();
        if !present.contains(&wanted) {
            wanted.into_iter().for_each(|line| present.push(line));
            added_texts += 1;
        }
    }
    if added_texts == 0 {
        return Ok(());
    }
    let last_ended = lines.iter().rfind(|line| line.ends_with(b"\n"));
    let ending: &[u8] =
        if last_ended.is_some_and(|it| it.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
    let mut longer = content.clone();
    if !content.is_empty() && !content.ends_with(b"\n") {
        longer.extend(ending);
    }
    present.lines[lines.len()..].iter().for_each(|line| longer.extend([line, ending].concat()));
    editor.write_file(ImagePath::new(&place), longer)?;
    // Each is a change of its own to whoever reads the list.
    editor.listed(|draft| {
        let (place, _) = draft.tree.locate(&place, true)?;
        (1..added_texts)
            .for_each(|_| draft.tree.record(ChangeKind::Replaced, &place, String::new()));
        Ok(())
    })
}

#[derive(Default)]
struct IndexedLines<'l> {
    lines: Vec<&'l [u8]>,
    positions: HashMap<&'l [u8], Vec<usize>>,
}

impl<'l> IndexedLines<'l> {
    fn push(&mut self, line: &'l [u8]) {
        self.positions.entry(line).or_default().push(self.lines.len());
        self.lines.push(line);
    }

    /// Whether `run` stands somewhere in one piece. Only the places of its rarest line are tried.
    fn contains(&self, run: &[&[u8]]) -> bool {
        let places = run.iter().map(|line| self.positions.get(line).map_or(&[][..], Vec::as_slice));
        let rarest = places.enumerate().min_by_key(|(_, places)| places.len());
        rarest.is_none_or(|(offset, places)| {
            let mut starts = places.iter().filter_map(|place| place.checked_sub(offset));
            starts.any(|start| self.lines[start..].starts_with(run))
        })
    }
}

/// A wildcard passes over files that are not text, since other lengths would spoil a program.
pub(super) fn substitute(
    editor: &mut Editor<'_>,
    glob: &Glob,
    substitution: &Substitution,
) -> StepResult {
    if substitution.has_sed_group() {
        editor.warn("a backslash and a digit stand for themselves in a replacement; a group is written ${1}".into());
    }
    let takes_any = is_named_outright(editor, glob);
    let mut budget = editor.writer().draft.reading_budget();
    let mut outcome = Err(StepFailure::no_match("no line of text matches"));
    for path in paths_through_links(editor, glob)? {
        let draft = &editor.writer().draft;
        let node = draft.tree.find(&name::bytes_of(&path), false)?;
        let passed_over = match draft.tree[node].content().map(|content| content.size()) {
            None if !takes_any => continue,
            Some(len) if len > MAX_EDITED_LEN && !takes_any => "is too large to be searched",
            _ => {
                let content =
                    draft.read_file(node, &mut budget).map_err(|it| it.for_path(&path))?;
                let Some(changed) = substitution.apply(&content) else { continue };
                if takes_any || is_text(&content) {
                    editor.write_file(&path, changed)?;
                    outcome = Ok(());
                    continue;
                }
                "matches, but is not text; name it without a wildcard to change it"
            }
        };
        editor.warn(format!("{} {passed_over}", escape_path(&path)));
    }
    outcome
}

pub(super) fn expect(editor: &Editor<'_>, path: &[u8], expected: &[u8; 32]) -> StepResult {
    let draft = &editor.writer().draft;
    let node =
        draft.tree.find(path, true).map_err(|it| StepFailure::of_lookup(it.for_entry(path)))?;
    let found = draft.sha256(node, &mut draft.reading_budget()).map_err(|it| it.for_entry(path))?;
    if found == *expected {
        return Ok(());
    }
    let conflict = Conflict {
        path: name::path_of(path).into_owned(),
        reason: format!("its SHA-256 is {}, not {}", hex::encode(found), hex::encode(expected)),
        advice: "Check what has changed in it, then update the digest".into(),
    };
    Err(BackhandError::Conflicts(vec![conflict]).into())
}
