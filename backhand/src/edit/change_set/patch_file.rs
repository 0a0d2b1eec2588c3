//! A patch of a change set: a unified diff, and below it what a merge needs.

use std::path::Path;

use crate::error::{BackhandError, Result};
use crate::patch::{FileAction, FilePatch, LineHashes, Patch, PatchWriter};
use crate::text::{Locate, TextFile};

const BASE_LINES: &str = "base-lines";
/// Without it, a patch that is cut between two hunks would look whole.
const END: &str = "end-of-patch";
const HASHES_WIDTH: usize = 88;
/// Says that the patch has CRs of its own. Without it, any before a line's end is an editor's work.
const HAS_CARRIAGE_RETURNS: &str = "keep-line-endings";

pub(super) struct MergePatch {
    pub name: String,
    pub patch: FilePatch,
    /// Of the file that it was made from. There are none if that was empty, or they have been deleted.
    pub base: LineHashes,
}

impl MergePatch {
    /// The file that records how `old` becomes `new`, unless they are equal.
    pub fn text(
        writer: &mut PatchWriter,
        path: &[u8],
        old: &[u8],
        new: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let Some(mut text) = writer.diff(path, Some(old), Some(new))? else { return Ok(None) };
        let has_crlf = memchr::memmem::find(&text, b"\r\n").is_some();
        text.extend(b"\n# For backhand's merge. git apply and patch pass over these lines.\n");
        if has_crlf {
            text.extend(format!("{HAS_CARRIAGE_RETURNS}\n").bytes());
        }
        for hashes in LineHashes::of(old).encode().as_bytes().chunks(HASHES_WIDTH) {
            text.extend([BASE_LINES.as_bytes(), b" ", hashes, b"\n"].concat());
        }
        text.extend(format!("{END}\n").bytes());
        Ok(Some(text))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = TextFile::open(path)?;
        let Patch { diffs, remarks } = Patch::parse(&file)?;
        let refuse = |fault| Err(BackhandError::invalid(fault)).located(file.name());
        let Ok([mut patch]) =
            <[FilePatch; 1]>::try_from(diffs.into_iter().flatten().collect::<Vec<_>>())
        else {
            return refuse("merge takes a patch of one file; the operation patch takes any");
        };
        if !matches!(patch.action, FileAction::Change | FileAction::ChangeOr(_))
            || patch.old_mode != patch.new_mode
        {
            return refuse("merge changes only lines; the operation patch does the rest");
        }
        let has_remark =
            |remark: &str| remarks.iter().any(|line| line.trim_ascii() == remark.as_bytes());
        if !has_remark(END) {
            return refuse(
                "it is cut short, since it lacks the line end-of-patch; the operation patch takes a plain one",
            );
        }
        let has_crlf = memchr::memmem::find(file.bytes(), b"\r\n").is_some();
        if has_remark(HAS_CARRIAGE_RETURNS) && (patch.has_lost_endings || !has_crlf) {
            return refuse(
                "its line endings have been converted, and it changes a file with CRLF: restore it, \
                 and keep the .gitattributes beside the script",
            );
        }
        let hashes = remarks.iter().filter_map(|line| line.strip_prefix(BASE_LINES.as_bytes()));
        let hashes: Vec<u8> = hashes.flat_map(|it| it.trim_ascii()).copied().collect();
        let Some(base) = LineHashes::decode(&hashes) else {
            return refuse("its base-lines are damaged: restore them, or delete them all");
        };
        // With its own hashes the patch is as it was saved, and had no CR to lose.
        patch.has_lost_endings &= hashes.is_empty();
        Ok(Self { name: file.name().to_owned(), patch, base })
    }
}
