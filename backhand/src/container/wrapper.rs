//! The one trait that every wrapper implements.

use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;

use super::{Checksum, Layer};
use crate::error::Result;
use crate::limits::Limits;
use crate::source::{Region, Scratch};

/// A format that holds a filesystem, or holds another wrapper that does.
/// [`OpenOptions::wrapper`](crate::OpenOptions::wrapper) adds one; see [the module](super).
///
/// It keeps no state of a file: each method gets the layer's bytes.
pub trait Wrapper: Send + Sync {
    /// Bytes that it begins with, if it should be found among unknown bytes too, as behind a boot
    /// loader. Without them it is offered only the start of a file or of a payload.
    fn magic(&self) -> Option<&[u8]> {
        None
    }

    /// Describes the layer with which the offered bytes begin; `None` if they are not this format.
    /// This runs for every image that is opened, so it should read no more than headers and tables.
    ///
    /// # Errors
    ///
    /// If the bytes cannot be read, or are this format but [damaged](crate::BackhandError::damaged).
    /// Damage lets the search go on, and is reported if that finds no filesystem.
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>>;

    /// Computes each checksum of a layer that [`open`](Self::open) has described.
    ///
    /// # Errors
    ///
    /// If the bytes cannot be read.
    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let _ = layer;
        Ok(Vec::new())
    }

    /// The layer's new bytes around a new payload, with its lengths and checksums renewed. With the
    /// old payload, a sound layer should come out as it was.
    ///
    /// # Errors
    ///
    /// If the bytes cannot be read, or the layer cannot hold the payload.
    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>>;
}

/// Bytes that may begin with a wrapper, as [`Wrapper::open`] gets them.
#[derive(Debug)]
pub struct Offer<'o, 'a> {
    pub(super) region: Region<'a>,
    pub(super) head: &'o [u8],
    pub(super) is_expected: bool,
    pub(super) limits: Limits,
}

impl<'a> Offer<'_, 'a> {
    /// All bytes from here to the end of the file, or of the payload that they lie in.
    pub fn region(&self) -> &Region<'a> {
        &self.region
    }

    /// The first 512 of them or more, unless there are fewer. They have been read already.
    pub fn head(&self) -> &[u8] {
        self.head
    }

    /// Whether they begin a file or a payload. If not, only the [magic](Wrapper::magic) has led
    /// here, which may be chance, and the wrapper should ask for more proof.
    pub fn is_expected(&self) -> bool {
        self.is_expected
    }

    /// Keeps all that `decoder` yields, for a [`Payload::decoded`](super::Payload::decoded). Beyond
    /// 16 MiB it goes into a temporary file without a name.
    ///
    /// # Errors
    ///
    /// If the decoder fails, its output passes the `max-output` [limit](Limits), or the temporary
    /// file cannot be written.
    pub fn decode(&self, mut decoder: impl Read) -> Result<Region<'static>> {
        let mut budget = self.limits.output(self.region.len());
        let mut scratch = Scratch::new(None);
        let mut chunk = Vec::new();
        while decoder.by_ref().take(1 << 17).read_to_end(&mut chunk)? > 0 {
            budget.spend(chunk.len() as u64)?;
            scratch.write_all(&chunk)?;
            chunk.clear();
        }
        scratch.into_region()
    }
}

/// A layer and the new content of one of its payloads, as [`Wrapper::rebuild`] gets them.
#[derive(Debug)]
pub struct Rebuild<'r, 'a> {
    pub(super) layer: Region<'a>,
    pub(super) payload_index: usize,
    /// Where the old payload lies in the layer, unless it was decoded.
    pub(super) old_range: Option<Range<u64>>,
    pub(super) payload: Region<'a>,
    /// The length of the filesystem at the core of the payload: the old one, then the new.
    pub(super) filesystem_len: (u64, u64),
    /// Where the first overlay marker was and now is, counted from the start of the payload.
    pub(super) overlay_marker: Option<(u64, u64)>,
    pub(super) scratch_directory: Option<&'r Path>,
}

impl<'a> Rebuild<'_, 'a> {
    /// The layer's old bytes.
    pub fn layer(&self) -> &Region<'a> {
        &self.layer
    }

    /// Which of the layer's payloads is new, in the order in which they were added.
    pub fn payload_index(&self) -> usize {
        self.payload_index
    }

    /// The new payload. It is padded already, and keeps to the terms of its [`Payload`](super::Payload).
    pub fn payload(&self) -> &Region<'a> {
        &self.payload
    }

    /// The old layer with the new payload in place of the old one, and no field renewed. For a
    /// payload that was decoded, it is the old layer as it is.
    pub fn spliced(&self) -> Region<'a> {
        let splice = |range| self.layer.replaced(range, self.payload.clone());
        self.old_range.clone().map_or_else(|| self.layer.clone(), splice)
    }

    /// Keeps what `encoder` writes, as [`Offer::decode`] does.
    ///
    /// # Errors
    ///
    /// If `encoder` fails, or the temporary file cannot be written.
    pub fn encode(&self, encoder: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Region<'a>> {
        let mut scratch = Scratch::new(self.scratch_directory);
        encoder(&mut scratch)?;
        scratch.into_region()
    }
}
