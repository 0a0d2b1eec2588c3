//! Compresses blocks with the settings of one image.

use std::sync::Arc;

use super::{BlockRole, LzmaStyle, gzip, lz4, lzo, xz, zstd};
use crate::compression::{CompressionOptions, Lz4, Lzma, Xz, Zstd};
use crate::error::Result;
use crate::kind::{Codec, Kind, LzmaProperties};
use crate::model::METADATA_SIZE;

const TOP_ZSTD_LEVEL: i32 = 22;

pub(crate) struct Encoder {
    options: CompressionOptions,
    block_size: u32,
    lzma_style: Option<LzmaStyle>,
    /// The caller's codec, which replaces all built-in ones.
    custom: Option<Arc<dyn Codec>>,
    aligns_to_filters: bool,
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

    /// As [`encode`](Self::encode), and never larger, at up to ten times the cost. It asks no more of
    /// a reader: filters, dictionary, window and a vendor's LZMA properties stay as they are set.
    pub fn encode_smallest(&self, plain: &[u8], role: BlockRole) -> Result<Option<Vec<u8>>> {
        let usual = self.encode(plain, role)?;
        let searched = match (&self.custom, &self.options) {
            (Some(_), _) => None,
            (_, CompressionOptions::Gzip(options)) => gzip::encode_smallest(plain, options)?,
            (_, CompressionOptions::Lzo(options)) => lzo::encode_smallest(plain, options)?,
            (_, CompressionOptions::Lz4(Lz4 { high_compression: true })) => None,
            (_, CompressionOptions::Lz4(_)) => lz4::encode(plain, &Lz4 { high_compression: true })?,
            // At any level, the window is no larger than the block.
            (_, CompressionOptions::Zstd(_)) => {
                zstd::encode(plain, &Zstd { compression_level: TOP_ZSTD_LEVEL })?
            }
            (_, CompressionOptions::Xz(options)) => {
                xz::encode_smallest(plain, &self.xz_for(options, role))?
            }
            (_, CompressionOptions::Lzma(_)) => match &self.lzma_style {
                Some(style) => style.encode_smallest(plain, role)?,
                None => None,
            },
        };
        let to_beat = usual.as_ref().map_or(plain.len(), Vec::len);
        Ok(searched.filter(|stored| (1..to_beat).contains(&stored.len())).or(usual))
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

#[cfg(test)]
mod tests;
