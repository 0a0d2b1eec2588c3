//! Access by path.

use std::cell::Cell;
use std::io::Read;
use std::path::PathBuf;

use super::listing::SortedListing;
use super::{Cursor, DirEntry, FileReader, Image};
use crate::error::{BackhandError, Result};
use crate::limits::Budget;
use crate::model::name::{self, Namespace};
use crate::model::{AsImagePath, ImagePath, Metadata, Xattr};

/// About how many bytes a lookup keeps for each name on its way.
const STEP_COST: u64 = 256;

/// One lookup. Links can make it a million steps long, so all of them share a budget.
struct Lookup<'i, 'a> {
    image: &'i Image<'a>,
    budget: Cell<Budget>,
}

impl Namespace for Lookup<'_, '_> {
    type Node = Metadata;

    fn child(&self, directory: &Metadata, wanted: &[u8]) -> Result<Metadata> {
        let mut budget = self.budget.get();
        let child = budget.metered(|budget| self.image.find_child(directory, wanted, budget))?;
        budget.spend(STEP_COST)?;
        self.budget.set(budget);
        Ok(child)
    }

    fn link_target<'n>(&'n self, node: &'n Metadata) -> Option<&'n [u8]> {
        node.link_target_bytes()
    }

    fn is_directory(&self, node: &Metadata) -> bool {
        node.is_dir()
    }
}

impl<'a> Image<'a> {
    /// Resolves `path` to an entry whose own path has no links in it.
    pub(crate) fn entry(&self, path: impl AsImagePath, follow_last: bool) -> Result<DirEntry> {
        let path = &path.image_path_bytes();
        let resolved = self.root().and_then(|root| {
            let lookup = Lookup { image: self, budget: self.metadata_budget().into() };

            // As on Unix, `link/` is the directory that the link leads to.
            let trail = lookup.resolve(&root, path, follow_last || name::wants_directory(path))?;
            let mut entry = DirEntry { path: b"/".to_vec(), name_len: 0, depth: 0, metadata: root };
            for (name, metadata) in trail {
                name::push(&mut entry.path, &name);
                entry =
                    DirEntry { name_len: name.len(), depth: entry.depth + 1, metadata, ..entry };
            }
            Ok(entry)
        });
        resolved.map_err(|error| error.for_entry(path))
    }

