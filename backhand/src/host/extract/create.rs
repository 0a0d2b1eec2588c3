//! Creating single entries: directories, small files, links and special files.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, OFlags, Stat};
use rustix::io::Errno;

use super::ProblemKind;
use super::attributes::{self, Target, creation_mode};
use super::directories::Dir;
use super::job::{Item, Job, Worker};
use super::large_file::LargeFile;
use crate::error::{BackhandError, Result};
use crate::image::tail_in;
use crate::model::{Body, Metadata};
use crate::sys;

/// A directory whose attributes are set last, when nothing more is created in it.
pub(super) struct Unfinished {
    pub dir: Arc<Dir>,
    pub metadata: Metadata,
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

impl Job<'_> {
    pub fn cannot(
        &self,
        action: &'static str,
        item: &Item,
        error: impl Into<io::Error>,
    ) -> BackhandError {
        BackhandError::host(action, self.host_path(&item.path()), error)
    }

    /// Runs `create`; if the name is taken and may be replaced, clears it and runs it again.
    fn replacing<T>(
        &self,
        parent: BorrowedFd<'_>,
        item: &Item,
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
    pub fn make_directory(&mut self, item: &Item) -> Result<Unfinished> {
        let (job, name) = (self.job, &*item.name);
        let cannot = |error: io::Error| job.cannot("create", item, error);
        let parent = self.handles.get(&item.parent).map_err(cannot)?;
        let stat = || fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW);
        let is_directory = |it: &Stat| FileType::from_raw_mode(it.st_mode) == FileType::Directory;
        let found = job.replacing(parent, item, || {
            match fs::mkdirat(parent, name, creation_mode(&item.metadata)) {
                Err(Errno::EXIST) if job.settings.overwrite => {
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
        let dir = Arc::new(Dir::new(item.path(), &found));
        Ok(Unfinished { dir, metadata: item.metadata.clone() })
    }

    pub fn finish_directory(&mut self, Unfinished { dir, metadata }: &Unfinished) -> Result<()> {
        let job = self.job;
        match self.handles.get(dir) {
            Ok(handle) => {
                let (target, path) = (Target::Open(handle), || dir.path.to_vec());
                attributes::restore(job, &mut self.done, target, metadata, &path)
            }
            Err(errno) => {
                let error = BackhandError::host("open", job.host_path(&dir.path), errno);
                job.problem(&dir.path, ProblemKind::Attribute, error, None)
            }
        }
    }

    /// Creates entries that have few blocks of their own, and all the same fragment or none.
    pub fn make_small_entries(&mut self, items: Vec<Item>, fragment: Option<u32>) -> Result<()> {
        let fragment = fragment.map(|number| self.job.image.fragment(number)).transpose();
        let job = self.job;
        for item in items.into_iter().take_while(|_| !job.is_stopped()) {
            job.image.cancellation().check()?;
            if item.metadata.file().is_some_and(|file| file.block_count(job.image.block_size()) > 0)
            {
                LargeFile::write_whole(self, item)?;
                continue;
            }
            let item = &item;
            let content = match (&fragment, item.metadata.file()) {
                (Err(error), _) => Err(error.duplicate()),
                (Ok(Some(fragment)), Some(file)) => file
                    .tail
                    .map_or(Ok(&[][..]), |tail| tail_in(fragment, tail, file.size as usize)),
                _ => Ok(&[][..]),
            };
            match content.and_then(|content| self.make_entry(item, content)) {
                Ok(file) => self.finish_entry(
                    item,
                    file.as_ref(),
                    item.metadata.file().map_or(0, |it| it.size),
                )?,
                Err(error) => self.job.lose(item, error)?,
            }
        }
        Ok(())
    }

    /// Returns the open file, if the entry is a regular one.
    fn make_entry(&mut self, item: &Item, content: &[u8]) -> Result<Option<File>> {
        let (job, name) = (self.job, &*item.name);
        let parent =
            self.handles.get(&item.parent).map_err(|error| job.cannot("create", item, error))?;
        let special =
            |file_type| job.replacing(parent, item, || make_special(parent, item, file_type));
        match &item.metadata.body {
            Body::Symlink(target) => {
                job.replacing(parent, item, || fs::symlinkat(&**target, parent, name))?
            }
            Body::BlockDevice(_) => special(FileType::BlockDevice)?,
            Body::CharDevice(_) => special(FileType::CharacterDevice)?,
            Body::Fifo => special(FileType::Fifo)?,
            Body::Socket => special(FileType::Socket)?,
            Body::File(_) | Body::Dir(_) => {
                let mut file =
                    job.replacing(parent, item, || create_file(parent, name, &item.metadata))?;
                if let Err(error) = file.write_all(content) {
                    // The error that matters is the write's.
                    let _ = remove(parent, name);
                    return Err(job.cannot("write", item, error));
                }
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// Sets the attributes of an entry that is whole, and counts it with `bytes` of content.
    pub fn finish_entry(&mut self, item: &Item, file: Option<&File>, bytes: u64) -> Result<()> {
        let job = self.job;
        self.done.created.add_entry(item.metadata.file_type());
        self.done.created.add_content(bytes, job.image.block_size());
        let target = match file {
            Some(file) => Target::Open(file.as_fd()),
            None => {
                let parent = self.handles.get(&item.parent);
                Target::Named(
                    parent.map_err(|error| job.cannot("open the parent of", item, error))?,
                    &item.name,
                )
            }
        };
        attributes::restore(job, &mut self.done, target, &item.metadata, &|| item.path())
    }

    /// Gives the inode that `first` names another name.
    pub fn make_hard_link(&mut self, item: &Item, first: &(Arc<Dir>, Box<[u8]>)) -> Result<()> {
        let job = self.job;
        if let Some((kind, error)) = job.loss_of(item) {
            return job.problem(&item.path(), kind, error, None);
        }
        let cannot = |error| job.cannot("create", item, error);
        let linked = first.0.open(job.root.as_fd()).map_err(cannot).and_then(|from| {
            let parent = self.handles.get(&item.parent).map_err(cannot)?;
            job.replacing(parent, item, || {
                fs::linkat(&from, &*first.1, parent, &*item.name, AtFlags::empty())
            })
        });
        self.done.created.hard_links += u64::from(linked.is_ok());
        linked.or_else(|error| job.problem(&item.path(), ProblemKind::NotWritten, error, None))
    }
}

#[cfg(not(target_vendor = "apple"))]
fn make_special(
    parent: BorrowedFd<'_>,
    item: &Item,
    file_type: FileType,
) -> rustix::io::Result<()> {
    let device = item.metadata.device().map_or(0, |it| fs::makedev(it.major(), it.minor()));
    fs::mknodat(parent, &*item.name, file_type, creation_mode(&item.metadata), device)
}

#[cfg(target_vendor = "apple")]
fn make_special(_: BorrowedFd<'_>, _: &Item, _: FileType) -> rustix::io::Result<()> {
    Err(Errno::PERM)
}
