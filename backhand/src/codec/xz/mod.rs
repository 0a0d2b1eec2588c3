//! Whole xz streams. A branch filter, which makes the machine code of one architecture compress
//! better, may differ from block to block.

mod branches;
mod container;
mod predict;
#[cfg(all(test, any(feature = "xz", feature = "xz-rust")))]
mod tests;

pub(super) use backend::decode;
use container::Container;
use predict::{Variant, predict};

use super::lzma_model::encode_lzma2;
use super::work;
use super::xz_header::FIRST_FILTER_ID;
use crate::compression::{Lzma, Xz};
use crate::error::Result;
use crate::kind::LzmaProperties;

/// Enough for the dictionary of xz's highest preset.
#[cfg(any(feature = "xz", feature = "xz-rust"))]
const MEMORY_LIMIT: u64 = 65 << 20;

/// For each filter, the lc, lp and pb that suit the alignment of its instructions.
const ALIGNED_PROPERTIES: [[u8; 3]; 8] =
    [[3, 0, 2], [2, 2, 2], [0, 4, 4], [2, 2, 2], [3, 1, 1], [2, 2, 2], [2, 2, 2], [3, 1, 1]];

/// Uses the chosen filter that suits the block best, or none. With `aligns`, each filter gets the
/// properties that suit it.
pub(super) fn encode(plain: &[u8], options: &Xz, aligns: bool) -> Result<Option<Vec<u8>>> {
    let dictionary = options.lzma.dictionary_size.unwrap_or(8192);
    let prediction = predict(plain, &variants(options, aligns), dictionary);
    let mut best = None;
    for (tried, &variant) in (1..).zip(&prediction.ranked) {
        let attempt = encode_variant(plain, &options.lzma, variant)?;
        best = best.into_iter().chain(attempt).min_by_key(Vec::len);
        if !prediction.is_in_doubt(tried, best.as_ref().map_or(plain.len(), Vec::len)) {
            break;
        }
    }
    Ok(best)
}

/// Uses our own encoder, which chooses properties for each section of the block.
pub(super) fn encode_smallest(plain: &[u8], options: &Xz) -> Result<Option<Vec<u8>>> {
    let dictionary = options.lzma.dictionary_size.unwrap_or(8192);
    let variant = predict(plain, &variants(options, false), dictionary).ranked[0];
    let filtered = filtered(plain, variant, dictionary)?;
    let lzma2 = encode_lzma2(filtered.as_deref().unwrap_or(plain), dictionary);
    let filter = filtered.and(variant.filter);
    let crc32 = Some(crc32fast::hash(plain));
    let stored = Container { filter, dictionary, plain_len: plain.len(), crc32 }.wrap(&lzma2);
    // A second opinion costs little beside the search, and the image may be about to be flashed.
    Ok(decode(&stored, &mut vec![0; plain.len()]).is_ok().then_some(stored))
}

/// Exactly what the variant's filter makes of a block, if it has one and the block can shrink. The
/// backends filter only while they compress, so this decodes such a stream without its filter.
fn filtered(plain: &[u8], variant: Variant, dictionary: u32) -> Result<Option<Vec<u8>>> {
    if variant.filter.is_none() {
        return Ok(None);
    }
    let quickly = Lzma { preset: 0, dictionary_size: Some(dictionary), ..Lzma::default() };
    let stream = encode_variant(plain, &quickly, variant)?;
    let Some(lzma2) = stream.as_deref().and_then(container::unwrap) else { return Ok(None) };
    let bare = Container { filter: None, dictionary, plain_len: plain.len(), crc32: None };
    let mut filtered = vec![0; plain.len()];
    decode(&bare.wrap(lzma2), &mut filtered)?;
    Ok(Some(filtered))
}

/// No filter, and then each chosen one.
fn variants(options: &Xz, aligns: bool) -> Vec<Variant> {
    let filters = (0..8).filter(|bit| options.filters >> bit & 1 != 0);
    let variant = |filter: Option<u8>| {
        let aligned = filter.filter(|_| aligns).map(|bit| ALIGNED_PROPERTIES[usize::from(bit)]);
        let [lc, lp, pb] = aligned.unwrap_or([options.lzma.lc, options.lzma.lp, options.lzma.pb]);
        Variant { filter, properties: LzmaProperties { lc, lp, pb } }
    };
    [None].into_iter().chain(filters.map(Some)).map(variant).collect()
}

fn encode_variant(plain: &[u8], tuning: &Lzma, variant: Variant) -> Result<Option<Vec<u8>>> {
    work::count(1);
    let LzmaProperties { lc, lp, pb } = variant.properties;
    let filter_id = variant.filter.map(|bit| FIRST_FILTER_ID + bit);
    backend::encode(plain, &(Lzma { lc, lp, pb, ..*tuning }, filter_id))
}

/// The tuning, whose dictionary size is set, and the id of a branch filter.
type FilterChain = (Lzma, Option<u8>);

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
