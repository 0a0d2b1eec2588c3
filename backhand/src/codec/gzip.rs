//! What SquashFS calls gzip: deflate in zlib framing. libdeflate is used for speed, and zlib-rs for
//! the options that it lacks.

pub(super) use backend::{decode, encode, encode_smallest};

/// Whether a block begins as a zlib stream does.
pub(super) fn has_signature(stored: &[u8]) -> bool {
    // RFC 1950: method 8 is deflate, the window is at most 32 KiB, and 31 divides the two bytes.
    matches!(*stored, [method, flags, ..]
        if method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}

#[cfg(feature = "gzip")]
mod backend {
    use std::cell::RefCell;

    use libdeflater::{CompressionLvl, Decompressor};

    use crate::compression::{Compressor, Gzip};
    use crate::error::Result;

    /// libdeflate's level 8 already makes smaller blocks than zlib's 9, several times faster.
    const TOP_LEVEL: u32 = 8;
    /// An optimal parse, which takes several times as long.
    const SMALLEST_LEVEL: u32 = 12;

    thread_local! {
        static DECODER: RefCell<Decompressor> = RefCell::default();
        static ENCODER: RefCell<Option<(u32, libdeflater::Compressor)>> = RefCell::default();
    }

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        DECODER.with_borrow_mut(|decoder| decoder.zlib_decompress(stored, plain)).map_err(|error| {
            Compressor::Gzip.undecodable(match error {
                libdeflater::DecompressionError::BadData => "the data is invalid",
                libdeflater::DecompressionError::InsufficientSpace => "it expands too far",
            })
        })
    }

    pub fn encode(plain: &[u8], options: &Gzip) -> Result<Option<Vec<u8>>> {
        // libdeflate has neither smaller windows nor strategies.
        if options.window_size != 15 || options.strategies > 1 {
            return Ok(super::encode_with_zlib(plain, options));
        }
        encode_at(plain, options.compression_level.min(TOP_LEVEL))
    }

    pub fn encode_smallest(plain: &[u8], options: &Gzip) -> Result<Option<Vec<u8>>> {
        match options.window_size {
            15 => encode_at(plain, SMALLEST_LEVEL),
            _ => Ok(super::smallest_with_zlib(plain, options)),
        }
    }

    fn encode_at(plain: &[u8], level: u32) -> Result<Option<Vec<u8>>> {
        ENCODER.with_borrow_mut(|slot| {
            slot.take_if(|(kept, _)| *kept != level);
            let (_, encoder) = slot.get_or_insert_with(|| {
                let checked = CompressionLvl::new(level as i32).unwrap_or_default();
                (level, libdeflater::Compressor::new(checked))
            });
            // A block that does not fit in this would not be stored compressed anyway.
            let mut stored = vec![0; plain.len()];
            let len = encoder.zlib_compress(plain, &mut stored).ok();
            stored.truncate(len.unwrap_or(0));
            Ok(len.map(|_| stored))
        })
    }
}

#[cfg(all(feature = "gzip-rust", not(feature = "gzip")))]
mod backend {
    use std::cell::RefCell;

    use flate2::{Decompress, FlushDecompress, Status};

    use crate::compression::{Compressor, Gzip};
    use crate::error::Result;

    thread_local! {
        static DECODER: RefCell<Decompress> = RefCell::new(Decompress::new(true));
    }

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        DECODER.with_borrow_mut(|decoder| {
            decoder.reset(true);
            match decoder.decompress(stored, plain, FlushDecompress::Finish) {
                Ok(Status::StreamEnd) => Ok(decoder.total_out() as usize),
                Ok(_) => Err(Compressor::Gzip.undecodable("it is cut short or expands too far")),
                Err(error) => Err(Compressor::Gzip.undecodable(error)),
            }
        })
    }

    pub fn encode(plain: &[u8], options: &Gzip) -> Result<Option<Vec<u8>>> {
        Ok(super::encode_with_zlib(plain, options))
    }

    pub fn encode_smallest(plain: &[u8], options: &Gzip) -> Result<Option<Vec<u8>>> {
        Ok(super::smallest_with_zlib(plain, options))
    }
}

#[cfg(not(any(feature = "gzip", feature = "gzip-rust")))]
super::availability::missing_codec!(Gzip, crate::compression::Gzip, encode_smallest);

/// Tries several strategies, all of which any reader takes, at two levels that search differently.
#[cfg(any(feature = "gzip", feature = "gzip-rust"))]
fn smallest_with_zlib(plain: &[u8], options: &crate::compression::Gzip) -> Option<Vec<u8>> {
    let attempts =
        [(9, 0b1111), (8, 0b11)].into_iter().filter_map(|(compression_level, strategies)| {
            encode_with_zlib(
                plain,
                &crate::compression::Gzip { compression_level, strategies, ..*options },
            )
        });
    attempts.min_by_key(Vec::len)
}

/// Tries each chosen strategy and keeps the smallest result.
#[cfg(any(feature = "gzip", feature = "gzip-rust"))]
fn encode_with_zlib(plain: &[u8], options: &crate::compression::Gzip) -> Option<Vec<u8>> {
    use zlib_rs::{DeflateConfig, ReturnCode, Strategy::*};

    let chosen = [Default, Filtered, HuffmanOnly, Rle, Fixed]
        .into_iter()
        .enumerate()
        .filter(|(bit, _)| options.strategies.max(1) >> bit & 1 != 0);
    let attempts = chosen.filter_map(|(_, strategy)| {
        let config = DeflateConfig {
            level: options.compression_level as i32,
            window_bits: options.window_size.into(),
            strategy,
            ..DeflateConfig::default()
        };
        let mut buffer = vec![0; 2 * plain.len() + 1024];
        let (stored, code) = zlib_rs::compress_slice(&mut buffer, plain, config);
        (code == ReturnCode::Ok).then(|| stored.to_vec())
    });
    attempts.min_by_key(Vec::len)
}
