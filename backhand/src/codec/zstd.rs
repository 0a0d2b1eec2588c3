//! Single Zstandard frames.

pub(super) use backend::{decode, encode};

pub(super) fn has_signature(stored: &[u8]) -> bool {
    stored.starts_with(&[0x28, 0xb5, 0x2f, 0xfd])
}

#[cfg(feature = "zstd")]
mod backend {
    use std::cell::RefCell;

    use zstd::zstd_safe::{self, CCtx, DCtx};

    use crate::compression::{Compressor, Zstd};
    use crate::error::Result;

    thread_local! {
        static DECODER: RefCell<DCtx<'static>> = RefCell::default();
        static ENCODER: RefCell<CCtx<'static>> = RefCell::default();
    }

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        DECODER
            .with_borrow_mut(|decoder| decoder.decompress(plain, stored))
            .map_err(|code| Compressor::Zstd.undecodable(zstd_safe::get_error_name(code)))
    }

    /// One call, so that the frame declares its size and has no checksum, as the kernel needs.
    pub fn encode(plain: &[u8], options: &Zstd) -> Result<Option<Vec<u8>>> {
        let mut stored = Vec::with_capacity(zstd_safe::compress_bound(plain.len()));
        ENCODER
            .with_borrow_mut(|it| it.compress(&mut stored, plain, options.compression_level))
            .map_err(|code| std::io::Error::other(zstd_safe::get_error_name(code)))?;
        Ok(Some(stored))
    }
}

#[cfg(all(feature = "zstd-rust", not(feature = "zstd")))]
mod backend {
    use std::cell::RefCell;
    use std::io::Read;

    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

    use crate::compression::{Compressor, Zstd};
    use crate::error::{BackhandError, Result};

    thread_local! {
        static DECODER: RefCell<FrameDecoder> = RefCell::new(FrameDecoder::new());
    }

    pub fn decode(mut stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        let mut len = 0;
        while !stored.is_empty() {
            len += DECODER
                .with_borrow_mut(|decoder| decode_frame(decoder, &mut stored, &mut plain[len..]))
                .map_err(|error| Compressor::Zstd.undecodable(error))?;
        }
        Ok(len)
    }

    /// ruzstd's `decode_all` ignores the checksum, and fills the whole window that a frame declares
    /// before it notices that the content does not fit.
    fn decode_frame(
        decoder: &mut FrameDecoder,
        stored: &mut &[u8],
        plain: &mut [u8],
    ) -> Result<usize, Box<dyn std::error::Error>> {
        decoder.init(&mut *stored)?;
        let too_far = BlockDecodingStrategy::UptoBytes(plain.len() + 1);
        if !decoder.decode_blocks(stored, too_far)? || decoder.can_collect() > plain.len() {
            return Err("it expands too far".into());
        }
        let len = decoder.read(plain)?;
        let checksum = decoder.get_checksum_from_data();
        if checksum.is_some() && checksum != decoder.get_calculated_checksum() {
            return Err("its checksum is wrong".into());
        }
        Ok(len)
    }

    /// ruzstd's frames declare a window that the kernel refuses for small blocks.
    pub fn encode(_: &[u8], _: &Zstd) -> Result<Option<Vec<u8>>> {
        Err(BackhandError::NotCompiledIn("zstd"))
    }
}

#[cfg(not(any(feature = "zstd", feature = "zstd-rust")))]
super::availability::missing_codec!(Zstd, crate::compression::Zstd);
