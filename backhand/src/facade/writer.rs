//! A tree that can be changed and written as an image: its making and its settings.

use std::path::PathBuf;

use super::FilesystemReader;
use crate::cancel::Cancellation;
use crate::compression::{Compressor, FilesystemCompressor};
use crate::draft::Draft;
use crate::error::Result;
use crate::image::Image;
use crate::kind::Kind;
use crate::model::SuperBlock;
use crate::pack::{Layout, ReusableImage, WriteStats};
use crate::parallel::Parallelism;
use crate::tree::{Loss, NodeId};

/// The entries and the settings of an image that is being built or edited.
///
/// It is the other face of [`Editor`](crate::Editor), under the names that the crates.io `backhand`
/// uses: each new entry gets an explicit header, nothing is listed, and it writes a bare image.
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
    pub(crate) draft: Draft<'a>,
}

impl<'a> FilesystemWriter<'a> {
    /// Starts from all that `image` holds, and from its dialect and settings.
    ///
    /// Whatever is not changed is kept: xattrs, hard links, holes, shared data, flags, options and
    /// times. Blocks are copied as stored, unless the compressor, the block size or the kind
    /// changes. Nothing remains of content that is removed or replaced.
    ///
    /// # Errors
    ///
    /// If its entries cannot be read, or pass its [limits](crate::Limits).
    pub fn from_image(image: &Image<'a>) -> Result<Self> {
        Ok(Self { draft: Draft::of(image)? })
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
        super::node_changes::apply(reader, &mut writer.draft.tree)?;
        writer.set_block_size(reader.block_size);
        if reader.mod_time != reader.image().superblock().mod_time {
            writer.set_time(reader.mod_time);
        }
        Ok(writer)
    }

    /// Sets the compressor and its options.
    pub fn set_compressor(&mut self, compressor: FilesystemCompressor) {
        self.draft.settings.compression = Some(compressor.options());
    }

    /// Makes the superblock name this compressor, whatever the blocks use. Some vendors' kernels
    /// expect the number of gzip there and decode LZMA.
    pub fn set_declared_compressor(&mut self, compressor: Compressor) {
        self.draft.settings.declared = Some(compressor);
    }

    /// What the settings risk for an edit, as sentences for the user: another codec or dialect than
    /// the device is known to read, or blocks that have to be stored uncompressed.
    ///
    /// # Errors
    ///
    /// If the settings are invalid, as for [`write`](Self::write).
    pub fn caveats(&self) -> Result<Vec<String>> {
        self.draft.caveats()
    }

    /// Sets the block size: a power of two from [`MIN_BLOCK_SIZE`](crate::MIN_BLOCK_SIZE) to
    /// [`MAX_BLOCK_SIZE`](crate::MAX_BLOCK_SIZE).
    pub fn set_block_size(&mut self, block_size: u32) {
        self.draft.settings.block_size = Some(block_size);
    }

    /// Sets the dialect. Unless they are set too, compressor and block size become ones that suit
    /// it: asking for [`LE_V4_0`](crate::kind::LE_V4_0) gives an image that Linux mounts.
    pub fn set_kind(&mut self, kind: Kind) {
        self.draft.settings.kind = Some(kind);
    }

    /// Sets the creation time, in seconds since 1970.
    pub fn set_time(&mut self, mod_time: u32) {
        self.draft.settings.time = mod_time;
    }

    /// Sets the creation time to now. A browser has no clock, and there it does nothing.
    pub fn set_current_time(&mut self) {
        if let Some(now) = crate::host::seconds_now() {
            self.set_time(now.try_into().unwrap_or(u32::MAX));
        }
    }

    /// Sets the permission bits of the root directory. The default is `0o755`.
    pub fn set_root_mode(&mut self, mode: u16) {
        self.draft.tree[NodeId::ROOT].header.permissions = mode;
    }

    /// Sets the owner of the root directory.
    pub fn set_root_uid(&mut self, uid: u32) {
        self.draft.tree[NodeId::ROOT].header.uid = uid;
    }

    /// Sets the group of the root directory.
    pub fn set_root_gid(&mut self, gid: u32) {
        self.draft.tree[NodeId::ROOT].header.gid = gid;
    }

