//! LZMA1 blocks: a header in any [`Framing`], and then a raw stream.

use super::lzma_stream::{self, StreamEnd};
use crate::compression::{Compressor, Lzma};
use crate::error::{BackhandError, Result};
use crate::format::tables::integer;
use crate::kind::{Endian, Framing, LzmaProperties, PropertySource};
use crate::model::MAX_BLOCK_SIZE;

/// No encoder ends a stream with this many zeros: it would have used a match, which sets bits.
const SUSPECT_ZEROS: usize = 12;

pub(super) fn properties_in(framing: &Framing, header: &[u8]) -> Option<LzmaProperties> {
    match (framing.properties, header) {
        (PropertySource::Implied(properties), _) => Some(properties),
        (PropertySource::ByteAt(at), _) => LzmaProperties::from_byte(*header.get(at)?),
        (PropertySource::Spelled, &[pb, lc, lp, ..]) => LzmaProperties::new(lc, lp, pb),
        (PropertySource::Spelled, _) => None,
    }
}

pub(super) fn dictionary_in(framing: &Framing, header: &[u8]) -> Option<u32> {
    let PropertySource::ByteAt(at) = framing.properties else { return None };
    Some(u32::from_le_bytes(*header.get(at + 1..)?.first_chunk()?))
}

/// The plausible sizes that a field spells. Its byte order need not be that of the image.
pub(super) fn sizes_in(field: &[u8]) -> impl Iterator<Item = (u64, Endian)> {
    let sizes = [Endian::Little, Endian::Big].map(|endian| (integer(field, endian), endian));
    sizes.into_iter().filter(|(size, _)| (1..=MAX_BLOCK_SIZE.into()).contains(size))
}

/// The sizes that a header may mean; just `None` if it gives no size.
fn sizes_of(framing: &Framing, header: &[u8]) -> impl Iterator<Item = Option<usize>> {
    let field = framing.size_field.and_then(|(at, width)| header.get(at..at + width));
    // All ones means that the size is unknown.
    let field = field.filter(|field| field.iter().any(|&byte| byte != 0xff));
    let sizes = field.into_iter().flat_map(sizes_in).map(|(size, _)| Some(size as usize));
    sizes.chain(field.is_none().then_some(None))
}

/// Zeros, as damage leaves behind, can pass for the end of a stream that has no marker.
fn ends_in_zeros(stored: &[u8]) -> bool {
    stored.iter().rev().take(SUSPECT_ZEROS).all(|&byte| byte == 0)
}

/// Decodes a block, or returns `None` unless header and stream agree and the stream ends cleanly.
pub(super) fn decode(framing: &Framing, stored: &[u8], plain: &mut [u8]) -> Option<StreamEnd> {
    let (header, stream) = stored.split_at_checked(framing.header_len)?;
    let properties = properties_in(framing, header)?;
    let ending = sizes_of(framing, header).find_map(|size| {
        let room = size.unwrap_or(plain.len());
        let ending = lzma_stream::decode(stream, plain.get_mut(..room)?, properties)?;
        size.is_none_or(|size| size == ending.written).then_some(ending)
    });
    ending.filter(|ending| ending.end_marker || !ends_in_zeros(stored))
}

/// The same through liblzma, which is faster, but cannot end a stream that has neither a size nor
/// a marker. `None` leaves the verdict to [`decode`].
#[cfg(feature = "lzma")]
pub(super) fn decode_quickly(framing: &Framing, stored: &[u8], plain: &mut [u8]) -> Option<usize> {
    let (header, stream) = stored.split_at_checked(framing.header_len)?;
    let properties = properties_in(framing, header).filter(|_| !ends_in_zeros(stored))?;
    let size = sizes_of(framing, header).next()?;
    let room = size.unwrap_or(plain.len());
    super::liblzma::decode_lzma(stream, plain.get_mut(..room)?, properties, size.is_some())
}

#[cfg(not(feature = "lzma"))]
pub(super) fn decode_quickly(_: &Framing, _: &[u8], _: &mut [u8]) -> Option<usize> {
    None
}

#[cfg(feature = "lzma")]
pub(super) fn encode_raw(
    plain: &[u8],
    tuning: &Lzma,
    dictionary: u32,
    end_marker: bool,
) -> Result<Option<Vec<u8>>> {
    use super::liblzma::{LzmaContainer, encode};
    encode(plain, tuning, dictionary, LzmaContainer::RawLzma { end_marker })
}

#[cfg(all(feature = "lzma-rust", not(feature = "lzma")))]
pub(super) fn encode_raw(
    plain: &[u8],
    tuning: &Lzma,
    dictionary: u32,
    end_marker: bool,
) -> Result<Option<Vec<u8>>> {
    let options = rust_options(tuning, dictionary);
    let mut writer = lzma_rust2::LzmaWriter::new_no_header(Vec::new(), &options, end_marker)?;
    std::io::Write::write_all(&mut writer, plain)?;
    Ok(Some(writer.finish()?))
}

#[cfg(not(any(feature = "lzma", feature = "lzma-rust")))]
pub(super) fn encode_raw(_: &[u8], _: &Lzma, _: u32, _: bool) -> Result<Option<Vec<u8>>> {
    Err(Compressor::Lzma.not_compiled_in())
}

#[cfg(any(
    all(feature = "lzma-rust", not(feature = "lzma")),
    all(feature = "xz-rust", not(feature = "xz"))
))]
pub(super) fn rust_options(tuning: &Lzma, dictionary: u32) -> lzma_rust2::LzmaOptions {
    let mut options = lzma_rust2::LzmaOptions::with_preset(tuning.preset);
    options.dict_size = dictionary;
    (options.lc, options.lp, options.pb) = (tuning.lc.into(), tuning.lp.into(), tuning.pb.into());
    options
}

/// The error for a block that no framing fits.
pub(super) fn undecodable() -> BackhandError {
    Compressor::Lzma.undecodable("the data is invalid, is cut short or expands too far")
}
