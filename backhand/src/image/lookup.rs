//! Access by path.

use std::cell::Cell;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{DirEntry, FileReader, Image};
use crate::error::{BackhandError, Result};
use crate::limits::Budget;
use crate::model::name::{self, Namespace};
use crate::model::{Body, MetaPosition, Metadata, Xattr};

/// About what the trail of a lookup keeps for each name on it.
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
        let child = budget.metered(|budget| self.image.child(directory, wanted, budget))?;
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
    fn child(&self, directory: &Metadata, wanted: &[u8], budget: &mut Budget) -> Result<Metadata> {
        let Body::Dir(dir) = &directory.body else { return Err(BackhandError::NotADirectory) };
        // The name can only lie between two entries of the index. Within that stretch, every
        // entry is compared, since old and careless writers do not sort.
        let (mut from, mut until) = (None, None);
        for index in self.directory_index(directory, dir) {
            let index = index?;
            budget.spend(index.first_name.len() as u64 + 12)?;
            if index.first_name.as_slice() > wanted {
                until = Some(dir.size.saturating_sub(index.position));
                break;
            }
            from = Some(index);
        }
        let (mut entries, mut name) = (self.stored_entries(dir, from.as_ref()), Vec::new());
        while until.is_none_or(|until| entries.remaining() > until)
            && let Some(entry) = entries.next(&mut name)?
        {
            if name == wanted {
                let mut inodes = self.cursor(MetaPosition::default(), "an inode");
                return self.listed_inode(&mut inodes, entry.reference, entry.file_type);
            }
            budget.spend(name.len() as u64 + 8)?;
            name.clear();
        }
        Err(BackhandError::NotFound)
    }

    /// Resolves `path` to an entry whose own path has no links in it.
    pub(crate) fn entry(&self, path: impl AsRef<Path>, follow_last: bool) -> Result<DirEntry> {
        let resolved = self.root().and_then(|root| {
            let lookup = Lookup { image: self, budget: self.metadata_budget().into() };
            let path = name::bytes_of(path.as_ref());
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
        resolved.map_err(|error| error.for_path(path))
    }

    /// The inode at `path`, following links.
    pub fn metadata(&self, path: impl AsRef<Path>) -> Result<Metadata> {
        Ok(self.entry(path, true)?.metadata)
    }

    /// The inode at `path`, without following a link in the last component.
    pub fn symlink_metadata(&self, path: impl AsRef<Path>) -> Result<Metadata> {
        Ok(self.entry(path, false)?.metadata)
    }

    /// Whether `path` leads to anything, following links. Damage is an error.
    pub fn exists(&self, path: impl AsRef<Path>) -> Result<bool> {
        match self.entry(path, true) {
            Ok(_) => Ok(true),
            Err(error) => match error.cause() {
                BackhandError::NotFound | BackhandError::NotADirectory => Ok(false),
                _ => Err(error),
            },
        }
    }

    /// The absolute path without links, `.` or `..`.
    pub fn canonicalize(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        Ok(self.entry(path, true)?.path().into_owned())
    }

    /// The target of the symbolic link at `path`.
    pub fn read_link(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let target = self.symlink_metadata(&path)?.link_target().map(|it| it.into_owned());
        target.ok_or_else(|| BackhandError::invalid("not a symbolic link").for_path(path))
    }

    /// The extended attributes at `path`, without following a link in the last component.
    pub fn xattrs(&self, path: impl AsRef<Path>) -> Result<Vec<Xattr>> {
        self.xattrs_of(&self.symlink_metadata(&path)?).map_err(|error| error.for_path(path))
    }

    /// Opens the regular file at `path`, following links.
    pub fn open_file(&self, path: impl AsRef<Path>) -> Result<FileReader<'a>> {
        let path = path.as_ref();
        let reader = self.reader_of(&self.metadata(path)?).map_err(|error| error.for_path(path))?;
        Ok(reader.named(path))
    }

    /// The whole content of the file at `path`.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let (mut reader, mut content) = (self.open_file(&path)?, Vec::new());
        let len = reader.metadata().len();
        let mut budget = self.limits().output_in_memory(self.window().len);
        budget.spend(len).map_err(|error| error.for_path(&path))?;
        content.try_reserve_exact(len.try_into().unwrap_or(usize::MAX)).map_err(|_| {
            BackhandError::Io(std::io::ErrorKind::OutOfMemory.into()).for_path(path)
        })?;
        reader.read_to_end(&mut content)?;
        Ok(content)
    }

    /// The whole content of the file at `path`, which must be UTF-8.
    pub fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String> {
        String::from_utf8(self.read(&path)?)
            .map_err(|_| BackhandError::invalid("the content is not UTF-8").for_path(path))
    }
}
