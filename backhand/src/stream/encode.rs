//! Writing whole streams, and bare deflate in both directions.
#![allow(unused_variables, unreachable_code, reason = "the bodies depend on Cargo features")]

use std::io::{BufRead, Read, Write};

use crate::error::{BackhandError, Result};
use crate::parallel::Parallelism;
use crate::source::Region;

/// Decodes deflate that has no header.
pub(crate) fn inflate<'r>(input: impl BufRead + 'r) -> Result<Box<dyn Read + 'r>> {
    #[cfg(any(feature = "gzip", feature = "gzip-rust"))]
    return Ok(Box::new(flate2::bufread::DeflateDecoder::new(input)));
    Err(BackhandError::NotCompiledIn("gzip"))
}

/// Writes `content` as deflate without a header, and returns its CRC-32.
pub(crate) fn deflate(
    content: &Region<'_>,
    parallelism: &Parallelism,
    sink: &mut dyn Write,
) -> Result<u32> {
    #[cfg(any(feature = "gzip", feature = "gzip-rust"))]
    return super::deflate::deflate(content, parallelism, sink);
    Err(BackhandError::NotCompiledIn("gzip"))
}

/// What a decoder of xz must be able to do. Those of boot loaders know few checks and have little memory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct XzSettings {
    /// The number of the check in the stream's flags.
    pub check: u8,
    pub dictionary_len: u64,
}

impl XzSettings {
    /// The encoder needs twelve times its dictionary.
    const MAX_DICTIONARY_LEN: u64 = 1 << 20;
    const PRESET: u32 = 6;

    /// Writes one stream, whose dictionary is no longer than stated.
    pub fn encode(self, content: &Region<'_>, sink: &mut dyn Write) -> Result<()> {
        let dictionary_len = self.dictionary_len.min(Self::MAX_DICTIONARY_LEN) as u32;
        let preset = Self::PRESET;
        #[cfg(feature = "xz")]
        {
            use liblzma::stream::{Check, Filters, LzmaOptions, Stream};
            let check = match self.check {
                0 => Check::None,
                4 => Check::Crc64,
                10 => Check::Sha256,
                _ => Check::Crc32,
            };
            let mut options = LzmaOptions::new_preset(preset).map_err(std::io::Error::from)?;
            let mut filters = Filters::new();
            filters.lzma2(options.dict_size(dictionary_len));
            let stream =
                Stream::new_stream_encoder(&filters, check).map_err(std::io::Error::from)?;
            let mut encoder = liblzma::write::XzEncoder::new_stream(sink, stream);
            content.copy_to(&mut encoder)?;
            encoder.finish()?;
            return Ok(());
        }
        #[cfg(all(feature = "xz-rust", not(feature = "xz")))]
        {
            use lzma_rust2::{CheckType, XzOptions, XzWriter};
            let mut options = XzOptions::with_preset(preset);
            options.lzma_options.dict_size = dictionary_len;
            options.check_type = match self.check {
                0 => CheckType::None,
                4 => CheckType::Crc64,
                10 => CheckType::Sha256,
                _ => CheckType::Crc32,
            };
            let mut encoder = XzWriter::new(sink, options)?;
            content.copy_to(&mut encoder)?;
            encoder.finish()?;
            return Ok(());
        }
        let _ = self.check;
        Err(BackhandError::NotCompiledIn("xz"))
    }
}

/// What the header of a zstd frame says.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ZstdSettings {
    pub has_checksum: bool,
    pub states_len: bool,
    pub window_len: u64,
}

impl ZstdSettings {
    /// Whether this build has an encoder.
    pub const CAN_ENCODE: bool = cfg!(feature = "zstd");

    /// Writes one frame, whose window is no longer than stated.
    pub fn encode(self, content: &Region<'_>, sink: &mut dyn Write) -> Result<()> {
        let Self { has_checksum, states_len, window_len } = self;
        #[cfg(feature = "zstd")]
        {
            // With this level and window, the encoder needs about 16 MiB.
            const LEVEL: i32 = 9;
            let mut encoder = zstd::Encoder::new(sink, LEVEL)?;
            encoder.window_log(window_len.clamp(1 << 10, 4 << 20).ilog2())?;
            encoder.include_checksum(has_checksum)?;
            encoder.include_contentsize(states_len)?;
            encoder.set_pledged_src_size(Some(content.len()))?;
            content.copy_to(&mut encoder)?;
            encoder.finish()?;
            return Ok(());
        }
        Err(BackhandError::NotCompiledIn("zstd"))
    }
}
