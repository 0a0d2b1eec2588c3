//! Which entries are extracted, and with which attributes.

use crate::error::Result;
use crate::image::{DirEntry, Walk};
use crate::model::NodeHeader;

type EntryCallback<'a, R> = Option<Box<dyn FnMut(&DirEntry) -> R + 'a>>;

/// The callbacks that see each entry of the walk. They run on the calling thread.
#[derive(Default)]
pub(super) struct EntryChooser<'a> {
    pub filter: EntryCallback<'a, bool>,
    pub on_entry: EntryCallback<'a, ()>,
    pub header: EntryCallback<'a, NodeHeader>,
    pub rename: EntryCallback<'a, Option<Box<[u8]>>>,
}

impl EntryChooser<'_> {
    /// The next entry to create.
    pub fn next(&mut self, walk: &mut Walk<'_>) -> Option<Result<DirEntry>> {
        let mut entry = self.next_kept(walk)?;
        if let (Ok(entry), Some(header)) = (&mut entry, &mut self.header) {
            entry.metadata.header = header(entry);
        }
        Some(entry)
    }

    /// The name to create it under.
    pub fn name_of(&mut self, entry: &DirEntry) -> Box<[u8]> {
        let chosen = self.rename.as_mut().and_then(|rename| rename(entry));
        chosen.unwrap_or_else(|| entry.name_bytes().into())
    }

    fn next_kept(&mut self, walk: &mut Walk<'_>) -> Option<Result<DirEntry>> {
        loop {
            match (walk.next()?, &mut self.filter) {
                (Ok(entry), Some(keep)) => {
                    if entry.depth() == 0 || keep(&entry) {
                        return Some(Ok(entry));
                    }
                    walk.skip_children();
                }
                (other, _) => return Some(other),
            }
        }
    }
}
