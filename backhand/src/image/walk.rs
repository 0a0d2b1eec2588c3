//! Every entry of a tree, depth first.

use std::collections::HashSet;

use super::listing::SortedListing;
use super::{Cursor, DirEntry, Image};
use crate::error::{BackhandError, Damage, Result};
use crate::limits::{Budget, Effort, WALKED_ENTRY_COST};
use crate::model::{AsImagePath, Metadata};

/// The iterator of [`Image::walk`]: a directory, then its content in the order of the names.
///
/// An error names the entry that could not be read, and the walk goes on with the next one, so
/// that damage costs only what depends on it. Passing a [limit](crate::Limits) ends the walk.
pub struct Walk<'a> {
    image: Image<'a>,
    inodes: Cursor<'a>,
    start: Option<Result<DirEntry>>,
    /// The path and depth of the latest entry.
    path: Vec<u8>,
    start_depth: usize,
    /// The latest entry, if it is a directory that is yet to be entered.
    entering: Option<Metadata>,
    /// The open directories, each with the length of its path.
    stack: Vec<(SortedListing, usize)>,
    entered: HashSet<u64>,
    /// The longest path so far of an inode with several names. It bounds the length of a first name.
    longest_linked: usize,
    entries: Budget,
    metadata: Budget,
}

impl<'a> Image<'a> {
    /// Walks the whole image, starting with the root. No link is followed.
    pub fn walk(&self) -> Walk<'a> {
        self.walk_from("/")
    }

    /// Walks the tree at `path`, starting with `path` itself.
    pub fn walk_from(&self, path: impl AsImagePath) -> Walk<'a> {
        Walk {
            image: self.clone(),
            inodes: self.inode_cursor(),
            start: Some(self.entry(path, false)),
            path: Vec::new(),
            start_depth: 0,
            entering: None,
            stack: Vec::new(),
            entered: HashSet::new(),
            longest_linked: 0,
            entries: self.limits().entries(),
            metadata: self.metadata_budget(),
        }
    }
}

impl Walk<'_> {
    /// Passes over the content of the directory that was just returned. After any other entry it
    /// does nothing.
    pub fn skip_children(&mut self) {
        self.entering = None;
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<Option<DirEntry>> {
        if let Some(start) = self.start.take() {
            let start = start?;
            (self.path, self.start_depth) = (start.path.clone(), start.depth);
            return self.admit(start).map(Some);
        }
        if let Some(directory) = self.entering.take() {
            let listing = self.image.listing(&directory, &mut self.metadata)?;
            self.stack.push((listing, self.path.len()));
        }
        while let Some((listing, path_len)) = self.stack.last_mut() {
            self.path.truncate(*path_len);
            if let Some((name_len, inode)) =
                listing.next(&mut self.inodes, &self.image, &mut self.path)
            {
                // Entries that cannot be read cost too, or a flood of errors would have no bound.
                self.metadata.spend((WALKED_ENTRY_COST + self.path.len()) as u64)?;
                let path = self.path.clone();
                let depth = self.start_depth + self.stack.len();
                return self.admit(DirEntry { path, name_len, depth, metadata: inode? }).map(Some);
            }
            self.stack.pop();
        }
        Ok(None)
    }

    #[inline(always)]
    fn admit(&mut self, entry: DirEntry) -> Result<DirEntry> {
        self.image.cancellation().check()?;
        self.entries.spend(1)?;
        self.image.limits().depth().spend(entry.depth as u64)?;
        self.metadata.spend(entry.metadata.link_target_bytes().map_or(0, <[u8]>::len) as u64)?;
        if entry.metadata.is_linkable() {
            // A hard link is printed or restored with its first name, which may be far longer.
            self.metadata.spend(self.longest_linked.saturating_sub(entry.path.len()) as u64)?;
            self.longest_linked = self.longest_linked.max(entry.path.len());
        } else if entry.metadata.is_dir() {
            if !self.entered.insert(entry.metadata.reference) {
                return Err(BackhandError::damaged(
                    Damage::Directory,
                    "the directory is reached by two paths",
                ));
            }
            self.entering = Some(entry.metadata.clone());
        }
        Ok(entry)
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<DirEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        let effort = Effort::start();
        let mut advanced = self.advance();
        if let cost @ 1.. = effort.cost() {
            advanced = self.metadata.spend(cost).and(advanced);
        }
        let advanced = advanced.map_err(|error| {
            if error.ends_the_operation() {
                self.stack.clear();
                self.entering = None;
            }
            error.for_entry(&self.path)
        });
        advanced.transpose()
    }
}
