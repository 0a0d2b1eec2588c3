//! What surrounds a filesystem in a firmware file.

mod appimage;
mod avm;
mod bytes;
mod checksum;
mod container;
mod nested;
mod overlay;
mod padding;
mod space;
mod tplink;
mod trx;
mod uimage;
mod wrapper;

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

pub(crate) use bytes::copy;
pub use checksum::Checksum;
pub use container::Container;

use crate::error::{BackhandError, Damage, Result};
use crate::image::Image;
use crate::source::{InputFile, ReadAt};
use container::Detected;
use space::Space;
use wrapper::{Extent, Layout, Site};

/// No filesystem is this long, so a container that would take one sets no limit.
const ENDLESS: u64 = 1 << 62;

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
    input: Arc<dyn ReadAt + 'a>,
    found: Detected,
    max_size: Option<u64>,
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
    /// Recognises the container of `image`, and measures the space in it.
    pub fn new(image: &Image<'a>) -> Result<Self> {
        let (input, offset) = (Arc::clone(image.input()), image.offset());
        let end = image.end();
        if image.missing_bytes() > 0 {
            return Err(BackhandError::damaged(
                Damage::Truncated,
                "it is cut short, so what follows it is unknown",
            ));
        }
        if image.is_streamed() {
            return Ok(Self::unbounded(input, offset, end));
        }
        let found = container::detect(&Site { input: &*input, offset, end, size: input.size()? })?;
        Ok(Self { input, found, max_size: None })
    }

    /// No container: what is written is the filesystem alone, padded to 4 KiB.
    pub fn bare() -> Self {
        Self::unbounded(Arc::new(Vec::new()), 0, 0)
    }

    fn unbounded(input: Arc<dyn ReadAt + 'a>, offset: u64, end: u64) -> Self {
        let wrapper = Box::new(container::plain(offset == 0, Extent::movable(end)));
        let space = Space::unbounded(offset, end);
        let found = Detected { wrapper, space, suspect: Vec::new(), missing: 0 };
        Self { input, found, max_size: None }
    }

    /// Refuses to write a file longer than `bytes`.
    #[must_use]
    pub fn max_size(self, bytes: u64) -> Self {
        Self { max_size: Some(bytes), ..self }
    }

    /// Pads the filesystem to a multiple of `bytes`, or with 0 not at all, instead of as it was.
    /// A container's own rules, a fixed size and an overlay marker come first.
    #[must_use]
    pub fn pad_to(mut self, bytes: u32) -> Self {
        self.found.space.set_unit(bytes.into());
        self
    }

    /// The container that was recognised.
    pub fn container(&self) -> Container {
        self.found.wrapper.container()
    }

    /// The length of the whole file.
    pub fn size(&self) -> u64 {
        self.found.space.present().size
    }

    /// Where the filesystem begins.
    pub(crate) fn offset(&self) -> u64 {
        self.found.space.present().offset
    }

    pub(crate) fn input_file(&self) -> Option<&InputFile> {
        self.input.as_input_file()
    }

    /// The position of OpenWrt's overlay marker, if one follows the filesystem.
    pub fn overlay_marker(&self) -> Option<u64> {
        self.found.space.present().marker
    }

    /// By how many bytes the filesystem can grow; `None` if the file grows with it.
    pub fn room(&self) -> Option<u64> {
        self.room_behind(self.found.space.present().end)
    }

    /// Computes each checksum of the container.
    ///
    /// A TP-Link header is recognised by its MD5. Where that is wrong, the container is
    /// [`Unknown`](Container::Unknown), and the wrong MD5 is listed here all the same.
    pub fn checksums(&self) -> Result<Vec<Checksum>> {
        let layout = self.found.space.present();
        let rules = self.found.wrapper.checksums(&layout, &layout);
        Ok([container::check(&*self.input, &rules)?, self.found.suspect.clone()].concat())
    }

    /// By how many bytes the file is shorter than its TRX or uImage header says. Unless that is 0,
    /// the container is [`Unknown`](Container::Unknown).
    pub fn missing_bytes(&self) -> u64 {
        self.found.missing
    }

    /// What writing this file back cannot bring up to date, as a sentence for the user.
    pub fn caveat(&self) -> Option<&str> {
        self.found.wrapper.caveat()
    }

    /// Writes the whole file to `output`, which must be empty, around another filesystem.
    ///
    /// `filesystem` is an image made by any tool, in a file of its own. The result has padding in
    /// the style of the original, and lengths, checksums and the overlay marker that fit it. On an
    /// error, such as [`TooLarge`](BackhandError::TooLarge), discard the output.
    pub fn wrap(
        &self,
        filesystem: &Image<'_>,
        mut output: impl Read + Write + Seek,
    ) -> Result<FirmwareSizes> {
        if filesystem.is_streamed() {
            return Err(BackhandError::invalid("a streamed image has no superblock to boot from"));
        }
        let (start, len) = (filesystem.offset(), filesystem.superblock().bytes_used);
        self.write_around(&mut output, |output, _| {
            copy(&**filesystem.input(), start..start + len, output).map(|()| len)
        })
    }

    /// `filesystem` writes at the offset that it is given, and returns its unpadded length.
    pub(crate) fn write_around<W: Read + Write + Seek>(
        &self,
        output: &mut W,
        filesystem: impl FnOnce(&mut W, u64) -> Result<u64>,
    ) -> Result<FirmwareSizes> {
        let Detected { wrapper, space, .. } = &self.found;
        let old = space.present();
        output.rewind()?;
        copy(&*self.input, 0..old.offset, output)?;
        let len = filesystem(output, old.offset)?;
        let new = self.fit(old.offset + len)?;
        output.seek(SeekFrom::Start(new.end))?;
        space.write(&*self.input, &new, output)?;
        for (position, bytes) in wrapper.fields(&old, &new) {
            patch(output, position, &bytes)?;
        }
        for rule in wrapper.checksums(&old, &new) {
            let checksum = rule.check(&mut |bytes, position| {
                output.seek(SeekFrom::Start(position))?;
                output.read_exact(bytes)
            })?;
            patch(output, rule.position, checksum.computed())?;
        }
        output.seek(SeekFrom::Start(new.size))?;
        output.flush()?;
        Ok(FirmwareSizes { file: new.size, filesystem: len, room: self.room_behind(new.end) })
    }

    fn fit(&self, end: u64) -> Result<Layout> {
        let space = &self.found.space;
        let Some(layout) = space.around(end) else {
            let last = self.last_end(|end| space.around(end).is_some());
            let limit = last - space.present().offset;
            return Err(BackhandError::TooLarge { what: "filesystem", limit, excess: end - last });
        };
        match self.max_size {
            Some(limit) if layout.size > limit => {
                Err(BackhandError::TooLarge { what: "file", limit, excess: layout.size - limit })
            }
            _ => Ok(layout),
        }
    }

    fn room_behind(&self, end: u64) -> Option<u64> {
        let max_size = self.max_size.unwrap_or(u64::MAX);
        let last = self.last_end(|end| {
            self.found.space.around(end).is_some_and(|layout| layout.size <= max_size)
        });
        // A 32-bit length field is a limit too, but not one that says anything about the device.
        let is_bounded = self.max_size.is_some() || last < u64::from(u32::MAX) - (1 << 24);
        (is_bounded || self.found.space.is_fixed()).then(|| last.saturating_sub(end))
    }

    /// The furthest that a filesystem can reach while `fits` holds.
    fn last_end(&self, fits: impl Fn(u64) -> bool) -> u64 {
        let (mut low, mut high) = (self.found.space.present().offset, ENDLESS);
        while low + 1 < high {
            let middle = low.midpoint(high);
            *(if fits(middle) { &mut low } else { &mut high }) = middle;
        }
        low
    }
}

fn patch(output: &mut (impl Write + Seek), position: u64, bytes: &[u8]) -> io::Result<()> {
    output.seek(SeekFrom::Start(position))?;
    output.write_all(bytes)
}

impl fmt::Debug for Firmware<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Firmware")
            .field("container", &self.container())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
