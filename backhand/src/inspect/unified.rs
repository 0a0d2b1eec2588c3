//! Unified diffs of the text files in two images.

use super::difference::{Change, Difference};
use super::list::ListedEntry;
use crate::error::Result;
use crate::image::{Copier, Image};
use crate::parallel::Parallelism;
use crate::patch::{MAX_TEXT_LEN, PatchWriter, is_text};

pub(super) struct UnifiedDiffer<'a, 'b> {
    old: Copier<'a>,
    new: Copier<'b>,
    writer: PatchWriter,
}

impl<'a, 'b> UnifiedDiffer<'a, 'b> {
    pub fn new(old: &Image<'a>, new: &Image<'b>) -> Self {
        let serial = || Parallelism::threads(1);
        Self {
            old: old.copier(serial()),
            new: new.copier(serial()),
            writer: PatchWriter::default(),
        }
    }

    /// The diff as `patch -p1` takes it, if the entry is text wherever it exists.
    pub fn patch(&mut self, difference: &Difference) -> Result<Option<Vec<u8>>> {
        if !difference.changes.is_empty() && !difference.changes.contains(&Change::Content) {
            return Ok(None);
        }
        let Some(old) = text_of(&mut self.old, difference.old.as_ref())? else { return Ok(None) };
        let Some(new) = text_of(&mut self.new, difference.new.as_ref())? else { return Ok(None) };
        let old = difference.old.as_ref().map(|_| &old[..]);
        let new = difference.new.as_ref().map(|_| &new[..]);
        Ok(self.writer.diff(difference.path_bytes(), old, new)?)
    }
}

/// The content, or `None` if it is not text. An entry that is absent counts as empty text.
pub(crate) fn text_of(
    copier: &mut Copier<'_>,
    side: Option<&ListedEntry>,
) -> Result<Option<Vec<u8>>> {
    let mut text = Vec::new();
    if let Some(ListedEntry { entry, .. }) = side {
        if !entry.metadata().is_file() || entry.metadata().len() > MAX_TEXT_LEN {
            return Ok(None);
        }
        copier.copy(entry.metadata(), entry.path(), &mut text)?;
    }
    Ok(is_text(&text).then_some(text))
}
