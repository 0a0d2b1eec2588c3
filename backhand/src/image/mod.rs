//! The lazy reader.

mod blocks;
mod copy;
mod cursor;
mod decoding;
mod dialect;
mod directory;
mod file;
mod foreign;
mod lookup;
mod meter;
mod open;
mod pieces;
mod salvage;
mod scan;
mod tables;
mod walk;
mod xattr;

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub(crate) use blocks::{Span, tail_in};
pub use copy::Copier;
pub use directory::{DirEntry, ReadDir};
pub use file::FileReader;
pub(crate) use meter::Meter;
pub use open::OpenOptions;
pub(crate) use pieces::{PieceBuffer, Pieces, tail_range};
pub use scan::Scan;
pub use walk::Walk;

use crate::cache::Cache;
use crate::cancel::Cancellation;
use crate::error::{BackhandError, Damage, Result};
use crate::kind::{Dialect, Kind};
use crate::limits::{Budget, Limits};
use crate::model::{ABSENT, METADATA_SIZE, MetaPosition, Metadata, NodeHeader, SuperBlock};
use crate::source::{Cancellable, InputFile, ReadAt, SeekSource, Window};
use cursor::Cursor;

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
pub struct Image<'a>(Arc<Shared<'a>>);

#[derive(Clone)]
struct Shared<'a> {
    window: Window<'a>,
    superblock: SuperBlock,
    /// As far as the superblock or the caller tells; the blocks tell the rest.
    kind: Kind,
    limits: Limits,
    streamed: bool,
    cancellation: Cancellation,
    decoding: Arc<decoding::Decoding>,
    caches: Arc<Caches>,
    /// Not among the caches, because a cancellation spoils it.
    samples: OnceLock<Arc<dialect::Samples>>,
}

/// What has been read so far.
struct Caches {
    metadata_blocks: Cache<cursor::MetadataBlock>,
    /// Damage is kept too, so that the files of a damaged block do not each decode it again.
    fragments: Cache<Result<Arc<Vec<u8>>>>,
    ids: OnceLock<tables::Ids>,
    xattr_header: OnceLock<crate::format::xattr::XattrSetRecord>,
}

impl Caches {
    fn new(bytes: usize, block_size: u32) -> Arc<Self> {
        Arc::new(Self {
            metadata_blocks: Cache::new(bytes / 3, METADATA_SIZE),
            fragments: Cache::new(bytes / 3 * 2, block_size as usize),
            ids: OnceLock::new(),
            xattr_header: OnceLock::new(),
        })
    }
}

impl Image<'static> {
    /// Opens the first filesystem in a file, at whatever offset it lies.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }

    /// Opens the first filesystem in an open file.
    pub fn from_file(file: File) -> Result<Self> {
        OpenOptions::new().open_source(InputFile::new(file)?)
    }
}

impl<'a> Image<'a> {
    /// Opens the first filesystem in bytes, owned or borrowed.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self> {
        OpenOptions::new().open_source(open::Bytes(bytes))
    }

    /// Opens the first filesystem in anything that can seek.
    pub fn from_reader(reader: impl Read + Seek + Send + 'a) -> Result<Self> {
        OpenOptions::new().open_source(SeekSource::new(reader))
    }

    /// A handle on the same image and caches whose operations `cancellation` ends: walking, reading,
    /// extracting, inspecting, unpacking and editing. Other handles are not affected.
    #[must_use]
    pub fn with_cancellation(&self, cancellation: &Cancellation) -> Self {
        let mut shared = Shared { cancellation: cancellation.clone(), ..(*self.0).clone() };
        shared.window.input = Arc::new(Cancellable(shared.window.input, cancellation.clone()));
        Self(Arc::new(shared))
    }

    pub(crate) fn cancellation(&self) -> &Cancellation {
        &self.0.cancellation
    }

    /// The superblock.
    pub fn superblock(&self) -> &SuperBlock {
        &self.0.superblock
    }

    /// Where the filesystem begins in its input.
    pub fn offset(&self) -> u64 {
        self.0.window.offset
    }

    /// Where it ends there, without its padding.
    pub(crate) fn end(&self) -> u64 {
        self.offset() + self.superblock().bytes_used
    }

    /// Whether this is streamed `mksquashfs` output, whose superblock ends the input.
    pub fn is_streamed(&self) -> bool {
        self.0.streamed
    }

    /// The limits that the image was opened with.
    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    /// The root directory.
    pub fn root(&self) -> Result<Metadata> {
        let root = self.inode(self.0.superblock.root_inode)?;
        if !root.is_dir() {
            return Err(BackhandError::damaged(Damage::Inode, "the root is not a directory"));
        }
        Ok(root)
    }

    /// The whole input, with whatever surrounds the filesystem.
    pub(crate) fn input(&self) -> &Arc<dyn ReadAt + 'a> {
        &self.0.window.input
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
        self.0.limits.metadata(self.0.window.len)
    }

    pub(crate) fn output_budget(&self) -> Budget {
        self.0.limits.output(self.0.window.len)
    }

    pub(crate) fn inode(&self, reference: u64) -> Result<Metadata> {
        self.read_inode(&mut self.cursor(MetaPosition::default(), "an inode"), reference)
    }

    /// Reads through `cursor`, which saves a look-up in the cache when inodes lie close together.
    ///
    /// The calls from here up to a walk are inlined, since moving the result costs as much as parsing.
    #[inline(always)]
    pub(crate) fn read_inode(&self, cursor: &mut Cursor<'a>, reference: u64) -> Result<Metadata> {
        let superblock = &self.0.superblock;
        let position = MetaPosition::of(superblock.inode_table, reference);
        if position.block >= superblock.dir_table {
            return Err(BackhandError::damaged(
                Damage::Inode,
                "an inode lies outside the inode table",
            ));
        }
        cursor.seek(position);
        let record = self.dialect().read_inode(cursor).map_err(|error| error.at(position.block))?;
        let ids = self.ids()?;
        let (uid, gid) = ids.owner(record.uid_index, record.gid_index)?;
        // A file whose owner is unknown must not become setuid root.
        let permissions = record.permissions & if ids.are_lost { !0o6000 } else { !0 };
        let mtime = record.mtime.unwrap_or(superblock.mod_time);
        Ok(Metadata {
            reference,
            number: record.number,
            links: record.links,
            header: NodeHeader::new(permissions, uid, gid, mtime),
            // Writers from before xattrs left zero here, so Linux ignores it without a table.
            xattr_index: record.xattr_index.filter(|_| superblock.xattr_table != ABSENT),
            extended: record.extended,
            body: record.body,
            trailer: cursor.position(),
        })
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
