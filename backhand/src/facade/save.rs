//! Writing a [`FilesystemWriter`] to a file, which may be the one that its image came from.

use std::path::Path;

use super::FilesystemWriter;
use crate::error::{BackhandError, Result};
use crate::image::OpenOptions;
use crate::model::SuperBlock;
use crate::output::{AtomicFile, Destination, overtaken};
use crate::source::InputFile;

impl FilesystemWriter<'_> {
    /// Writes the image to a file that appears whole or not at all; see [`AtomicFile`].
    ///
    /// # Errors
    ///
    /// Beside those of [`write`](Self::write): if `path` is where the image came from, and another
    /// writer has changed it since. To wait for one's turn instead, see [`Destination`].
    pub fn write_to_path(&mut self, path: impl AsRef<Path>) -> Result<(SuperBlock, u64)> {
        self.save(path.as_ref(), |writer, file| writer.write_to_file(file, 0))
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
        self.erase_replaced(file, offset);
        self.write_with_offset(file, offset)
    }

    fn input_file(&self) -> Option<&InputFile> {
        self.tree.origin.as_ref()?.image.input().as_input_file()
    }

    /// Lets `fill` write a file for `path`, and commits it unless that would undo another's edit.
    pub(crate) fn save<T>(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut Self, &mut AtomicFile) -> Result<T>,
    ) -> Result<T> {
        let mut destination = Destination::open(path)?;
        let edited = self.input_file().filter(|input| destination.is_place_of(input));
        let expected = edited.map(|input| self.saved.unwrap_or(input.opened.version()));
        if expected.is_some() {
            destination = destination.lock()?;
            if destination.status().map(|it| it.version()) != expected {
                return Err(BackhandError::host("write", path, overtaken()));
            }
        }
        let mut file = AtomicFile::new(destination)?;
        let value = fill(self, &mut file)?;
        let version = file.commit_version()?;
        self.saved = expected.map(|_| version).or(self.saved);
        Ok(value)
    }

    /// A device does not shrink, so a shorter filesystem would leave the end of the old one on it:
    /// the one that is being edited, or else one that lies at `offset` or reaches over it from the start.
    pub(crate) fn erase_replaced(&self, file: &mut AtomicFile, offset: u64) {
        let destination = file.destination();
        if !destination.is_device() {
            return;
        }
        let is_edited = self.input_file().is_some_and(|input| destination.is_place_of(input));
        let edited = self.tree.origin.as_ref().filter(|_| is_edited).map(|it| it.image.end());
        let end_of =
            |start| OpenOptions::new().offset(start).open(destination.path()).map(|it| it.end());
        let found = || end_of(offset).or_else(|_| end_of(0)).ok();
        file.erase_up_to(edited.or_else(found).unwrap_or(0));
    }
}
