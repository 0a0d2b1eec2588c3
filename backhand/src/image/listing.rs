//! A directory's listing: runs of entries, each run behind a header. An entry has a name, a type and
//! a reference to its inode, which holds everything else.

use std::collections::VecDeque;

use super::{Cursor, Image};
use crate::error::{BackhandError, Damage, Result};
use crate::escape::escape;
use crate::format::RecordSource;
use crate::format::directory::{EntryRecord, IndexRecord, RunHeader};
use crate::limits::{Budget, LISTED_ENTRY_COST};
use crate::model::{Body, DirBody, FileType, METADATA_SIZE, MetaPosition, Metadata, name};

const LISTING: &str = "a directory listing";
/// A listing with room for no more entries keeps its memory to the end.
const MIN_SHRUNK_LEN: usize = 4096;

/// The entries of a listing in stored order, unchecked.
pub(crate) struct StoredEntries<'a> {
    cursor: Cursor<'a>,
    /// What is left of the directory's stored size. From version 3 on, that counts 3 bytes more than
    /// the listing has, for `.` and `..`.
    remaining: u32,
    run: RunHeader,
    left_in_run: usize,
}

impl StoredEntries<'_> {
    fn consume(&mut self, len: usize) -> Result<()> {
        self.remaining = self.remaining.checked_sub(len as u32).ok_or_else(|| {
            BackhandError::damaged(Damage::Directory, "a directory listing runs past its size")
                .at(self.cursor.position().block)
        })?;
        Ok(())
    }

    /// The part of the stored size that the entries read so far leave over.
    pub fn remaining(&self) -> u32 {
        self.remaining
    }

    /// Reads the next entry, and appends its name to `names`.
    #[inline(always)]
    pub fn next(&mut self, names: &mut Vec<u8>) -> Result<Option<EntryRecord>> {
        let dialect = *self.cursor.image().dialect();
        if self.left_in_run == 0 {
            // Some writers leave those 3 bytes out of the size.
            if self.remaining <= dialect.listing_surplus() {
                return Ok(None);
            }
            self.consume(dialect.run_header_len())?;
            self.run = dialect.read_run_header(&mut self.cursor)?;
            self.left_in_run = self.run.count;
        }
        self.left_in_run -= 1;
        let entry = dialect.read_entry(&mut self.cursor, &self.run)?;
        self.consume(dialect.entry_len() + entry.name_len)?;
        let start = names.len();
        names.resize(start + entry.name_len, 0);
        self.cursor.fill(&mut names[start..])?;
        Ok(Some(entry))
    }
}

#[derive(Clone, Copy)]
struct SortedEntry {
    reference: u64,
    name_start: u32,
    name_len: u16,
    file_type: FileType,
}

/// A directory's entries, checked and in the order of their names.
pub(super) struct SortedListing {
    names: Vec<u8>,
    entries: VecDeque<SortedEntry>,
}

fn name_in<'n>(names: &'n [u8], entry: &SortedEntry) -> &'n [u8] {
    &names[entry.name_start as usize..][..entry.name_len.into()]
}

pub(super) fn bad_name(name: &[u8], fault: &str) -> BackhandError {
    BackhandError::damaged(Damage::Name, format!("the name \"{}\" {fault}", escape(name)))
}

impl SortedListing {
    /// Reads the next entry's inode, and appends its name to `path`.
    #[inline(always)]
    pub fn next<'a>(
        &mut self,
        inodes: &mut Cursor<'a>,
        image: &Image<'a>,
        path: &mut Vec<u8>,
    ) -> Option<(usize, Result<Metadata>)> {
        if self.entries.capacity() > MIN_SHRUNK_LEN.max(2 * self.entries.len()) {
            self.shrink();
        }
        let entry = self.entries.pop_front()?;
        name::push(path, name_in(&self.names, &entry));
        Some((entry.name_len.into(), image.listed_inode(inodes, entry.reference, entry.file_type)))
    }

    /// Gives up the entries that were taken, since the caller may be keeping its own of each.
    #[cold]
    fn shrink(&mut self) {
        let start = self.entries.iter().map(|entry| entry.name_start).min().unwrap_or(0);
        self.entries.iter_mut().for_each(|entry| entry.name_start -= start);
        self.entries.shrink_to_fit();
        self.names.drain(..start as usize);
        self.names.shrink_to_fit();
    }
}

impl<'a> Image<'a> {
    /// Reads a listing from its start, or from a run that its index names.
    pub(crate) fn stored_entries(
        &self,
        dir: &DirBody,
        from: Option<&IndexRecord>,
    ) -> StoredEntries<'a> {
        let table = self.superblock().dir_table;
        let mut start = MetaPosition::of(table, dir.listing);
        if let Some(index) = from {
            start.block = table.saturating_add(index.block);
            let offset = u64::from(start.offset) + u64::from(index.position);
            start.offset = (offset % METADATA_SIZE as u64) as u16;
        }
        StoredEntries {
            cursor: self.cursor(start, LISTING),
            remaining: dir.size.saturating_sub(from.map_or(0, |index| index.position)),
            run: RunHeader::default(),
            left_in_run: 0,
        }
    }

    /// The index of a large directory, which names the first entry in each of its metadata blocks.
    pub(crate) fn directory_index(
        &self,
        metadata: &Metadata,
        dir: &DirBody,
    ) -> impl Iterator<Item = Result<IndexRecord>> + use<'a> {
        let mut cursor = self.cursor(metadata.trailer, "a directory index");
        let dialect = *self.dialect();
        (0..dir.index_count).map(move |_| dialect.read_index(&mut cursor))
    }

    #[inline(always)]
    pub(crate) fn listed_inode(
        &self,
        inodes: &mut Cursor<'a>,
        reference: u64,
        listed_as: FileType,
    ) -> Result<Metadata> {
        let inode = self.read_inode(inodes, reference)?;
        if inode.file_type() != listed_as {
            let listed = listed_as.name();
            let found = inode.file_type().name();
            return Err(BackhandError::damaged(
                Damage::Inode,
                format!("a {found} is listed as a {listed}"),
            ));
        }
        Ok(inode)
    }

    pub(super) fn listing(
        &self,
        metadata: &Metadata,
        budget: &mut Budget,
    ) -> Result<SortedListing> {
        let Body::Dir(dir) = &metadata.body else { return Err(BackhandError::NotADirectory) };
        let mut stored = self.stored_entries(dir, None);
        let mut names = Vec::new();
        let mut entries = Vec::new();
        while let Some(entry) = stored.next(&mut names)? {
            budget.spend((LISTED_ENTRY_COST + entry.name_len) as u64)?;
            let name_start = names.len() - entry.name_len;
            if let Some(fault) = name::fault(&names[name_start..]) {
                return Err(bad_name(&names[name_start..], fault));
            }
            entries.push(SortedEntry {
                reference: entry.reference,
                name_start: name_start as u32,
                name_len: entry.name_len as u16,
                file_type: entry.file_type,
            });
        }
        let name = |entry: &SortedEntry| name_in(&names, entry);
        // The format asks for this order, but old and careless writers do not keep it.
        if !entries.is_sorted_by(|a, b| name(a) < name(b)) {
            entries.sort_unstable_by_key(name);
            if let Some(pair) = entries.windows(2).find(|pair| name(&pair[0]) == name(&pair[1])) {
                return Err(bad_name(name(&pair[0]), "stands twice in one directory"));
            }
        }
        Ok(SortedListing { names, entries: entries.into() })
    }
}
