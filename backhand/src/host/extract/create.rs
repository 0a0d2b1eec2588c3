//! Creating single entries: directories, small files, links and special files.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, OFlags, Stat};
use rustix::io::Errno;

use super::attributes::{self, EntryHandle, creation_mode};
use super::directories::HostDir;
use super::extraction::{Extraction, NewEntry};
use super::report::ProblemKind;
use super::worker::Worker;

use crate::error::{BackhandError, Result};

use crate::model::{Body, Metadata};
use crate::sys;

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

pub(super) fn create_file(
    parent: BorrowedFd<'_>,
    name: &[u8],
    metadata: &Metadata,
) -> rustix::io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    fs::openat(parent, name, flags, creation_mode(metadata)).map(File::from)
}

/// Removes an entry, or an empty directory.
pub(super) fn remove(parent: BorrowedFd<'_>, name: &[u8]) -> rustix::io::Result<()> {
    match fs::unlinkat(parent, name, AtFlags::empty()) {
        Err(Errno::ISDIR) => fs::unlinkat(parent, name, AtFlags::REMOVEDIR),
        other => other,
    }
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

    /// Runs `create`; if the name is taken and may be replaced, clears it and runs it again.
    fn replacing<T>(
        &self,
        parent: BorrowedFd<'_>,
        item: &NewEntry,
        create: impl Fn() -> rustix::io::Result<T>,
    ) -> Result<T> {
        let outcome = match create() {
            Err(Errno::EXIST) if self.settings.overwrite => {
                remove(parent, &item.name).and_then(|()| create())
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
        let stat = || fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW);
        let is_directory = |it: &Stat| FileType::from_raw_mode(it.st_mode) == FileType::Directory;
        let found = extraction.replacing(parent, item, || {
            match fs::mkdirat(parent, name, creation_mode(&item.metadata)) {
                Err(Errno::EXIST) if extraction.settings.overwrite => {
                    stat().ok().filter(is_directory).ok_or(Errno::EXIST)
                }
                made => made.and_then(|()| stat()),
            }
        })?;
        // An earlier extraction, or the umask, may have closed it to its owner.
        if is_directory(&found) && found.st_mode & 0o700 != 0o700 {
            sys::chmod_at(parent, name, found.st_mode as u16 & 0o7777 | 0o700).map_err(cannot)?;
        }
        self.done.created.directories += 1;
        let dir = Arc::new(HostDir::new(item.path(), &found));
        Ok(UnfinishedDir { dir, metadata: item.metadata.clone() })
    }

    pub fn finish_directory(
        &mut self,
        UnfinishedDir { dir, metadata }: &UnfinishedDir,
    ) -> Result<()> {
        let extraction = self.extraction;
        match self.handles.get(dir) {
            Ok(handle) => {
                let target = EntryHandle::Open(handle);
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
        let special = |file_type| {
            extraction.replacing(parent, item, || make_special(parent, item, file_type))
        };
        match &item.metadata.body {
            Body::Symlink(target) => {
                extraction.replacing(parent, item, || fs::symlinkat(&**target, parent, name))?
            }
            Body::BlockDevice(_) => special(FileType::BlockDevice)?,
            Body::CharDevice(_) => special(FileType::CharacterDevice)?,
            Body::Fifo => special(FileType::Fifo)?,
            Body::Socket => special(FileType::Socket)?,
            Body::File(_) | Body::Dir(_) => {
                let mut file = extraction
                    .replacing(parent, item, || create_file(parent, name, &item.metadata))?;
                if let Err(error) = file.write_all(content) {
                    // The error that matters is the write's.
                    let _ = remove(parent, name);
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
            Some(file) => EntryHandle::Open(file.as_fd()),
            None => {
                let parent = self.handles.get(&item.parent);
                EntryHandle::Named(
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
        let linked = first.parent.open(extraction.root.as_fd()).map_err(cannot).and_then(|from| {
            let parent = self.handles.get(&item.parent).map_err(cannot)?;
            extraction.replacing(parent, item, || {
                fs::linkat(&from, &*first.name, parent, &*item.name, AtFlags::empty())
            })
        });
        self.done.created.hard_links += u64::from(linked.is_ok());
        linked
            .or_else(|error| extraction.problem(&item.path(), ProblemKind::NotWritten, error, None))
    }
}

#[cfg(not(target_vendor = "apple"))]
fn make_special(
    parent: BorrowedFd<'_>,
    item: &NewEntry,
    file_type: FileType,
) -> rustix::io::Result<()> {
    let device = item.metadata.device().map_or(0, |it| fs::makedev(it.major(), it.minor()));
    fs::mknodat(parent, &*item.name, file_type, creation_mode(&item.metadata), device)
}

/// macOS has no `mknodat`, and a path instead of the handle could be led elsewhere.
#[cfg(target_vendor = "apple")]
fn make_special(_: BorrowedFd<'_>, _: &NewEntry, _: FileType) -> rustix::io::Result<()> {
    Err(Errno::PERM)
}