    /// The entries of a directory, in the order of their names. Links in `path` are followed.
    ///
    /// # Errors
    ///
    /// If `path` leads to no directory, or its listing cannot be read.
    pub fn read_dir(&self, path: impl AsImagePath) -> Result<ReadDir<'a>> {
        let parent = self.entry(path, true)?;
        let listing = self.listing(&parent.metadata, &mut self.metadata_budget());
        Ok(ReadDir {
            listing: listing.map_err(|error| error.for_path(parent.path()))?,
            inodes: self.inode_cursor(),
            image: self.clone(),
            parent,
        })
    }

    /// The inode at `path`, following links.
    ///
    /// # Errors
    ///
    /// [`NotFound`](BackhandError::NotFound), [`NotADirectory`](BackhandError::NotADirectory) or
    /// [`SymlinkLoop`](BackhandError::SymlinkLoop), or if what lies on the way cannot be read.
    pub fn metadata(&self, path: impl AsImagePath) -> Result<Metadata> {
        Ok(self.entry(path, true)?.metadata)
    }

    /// The inode at `path`, without following a link in the last component.
    ///
    /// # Errors
    ///
    /// As for [`metadata`](Self::metadata).
    pub fn symlink_metadata(&self, path: impl AsImagePath) -> Result<Metadata> {
        Ok(self.entry(path, false)?.metadata)
    }

    /// Whether `path` leads to anything, following links.
    ///
    /// # Errors
    ///
    /// If links lead in a circle, or what lies on the way cannot be read.
    pub fn exists(&self, path: impl AsImagePath) -> Result<bool> {
        match self.entry(path, true) {
            Ok(_) => Ok(true),
            Err(error) => match error.cause() {
                BackhandError::NotFound | BackhandError::NotADirectory => Ok(false),
                _ => Err(error),
            },
        }
    }

    /// The absolute path without links, `.` or `..`.
    ///
    /// # Errors
    ///
    /// As for [`metadata`](Self::metadata).
    pub fn canonicalize(&self, path: impl AsImagePath) -> Result<PathBuf> {
        Ok(self.entry(path, true)?.path().into_owned())
    }

    /// The target of the symbolic link at `path`.
    ///
    /// # Errors
    ///
    /// As for [`metadata`](Self::metadata), and if it is no link.
    pub fn read_link(&self, path: impl AsImagePath) -> Result<PathBuf> {
        let target = self
            .symlink_metadata(ImagePath::new(&path.image_path_bytes()))?
            .link_target()
            .map(|it| it.into_owned());
        target.ok_or_else(|| {
            BackhandError::invalid("not a symbolic link").for_entry(&path.image_path_bytes())
        })
    }

    /// The extended attributes at `path`, without following a link in the last component.
    ///
    /// # Errors
    ///
    /// As for [`metadata`](Self::metadata), and if they cannot be read.
    pub fn xattrs(&self, path: impl AsImagePath) -> Result<Vec<Xattr>> {
        self.xattrs_of(&self.symlink_metadata(ImagePath::new(&path.image_path_bytes()))?)
            .map_err(|error| error.for_entry(&path.image_path_bytes()))
    }

    /// Opens the regular file at `path`, following links.
    ///
    /// # Errors
    ///
    /// As for [`metadata`](Self::metadata), and if it is no regular file.
    pub fn open_file(&self, path: impl AsImagePath) -> Result<FileReader<'a>> {
        let path = ImagePath::from(path.image_path_bytes().into_owned());
        let reader = self
            .reader_of(&self.metadata(&path)?)
            .map_err(|error| error.for_entry(&path.image_path_bytes()))?;
        Ok(reader.named(path.to_path()))
    }

    /// The whole content of the file at `path`.
    ///
    /// # Errors
    ///
    /// As for [`open_file`](Self::open_file), and if the content cannot be read or passes the
    /// output [limit](crate::Limits).
    pub fn read(&self, path: impl AsImagePath) -> Result<Vec<u8>> {
        let mut reader = self.open_file(ImagePath::new(&path.image_path_bytes()))?;
        let mut content = Vec::new();
        self.reserve_for_content(&mut content, reader.metadata().len())
            .map_err(|error| error.for_entry(&path.image_path_bytes()))?;
        reader.read_to_end(&mut content)?;
        Ok(content)
    }

    /// Gives `buffer` room for `len` bytes in all, if the limits and the memory allow, and returns `len`.
    pub(super) fn reserve_for_content(&self, buffer: &mut Vec<u8>, len: u64) -> Result<usize> {
        self.limits().output_in_memory(self.window().len()).spend(len)?;
        let len = usize::try_from(len).unwrap_or(usize::MAX);
        buffer
            .try_reserve_exact(len.saturating_sub(buffer.len()))
            .map_err(|_| BackhandError::Io(std::io::ErrorKind::OutOfMemory.into()))?;
        Ok(len)
    }

    /// The whole content of the file at `path`, which must be UTF-8.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read), and if it is not UTF-8.
    pub fn read_to_string(&self, path: impl AsImagePath) -> Result<String> {
        String::from_utf8(self.read(ImagePath::new(&path.image_path_bytes()))?).map_err(|_| {
            BackhandError::invalid("the content is not UTF-8").for_entry(&path.image_path_bytes())
        })
    }
}

/// The iterator of [`Image::read_dir`].
pub struct ReadDir<'a> {
    image: Image<'a>,
    parent: DirEntry,
    listing: SortedListing,
    inodes: Cursor<'a>,
}

impl Iterator for ReadDir<'_> {
    type Item = Result<DirEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut path = self.parent.path.clone();
        let (name_len, inode) = self.listing.next(&mut self.inodes, &self.image, &mut path)?;
        Some(match inode {
            Ok(metadata) => Ok(DirEntry { path, name_len, depth: self.parent.depth + 1, metadata }),
            Err(error) => Err(error.for_entry(&path)),
        })
    }
}
