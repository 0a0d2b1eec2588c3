//! Writing a [`FilesystemWriter`]  as a bare image.

use std::io::{Seek, Write};
use std::path::Path;

use super::FilesystemWriter;
use crate::error::Result;
use crate::model::SuperBlock;
use crate::output::AtomicFile;
use crate::pack::ImageSink;

impl FilesystemWriter<'_> {
    /// Writes the image at the start of `out`. Returns its superblock, and its length with padding.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, the dialect cannot hold an entry, content cannot be read or has changed,
    /// `out` fails, or an edit would pass the [limits](crate::Limits).
    pub fn write<W: Write + Seek>(&mut self, out: W) -> Result<(SuperBlock, u64)> {
        self.write_with_offset(out, 0)
    }

    /// Writes the image at `offset`, and leaves `out` at its end. The length does not count `offset`.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    pub fn write_with_offset<W: Write + Seek>(
        &mut self,
        mut out: W,
        offset: u64,
    ) -> Result<(SuperBlock, u64)> {
        self.draft.write(ImageSink::Seekable(&mut out, offset))
    }

    /// Writes to a sink that cannot seek, with the superblock at the end as `mksquashfs -stream`
    /// has it. This library reads that form; Linux does not.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write), and before version 4.
    pub fn write_streamed<W: Write>(&mut self, mut out: W) -> Result<(SuperBlock, u64)> {
        self.draft.write(ImageSink::Stream(&mut out))
    }

    /// Writes the image to a file that appears whole or not at all; see [`AtomicFile`].
    ///
    /// # Errors
    ///
    /// Beside those of [`write`](Self::write): if `path` is where the image came from, and another
    /// writer has changed it since. To wait for one's turn instead, see [`Destination`](crate::Destination).
    pub fn write_to_path(&mut self, path: impl AsRef<Path>) -> Result<(SuperBlock, u64)> {
        self.draft.commit_to(path.as_ref(), |draft, file| {
            crate::draft::erase_replaced(file, draft.original(), 0);
            draft.write(ImageSink::Seekable(file, 0))
        })
    }

    /// Writes the image at `offset` in `file`, and leaves the commit to the caller. A device keeps
    /// nothing of the filesystem that this one replaces.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    pub fn write_to_file(
        &mut self,
        file: &mut AtomicFile,
        offset: u64,
    ) -> Result<(SuperBlock, u64)> {
        crate::draft::erase_replaced(file, self.draft.original(), offset);
        self.write_with_offset(file, offset)
    }
}
