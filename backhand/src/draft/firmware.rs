//! The file around a filesystem, on top of the [containers](crate::container).

use std::fmt;

use std::sync::{Mutex, OnceLock};

use crate::container::{CheckedLayer, Checksum, Container, LayerInfo, Stack};
use crate::error::{BackhandError, Result};
use crate::image::Image;
use crate::output::Destination;

use crate::source::Region;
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
    pub(super) stack: Stack<'a>,
    /// What it was measured around, unless it is [bare](Self::bare).
    pub(super) image: Option<Image<'a>>,
    caveat: Option<String>,
    pub(super) max_size: u64,
    pub(super) reserve: u64,
    is_strict: bool,
    pub(super) shrinks_to_fit: bool,
    pub(super) notes: Mutex<Vec<String>>,
    /// Kept, since they may take a pass over the whole file.
    checksums: OnceLock<Vec<Checksum>>,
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
    /// without an overlay marker is padded to 4 KiB, whatever padding it had. On a device, unknown bytes behind the filesystem are taken for what an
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
            Container::Bare if firmware.overlay_marker().is_none() && image.offset() == 0 => {
                open_ended()
            }
            Container::Unknown if is_on_device => open_ended(),
            _ => firmware,
        })
    }

    fn of(stack: Stack<'a>, image: Option<&Image<'a>>) -> Self {
        let caveat = Some(stack.caveats().join("; ")).filter(|text| !text.is_empty());
        Self {
            stack,
            image: image.cloned(),
            caveat,
            max_size: u64::MAX,
            reserve: 0,
            is_strict: false,
            shrinks_to_fit: false,
            notes: Mutex::default(),
            checksums: OnceLock::new(),
        }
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

    /// States that the filesystem has `bytes` from its start on, for a raw dump that does not tell. Nothing
    /// behind that changes, and whatever lies before it is overwritten as needed. The bound of a
    /// partition, volume or member still holds.
    #[must_use]
    pub fn with_room(mut self, bytes: u64) -> Self {
        self.stack.state_room(bytes);
        self
    }

    /// Keeps `bytes` of the room free for the overlay, which begins behind the filesystem.
    #[must_use]
    pub fn reserve(self, bytes: u64) -> Self {
        Self { reserve: bytes, ..self }
    }

    /// Compresses a filesystem that is too large harder, in as few blocks as it takes, and in the end as
    /// [`set_smallest`](crate::FilesystemWriter::set_smallest) does. If even that is too large, the
    /// [error](BackhandError::TooLarge) has remedies. It does not apply to [`wrap`](Self::wrap).
    #[must_use]
    pub fn fit(self) -> Self {
        Self { shrinks_to_fit: true, ..self }
    }

    /// Refuses to write if there is any [warning](Self::warnings), or would be a [note](Self::notes).
    #[must_use]
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Fails as writing would with any filesystem, so that a caller can learn of it before the work.
    ///
    /// # Errors
    ///
    /// If a layer is damaged or cannot be rebuilt, a [reserve](Self::reserve) is asked of a file that
    /// states no room, or it is [strict](Self::strict) and has a warning.
    pub fn check(&self) -> Result<()> {
        self.stack.check_writable()?;
        if self.reserve > 0 && self.capacity().is_none() {
            let fault =
                "the file does not state its room, so none can be reserved: give it with --room";
            return Err(BackhandError::invalid(fault));
        }
        if self.is_strict { self.refuse_if_strict(&self.warnings()?) } else { Ok(()) }
    }

    pub(super) fn refuse_if_strict(&self, warnings: &[String]) -> Result<()> {
        if self.is_strict && !warnings.is_empty() {
            return Err(BackhandError::invalid(format!(
                "refused as strict: {}",
                warnings.join("; ")
            )));
        }
        Ok(())
    }

    /// The outermost of the wrappers that have a name in [`Container`].
    pub fn container(&self) -> Container {
        self.stack.container()
    }

    /// Every wrapper around the filesystem, outermost first.
    pub fn layers(&self) -> Vec<LayerInfo> {
        self.stack.layers()
    }

    /// As [`layers`](Self::layers), each with its checksums. Unknown bytes are a layer here too, with the
    /// id `unknown`.
    ///
    /// # Errors
    ///
    /// If the input cannot be read.
    pub fn checked_layers(&self) -> Result<Vec<CheckedLayer>> {
        self.stack.checked_layers()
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

    pub(super) fn capacity(&self) -> Option<u64> {
        self.stack.capacity(self.max_size, self.reserve)
    }

    pub(super) fn room_behind(&self, filesystem_len: u64) -> Option<u64> {
        self.capacity().map(|capacity| capacity.saturating_sub(filesystem_len))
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
        if let Some(known) = self.checksums.get() {
            return Ok(known.clone());
        }
        let computed = self.stack.checksums()?;
        Ok(self.checksums.get_or_init(|| computed).clone())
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
}

impl fmt::Debug for Firmware<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Firmware")
            .field("container", &self.container())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
