//! The file around a filesystem, on top of the [containers](crate::container).

use std::fmt;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use crate::container::{Checksum, Container, LayerInfo, RebuildContext, Stack};
use crate::error::{BackhandError, Damage, Result};
use crate::image::Image;
use crate::output::Destination;
use crate::pack::WriteSeek;
use crate::source::{Region, Scratch};
use crate::sync::lock;

/// The whole file that an [`Image`] lies in: its container, its padding and whatever else it holds.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// let image = backhand::Image::open(path)?;
/// let firmware = backhand::Firmware::new(&image)?;
/// println!("{}, with room for {:?} more bytes", firmware.container(), firmware.room());
/// assert!(firmware.checksums()?.iter().all(|checksum| checksum.is_valid()));
/// # Ok::<(), backhand::BackhandError>(())
/// ```
pub struct Firmware<'a> {
    stack: Stack<'a>,
    /// What it was measured around, unless it is [bare](Self::bare).
    pub(super) image: Option<Image<'a>>,
    caveat: Option<String>,
    max_size: u64,
    notes: Mutex<Vec<String>>,
}

/// The sizes of a file that [`Firmware`] wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct FirmwareSizes {
    /// The length of the file.
    pub file: u64,
    /// The length of the filesystem, without padding.
    pub filesystem: u64,
    /// How many more bytes of filesystem would fit; `None` if the file can grow.
    pub room: Option<u64>,
}

impl<'a> Firmware<'a> {
    /// Measures the layers around `image`, and the space in them.
    ///
    /// # Errors
    ///
    /// If the input cannot be read, or the filesystem is cut short.
    pub fn new(image: &Image<'a>) -> Result<Self> {
        let _span = tracing::debug_span!("layers").entered();
        let firmware = Self::of(image.stack()?, Some(image));
        tracing::debug!(layers = ?firmware.layers(), room = ?firmware.room(), "measured the file");
        Ok(firmware)
    }

    /// No container: what is written is the filesystem alone, padded to 4 KiB.
    pub fn bare() -> Self {
        Self::of(Stack::plain(Region::default(), 0), None)
    }

