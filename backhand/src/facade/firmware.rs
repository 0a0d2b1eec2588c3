//! Writing a [`FilesystemWriter`] back into its firmware file.

use std::io::{Read, Seek, Write};
use std::path::Path;

use super::FilesystemWriter;
use crate::draft::{Firmware, FirmwareSizes};
use crate::error::Result;
use crate::output::AtomicFile;

impl Firmware<'_> {
    /// Writes the whole file to `output`, which must be empty, around the filesystem of `writer`.
    /// The writer's own padding does not apply.
    ///
    /// # Errors
    ///
    /// As for [`FilesystemWriter::write`], and [`TooLarge`](crate::BackhandError::TooLarge). Discard the
    /// output then.
    pub fn write(
        &self,
        writer: &mut FilesystemWriter<'_>,
        mut output: impl Read + Write + Seek,
    ) -> Result<FirmwareSizes> {
        writer.draft.write_firmware(self, &mut output)
    }

    /// The same as [`write`](Self::write), to a file that appears whole or not at all. That may be
    /// the file that is being edited. A device or a pipe gets nothing until the result is complete.
    /// A copy of an executable file is executable.
    ///
    /// # Errors
    ///
    /// As for [`FilesystemWriter::write_to_path`], and if the filesystem does not fit.
    pub fn write_to_path(
        &self,
        writer: &mut FilesystemWriter<'_>,
        path: impl AsRef<Path>,
    ) -> Result<FirmwareSizes> {
        writer
            .draft
            .commit_to(path.as_ref(), |draft, file| draft.write_firmware_to_file(self, file))
    }

    /// The same as [`write_to_path`](Self::write_to_path), but leaves the commit to the caller.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    pub fn write_to_file(
        &self,
        writer: &mut FilesystemWriter<'_>,
        file: &mut AtomicFile,
    ) -> Result<FirmwareSizes> {
        writer.draft.write_firmware_to_file(self, file)
    }

    /// Does all the work of [`write`](Self::write), with the same sizes, and keeps nothing.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    pub fn dry_run(&self, writer: &mut FilesystemWriter<'_>) -> Result<FirmwareSizes> {
        writer.draft.dry_run(self)
    }
}
