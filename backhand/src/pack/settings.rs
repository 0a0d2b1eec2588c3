//! What the caller asked for, and what that comes to beside the dialect and the original image.

use crate::codec::Encoder;
use crate::compression::{CompressionOptions, Compressor, is_xz_dictionary};
use crate::error::{BackhandError, Result};
use crate::format::options;
use crate::image::Image;
use crate::kind::{Kind, LE_V4_0};
use crate::model::{MAX_BLOCK_SIZE, METADATA_SIZE, MIN_BLOCK_SIZE, SuperBlock, flag};
use crate::parallel::Parallelism;

/// How new content and the tables are stored. An edit starts from the flags of its image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// Pack files that are shorter than a block together. On by default.
    pub fragments: bool,
    /// Pack the ends of longer files with them. Off by default.
    pub tail_ends: bool,
    /// Store equal content once. On by default.
    pub deduplicate: bool,
    /// Store blocks of zeros as holes. On by default.
    pub sparse: bool,
    /// Write the table that NFS needs. On by default.
    pub export_table: bool,
    /// Store xattrs. On by default; turning it off drops them.
    pub xattrs: bool,
    /// Compress inodes and directories. On by default, like the four below.
    pub compress_inodes: bool,
    /// Compress the id table, unless inodes are not compressed.
    pub compress_ids: bool,
    /// Compress data blocks.
    pub compress_data: bool,
    /// Compress fragment blocks and their table.
    pub compress_fragments: bool,
    /// Compress xattrs.
    pub compress_xattrs: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self::from_flags(flag::DEDUPLICATED | flag::EXPORTABLE)
    }
}

impl Layout {
    /// What the flags of an image say about how it was made.
    pub fn of(superblock: &SuperBlock) -> Self {
        let export_table = superblock.export_table != crate::model::ABSENT;
        Self { export_table, ..Self::from_flags(superblock.flags) }
    }

    fn from_flags(flags: u16) -> Self {
        let has = |flag| flags & flag != 0;
        Self {
            fragments: !has(flag::NO_FRAGMENTS),
            tail_ends: has(flag::TAIL_ENDS),
            deduplicate: has(flag::DEDUPLICATED),
            sparse: true,
            export_table: has(flag::EXPORTABLE),
            xattrs: true,
            compress_inodes: !has(flag::PLAIN_INODES),
            compress_ids: !has(flag::PLAIN_IDS),
            compress_data: !has(flag::PLAIN_DATA),
            compress_fragments: !has(flag::PLAIN_FRAGMENTS),
            compress_xattrs: !has(flag::PLAIN_XATTRS),
        }
    }

    pub(super) fn flags(&self) -> u16 {
        let flags = [
            (!self.fragments, flag::NO_FRAGMENTS),
            (self.tail_ends, flag::TAIL_ENDS),
            (self.deduplicate, flag::DEDUPLICATED),
            (self.export_table, flag::EXPORTABLE),
            (!self.xattrs, flag::NO_XATTRS),
            (!self.compress_inodes, flag::PLAIN_INODES),
            (!self.compress_ids, flag::PLAIN_IDS),
            (!self.compress_data, flag::PLAIN_DATA),
            (!self.compress_fragments, flag::PLAIN_FRAGMENTS),
            (!self.compress_xattrs, flag::PLAIN_XATTRS),
        ];
        flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum()
    }
}

/// A setting that is `None` is taken from the original image, or is the dialect's default.
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub kind: Option<Kind>,
    pub compression: Option<CompressionOptions>,
    pub declared: Option<Compressor>,
    pub block_size: Option<u32>,
    pub layout: Layout,
    pub time: u32,
    pub padding: u64,
    pub emit_options: bool,
    pub parallelism: Parallelism,
    pub memory_budget: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kind: None,
            compression: None,
            declared: None,
            block_size: None,
            layout: Layout::default(),
            time: 0,
            padding: 4096,
            emit_options: true,
            parallelism: Parallelism::default(),
            memory_budget: 256 << 20,
        }
    }
}

impl Settings {
    pub fn of(image: &Image<'_>) -> Result<Self> {
        let superblock = image.superblock();
        let has_time = !image.dialect().size_in_time;
        let time = if has_time { superblock.mod_time } else { image.root()?.header.mtime };
        Ok(Self { layout: Layout::of(superblock), time, ..Self::default() })
    }
}

