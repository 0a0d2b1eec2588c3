//! A tree that can be changed and written as an image: its making, settings and output.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use super::FilesystemReader;
use crate::cancel::Cancellation;
use crate::compression::{Compressor, FilesystemCompressor};
use crate::error::Result;
use crate::image::Image;
use crate::kind::Kind;
use crate::model::SuperBlock;
use crate::pack::{self, Layout, ProgressCallback, Settings, Sink, WriteStats};
use crate::parallel::Parallelism;
use crate::source::FileVersion;
use crate::tree::{Loss, NodeId, Tree};

/// Builds a new image, or edits an existing one.
///
/// The bytes that it writes depend only on the entries and the settings. It can write more than
/// once. The default is an empty root, xz, blocks of 128 KiB and a creation time of 0. No setter
/// fails: a bad value is reported when writing.
///
/// ```
/// use backhand::{FilesystemWriter, Image, NodeHeader};
/// use std::io::Cursor;
///
/// let mut writer = FilesystemWriter::default();
/// writer.push_dir("etc", NodeHeader::new(0o755, 0, 0, 0))?;
/// writer.push_file(&b"router\n"[..], "etc/hostname", NodeHeader::new(0o644, 0, 0, 0))?;
/// let mut bytes = Cursor::new(Vec::new());
/// writer.write(&mut bytes)?;
///
/// let mut edit = FilesystemWriter::from_image(&Image::from_reader(bytes)?)?;
/// edit.replace_file("etc/hostname", &b"gateway\n"[..])?;
/// let mut bytes = Cursor::new(Vec::new());
/// edit.write(&mut bytes)?;
/// assert_eq!(Image::from_reader(bytes)?.read("etc/hostname")?, b"gateway\n");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Default)]
pub struct FilesystemWriter<'a> {
    pub(crate) tree: Tree<'a>,
    pub(crate) settings: Settings,
    progress: Option<Box<ProgressCallback<'a>>>,
    stats: WriteStats,
    superblock: Option<SuperBlock>,
    /// What the file that the image came from has become through this writer.
    pub(super) saved: Option<FileVersion>,
}

impl<'a> FilesystemWriter<'a> {
    /// Starts from all that `image` holds, and from its dialect and settings.
    ///
    /// Whatever is not changed is kept: xattrs, hard links, holes, shared data, flags, options and
    /// times. Blocks are copied as stored, unless the compressor, the block size or the kind
    /// changes. Nothing remains of content that is removed or replaced.
    pub fn from_image(image: &Image<'a>) -> Result<Self> {
        Ok(Self { tree: Tree::load(image)?, settings: Settings::of(image)?, ..Self::default() })
    }

    /// The same as [`from_image`](Self::from_image), for the image of `reader`, with whatever has
    /// been changed in the reader's public fields: nodes that were removed, added, renamed or given
    /// another header.
    ///
    /// # Errors
    ///
    /// If such a change makes no tree, as with a node whose directory was removed.
    pub fn from_fs_reader(reader: &FilesystemReader<'a>) -> Result<Self> {
        let mut writer = Self::from_image(reader.image())?;
        super::node_changes::apply(reader, &mut writer.tree)?;
        writer.set_block_size(reader.block_size);
        if reader.mod_time != reader.image().superblock().mod_time {
            writer.set_time(reader.mod_time);
        }
        Ok(writer)
    }

    /// Sets the compressor and its options.
    pub fn set_compressor(&mut self, compressor: FilesystemCompressor) {
        self.settings.compression = Some(compressor.options());
    }

    /// Makes the superblock name this compressor, whatever the blocks use. Some vendors' kernels
    /// expect the number of gzip there and decode LZMA.
    pub fn set_declared_compressor(&mut self, compressor: Compressor) {
        self.settings.declared = Some(compressor);
    }

    /// What the settings risk for an edit, as sentences for the user: another codec or dialect than
    /// the device is known to read, or blocks that have to be stored uncompressed.
    ///
    /// # Errors
    ///
    /// If the settings are invalid, as for [`write`](Self::write).
    pub fn caveats(&self) -> Result<Vec<String>> {
        let original = self.tree.origin.as_ref();
        original.map_or(Ok(Vec::new()), |origin| pack::caveats(&self.settings, &origin.image))
    }

    /// Sets the block size: a power of two from [`MIN_BLOCK_SIZE`](crate::MIN_BLOCK_SIZE) to
    /// [`MAX_BLOCK_SIZE`](crate::MAX_BLOCK_SIZE).
    pub fn set_block_size(&mut self, block_size: u32) {
        self.settings.block_size = Some(block_size);
    }

    /// Sets the dialect. Unless they are set too, compressor and block size become ones that suit
    /// it: asking for [`LE_V4_0`](crate::kind::LE_V4_0) gives an image that Linux mounts.
    pub fn set_kind(&mut self, kind: Kind) {
        self.settings.kind = Some(kind);
    }

    /// Sets the creation time, in seconds since 1970.
    pub fn set_time(&mut self, mod_time: u32) {
        self.settings.time = mod_time;
    }

