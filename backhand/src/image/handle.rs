//! The handle on an open filesystem, and what its clones share.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::caches::Caches;
use super::learning::{Decoding, SampleBlocks};
use super::window::Window;
use crate::cancel::Cancellation;
use crate::container::{FilesystemSigns, Location, Search, SearchOptions, Stack};
use crate::error::{BackhandError, Damage, Result};
use crate::kind::{Dialect, Kind};
use crate::limits::{Budget, Limits};
use crate::model::SuperBlock;
use crate::source::{InputFile, ReadAt, Region};

/// A SquashFS filesystem of any version and dialect, read on demand.
///
/// Opening reads the superblock and little else. An `Image` is `Sync`, its clones share bounded
/// caches, and its methods are named as in [`std::fs`]. Paths count from the root of the image,
/// with or without a leading `/`, and no link leads out of it.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// let image = backhand::Image::open(path)?;
/// for entry in image.walk() {
///     let entry = entry?;
///     println!("{} {}", entry.metadata().len(), entry.path().display());
/// }
/// assert!(image.read_to_string("/etc/passwd")?.starts_with("root:"));
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone)]
pub struct Image<'a>(pub(super) Arc<ImageState<'a>>);

#[derive(Clone)]
pub(super) struct ImageState<'a> {
    pub input: OpenedSource<'a>,
    pub placement: FilesystemPlace<'a>,
    pub window: Window<'a>,
    pub superblock: SuperBlock,
    /// As far as the superblock or the caller tells; the blocks tell the rest.
    pub kind: Kind,
    pub is_streamed: bool,
    pub decoding: Arc<Decoding>,
    pub caches: Arc<Caches>,
    /// Not among the caches, because a cancellation spoils it.
    pub samples: OnceLock<Arc<SampleBlocks>>,
}

/// The whole file that was opened, and how.
#[derive(Clone)]
pub(super) struct OpenedSource<'a> {
    pub source: Arc<dyn ReadAt + 'a>,
    pub file: Region<'a>,
    pub options: SearchOptions,
    pub signs: FilesystemSigns,
}

impl<'a> OpenedSource<'a> {
    pub fn new(
        source: Arc<dyn ReadAt + 'a>,
        options: &SearchOptions,
        signs: FilesystemSigns,
    ) -> Result<Self> {
        let file = Region::of_input(Arc::clone(&source), source.size()?);
        Ok(Self { source, file, options: options.clone(), signs })
    }
}

/// Where a filesystem lies.
#[derive(Clone)]
pub(super) struct FilesystemPlace<'a> {
    /// From the superblock to the end of the file, or of the decoded payload that holds it.
    pub region: Region<'a>,
    pub offset: u64,
    /// The layers around it. Without a search they are found only when they are wanted.
    pub location: Option<Arc<Location<'a>>>,
}

impl<'a> Image<'a> {
    /// A handle on the same image and caches whose operations `cancellation` ends: walking, reading,
    /// extracting, inspecting, unpacking and editing. Other handles are not affected.
    #[must_use]
    pub fn with_cancellation(&self, cancellation: &Cancellation) -> Self {
        let mut shared = (*self.0).clone();
        shared.window.cancellation = cancellation.clone();
        Self(Arc::new(shared))
    }

    pub(crate) fn is_clone_of(&self, other: &Image<'_>) -> bool {
        Arc::ptr_eq(&self.0.caches, &other.0.caches)
    }

    pub(crate) fn cancellation(&self) -> &Cancellation {
        &self.0.window.cancellation
    }

    /// The superblock.
    pub fn superblock(&self) -> &SuperBlock {
        &self.0.superblock
    }

    /// Where the filesystem begins in its input or, if it [was decoded](Self::is_decoded), in the payload
    /// that holds it.
    pub fn offset(&self) -> u64 {
        self.0.placement.offset
    }

    /// Whether a [wrapper](crate::container) had to decode or gather the filesystem, so that no offset
    /// in the input leads to it.
    pub fn is_decoded(&self) -> bool {
        self.encoded_end().is_some()
    }

    pub(super) fn location(&self) -> Option<&Location<'a>> {
        self.0.placement.location.as_deref()
    }

    fn encoded_end(&self) -> Option<u64> {
        self.location()?.encoded_end()
    }

    /// Where it ends in its input, without its padding; or where the layer ends that encodes it.
    pub(crate) fn end(&self) -> u64 {
        self.encoded_end().unwrap_or(self.offset() + self.superblock().bytes_used)
    }

    /// How many bytes there are from the superblock on: the filesystem, its padding and whatever follows.
    pub(crate) fn available_len(&self) -> u64 {
        self.0.placement.region.len()
    }

    /// Whether this is streamed `mksquashfs` output, whose superblock ends the input.
    pub fn is_streamed(&self) -> bool {
        self.0.is_streamed
    }

    /// The limits that the image was opened with.
    pub fn limits(&self) -> Limits {
        self.0.input.options.limits
    }

    /// The whole input, with whatever surrounds the filesystem.
    pub(crate) fn file(&self) -> Region<'a> {
        self.0.input.file.cancellable(self.cancellation())
    }

    pub(crate) fn input_file(&self) -> Option<&InputFile> {
        self.0.input.source.as_input_file()
    }

    pub(crate) fn filesystem_signs(&self) -> &FilesystemSigns {
        &self.0.input.signs
    }

    /// Measures the layers around the filesystem.
    pub(crate) fn stack(&self) -> Result<Stack<'a>> {
        if self.window().is_cut {
            let fault = "it is cut short, so what follows it is unknown";
            return Err(BackhandError::damaged(Damage::Truncated, fault));
        }
        let len = self.superblock().bytes_used;
        if self.is_streamed() && !self.is_decoded() {
            // Only its superblock follows, which is written anew at the start.
            return Ok(Stack::plain(self.file().slice(..self.offset()), len));
        }
        let location = match &self.0.placement.location {
            Some(location) => (**location).clone(),
            None => {
                let OpenedSource { options, signs, .. } = &self.0.input;
                Search::locate(self.file(), options, signs.clone(), self.offset()..self.end())?
            }
        };
        Stack::new(location, len, self.cancellation())
    }

    /// The filesystem's own bytes.
    pub(crate) fn window(&self) -> &Window<'a> {
        &self.0.window
    }

    /// The layout of records. For the LZMA framing, ask [`kind`](Self::kind).
    pub(crate) fn dialect(&self) -> &Dialect {
        &self.0.kind.dialect
    }

    pub(crate) fn block_size(&self) -> u32 {
        self.0.superblock.block_size
    }

    pub(crate) fn metadata_budget(&self) -> Budget {
        self.limits().metadata(self.0.window.len())
    }

    pub(crate) fn output_budget(&self) -> Budget {
        self.limits().output(self.0.window.len())
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image")
            .field("offset", &self.offset())
            .field("superblock", self.superblock())
            .finish_non_exhaustive()
    }
}
