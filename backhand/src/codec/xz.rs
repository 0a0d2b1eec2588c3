//! Whole xz streams. A branch filter, which makes the machine code of one architecture compress
//! better, may differ from block to block.

pub(super) use backend::decode;

use super::xz_header::FIRST_FILTER_ID;
use crate::compression::Xz;
use crate::error::Result;

/// Enough for the dictionary of xz's highest preset.
#[cfg(any(feature = "xz", feature = "xz-rust"))]
const MEMORY_LIMIT: u64 = 65 << 20;

/// For each filter, the lc, lp and pb that suit the alignment of its instructions.
const ALIGNED_PROPERTIES: [[u8; 3]; 8] =
    [[3, 0, 2], [2, 2, 2], [0, 4, 4], [2, 2, 2], [3, 1, 1], [2, 2, 2], [2, 2, 2], [3, 1, 1]];

/// Tries no filter and each chosen one, and keeps the smallest result. With `aligns`, each filter
/// gets the properties that suit it.
pub(super) fn encode(plain: &[u8], options: &Xz, aligns: bool) -> Result<Option<Vec<u8>>> {
    let mut best = backend::encode(plain, &(options.lzma, None))?;
    for bit in (0..8).filter(|bit| options.filters >> bit & 1 != 0) {
        let mut tuning = options.lzma;
        if aligns {
            [tuning.lc, tuning.lp, tuning.pb] = ALIGNED_PROPERTIES[usize::from(bit)];
        }
        let attempt = backend::encode(plain, &(tuning, Some(FIRST_FILTER_ID + bit)))?;
        best = best.into_iter().chain(attempt).min_by_key(Vec::len);
    }
    Ok(best)
}

/// The tuning, whose dictionary size is set, and the id of a branch filter.
type FilterChain = (crate::compression::Lzma, Option<u8>);

#[cfg(feature = "xz")]
mod backend {
    use crate::codec::liblzma::{self, LzmaContainer};
    use crate::error::Result;

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        liblzma::decode_xz(stored, plain, super::MEMORY_LIMIT)
    }

    pub fn encode(plain: &[u8], (tuning, filter): &super::FilterChain) -> Result<Option<Vec<u8>>> {
        liblzma::encode(
            plain,
            tuning,
            tuning.dictionary_size.unwrap_or(8192),
            LzmaContainer::Xz(*filter),
        )
    }
}

#[cfg(all(feature = "xz-rust", not(feature = "xz")))]
mod backend {
    use std::io::ErrorKind::{InvalidInput, OutOfMemory, Unsupported};
    use std::io::{self, Read, Write};

    use lzma_rust2::{CheckType, FilterType, XzOptions, XzReader, XzWriter};

    use crate::compression::Compressor;
    use crate::error::Result;

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        let reader = XzReader::new_mem_limit(stored, false, (super::MEMORY_LIMIT >> 10) as u32);
        // One byte more than fits makes the copy fail.
        io::copy(&mut reader.take(plain.len() as u64 + 1), &mut &mut *plain)
            .map(|len| len as usize)
            .map_err(|error| {
                let is_unsupported = match error.kind() {
                    OutOfMemory | Unsupported => true,
                    // An unknown filter has the same kind of error as bad data.
                    InvalidInput => {
                        crate::codec::XzHeader::parse(stored).is_some_and(|it| it.unusual_chain)
                    }
                    _ => false,
                };
                match is_unsupported && has_sound_header(stored) {
                    true => Compressor::Xz.unsupported(error),
                    false => Compressor::Xz.undecodable(error),
                }
            })
    }

    /// The decoder objects to the first block's header before it has seen that header's checksum.
    fn has_sound_header(stored: &[u8]) -> bool {
        let header = stored.get(12).and_then(|len| stored[12..].get(..4 * usize::from(*len) + 4));
        let parts = header.and_then(<[u8]>::split_last_chunk);
        parts.is_some_and(|(fields, sum)| crc32fast::hash(fields) == u32::from_le_bytes(*sum))
    }

    pub fn encode(plain: &[u8], (tuning, filter): &super::FilterChain) -> Result<Option<Vec<u8>>> {
        let mut options = XzOptions::with_preset(tuning.preset);
        let dictionary = tuning.dictionary_size.unwrap_or(8192);
        options.lzma_options = crate::codec::lzma::rust_options(tuning, dictionary);
        options.set_check_sum_type(CheckType::Crc32);
        if let Some(filter) = filter.and_then(|id| FilterType::try_from(u64::from(id)).ok()) {
            options.prepend_pre_filter(filter, 0);
        }
        let mut writer = XzWriter::new(Vec::new(), options)?;
        writer.write_all(plain)?;
        Ok(Some(writer.finish()?))
    }
}

#[cfg(not(any(feature = "xz", feature = "xz-rust")))]
super::availability::missing_codec!(Xz, super::FilterChain);
