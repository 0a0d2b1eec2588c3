//! The ways to open an image.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use super::handle::{FilesystemPlace, OpenedSource};
use super::header::{not_squashfs, read_superblock};
use super::{Image, OpenOptions, Scan};
use crate::error::{BackhandError, Result};
use crate::format::superblock::{self, MAX_LEN};
use crate::source::{Bytes, InputFile, ReadAt, SeekSource};

impl Image<'static> {
    /// Opens the first filesystem in a file, at whatever offset it lies.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, and as for [`OpenOptions::open_source`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }

    /// Opens the first filesystem in an open file.
    ///
    /// # Errors
    ///
    /// As for [`OpenOptions::open_source`].
    pub fn from_file(file: File) -> Result<Self> {
        OpenOptions::new().open_source(InputFile::new(file)?)
    }
}

impl<'a> Image<'a> {
    /// Opens the first filesystem in bytes, owned or borrowed.
    ///
    /// # Errors
    ///
    /// As for [`OpenOptions::open_source`].
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self> {
        OpenOptions::new().open_source(Bytes(bytes))
    }

    /// Opens the first filesystem in anything that can seek.
    ///
    /// # Errors
    ///
    /// As for [`OpenOptions::open_source`].
    pub fn from_reader(reader: impl Read + Seek + Send + 'a) -> Result<Self> {
        OpenOptions::new().open_source(SeekSource::new(reader))
    }
}

impl OpenOptions {
    /// Opens a file or a block device, as an [`InputFile`].
    ///
    /// # Errors
    ///
    /// If it cannot be opened, and as for [`open_source`](Self::open_source).
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Image<'static>> {
        let path = path.as_ref();
        let file = InputFile::open(path)?;
        self.open_source(file).map_err(|error| error.for_path(path))
    }

    /// Opens any source of positional reads.
    ///
    /// # Errors
    ///
    /// [`NotSquashfs`](crate::BackhandError::NotSquashfs) if it holds no filesystem; or if the source fails,
    /// or the filesystem is damaged, unsupported or not of the kind that was asked for.
    pub fn open_source<'a>(&self, source: impl ReadAt + 'a) -> Result<Image<'a>> {
        let offset = match (self.offset, &self.selected) {
            (None, None) => return self.scan(source).first(),
            (None, Some(name)) => return self.open_selected(source, name),
            (Some(offset), None) => offset,
            (Some(_), Some(_)) => {
                return Err(BackhandError::invalid("give an offset or a name to select, not both"));
            }
        };
        let _span = tracing::debug_span!("open", offset).entered();
        let input = OpenedSource::new(Arc::new(source), &self.search, self.filesystem_signs())?;
        let region = input.file.slice(offset..);
        let found = read_superblock(&region, &region.slice(..MAX_LEN as u64).to_vec()?)?;
        let found = found.filter(|it| {
            self.expects(it.dialect.magic) || superblock::validate(&it.superblock).is_ok()
        });
        let found = found.ok_or_else(|| not_squashfs(&input.file, offset))?;
        self.open_superblock(
            &input,
            FilesystemPlace { region, offset, location: None },
            found,
            true,
        )
    }

    /// Finds every filesystem in `source`, from the offset if one is set. With a [name](Self::select),
    /// it yields only those that answer to it.
    pub fn scan<'a>(&self, source: impl ReadAt + 'a) -> Scan<'a> {
        Scan::new(self.clone(), Arc::new(source), self.offset.unwrap_or(0))
    }
}
