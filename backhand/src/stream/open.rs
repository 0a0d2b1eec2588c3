//! Recognising a compressed stream, and choosing its decoder.

use std::io::{BufRead, BufReader, Cursor, Read};

use crate::error::{BackhandError, Result};

const BUFFER_BYTES: usize = 128 << 10;

/// The longest window that `zstd --long` makes. It costs memory only as the content fills it.
#[cfg(any(feature = "zstd", feature = "zstd-rust"))]
const MAX_WINDOW_LOG: u32 = if cfg!(target_pointer_width = "64") { 31 } else { 30 };

#[derive(Clone, Copy, Debug)]
pub(crate) enum StreamFormat {
    Gzip,
    Xz,
    Zstd,
    /// Known only to tell the user how to decode it.
    Bzip2,
    /// The same.
    Lz4,
}

impl StreamFormat {
    /// The format whose magic number `start` begins with.
    pub fn detect(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            // The second is a skippable frame, which pzstd writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Lz4,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Lz4 => "lz4",
        }
    }

    /// The content of the one stream that `input` begins with, which is left right behind it. Decoding
    /// fails if it needs a window beyond `max_window`.
    #[allow(unreachable_patterns, unused_variables, reason = "the arms depend on Cargo features")]
    pub fn decode_one<'r>(
        self,
        input: impl BufRead + 'r,
        max_window: u64,
    ) -> Result<Box<dyn Read + 'r>> {
        // The rest of an xz decoder's state counts against its limit too.
        let max_memory = max_window.saturating_add(1 << 20);
        match self {
            #[cfg(any(feature = "gzip", feature = "gzip-rust"))]
            Self::Gzip => Ok(Box::new(flate2::bufread::GzDecoder::new(input))),
            #[cfg(feature = "xz")]
            Self::Xz => {
                let stream = liblzma::stream::Stream::new_stream_decoder(max_memory, 0)
                    .map_err(std::io::Error::from)?;
                Ok(Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream)))
            }
            #[cfg(all(feature = "xz-rust", not(feature = "xz")))]
            Self::Xz => {
                let max_kib = u32::try_from(max_memory >> 10).unwrap_or(u32::MAX);
                Ok(Box::new(lzma_rust2::XzReader::new_mem_limit(input, false, max_kib)))
            }
            #[cfg(feature = "zstd")]
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
                decoder.window_log_max(max_window.ilog2().min(MAX_WINDOW_LOG))?;
                Ok(Box::new(decoder))
            }
            #[cfg(all(feature = "zstd-rust", not(feature = "zstd")))]
            Self::Zstd => {
                Ok(Box::new(super::rust_zstd::open(input, max_window.ilog2().min(MAX_WINDOW_LOG))?))
            }
            _ => Err(BackhandError::NotCompiledIn(self.name())),
        }
    }

    /// The content of all the streams in `input`.
    #[allow(unreachable_patterns, unused_variables, reason = "the arms depend on Cargo features")]
    pub fn decode<'r>(self, input: impl BufRead + 'r) -> Result<Box<dyn Read + 'r>> {
        let name = self.name();
        match self {
            #[cfg(any(feature = "gzip", feature = "gzip-rust"))]
            Self::Gzip => {
                use flate2::bufread::GzDecoder;
                let open = |input| Ok(GzDecoder::new(input));
                super::frames::Frames::boxed(name, input, open, GzDecoder::into_inner)
            }
            #[cfg(feature = "xz")]
            Self::Xz => {
                use liblzma::bufread::XzDecoder;
                let open = |input| Ok(XzDecoder::new(input));
                super::frames::Frames::boxed(name, input, open, XzDecoder::into_inner)
            }
            #[cfg(all(feature = "xz-rust", not(feature = "xz")))]
            Self::Xz => {
                use lzma_rust2::XzReader;
                let open = |input| Ok(XzReader::new(input, false));
                super::frames::Frames::boxed(name, input, open, XzReader::into_inner)
            }
            #[cfg(feature = "zstd")]
            Self::Zstd => {
                let open = |input| {
                    let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
                    decoder.window_log_max(MAX_WINDOW_LOG).map(|()| decoder)
                };
                super::frames::Frames::boxed(name, input, open, zstd::Decoder::finish)
            }
            #[cfg(all(feature = "zstd-rust", not(feature = "zstd")))]
            Self::Zstd => {
                let open = |input| super::rust_zstd::open(input, MAX_WINDOW_LOG);
                super::frames::Frames::boxed(name, input, open, super::rust_zstd::close)
            }
            Self::Bzip2 | Self::Lz4 => Err(BackhandError::Unsupported(format!(
                "it is compressed with {name}: pipe it through '{name} -dc'"
            ))),
            _ => Err(BackhandError::NotCompiledIn(name)),
        }
    }
}

/// A tar archive without whatever compression lies around it.
pub(crate) fn plain_tar<'r>(input: &'r mut dyn Read) -> Result<Box<dyn Read + 'r>> {
    open_tar(input).map(|(plain, _)| plain)
}

/// As [`plain_tar`], with the compression that was found.
pub(crate) fn open_tar<'r>(
    mut input: &'r mut dyn Read,
) -> Result<(Box<dyn Read + 'r>, Option<StreamFormat>)> {
    let mut start = Vec::new();
    (&mut input).take(512).read_to_end(&mut start)?;
    // A plain archive starts with a member's name, which could begin like any of the magic numbers.
    let is_plain = start.get(257..262) == Some(b"ustar");
    let format = StreamFormat::detect(&start).filter(|_| !is_plain);
    let input = Cursor::new(start).chain(input);
    let Some(format) = format else { return Ok((Box::new(input), None)) };
    tracing::debug!(?format, "the archive is compressed");
    Ok((format.decode(BufReader::with_capacity(BUFFER_BYTES, input))?, Some(format)))
}

#[cfg(test)]
#[cfg(all(any(feature = "xz", feature = "xz-rust"), any(feature = "zstd", feature = "zstd-rust")))]
mod tests {
    use super::*;

    /// `printf 'ab' | xz --check=crc32` and `printf 'ab' | zstd`.
    const XZ: &[u8] = b"\xfd\x37zXZ\0\0\x01i\x22\xde\x36\x02\0\x21\x01\x16\0\0\0t\x2f\xe5\xa3\
        \x01\0\x01ab\0\0\0mH\x83\x9e\0\x01\x16\x02\xd0a\x10\xd2\x90B\x99\x0d\
        \x01\0\0\0\0\x01YZ";
    const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd\x04X\x11\0\0abaJ\xd0\x92";
    const SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18\x02\0\0\0..";

    fn content(mut input: &[u8]) -> Result<String> {
        Ok(std::io::read_to_string(plain_tar(&mut input)?)?)
    }

    #[test]
    fn streams_are_read_one_after_another() {
        assert_eq!(content(&[XZ, XZ, &[0; 7], XZ, &[0]].concat()).unwrap(), "ababab");
        assert_eq!(content(&[SKIPPABLE, ZSTD, SKIPPABLE, ZSTD].concat()).unwrap(), "abab");
    }

    #[test]
    fn a_changed_or_missing_byte_is_an_error() {
        for stream in [XZ, ZSTD] {
            let changed = stream.iter().map(|&byte| if byte == b'b' { b'c' } else { byte });
            for input in [changed.collect(), stream[..stream.len() - 1].to_vec()] {
                assert!(content(&input).unwrap_err().to_string().contains("damaged or truncated"));
            }
        }
    }
}
