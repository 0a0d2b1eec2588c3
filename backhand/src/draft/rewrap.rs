//! Writing a firmware file around a new filesystem.

use std::io::{Read, Seek, SeekFrom, Write};

use super::{Firmware, FirmwareSizes};
use crate::container::RebuildContext;
use crate::error::{BackhandError, Damage, Result};
use crate::image::{Image, OpenOptions};
use crate::output::AtomicFile;
use crate::pack::WriteSeek;
use crate::source::{Region, Scratch};
use crate::sync::lock;

impl<'a> Firmware<'a> {
    /// Writes the whole file to `output`, which must be empty, around another filesystem.
    ///
    /// `filesystem` is an image made by any tool, in a file of its own. The result has padding in
    /// the style of the original, and lengths, checksums and the overlay marker that fit it.
    ///
    /// # Errors
    ///
    /// [`TooLarge`](BackhandError::TooLarge), or if an input or the output fails. Discard the output then.
    pub fn wrap(
        &self,
        filesystem: &Image<'_>,
        mut output: impl Read + Write + Seek,
    ) -> Result<FirmwareSizes> {
        self.wrap_within(filesystem, &mut output, &RebuildContext::default())
    }

    /// The same as [`wrap`](Self::wrap), to a file that the caller commits.
    ///
    /// ```
    /// use backhand::{AtomicFile, Firmware, Image};
    ///
    /// # let assets = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets"));
    /// # let scratch = tempfile::tempdir()?;
    /// # let output = scratch.path().join("new.bin");
    /// let firmware = Firmware::new(&Image::open(assets.join("firmware.bin"))?)?;
    /// let mut file = AtomicFile::create(&output)?;
    /// firmware.wrap_to_file(&Image::open(assets.join("gzip.sqfs"))?, &mut file)?;
    /// file.commit()?;
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`wrap`](Self::wrap).
    pub fn wrap_to_file(
        &self,
        filesystem: &Image<'_>,
        file: &mut AtomicFile,
    ) -> Result<FirmwareSizes> {
        let directory = file.destination().scratch_directory();
        let context =
            RebuildContext { scratch_directory: Some(&directory), ..RebuildContext::default() };
        self.fill_file(file, self.image.as_ref(), |file| {
            self.wrap_within(filesystem, file, &context)
        })
    }

    /// What [wrapping](Self::wrap) `filesystem` in place of the present one risks, as sentences for the user.
    pub fn caveats_of_wrapping(&self, filesystem: &Image<'_>) -> Vec<String> {
        let caveats =
            |old| crate::pack::changes_from(old, filesystem.compressor(), &filesystem.kind());
        self.image.as_ref().map(caveats).unwrap_or_default()
    }

    /// Lets `write` fill `file`, and sees to what a device and an executable file need. `original` is the
    /// image that is being edited.
    pub(super) fn fill_file(
        &self,
        file: &mut AtomicFile,
        original: Option<&Image<'_>>,
        write: impl FnOnce(&mut AtomicFile) -> Result<FirmwareSizes>,
    ) -> Result<FirmwareSizes> {
        erase_replaced(file, original, self.offset());
        if let Some(input) = self.image.as_ref().and_then(Image::input_file) {
            file.allow_executing(input.execute_bits);
            if file.destination().is_place_of(input) {
                file.erase_up_to(self.size());
            }
        }
        // A device keeps whatever lies before the first position that is sought.
        file.rewind()?;
        let mut sizes = write(file)?;
        if let Some(capacity) = file.destination().capacity() {
            let left = capacity.saturating_sub(self.offset() + sizes.filesystem);
            sizes.room = Some(sizes.room.map_or(left, |room| room.min(left)));
        }
        Ok(sizes)
    }

    fn wrap_within(
        &self,
        filesystem: &Image<'_>,
        output: &mut dyn WriteSeek,
        context: &RebuildContext<'_>,
    ) -> Result<FirmwareSizes> {
        self.check()?;
        if filesystem.is_streamed() {
            return Err(BackhandError::invalid("a streamed image has no superblock to boot from"));
        }
        if filesystem.missing_bytes() > 0 {
            return Err(BackhandError::damaged(
                Damage::Truncated,
                "the new filesystem is cut short",
            ));
        }
        self.write_around_region(output, filesystem.window().region(), context)
    }

    /// The one way out. `write_filesystem` writes at the offset that it is given, and returns the
    /// unpadded length.
    pub(super) fn write_around(
        &self,
        output: &mut dyn WriteSeek,
        context: &RebuildContext<'_>,
        write_filesystem: impl FnOnce(&mut dyn WriteSeek, u64) -> Result<u64>,
    ) -> Result<FirmwareSizes> {
        self.check()?;
        let Some(offset) = self.stack.settled_offset() else {
            let mut scratch = Scratch::new(context.scratch_directory);
            let len = write_filesystem(&mut scratch, 0)?;
            return self.write_around_region(output, scratch.into_region()?.slice(..len), context);
        };
        // No layer looks at the filesystem, so it goes straight to its place, and zeros stand for it.
        let len = write_filesystem(output, offset)?;
        let (file, sizes) = self.rebuild(Region::filled(0, len), context)?;
        output.rewind()?;
        file.slice(..offset).copy_to(output)?;
        output.seek(SeekFrom::Start(offset + len))?;
        file.slice(offset + len..).copy_to(output)?;
        Ok(output.flush().map(|()| sizes)?)
    }

    pub(super) fn write_around_region(
        &self,
        output: &mut dyn WriteSeek,
        filesystem: Region<'_>,
        context: &RebuildContext<'_>,
    ) -> Result<FirmwareSizes> {
        let (file, sizes) = self.rebuild(filesystem, context)?;
        output.rewind()?;
        file.copy_to(output)?;
        Ok(output.flush().map(|()| sizes)?)
    }

    fn rebuild<'r>(
        &self,
        filesystem: Region<'r>,
        context: &RebuildContext<'_>,
    ) -> Result<(Region<'r>, FirmwareSizes)>
    where
        'a: 'r,
    {
        let len = filesystem.len();
        if self.reserve > 0
            && let Some(limit) = self.capacity().filter(|limit| len > *limit)
        {
            return Err(BackhandError::too_large("filesystem", limit, len - limit));
        }
        let file = self.stack.rebuild(filesystem, context)?;
        let notes = context.notes.take();
        self.refuse_if_strict(&notes)?;
        *lock(&self.notes) = notes;
        if let excess @ 1.. = file.len().saturating_sub(self.max_size) {
            return Err(BackhandError::too_large("file", self.max_size, excess));
        }
        let sizes =
            FirmwareSizes { file: file.len(), filesystem: len, room: self.room_behind(len) };
        Ok((file, sizes))
    }
}

/// A device does not shrink, so a shorter filesystem would leave the end of the old one on it: that
/// of `original`, or else one that lies at `offset` or reaches over it from the start.
pub(crate) fn erase_replaced(file: &mut AtomicFile, original: Option<&Image<'_>>, offset: u64) {
    let destination = file.destination();
    if !destination.is_device() {
        return;
    }
    let is_there = |it: &&Image<'_>| it.input_file().is_some_and(|it| destination.is_place_of(it));
    let edited = original.filter(is_there).map(Image::end);
    let end_of =
        |start| OpenOptions::new().offset(start).open(destination.path()).map(|it| it.end());
    let found = || end_of(offset).or_else(|_| end_of(0)).ok();
    file.erase_up_to(edited.or_else(found).unwrap_or(0));
}