/// Everything about an image to be written, settled and checked.
pub(super) struct Recipe {
    pub kind: Kind,
    pub encoder: Encoder,
    pub compressor: Compressor,
    /// The compressor that the superblock names, which a vendor's image may not be using.
    pub declared: Compressor,
    pub option_bytes: Option<Vec<u8>>,
    pub block_size: u32,
    pub layout: Layout,
    /// Flags of the original image that no setting stands for.
    pub kept_flags: u16,
    /// Whether the blocks of the original image can be copied as they are.
    pub reuses_blocks: bool,
    pub time: u32,
    pub padding: u64,
    pub parallelism: Parallelism,
    pub memory_budget: usize,
}

impl Recipe {
    pub fn new(settings: &Settings, original: Option<&Image<'_>>) -> Result<Self> {
        // The original, unless it is being converted to another dialect.
        let model = original
            .filter(|image| settings.kind.as_ref().is_none_or(|kind| is_of_kind(image, kind)));
        let mut kind = model.map(Image::kind).or(settings.kind.clone()).unwrap_or_default();
        if settings.declared.is_some() && !kind.dialect.has_compressor_field() {
            return Err(BackhandError::invalid(format!("the kind {kind} declares no compressor")));
        }
        if !kind.dialect.is_writable() {
            return Err(BackhandError::Unsupported(
                "SquashFS version 1 is read-only: convert the image, with the kind le_v4_0".into(),
            ));
        }
        let block_size = choose_block_size(settings, &kind, original, model.is_some())?;
        let old_options = original.map(Image::compression_options).transpose()?;
        let keeps_codec =
            model.is_some() && settings.compression.is_none_or(|it| Some(it) == old_options);
        let reuses_blocks =
            keeps_codec && original.is_some_and(|image| image.block_size() == block_size);

        let inherited = old_options.filter(|it| keeps_codec || suits(&kind, it.compressor()));
        let mut compression = settings.compression.or(inherited).unwrap_or_else(|| {
            let choices = [Compressor::Xz, Compressor::Gzip, Compressor::Lzma];
            let first = choices.into_iter().find(|it| suits(&kind, *it));
            CompressionOptions::default_for(first.unwrap_or_default())
        });
        if !reuses_blocks && settings.compression.is_none() {
            fit_dictionary(&mut compression, original.map_or(0, Image::block_size), block_size);
        }
        if !keeps_codec {
            if settings.kind.is_none() && compression.compressor() != Compressor::Lzma {
                kind.dialect.framing = None;
            }
            check_compression(&compression, &kind, block_size)?;
        }

        let same_codec = model.filter(|_| keeps_codec);
        let dialect = kind.dialect;
        let old_bytes = same_codec.map(Image::readable_option_bytes).transpose()?.flatten();
        // The options of xz and LZMA give a dictionary size, which goes with the block size.
        let dictionary = compression
            .lzma_mut()
            .filter(|_| !reuses_blocks)
            .map(|tuning| tuning.dictionary_size.unwrap_or(block_size.max(METADATA_SIZE as u32)));
        let resized = old_bytes.as_ref().zip(dictionary).and_then(|(bytes, size)| {
            options::with_openwrt_dictionary(bytes, dialect.endian, size)
        });
        let is_lz4 = compression.compressor() == Compressor::Lz4;
        let option_bytes = match same_codec {
            // Linux does not mount lz4 without its options.
            _ if !settings.emit_options && !is_lz4 => None,
            Some(_) if dictionary.is_none() && (old_bytes.is_some() || !is_lz4) => old_bytes,
            _ if resized.is_some() => resized,
            _ if dialect.has_compressor_field() => {
                options::write(&compression, block_size, dialect.endian)?
            }
            _ => None,
        };
        let lzma_style = same_codec.map(Image::lzma_style).transpose()?.flatten();
        let old_declared = same_codec.map(|image| image.superblock().compressor);
        let mut layout = settings.layout;
        layout.sparse &= dialect.has_holes();
        layout.export_table &= dialect.has_export_table();
        Ok(Self {
            encoder: Encoder::new(&kind, compression, block_size, lzma_style)?
                .aligning_to_filters(!keeps_codec)
                .hurrying_metadata(
                    reuses_blocks && original.is_some_and(has_slow_but_small_tables),
                ),
            compressor: compression.compressor(),
            declared: settings.declared.or(old_declared).unwrap_or(compression.compressor()),
            kept_flags: model
                .map_or(0, |image| image.superblock().flags & (flag::NO_XATTRS | 0xf000)),
            time: settings.time,
            padding: settings.padding,
            parallelism: settings.parallelism.clone(),
            memory_budget: settings.memory_budget,
            kind,
            option_bytes,
            block_size,
            layout,
            reuses_blocks,
        })
    }