    /// As [`new`](Self::new), for adding to `image` where it lies, as `mksquashfs` does. A bare image
    /// is padded to 4 KiB. On a device, unknown bytes behind the filesystem are taken for what an
    /// earlier use has left, and are overwritten as needed.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn for_appending(image: &Image<'a>, destination: &Destination) -> Result<Self> {
        let is_on_device = destination.is_device() && !image.is_decoded();
        let open_ended = || {
            let stack =
                Stack::plain(image.file().slice(..image.offset()), image.superblock().bytes_used);
            Self { caveat: None, ..Self::of(stack, None) }
        };
        if is_on_device && image.offset() == 0 {
            return Ok(open_ended());
        }
        let firmware = Self::new(image)?;
        Ok(match firmware.container() {
            Container::Bare => firmware.pad_to(4096),
            Container::Unknown if is_on_device => open_ended(),
            _ => firmware,
        })
    }

    fn of(stack: Stack<'a>, image: Option<&Image<'a>>) -> Self {
        let caveat = Some(stack.caveats().join("; ")).filter(|text| !text.is_empty());
        Self { stack, image: image.cloned(), caveat, max_size: u64::MAX, notes: Mutex::default() }
    }

    /// Refuses to write a file longer than `bytes`.
    #[must_use]
    pub fn max_size(self, bytes: u64) -> Self {
        Self { max_size: bytes, ..self }
    }

    /// Pads the filesystem to a multiple of `bytes`, or with 0 not at all, instead of as it was.
    /// A container's own rules, a fixed size and an overlay marker come first.
    #[must_use]
    pub fn pad_to(mut self, bytes: u32) -> Self {
        self.stack.pad_to(bytes.into());
        self
    }

    /// The outermost container that was recognised.
    pub fn container(&self) -> Container {
        self.stack.container()
    }

    /// Every wrapper around the filesystem, outermost first.
    pub fn layers(&self) -> Vec<LayerInfo> {
        self.stack.layers()
    }

    /// The length of the whole file.
    pub fn size(&self) -> u64 {
        self.image
            .as_ref()
            .map_or(0, |image| if image.is_streamed() { image.end() } else { image.file().len() })
    }

    /// Where the filesystem begins in the file; 0 if it lies there only in encoded form.
    pub(super) fn offset(&self) -> u64 {
        let of_image = self.image.as_ref().filter(|image| !image.is_decoded()).map(Image::offset);
        of_image.or(self.stack.settled_offset()).unwrap_or(0)
    }

    /// The position of OpenWrt's overlay marker, if one follows the filesystem.
    pub fn overlay_marker(&self) -> Option<u64> {
        self.stack.overlay_marker()
    }

    /// By how many bytes the filesystem can grow; `None` if the file grows with it.
    pub fn room(&self) -> Option<u64> {
        self.room_behind(self.stack.filesystem_len())
    }

    fn room_behind(&self, filesystem_len: u64) -> Option<u64> {
        self.stack.capacity(self.max_size).map(|capacity| capacity.saturating_sub(filesystem_len))
    }

    /// Computes each checksum of each layer, innermost first.
    ///
    /// A TP-Link header is recognised by its MD5. Where that is wrong, the container is
    /// [`Unknown`](Container::Unknown), and the wrong MD5 is listed here all the same.
    ///
    /// # Errors
    ///
    /// If the input cannot be read.
    pub fn checksums(&self) -> Result<Vec<Checksum>> {
        self.stack.checksums()
    }

    /// By how many bytes the file is shorter than a header around the filesystem says. Unless that
    /// is 0, that wrapper counts as unknown bytes.
    pub fn missing_bytes(&self) -> u64 {
        self.stack.missing_bytes
    }

    /// What writing this file back cannot bring up to date, as a sentence for the user.
    pub fn caveat(&self) -> Option<&str> {
        self.caveat.as_deref()
    }

    /// All that the user should know about writing this file back, as sentences: wrong checksums,
    /// missing bytes and each [caveat](Self::caveat). Ask before the input is replaced.
    ///
    /// # Errors
    ///
    /// If the input cannot be read.
    pub fn warnings(&self) -> Result<Vec<String>> {
        let wrong = self.checksums()?.into_iter().filter(|checksum| !checksum.is_valid());
        let mut all: Vec<_> =
            wrong.map(|it| format!("the input's {it} is wrong: it may be damaged")).collect();
        if let missing @ 1.. = self.missing_bytes() {
            all.push(format!("the input is {missing} bytes shorter than its header says"));
        }
        all.extend(self.stack.caveats().into_iter().filter(|_| self.caveat.is_some()));
        Ok(all)
    }

    /// What the layers had to tell when the file was last written, such as a new root hash.
    pub fn notes(&self) -> Vec<String> {
        lock(&self.notes).clone()
    }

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
        if filesystem.is_streamed() {
            return Err(BackhandError::invalid("a streamed image has no superblock to boot from"));
        }
        if filesystem.missing_bytes() > 0 {
            return Err(BackhandError::damaged(
                Damage::Truncated,
                "the new filesystem is cut short",
            ));
        }
        self.write_around_region(
            &mut output,
            filesystem.window().region(),
            &RebuildContext::default(),
        )
    }

    /// The one way out. `write_filesystem` writes at the offset that it is given, and returns the
    /// unpadded length.
    pub(super) fn write_around(
        &self,
        output: &mut dyn WriteSeek,
        context: &RebuildContext<'_>,
        write_filesystem: impl FnOnce(&mut dyn WriteSeek, u64) -> Result<u64>,
    ) -> Result<FirmwareSizes> {
        self.stack.check_writable()?;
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

    fn write_around_region(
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
        let file = self.stack.rebuild(filesystem, context)?;
        *lock(&self.notes) = context.notes.take();
        if let excess @ 1.. = file.len().saturating_sub(self.max_size) {
            return Err(BackhandError::TooLarge { what: "file", limit: self.max_size, excess });
        }
        let sizes =
            FirmwareSizes { file: file.len(), filesystem: len, room: self.room_behind(len) };
        Ok((file, sizes))
    }
}

impl fmt::Debug for Firmware<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Firmware")
            .field("container", &self.container())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
