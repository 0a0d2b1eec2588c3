//! Compresses blocks with the settings of one image.

use std::sync::Arc;

use super::{BlockRole, LzmaStyle, gzip, lz4, lzo, xz, zstd};
use crate::compression::{CompressionOptions, Lzma, Xz, Zstd};
use crate::error::Result;
use crate::kind::{Codec, Kind, LzmaProperties};
use crate::model::METADATA_SIZE;

pub(crate) struct Encoder {
    options: CompressionOptions,
    block_size: u32,
    lzma_style: Option<LzmaStyle>,
    /// The caller's codec, which replaces all built-in ones.
    custom: Option<Arc<dyn Codec>>,
    aligns_to_filters: bool,
    max_zstd_metadata_level: i32,
}

impl Encoder {
    /// `lzma_style` is that of the image being edited; without it, the kind's usual one is used.
    pub fn new(
        kind: &Kind,
        options: CompressionOptions,
        block_size: u32,
        mut lzma_style: Option<LzmaStyle>,
    ) -> Result<Self> {
        if kind.codec.is_none() {
            // A codec that only reads is refused later, since the image may need no new block.
            if !options.compressor().can_read() {
                return Err(options.compressor().not_compiled_in());
            }
            if let (CompressionOptions::Lzma(tuning), None) = (&options, &lzma_style) {
                lzma_style = Some(LzmaStyle::fresh(&kind.dialect, tuning, block_size)?);
            }
        }
        tracing::debug!(%kind, ?options, block_size, "chose an encoder");
        Ok(Self {
            options,
            block_size,
            lzma_style,
            custom: kind.codec.clone(),
            aligns_to_filters: false,
            max_zstd_metadata_level: i32::MAX,
        })
    }

    /// Lets each xz branch filter have the properties that suit it, unless others were chosen. An
    /// edit does not, since it keeps to what the device is known to decode.
    pub fn aligning_to_filters(self, allowed: bool) -> Self {
        let is_usual =
            |it: &Lzma| LzmaProperties::new(it.lc, it.lp, it.pb) == Some(LzmaProperties::USUAL);
        let is_untuned = matches!(&self.options, CompressionOptions::Xz(xz) if is_usual(&xz.lzma));
        Self { aligns_to_filters: allowed && is_untuned, ..self }
    }

    /// Lets zstd make metadata about 4% larger, in a sixth of the time.
    pub fn hurrying_metadata(self, allowed: bool) -> Self {
        Self { max_zstd_metadata_level: if allowed { 8 } else { i32::MAX }, ..self }
    }

    /// Whether every new block is stored uncompressed, because the image's LZMA cannot be imitated.
    pub fn stores_plain(&self) -> bool {
        self.lzma_style.as_ref().is_some_and(|style| !style.can_be_imitated)
    }

    /// Returns `None` if the block is best stored plain.
    pub fn encode(&self, plain: &[u8], role: BlockRole) -> Result<Option<Vec<u8>>> {
        let stored = match (&self.custom, &self.options) {
            (Some(custom), _) => Some(custom.encode(plain)?),
            (_, options) if !options.compressor().can_write() => {
                return Err(options.compressor().not_compiled_in());
            }
            (_, CompressionOptions::Gzip(options)) => gzip::encode(plain, options)?,
            (_, CompressionOptions::Lzo(options)) => lzo::encode(plain, options)?,
            (_, CompressionOptions::Lz4(options)) => lz4::encode(plain, options)?,
            (_, CompressionOptions::Zstd(options)) if role == BlockRole::Metadata => {
                let compression_level = options.compression_level.min(self.max_zstd_metadata_level);
                zstd::encode(plain, &Zstd { compression_level })?
            }
            (_, CompressionOptions::Zstd(options)) => zstd::encode(plain, options)?,
            (_, CompressionOptions::Xz(options)) => {
                xz::encode(plain, &self.xz_for(options, role), self.aligns_to_filters)?
            }
            (_, CompressionOptions::Lzma(effort)) => match &self.lzma_style {
                Some(style) => style.encode(plain, role, effort)?,
                None => None,
            },
        };
        // Linux and unsquashfs refuse a block that has grown, and a length of zero means a hole.
        Ok(stored.filter(|stored| (1..plain.len()).contains(&stored.len())))
    }

    /// Linux allocates one dictionary when it mounts, and refuses a stream that declares a larger
    /// one. Without options that is the block size, but at least 8 KiB.
    fn xz_for(&self, options: &Xz, role: BlockRole) -> Xz {
        let smallest = METADATA_SIZE as u32;
        let (filters, dictionary) = match role {
            BlockRole::Metadata => (0, smallest),
            BlockRole::Data => {
                let largest = self.block_size.max(smallest);
                (options.filters, options.lzma.dictionary_size.unwrap_or(largest).min(largest))
            }
        };
        Xz { filters, lzma: Lzma { dictionary_size: Some(dictionary), ..options.lzma } }
    }
}