    pub fn require_streamable(&self) -> Result<()> {
        if self.kind.dialect.superblock_len() != LE_V4_0.superblock_len() {
            return Err(BackhandError::Unsupported("only version 4 can be streamed".into()));
        }
        Ok(())
    }
}

/// A dictionary as large as the block grows and shrinks with it. A smaller one was chosen to spare
/// the device's memory, and stays.
fn fit_dictionary(options: &mut CompressionOptions, old_block_size: u32, block_size: u32) {
    let is_xz = options.compressor() == Compressor::Xz;
    if let Some(tuning) = options.lzma_mut() {
        let is_chosen = |size: &u32| is_xz && *size < old_block_size.min(block_size);
        tuning.dictionary_size = tuning.dictionary_size.filter(is_chosen);
    }
}

/// Asking for the standard kind means asking for an image that Linux mounts.
fn is_of_kind(image: &Image<'_>, kind: &Kind) -> bool {
    let is_mountable = || {
        let (compressor, bytes) =
            (image.compressor(), image.compression_option_bytes().ok().flatten());
        let dictionary =
            bytes.as_ref().and_then(|it| it.first_chunk()).map(|it| u32::from_le_bytes(*it));
        compressor == image.superblock().compressor
            && compressor != Compressor::Lzma
            && (compressor != Compressor::Xz || dictionary.is_none_or(is_xz_dictionary))
    };
    image.kind() == *kind && (*kind != Kind::of(LE_V4_0) || is_mountable())
}

/// Whether `compressor` is a natural choice for `kind`.
fn suits(kind: &Kind, compressor: Compressor) -> bool {
    match compressor {
        Compressor::Lzma => kind.dialect.framing.is_some(),
        Compressor::Gzip => kind.dialect.framing.is_none(),
        _ => kind.dialect.framing.is_none() && kind.dialect.has_compressor_field(),
    }
}

fn check_compression(options: &CompressionOptions, kind: &Kind, block_size: u32) -> Result<()> {
    let compressor = options.compressor();
    if compressor != Compressor::Lzma && !suits(kind, compressor) {
        return Err(BackhandError::invalid(format!(
            "the kind {kind} cannot be compressed with {compressor}"
        )));
    }
    match options {
        CompressionOptions::Xz(xz) if xz.lzma.dictionary_size > Some(block_size.max(8192)) => {
            Err(BackhandError::invalid("the xz dictionary must not be larger than the block size"))
        }
        _ => Ok(()),
    }
}

fn choose_block_size(
    settings: &Settings,
    kind: &Kind,
    original: Option<&Image<'_>>,
    keeps_kind: bool,
) -> Result<u32> {
    let largest = kind.dialect.max_block_size().min(MAX_BLOCK_SIZE);
    let is_valid = |size: &u32| size.is_power_of_two() && (MIN_BLOCK_SIZE..=largest).contains(size);
    let inherited = original.map(Image::block_size).filter(|size| keeps_kind || is_valid(size));
    match settings.block_size {
        Some(size) if is_valid(&size) || Some(size) == inherited => Ok(size),
        Some(size) => Err(BackhandError::invalid(format!(
            "invalid block size {size}: it must be a power of two from {MIN_BLOCK_SIZE} to {largest}"
        ))),
        None => Ok(inherited.unwrap_or(kind.dialect.default_block_size())),
    }
}

/// Whether compressing the tables would be most of an edit's time, and they are so small a part of
/// the image that their size hardly matters.
fn has_slow_but_small_tables(image: &Image<'_>) -> bool {
    let it = image.superblock();
    (64 << 10..it.bytes_used / 32).contains(&it.bytes_used.saturating_sub(it.inode_table))
}
