//! One zstd frame, decoded without C.

use std::io::{self, BufRead, ErrorKind, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError::SkipFrame};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// ruzstd's own reader ignores the checksum and refuses skippable frames.
pub(super) struct ZstdFrameReader<R> {
    input: R,
    decoder: FrameDecoder,
}

pub(super) fn open<R: BufRead>(
    mut input: R,
    max_window_log: u32,
) -> io::Result<ZstdFrameReader<R>> {
    let mut decoder = FrameDecoder::new();
    decoder.set_max_window_size(1 << max_window_log);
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
    Ok(ZstdFrameReader { input, decoder })
}

pub(super) fn close<R: BufRead>(frame: ZstdFrameReader<R>) -> R {
    frame.input
}

impl<R: BufRead> Read for ZstdFrameReader<R> {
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