    /// Asks that the id table start with no id but root's. That always holds, since the table is
    /// made from the entries when writing. It changes no owner; [`visit_mut`](Self::visit_mut) can.
    pub fn set_only_root_id(&mut self) {}

    /// Pads the image with zeros to a multiple of this many KiB. The default is 4.
    pub fn set_kib_padding(&mut self, kib: u32) {
        self.draft.settings.padding = u64::from(kib) << 10;
    }

    /// Adds no padding. A loop device then loses the last bytes.
    pub fn set_no_padding(&mut self) {
        self.set_kib_padding(0);
    }

    /// Whether to store compressor options. Those of lz4 are always stored, because Linux needs them.
    pub fn set_emit_compression_options(&mut self, emit: bool) {
        self.draft.settings.emit_options = emit;
    }

    /// How content and tables are stored, for reading or changing.
    pub fn layout_mut(&mut self) -> &mut Layout {
        &mut self.draft.settings.layout
    }

    /// Whether to spend about six times as long for an image that is a few percent smaller. Similar files
    /// share fragment blocks, unless any has a priority, and each block gets the best of several
    /// tunings. Whatever reads the usual image reads this one. An edit then compresses everything anew.
    pub fn set_smallest(&mut self, smallest: bool) {
        self.draft.settings.is_smallest = smallest;
    }

    /// Copies each block of `image` that has the content of a new one, instead of compressing that.
    ///
    /// If this version made `image` with the same settings, the result has the same bytes as without it.
    /// Damaged blocks are passed over, and so is an image of other settings:
    /// [`WriteStats::reuse_refused`] then says why. It may be the file that the result will replace.
    pub fn set_reusable_image(&mut self, image: &Image<'a>) {
        self.draft.reusable = Some(ReusableImage::new(image.clone(), false));
    }

    /// Sets the threads that import and write.
    pub fn set_parallelism(&mut self, parallelism: Parallelism) {
        self.draft.settings.parallelism = parallelism;
    }

    /// Bounds the bytes of blocks that wait to be compressed or written. They never take more than
    /// a few blocks for each thread.
    pub fn set_memory_budget(&mut self, bytes: usize) {
        self.draft.settings.memory_budget = bytes;
    }

    /// Sets where content from readers is kept once it passes 16 MiB, in a temporary file without
    /// a name. The default is the system's directory for temporary files.
    pub fn set_spool_directory(&mut self, directory: impl Into<PathBuf>) {
        self.draft.tree.spool.directory = Some(directory.into());
    }

    /// Whether to go on when a file of the host cannot be read or changes, instead of failing. Set it
    /// before importing, and ask for the [`losses`](Self::losses) after writing.
    ///
    /// A file that has grown or was rewritten is stored as it was read, up to its earlier length. An
    /// unreadable file or directory is stored empty, and an entry that has vanished is left out.
    pub fn set_ignore_read_errors(&mut self, ignore: bool) {
        self.draft.tree.losses = ignore.then(|| self.draft.tree.losses.take().unwrap_or_default());
    }

    /// What [ignoring read errors](Self::set_ignore_read_errors) has cost, by the paths on the host.
    pub fn losses(&self) -> Vec<Loss> {
        self.draft.tree.losses.as_ref().map(|losses| losses.all()).unwrap_or_default()
    }

    /// Lets `cancellation` end an import or a write. An edit starts with that of its image.
    pub fn set_cancellation(&mut self, cancellation: &Cancellation) {
        self.draft.tree.cancellation = cancellation.clone();
    }

    /// Calls `callback` often while writing, on the calling thread.
    pub fn on_progress(&mut self, callback: impl FnMut(&WriteStats) + Send + 'a) {
        self.draft.progress = Some(Box::new(callback));
    }

    /// What the latest write did.
    pub fn stats(&self) -> WriteStats {
        self.draft.stats
    }

    /// The superblock of the latest write, also of one that went through a [`Firmware`](crate::Firmware).
    pub fn written_superblock(&self) -> Option<SuperBlock> {
        self.draft.superblock
    }
}

impl std::fmt::Debug for FilesystemWriter<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FilesystemWriter")
            .field("settings", &self.draft.settings)
            .finish_non_exhaustive()
    }
}
