//! Writing a draft to a file, which may be the one that its image came from.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::{Draft, Firmware, FirmwareSizes};
use crate::container::RebuildContext;
use crate::error::{BackhandError, Result};

use crate::output::{AtomicFile, Destination, overtaken};
use crate::pack::{ImageSink, WriteSeek};
use crate::source::InputFile;

/// What [`Editor::save`](crate::Editor::save) wrote.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saved {
    /// The lengths of the file and its filesystem, and the room that is left.
    pub sizes: FirmwareSizes,
    /// Sentences for the user: what could not be taken from the host, what the settings risk, and
    /// what is wrong or out of date in the firmware.
    pub warnings: Vec<String>,
}

impl Draft<'_> {
    /// Writes the whole file that the image came from, or else a bare image.
    pub fn save(&mut self, path: &Path) -> Result<Saved> {
        let firmware = match self.original() {
            Some(image) => Firmware::new(image)?,
            None => Firmware::bare().pad_to(self.settings.padding.try_into().unwrap_or(u32::MAX)),
        };
        let warnings = [self.warnings.clone(), self.caveats()?, firmware.warnings()?].concat();
        let sizes =
            self.commit_to(path, |draft, file| draft.write_firmware_to_file(&firmware, file))?;
        Ok(Saved { sizes, warnings: [warnings, firmware.notes()].concat() })
    }

    pub fn write_firmware(
        &mut self,
        firmware: &Firmware<'_>,
        output: &mut dyn WriteSeek,
    ) -> Result<FirmwareSizes> {
        let scratch_directory = self.tree.spool.directory.clone();
        let context = RebuildContext {
            scratch_directory: scratch_directory.as_deref(),
            parallelism: self.settings.parallelism.clone(),
            ..RebuildContext::default()
        };
        // The padding is the firmware's.
        let padding = std::mem::take(&mut self.settings.padding);
        let sizes = match firmware.shrinks_to_fit {
            true => self.write_fitting(firmware, output, &context),
            false => firmware.write_around(output, &context, |output, offset| {
                Ok(self.write(ImageSink::Seekable(output, offset))?.0.bytes_used)
            }),
        };
        self.settings.padding = padding;
        sizes
    }

    pub fn write_firmware_to_file(
        &mut self,
        firmware: &Firmware<'_>,
        file: &mut AtomicFile,
    ) -> Result<FirmwareSizes> {
        self.tree.spool.directory.get_or_insert_with(|| file.destination().scratch_directory());
        let original = self.original().cloned();
        firmware.fill_file(file, original.as_ref(), |file| self.write_firmware(firmware, file))
    }

    pub fn dry_run(&mut self, firmware: &Firmware<'_>) -> Result<FirmwareSizes> {
        self.write_firmware(firmware, &mut Discard)
    }

    fn input_file(&self) -> Option<&InputFile> {
        self.original()?.input_file()
    }

    /// Lets `fill` write a file for `path`, and commits it unless that would undo another's edit.
    pub fn commit_to<T>(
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
}

/// Forgets what is written.
struct Discard;

impl Write for Discard {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Discard {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Ok(0)
    }
}
