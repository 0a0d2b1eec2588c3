//! What the settings come to, given the dialect and the original image.

use super::settings::BlockSettings;
use super::{Layout, WriteSettings};
use crate::codec::{BlockRole, Encoder};
use crate::compression::{CompressionOptions, Compressor, Gzip, Zstd, is_xz_dictionary};
use crate::error::{BackhandError, Result};
use crate::format::options;
use crate::image::Image;
use crate::kind::{Kind, LE_V4_0};
use crate::model::{MAX_BLOCK_SIZE, METADATA_SIZE, MIN_BLOCK_SIZE, flag};
use crate::parallel::Parallelism;

/// The format gives these no meaning, so a vendor may have.
const UNASSIGNED_FLAGS: u16 = 0xf000;

/// Everything about an image to be written, settled and checked.
pub(super) struct WritePlan {
    pub kind: Kind,
    pub encoder: Encoder,
    /// For metadata, where an edit hurries that.
    hurried_encoder: Option<Encoder>,
    pub compression: CompressionOptions,
    /// Whether blocks can be made anew without loss, and whether all are to be searched for.
    pub can_search: bool,
    pub is_smallest: bool,
    /// The compressor that the superblock names, which a vendor's image may not be using.
    pub declared: Compressor,
    pub option_bytes: Option<Vec<u8>>,
    pub block_size: u32,
    pub layout: Layout,
    /// Flags of the original image that no setting stands for.
    pub kept_flags: u16,
    /// Whether the blocks of the original image suit the new one, and whether they are copied for that.
    pub suits_old_blocks: bool,
    pub copies_blocks: bool,
    pub spooled_under: Option<BlockSettings>,
    pub time: u32,
    pub padding: u64,
    pub parallelism: Parallelism,
    pub memory_budget: usize,
}

impl WritePlan {
    pub fn new(settings: &WriteSettings, original: Option<&Image<'_>>) -> Result<Self> {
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
        let suits_old_blocks =
            keeps_codec && original.is_some_and(|image| image.block_size() == block_size);

        let inherited = old_options.filter(|it| keeps_codec || suits(&kind, it.compressor()));
        let mut compression = settings.compression.or(inherited).unwrap_or_else(|| {
            let choices = [Compressor::Xz, Compressor::Gzip, Compressor::Lzma];
            let first = choices.into_iter().find(|it| suits(&kind, *it));
            CompressionOptions::default_for(first.unwrap_or_default())
        });
        if !suits_old_blocks && settings.compression.is_none() {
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
            .filter(|_| !suits_old_blocks)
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
        let encoder = Encoder::new(&kind, compression, block_size, lzma_style)?
            .aligning_to_filters(!keeps_codec);
        let can_search =
            kind.codec.is_none() && compression.compressor().can_write() && !encoder.stores_plain();
        let is_smallest = settings.is_smallest && can_search;
        let copies_blocks = suits_old_blocks && !is_smallest && !settings.recompresses;
        let hurries = copies_blocks && original.is_some_and(has_slow_tables);
        let hurried = hurried(compression).filter(|_| hurries);
        Ok(Self {
            encoder,
            hurried_encoder: hurried
                .map(|it| Encoder::new(&kind, it, block_size, None))
                .transpose()?,
            can_search,
            is_smallest,
            copies_blocks,
            spooled_under: settings.spooled_under.clone(),
            compression,
            declared: settings.declared.or(old_declared).unwrap_or(compression.compressor()),
            kept_flags: model
                .map_or(0, |image| image.superblock().flags & (flag::NO_XATTRS | UNASSIGNED_FLAGS)),
            time: settings.time,
            padding: settings.padding,
            parallelism: settings.parallelism.clone(),
            memory_budget: settings.memory_budget,
            kind,
            option_bytes,
            block_size,
            layout,
            suits_old_blocks,
        })
    }

    pub fn compressor(&self) -> Compressor {
        self.compression.compressor()
    }

    /// Returns `None` if the block is best stored plain.
    pub fn encode(&self, plain: &[u8], role: BlockRole) -> Result<Option<Vec<u8>>> {
        match &self.hurried_encoder {
            Some(hurried) if role == BlockRole::Metadata => hurried.encode(plain, role),
            _ if self.is_smallest => self.encoder.encode_smallest(plain, role),
            _ => self.encoder.encode(plain, role),
        }
    }

    /// How much of the end of a new file goes into a fragment block.
    pub fn tail_len(&self, size: u64) -> u32 {
        let block_size = u64::from(self.block_size);
        let has_tail = self.layout.fragments && (size < block_size || self.layout.tail_ends);
        if has_tail { (size % block_size) as u32 } else { 0 }
    }

    /// How many tasks of this length may wait.
    pub fn backlog(&self, task_len: u32, threads: usize) -> usize {
        (4 * threads + 2).min(self.memory_budget / (2 * task_len as usize))
    }

    pub fn block_settings(&self) -> BlockSettings {
        let Self { compression, block_size, layout, is_smallest, .. } = *self;
        BlockSettings { kind: self.kind.clone(), compression, block_size, layout, is_smallest }
    }

    /// Whether the data blocks of another image are such as this plan would make. Vendors' LZMA varies in
    /// too many ways to tell.
    pub fn takes_blocks_of(&self, image: &Image<'_>) -> Result<bool> {
        Ok(image.block_size() == self.block_size
            && self.compressor() != Compressor::Lzma
            && Kind { dialect: self.kind.dialect, ..image.kind() } == self.kind
            && Layout::of(image.superblock()).compress_data == self.layout.compress_data
            && image.compression_options()? == self.compression)
    }

    pub fn require_streamable(&self) -> Result<()> {
        if self.kind.dialect.superblock_len() != LE_V4_0.superblock_len() {
            return Err(BackhandError::Unsupported("only version 4 can be streamed".into()));
        }
        Ok(())
    }
}

/// The options that `settings` come to.
pub(crate) fn compression_of(
    settings: &WriteSettings,
    original: Option<&Image<'_>>,
) -> Result<CompressionOptions> {
    Ok(WritePlan::new(settings, original)?.compression)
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

/// Whether `image` needs no conversion to be of `kind`. Asking for the standard kind means asking for
/// an image that Linux mounts, which rules out some codecs and options too.
fn is_of_kind(image: &Image<'_>, kind: &Kind) -> bool {
    let is_mountable = || {
        let compressor = image.compressor();
        let bytes = image.compression_option_bytes().ok().flatten();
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
    settings: &WriteSettings,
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

/// Whether compressing the tables would be most of an edit's time: either they are so small a part of
/// the image that their size hardly matters, or they would take seconds.
fn has_slow_tables(image: &Image<'_>) -> bool {
    let it = image.superblock();
    (64 << 10..it.bytes_used / 32).contains(&it.bytes_used.saturating_sub(it.inode_table))
        || it.inode_count >= 100_000
}

/// Levels that make metadata in a fifth of the time, 1% larger with gzip and 4% with zstd.
fn hurried(options: CompressionOptions) -> Option<CompressionOptions> {
    match options {
        CompressionOptions::Gzip(it @ Gzip { compression_level: 6.., .. }) => {
            Some(CompressionOptions::Gzip(Gzip { compression_level: 5, ..it }))
        }
        CompressionOptions::Zstd(Zstd { compression_level: 9.. }) => {
            Some(CompressionOptions::Zstd(Zstd { compression_level: 8 }))
        }
        _ => None,
    }
}
