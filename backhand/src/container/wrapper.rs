//! The one trait that every wrapper implements.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::decoding::DecodedStore;
use super::{Checksum, Layer};
use crate::error::Result;
use crate::parallel::Parallelism;
use crate::source::{Region, Scratch};

/// Each nested layer has its own, beside the decoded layers and the new filesystem.
const ENCODED_MEMORY_LEN: usize = 2 << 20;
const MAX_SUPERBLOCK_LEN: u64 = 128;
const MAX_STREAM_HEADER_LEN: usize = 500;

/// A format that holds a filesystem, or holds another wrapper that does.
/// [`OpenOptions::wrapper`](crate::OpenOptions::wrapper) adds one; see [the module](super).
///
/// It keeps no state of a file: each method gets the layer's bytes.
pub trait Wrapper: Send + Sync {
    /// Bytes that it is known by, if it should be found among unknown bytes too, as behind a boot
    /// loader. Without them it is offered only the start of a file or of a payload.
    fn magic(&self) -> Option<&[u8]> {
        None
    }

    /// How far behind its start the [magic](Self::magic) stands.
    fn magic_offset(&self) -> u64 {
        0
    }

    /// Describes the layer with which the offered bytes begin; `None` if they are not this format.
    /// This runs for every image that is opened, so it should read no more than headers and tables.
    ///
    /// # Errors
    ///
    /// If the bytes cannot be read, or are this format but [damaged](crate::BackhandError::damaged).
    /// Report damage only if the format is beyond doubt: the search goes on, but a filesystem that it
    /// finds behind the damage cannot be edited in place, and does not verify.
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
    pub(super) store: &'o DecodedStore,
    /// Whether a compressed stream here is likely to hold the filesystem, or none was found elsewhere.
    pub(super) is_worth_decoding: bool,
    /// Set when a stream is left for a second search.
    pub(super) has_deferred: &'o AtomicBool,
    pub(super) filesystems: &'o FilesystemSigns,
}

/// All that containers know of SquashFS.
#[derive(Debug, Clone)]
pub(crate) struct FilesystemSigns {
    pub magics: Vec<[u8; 4]>,
    /// The length that the superblock at the start of some bytes states, if they begin with one.
    pub stated_len: fn(&[u8]) -> Option<u64>,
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
    /// 16 MiB for all layers, it goes into a temporary file without a name.
    ///
    /// # Errors
    ///
    /// If the decoder fails, its output passes the `max-output` [limit](crate::Limits), or the temporary
    /// file cannot be written.
    pub fn decode(&self, decoder: impl Read) -> Result<Region<'static>> {
        self.store.keep(decoder)
    }

    /// Whether to open the compressed stream that begins here. Kernels are compressed too, and a stream's
    /// magic is short. So one that lies in a kernel or among unknown bytes is opened only in a second
    /// search, after the first has found no filesystem.
    pub(super) fn may_decode(&self) -> bool {
        // A stream stores what does not shrink as it is, so a small filesystem could be read without it.
        let shows_filesystem = || {
            self.head
                .windows(4)
                .take(MAX_STREAM_HEADER_LEN)
                .any(|it| self.filesystems.magics.iter().any(|magic| magic == it))
        };
        let may_decode = self.is_worth_decoding || shows_filesystem();
        self.has_deferred.fetch_or(!may_decode, Ordering::Relaxed);
        may_decode
    }

    /// The length of the filesystem that begins at `position` by its own account, if one does.
    pub(super) fn filesystem_len(&self, position: u64) -> Result<Option<u64>> {
        let head = self.region.slice(position..).slice(..MAX_SUPERBLOCK_LEN).to_vec()?;
        let has_magic = head.first_chunk().is_some_and(|it| self.filesystems.magics.contains(it));
        Ok((self.filesystems.stated_len)(&head).filter(|_| has_magic))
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
    pub(super) old_payload: Region<'a>,
    /// The length of the filesystem at the core of the payload: the old one, then the new.
    pub(super) filesystem_len: (u64, u64),
    /// Where the first overlay marker was and now is, counted from the start of the payload.
    pub(super) overlay_marker: Option<(u64, u64)>,
    pub(super) context: &'r RebuildContext<'r>,
}

/// What all layers of one edit share.
#[derive(Debug, Default)]
pub(crate) struct RebuildContext<'c> {
    pub scratch_directory: Option<&'c Path>,
    pub parallelism: Parallelism,
    /// What the layers had to [tell](Rebuild::tell).
    pub notes: RefCell<Vec<String>>,
    /// The same for programs: the new values of the layers' facts.
    pub facts: RefCell<Vec<(&'static str, String)>>,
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

    /// The length of the filesystem at the core of the payload, without padding: the old one, then the new.
    pub fn filesystem_lens(&self) -> (u64, u64) {
        self.filesystem_len
    }

    /// Whether the new payload equals the old one, so that a signature of it still holds.
    ///
    /// # Errors
    ///
    /// If the bytes cannot be read.
    pub fn is_unchanged(&self) -> Result<bool> {
        Ok(self.payload.has_same_bytes(&self.old_payload)?)
    }

    /// Passes a sentence on to the user that is known only now, such as a new root hash.
    pub fn tell(&self, sentence: impl Into<String>) {
        self.context.notes.borrow_mut().push(sentence.into());
    }

    /// Passes on the new value of one of the layer's [facts](super::Layer::with_fact).
    pub(crate) fn renew_fact(&self, name: &'static str, value: impl ToString) {
        self.context.facts.borrow_mut().push((name, value.to_string()));
    }

    /// The old layer with the new payload in place of the old one, and no field renewed. For a
    /// payload that was decoded, it is the old layer as it is.
    pub fn spliced(&self) -> Region<'a> {
        let splice = |range| self.layer.replaced(range, self.payload.clone());
        self.old_range.clone().map_or_else(|| self.layer.clone(), splice)
    }

    /// Keeps what `encoder` writes, beyond 2 MiB in a temporary file without a name.
    ///
    /// # Errors
    ///
    /// If `encoder` fails, or the temporary file cannot be written.
    pub fn encode(&self, encoder: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Region<'a>> {
        let mut scratch = Scratch::with_memory(self.context.scratch_directory, ENCODED_MEMORY_LEN);
        encoder(&mut scratch)?;
        scratch.into_region()
    }
}
