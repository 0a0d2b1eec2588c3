//! What a filesystem server asks of a directory: one child by name, and a listing that resumes.

use super::Image;
use super::listing::{StoredEntries, bad_name};
use crate::error::{BackhandError, Result};
use crate::format::directory::IndexRecord;
use crate::limits::{Budget, LISTED_ENTRY_COST};
use crate::model::{Body, FileType, Metadata, name};

/// An entry as its directory lists it. That takes no read of the inode.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Child {
    /// The name, which need not be UTF-8.
    pub name: Vec<u8>,
    /// For [`Image::inode`].
    pub id: u64,
    /// The inode number; 0 before version 3.
    pub ino: u32,
    /// The type.
    pub file_type: FileType,
    /// The offset with which [`Image::children`] goes on behind this entry. It is never 0.
    pub next_offset: u64,
}

/// The iterator of [`Image::children`]. It ends at the first error.
pub struct Children<'a> {
    entries: Option<StoredEntries<'a>>,
    size: u32,
    /// Entries that end at or before this offset are passed over.
    from: u64,
    budget: Budget,
}

impl<'a> Image<'a> {
    /// The inode that has `name` in `directory`. A link is not followed, and `.` and `..` are no names.
    /// See [`inode`](Self::inode) for an example.
    ///
    /// # Errors
    ///
    /// [`NotADirectory`](BackhandError::NotADirectory) or [`NotFound`](BackhandError::NotFound), or
    /// if the listing or the inode cannot be read.
    pub fn child(&self, directory: &Metadata, name: impl AsRef<[u8]>) -> Result<Metadata> {
        if name::fault(name.as_ref()).is_some() && directory.is_dir() {
            return Err(BackhandError::NotFound);
        }
        self.metadata_budget().metered(|budget| self.find_child(directory, name.as_ref(), budget))
    }

    /// The entries of `directory` in stored order, without `.` and `..`. `offset` is 0, or a
    /// [`next_offset`](Child::next_offset) from an earlier listing. The directory's index leads
    /// near it, so resuming is quick however many entries come before.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let image = backhand::Image::open(path)?;
    /// let root = image.root()?;
    /// let all = image.children(&root, 0)?.collect::<Result<Vec<_>, _>>()?;
    /// let resumed = image.children(&root, all[0].next_offset)?.next().transpose()?;
    /// assert_eq!(resumed.as_ref(), all.get(1));
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If it is no directory, or its index cannot be read.
    pub fn children(&self, directory: &Metadata, offset: u64) -> Result<Children<'a>> {
        let Body::Dir(dir) = &directory.body else { return Err(BackhandError::NotADirectory) };
        let mut budget = self.metadata_budget();
        let is_beyond = |index: &IndexRecord| u64::from(index.position) > offset;
        let nearest = match offset {
            0 => None,
            _ => self.index_stretch(directory, dir, &mut budget, is_beyond)?.from,
        };
        let entries = Some(self.stored_entries(dir, nearest.as_ref()));
        Ok(Children { entries, size: dir.size, from: offset, budget })
    }

    pub(super) fn find_child(
        &self,
        directory: &Metadata,
        wanted: &[u8],
        budget: &mut Budget,
    ) -> Result<Metadata> {
        let Body::Dir(dir) = &directory.body else { return Err(BackhandError::NotADirectory) };
        // The name can only lie between two entries of the index. Within that stretch, every
        // entry is compared, since old and careless writers do not sort.
        let is_beyond = |index: &IndexRecord| index.first_name.as_slice() > wanted;
        let stretch = self.index_stretch(directory, dir, budget, is_beyond)?;
        let until = stretch.until.map(|position| dir.size.saturating_sub(position));
        let mut entries = self.stored_entries(dir, stretch.from.as_ref());
        let mut name = Vec::new();
        while until.is_none_or(|until| entries.remaining() > until)
            && let Some(entry) = entries.next(&mut name)?
        {
            if name == wanted {
                let mut inodes = self.inode_cursor();
                return self.listed_inode(&mut inodes, entry.reference, entry.file_type);
            }
            budget.spend(name.len() as u64 + 8)?;
            name.clear();
        }
        Err(BackhandError::NotFound)
    }
}

impl Children<'_> {
    fn read(&mut self) -> Result<Option<Child>> {
        let mut name = Vec::new();
        while let Some(entries) = &mut self.entries
            && let Some(entry) = entries.next(&mut name)?
        {
            self.budget.spend((LISTED_ENTRY_COST + name.len()) as u64)?;
            let next_offset = u64::from(self.size - entries.remaining());
            if next_offset > self.from {
                if let Some(fault) = name::fault(&name) {
                    return Err(bad_name(&name, fault));
                }
                let file_type = entry.file_type;
                return Ok(Some(Child {
                    name,
                    id: entry.reference,
                    ino: entry.number,
                    file_type,
                    next_offset,
                }));
            }
            name.clear();
        }
        Ok(None)
    }
}

impl Iterator for Children<'_> {
    type Item = Result<Child>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.entries = None).transpose()
    }
}

impl std::fmt::Debug for Children<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Children").field("from", &self.from).finish_non_exhaustive()
    }
}
