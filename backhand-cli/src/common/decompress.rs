//! Decoders for compressed input, in C or in Rust as the build has it.
//!
//! Each reads one stream, fails if that is damaged or cut short, and gives back the input behind it.

pub use backend::{close_xz, close_zstd, open_xz, open_zstd};

/// The longest window that `zstd --long` makes. It costs memory only as the content fills it.
const MAX_WINDOW_LOG: u32 = if cfg!(target_pointer_width = "64") { 31 } else { 30 };

#[cfg(not(any(feature = "c-codecs", feature = "pure-rust")))]
compile_error!("backhand-cli needs the feature `c-codecs` or `pure-rust`");

#[cfg(feature = "c-codecs")]
mod backend {
    use std::io::{self, BufRead};

    use liblzma::bufread::XzDecoder;

    pub fn open_xz<R: BufRead>(input: R) -> io::Result<XzDecoder<R>> {
        Ok(XzDecoder::new(input))
    }

    pub fn close_xz<R: BufRead>(decoder: XzDecoder<R>) -> R {
        decoder.into_inner()
    }

    pub fn open_zstd<R: BufRead>(input: R) -> io::Result<zstd::Decoder<'static, R>> {
        let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
        decoder.window_log_max(super::MAX_WINDOW_LOG)?;
        Ok(decoder)
    }

    pub fn close_zstd<R: BufRead>(decoder: zstd::Decoder<'static, R>) -> R {
        decoder.finish()
    }
}

#[cfg(all(feature = "pure-rust", not(feature = "c-codecs")))]
mod backend {
    use std::io::{self, BufRead, ErrorKind, Read};

    use lzma_rust2::XzReader;
    use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError::SkipFrame};
    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

    pub fn open_xz<R: BufRead>(input: R) -> io::Result<XzReader<R>> {
        Ok(XzReader::new(input, false))
    }

    pub fn close_xz<R: BufRead>(decoder: XzReader<R>) -> R {
        decoder.into_inner()
    }

    /// ruzstd's own reader ignores the checksum and refuses skippable frames.
    pub struct ZstdFrame<R> {
        input: R,
        decoder: FrameDecoder,
    }

    pub fn open_zstd<R: BufRead>(mut input: R) -> io::Result<ZstdFrame<R>> {
        let mut decoder = FrameDecoder::new();
        decoder.set_max_window_size(1 << super::MAX_WINDOW_LOG);
        match decoder.init(&mut input) {
            // The decoder has no frame then, and counts as finished.
            Err(FrameDecoderError::ReadFrameHeaderError(SkipFrame { length, .. })) => {
                let mut skipped = input.by_ref().take(length.into());
                if io::copy(&mut skipped, &mut io::sink())? < length.into() {
                    return Err(ErrorKind::UnexpectedEof.into());
                }
            }
            other => other.map_err(io::Error::other)?,
        }
        Ok(ZstdFrame { input, decoder })
    }

    pub fn close_zstd<R: BufRead>(frame: ZstdFrame<R>) -> R {
        frame.input
    }

    impl<R: BufRead> Read for ZstdFrame<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let Self { input, decoder } = self;
            while decoder.can_collect() == 0 && !decoder.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                decoder.decode_blocks(&mut *input, one_block).map_err(io::Error::other)?;
            }
            if decoder.can_collect() > 0 {
                return decoder.read(buffer);
            }
            match decoder.get_checksum_from_data() {
                Some(stored) if Some(stored) != decoder.get_calculated_checksum() => {
                    Err(io::Error::other("the checksum is wrong"))
                }
                _ => Ok(0),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};

    use super::*;

    /// `printf 'ab' | xz --check=crc32` and `printf 'ab' | zstd`.
    const XZ: &[u8] = b"\xfd\x37zXZ\0\0\x01i\x22\xde\x36\x02\0\x21\x01\x16\0\0\0t\x2f\xe5\xa3\
        \x01\0\x01ab\0\0\0mH\x83\x9e\0\x01\x16\x02\xd0a\x10\xd2\x90B\x99\x0d\
        \x01\0\0\0\0\x01YZ";
    const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd\x04X\x11\0\0abaJ\xd0\x92";
    const SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18\x02\0\0\0..";

    /// The content of the first stream, and the input that is left.
    fn first<'a, D: Read>(
        decoder: io::Result<D>,
        close: fn(D) -> &'a [u8],
    ) -> Option<(String, &'a [u8])> {
        let mut decoder = decoder.ok()?;
        Some((io::read_to_string(&mut decoder).ok()?, close(decoder)))
    }

    fn damaged(stream: &[u8]) -> [Vec<u8>; 2] {
        let changed = stream.iter().map(|&byte| if byte == b'b' { b'c' } else { byte });
        [changed.collect(), stream[..stream.len() - 1].to_vec()]
    }

    #[test]
    fn reading_stops_at_the_end_of_one_stream() {
        assert_eq!(first(open_xz(&[XZ, XZ].concat()[..]), close_xz), Some(("ab".into(), XZ)));
        for (frame, content) in [(ZSTD, "ab"), (SKIPPABLE, "")] {
            let input = [frame, ZSTD].concat();
            assert_eq!(first(open_zstd(&input[..]), close_zstd), Some((content.into(), ZSTD)));
        }
    }

    #[test]
    fn a_changed_or_missing_byte_is_an_error() {
        for input in damaged(XZ) {
            assert_eq!(first(open_xz(&input[..]), close_xz), None);
        }
        for input in damaged(ZSTD) {
            assert_eq!(first(open_zstd(&input[..]), close_zstd), None);
        }
    }
}
