//! Creating single entries: directories, small files, links and special files.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use super::attributes::{self, creation_mode};
use super::directories::HostDir;
use super::extraction::{Extraction, NewEntry};
use super::report::ProblemKind;
use super::worker::Worker;
use crate::error::{BackhandError, Result};
use crate::host::{Directory, EntryHandle, FileStatus};
use crate::model::{Body, Metadata};
use crate::sync::lock;

/// A directory whose attributes are set last, when nothing more is created in it.
pub(super) struct UnfinishedDir {
    pub dir: Arc<HostDir>,
    pub metadata: Metadata,
}

/// Where an inode with several names was created. Its other names are linked to that.
pub(super) struct FirstName {
    pub parent: Arc<HostDir>,
    pub name: Box<[u8]>,
}

impl Extraction<'_> {
    /// The error for an `action` on the host that failed.
    pub fn cannot(
        &self,
        action: &'static str,
        item: &NewEntry,
        error: impl Into<io::Error>,
    ) -> BackhandError {
        BackhandError::host(action, self.host_path(&item.path()), error)
    }

    /// Whether a name was taken, by something that we may replace.
    pub fn may_replace(&self, error: &io::Error) -> bool {
        self.settings.overwrite && error.kind() == ErrorKind::AlreadyExists
    }

    /// Runs `create`; if the name is taken and may be replaced, clears it and runs it again.
    fn replacing<T>(
        &self,
        parent: &Directory,
        item: &NewEntry,
        create: impl Fn() -> io::Result<T>,
    ) -> Result<T> {
        let outcome = match create() {
            Err(error) if self.may_replace(&error) => {
                parent.remove(&item.name).and_then(|()| create())
            }
            other => other,
        };
        outcome.map_err(|error| self.cannot("create", item, error))
    }
}

impl Worker<'_> {
    pub fn make_directory(&mut self, item: &NewEntry) -> Result<UnfinishedDir> {
        let extraction = self.extraction;
        let name = &*item.name;
        let cannot = |error: io::Error| extraction.cannot("create", item, error);
        let parent = self.handles.get(&item.parent).map_err(cannot)?;
        let found = extraction.replacing(parent, item, || {
            match parent.create_directory(name, creation_mode(&item.metadata)) {
                Err(error) if extraction.may_replace(&error) => {
                    parent.status(name).ok().filter(FileStatus::is_dir).ok_or(error)
                }
                made => made.and_then(|()| parent.status(name)),
            }
        })?;
        // An earlier extraction, or the umask, may have closed it to its owner.
        if found.is_dir() && found.mode & 0o700 != 0o700 {
            EntryHandle::named(parent, name).chmod(found.mode as u16 | 0o700).map_err(cannot)?;
        }
        self.done.created.directories += 1;
        let dir = Arc::new(HostDir::new(item.path(), found.inode));
        Ok(UnfinishedDir { dir, metadata: item.metadata.clone() })
    }

    pub fn finish_directory(
        &mut self,
        UnfinishedDir { dir, metadata }: &UnfinishedDir,
    ) -> Result<()> {
        let extraction = self.extraction;
        match self.handles.get(dir) {
            Ok(handle) => {
                let target = EntryHandle::of_directory(handle);
                // It may have existed before, so no other entry says what it has.
                let present = target.owner_and_mode();
                attributes::restore(extraction, &mut self.done, target, present, metadata, &|| {
                    dir.path.to_vec()
                })
            }
            Err(errno) => {
                let error = BackhandError::host("open", extraction.host_path(&dir.path), errno);
                extraction.problem(&dir.path, ProblemKind::Attribute, error, None)
            }
        }
    }

    /// Returns the open file, if the entry is a regular one.
    pub fn make_entry(&mut self, item: &NewEntry, content: &[u8]) -> Result<Option<File>> {
        let extraction = self.extraction;
        let name = &*item.name;
        let parent = self
            .handles
            .get(&item.parent)
            .map_err(|error| extraction.cannot("create", item, error))?;
        let mode = creation_mode(&item.metadata);
        match &item.metadata.body {
            Body::Symlink(target) => {
                extraction.replacing(parent, item, || parent.create_symlink(name, target))?
            }
            Body::BlockDevice(_) | Body::CharDevice(_) | Body::Fifo | Body::Socket => {
                let file_type = item.metadata.file_type();
                let create =
                    || parent.create_special(name, file_type, mode, item.metadata.device());
                extraction.replacing(parent, item, create)?
            }
            Body::File(_) | Body::Dir(_) => {
                let mut file =
                    extraction.replacing(parent, item, || parent.create_file(name, mode))?;
                if let Err(error) = file.write_all(content) {
                    // The error that matters is the write's.
                    let _ = parent.remove(name);
                    return Err(extraction.cannot("write", item, error));
                }
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// Sets the attributes of an entry that is whole, and counts it with `bytes` of content.
    pub fn finish_entry(&mut self, item: &NewEntry, file: Option<&File>, bytes: u64) -> Result<()> {
        let extraction = self.extraction;
        self.done.created.add_entry(item.metadata.file_type());
        self.done.created.add_content(bytes, extraction.image.block_size());
        let target = match file {
            Some(file) => EntryHandle::of_file(file),
            None => {
                let parent = self.handles.get(&item.parent);
                EntryHandle::named(
                    parent.map_err(|error| extraction.cannot("open the parent of", item, error))?,
                    &item.name,
                )
            }
        };
        let present = attributes::initial(item, target);
        attributes::restore(extraction, &mut self.done, target, present, &item.metadata, &|| {
            item.path()
        })
    }

    /// Gives the inode that `first` names another name.
    pub fn make_hard_link(&mut self, item: &NewEntry, first: &FirstName) -> Result<()> {
        let extraction = self.extraction;
        if let Some((kind, error)) = extraction.loss_of(item) {
            return extraction.problem(&item.path(), kind, error, None);
        }
        let cannot = |error| extraction.cannot("create", item, error);
        let linked = first.parent.open(&extraction.root).map_err(cannot).and_then(|from| {
            let parent = self.handles.get(&item.parent).map_err(cannot)?;
            extraction
                .replacing(parent, item, || parent.create_hard_link(&item.name, &from, &first.name))
        });
        if linked.is_err() && extraction.settings.copies_where_linking_fails {
            lock(&extraction.unlinked).push(item.clone());
            return Ok(());
        }
        self.done.created.hard_links += u64::from(linked.is_ok());
        linked
            .or_else(|error| extraction.problem(&item.path(), ProblemKind::NotWritten, error, None))
    }
}