    /// Sets the creation time to now.
    pub fn set_current_time(&mut self) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.set_time(now.as_secs().try_into().unwrap_or(u32::MAX));
    }

    /// Sets the permission bits of the root directory. The default is `0o755`.
    pub fn set_root_mode(&mut self, mode: u16) {
        self.tree[NodeId::ROOT].header.permissions = mode;
    }

    /// Sets the owner of the root directory.
    pub fn set_root_uid(&mut self, uid: u32) {
        self.tree[NodeId::ROOT].header.uid = uid;
    }

    /// Sets the group of the root directory.
    pub fn set_root_gid(&mut self, gid: u32) {
        self.tree[NodeId::ROOT].header.gid = gid;
    }

    /// Asks that the id table start with no id but root's. That always holds, since the table is
    /// made from the entries when writing. It changes no owner; [`visit_mut`](Self::visit_mut) can.
    pub fn set_only_root_id(&mut self) {}

    /// Pads the image with zeros to a multiple of this many KiB. The default is 4.
    pub fn set_kib_padding(&mut self, kib: u32) {
        self.settings.padding = u64::from(kib) << 10;
    }

    /// Adds no padding. A loop device then loses the last bytes.
    pub fn set_no_padding(&mut self) {
        self.set_kib_padding(0);
    }

    /// Whether to store compressor options. Those of lz4 are always stored, because Linux needs them.
    pub fn set_emit_compression_options(&mut self, emit: bool) {
        self.settings.emit_options = emit;
    }

    /// How content and tables are stored, for reading or changing.
    pub fn layout_mut(&mut self) -> &mut Layout {
        &mut self.settings.layout
    }

    /// Sets the threads that import and write.
    pub fn set_parallelism(&mut self, parallelism: Parallelism) {
        self.settings.parallelism = parallelism;
    }

    /// Bounds the bytes of blocks that wait to be compressed or written. They never take more than
    /// a few blocks for each thread.
    pub fn set_memory_budget(&mut self, bytes: usize) {
        self.settings.memory_budget = bytes;
    }

    /// Sets where content from readers is kept once it passes 16 MiB, in a temporary file without
    /// a name. The default is the system's directory for temporary files.
    pub fn set_spool_directory(&mut self, directory: impl Into<PathBuf>) {
        self.tree.spool.directory = Some(directory.into());
    }

    /// Whether to go on when a file of the host cannot be read or changes, instead of failing. Set it
    /// before importing, and ask for the [`losses`](Self::losses) after writing.
    ///
    /// A file that has grown or was rewritten is stored as it was read, up to its earlier length. An
    /// unreadable file or directory is stored empty, and an entry that has vanished is left out.
    pub fn set_ignore_read_errors(&mut self, ignore: bool) {
        self.tree.losses = ignore.then(|| self.tree.losses.take().unwrap_or_default());
    }

    /// What [ignoring read errors](Self::set_ignore_read_errors) has cost, by the paths on the host.
    pub fn losses(&self) -> Vec<Loss> {
        self.tree.losses.as_ref().map(|losses| losses.all()).unwrap_or_default()
    }

    /// Lets `cancellation` end an import or a write. An edit starts with that of its image.
    pub fn set_cancellation(&mut self, cancellation: &Cancellation) {
        self.tree.cancellation = cancellation.clone();
    }

    /// Calls `callback` often while writing, on the calling thread.
    pub fn on_progress(&mut self, callback: impl FnMut(&WriteStats) + Send + 'a) {
        self.progress = Some(Box::new(callback));
    }

    /// What the latest write did.
    pub fn stats(&self) -> WriteStats {
        self.stats
    }

    /// The superblock of the latest write, also of one that went through a [`Firmware`](crate::Firmware).
    pub fn written_superblock(&self) -> Option<SuperBlock> {
        self.superblock
    }

    /// Writes the image at the start of `out`. Returns its superblock, and its length with padding.
    pub fn write<W: Write + Seek>(&mut self, out: W) -> Result<(SuperBlock, u64)> {
        self.write_with_offset(out, 0)
    }

    /// Writes the image at `offset`, and leaves `out` at its end. The length does not count `offset`.
    pub fn write_with_offset<W: Write + Seek>(
        &mut self,
        mut out: W,
        offset: u64,
    ) -> Result<(SuperBlock, u64)> {
        self.pack(Sink::Seekable(&mut out, offset))
    }

    /// Writes to a sink that cannot seek, with the superblock at the end as `mksquashfs -stream`
    /// has it. This library reads that form; Linux does not.
    pub fn write_streamed<W: Write>(&mut self, mut out: W) -> Result<(SuperBlock, u64)> {
        self.pack(Sink::Stream(&mut out))
    }

    fn pack(&mut self, sink: Sink<'_>) -> Result<(SuperBlock, u64)> {
        let mut report =
            |stats: &WriteStats| self.progress.iter_mut().for_each(|callback| callback(stats));
        let packed = pack::pack(&self.tree, &self.settings, sink, &mut report)?;
        self.stats = packed.stats;
        self.superblock = Some(packed.superblock);
        Ok((packed.superblock, packed.len))
    }
}

impl std::fmt::Debug for FilesystemWriter<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FilesystemWriter").field("settings", &self.settings).finish_non_exhaustive()
    }
}
