//! Writing an edit back into its firmware file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::error::Result;
use crate::facade::FilesystemWriter;
use crate::firmware::{Firmware, FirmwareSizes};
use crate::output::AtomicFile;

impl Firmware<'_> {
    /// Writes the whole file to `output`, which must be empty, around the filesystem of `writer`.
    /// The writer's own padding does not apply. On an error, discard the output.
    pub fn write(
        &self,
        writer: &mut FilesystemWriter<'_>,
        mut output: impl Read + Write + Seek,
    ) -> Result<FirmwareSizes> {
        self.write_around(&mut output, |output, offset| {
            let padding = std::mem::take(&mut writer.settings.padding);
            let written = writer.write_with_offset(output, offset);
            writer.settings.padding = padding;
            Ok(written?.0.bytes_used)
        })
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
        writer.save(path.as_ref(), |writer, file| self.write_to_file(writer, file))
    }

    /// The same as [`write_to_path`](Self::write_to_path), but leaves the commit to the caller.
    pub fn write_to_file(
        &self,
        writer: &mut FilesystemWriter<'_>,
        file: &mut AtomicFile,
    ) -> Result<FirmwareSizes> {
        writer.erase_replaced(file, self.offset());
        if let Some(input) = self.input_file() {
            file.allow_executing(input.execute_bits);
            if file.destination().is_place_of(input) {
                file.erase_up_to(self.size());
            }
        }
        let mut sizes = self.write(writer, &mut *file)?;
        if let Some(capacity) = file.destination().capacity() {
            let left = capacity.saturating_sub(self.offset() + sizes.filesystem);
            sizes.room = Some(sizes.room.map_or(left, |room| room.min(left)));
        }
        Ok(sizes)
    }

    /// Does all the work of [`write`](Self::write), with the same sizes and errors, and keeps nothing.
    pub fn dry_run(&self, writer: &mut FilesystemWriter<'_>) -> Result<FirmwareSizes> {
        self.write(writer, Discard)
    }
}

/// Forgets what is written, and reads as zeros.
struct Discard;

impl Write for Discard {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Discard {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::repeat(0).read(buffer)
    }
}

impl Seek for Discard {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Ok(0)
    }
}
