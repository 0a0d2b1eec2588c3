//! LZMA1 blocks in any framing.

use super::encoder::BlockRole;
use super::lzma_stream::{self, Ending};
use crate::compression::{Compressor, Lzma};
use crate::error::{BackhandError, Result};
use crate::format::tables::integer;
use crate::kind::{Dialect, Endian, Framing, LzmaProperties, PropertySource};
use crate::model::{MAX_BLOCK_SIZE, METADATA_SIZE};

/// The value of the last byte of a spelled-out header, which readers ignore.
const SPELLED_FILLER: u8 = 0xff;

/// No encoder ends a stream with this many zeros: it would have used a match, which sets bits.
const SUSPECT_ZEROS: usize = 12;

fn properties_in(framing: &Framing, header: &[u8]) -> Option<LzmaProperties> {
    match (framing.properties, header) {
        (PropertySource::Implied(properties), _) => Some(properties),
        (PropertySource::ByteAt(at), _) => LzmaProperties::from_byte(*header.get(at)?),
        (PropertySource::Spelled, &[pb, lc, lp, ..]) => LzmaProperties::new(lc, lp, pb),
        (PropertySource::Spelled, _) => None,
    }
}

fn dictionary_in(framing: &Framing, header: &[u8]) -> Option<u32> {
    let PropertySource::ByteAt(at) = framing.properties else { return None };
    Some(u32::from_le_bytes(*header.get(at + 1..)?.first_chunk()?))
}

/// The possible sizes that a field spells, in either byte order.
fn sizes_in(field: &[u8]) -> impl Iterator<Item = (u64, Endian)> {
    let sizes = [Endian::Little, Endian::Big].map(|endian| (integer(field, endian), endian));
    sizes.into_iter().filter(|(size, _)| (1..=MAX_BLOCK_SIZE.into()).contains(size))
}

/// The sizes that a header may mean; just `None` if it gives no size.
fn sizes_of(framing: &Framing, header: &[u8]) -> impl Iterator<Item = Option<usize>> {
    let field = framing.size_field.and_then(|(at, width)| header.get(at..at + width));
    let field = field.filter(|field| field.iter().any(|&byte| byte != 0xff));
    let sizes = field.into_iter().flat_map(sizes_in).map(|(size, _)| Some(size as usize));
    sizes.chain(field.is_none().then_some(None))
}

/// Zeros, as damage leaves behind, can pass for the end of a stream that has no marker.
fn ends_in_zeros(stored: &[u8]) -> bool {
    stored.iter().rev().take(SUSPECT_ZEROS).all(|&byte| byte == 0)
}

/// Decodes a block, or returns `None` unless header and stream agree and the stream ends cleanly.
pub(super) fn decode(framing: &Framing, stored: &[u8], plain: &mut [u8]) -> Option<Ending> {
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

/// How an image's LZMA blocks are made, so that new ones can be made alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct LzmaStyle {
    framing: Framing,
    end_marker: bool,
    size_endian: Endian,
    data_header: Vec<u8>,
    metadata_header: Vec<u8>,
    /// False if the header changes in ways that we do not understand, or if lc + lp is above 4, which
    /// no encoder here takes. Every reader also takes blocks that are stored uncompressed.
    pub(super) can_be_imitated: bool,
}

impl LzmaStyle {
    /// The habits of the usual writer of `dialect`.
    pub fn fresh(dialect: &Dialect, tuning: &Lzma, block_size: u32) -> Result<Self> {
        let framing = dialect.framing.unwrap_or(Framing::LZMA13);
        if framing.is_opaque() {
            return Err(unknown_header());
        }
        let Lzma { lc, lp, pb, .. } = *tuning;
        let header = |dictionary: u32| {
            let mut header = vec![0; framing.header_len];
            match framing.properties {
                PropertySource::ByteAt(at) => {
                    header[at] = LzmaProperties { lc, lp, pb }.to_byte();
                    header[at + 1..at + 5].copy_from_slice(&dictionary.to_le_bytes());
                }
                PropertySource::Spelled => header = vec![pb, lc, lp, SPELLED_FILLER],
                PropertySource::Implied(_) => {}
            }
            header
        };
        let has_dictionary = matches!(framing.properties, PropertySource::ByteAt(_));
        Ok(Self {
            framing,
            end_marker: dialect.major == 4 || !has_dictionary,
            size_endian: Endian::Little,
            data_header: header(tuning.dictionary_size.unwrap_or(block_size)),
            metadata_header: header(METADATA_SIZE as u32),
            can_be_imitated: true,
        })
    }

    /// Copies the habits of an image from whole stored blocks. `None` if none of them is LZMA.
    pub fn learn(framing: Framing, samples: &[(BlockRole, Vec<u8>)]) -> Option<Self> {
        let mut plain = vec![0; MAX_BLOCK_SIZE as usize];
        let usable: Vec<(BlockRole, &[u8], Ending)> = samples
            .iter()
            .filter_map(|(role, stored)| {
                let header = stored.get(..framing.header_len)?;
                Some((*role, header, decode(&framing, stored, &mut plain)?))
            })
            .collect();
        let &(_, any_header, ending) = usable.first()?;
        // Bytes of unknown meaning can be repeated only if they never change.
        let can_be_imitated = usable.iter().all(|(_, header, _)| {
            (!framing.is_opaque() || *header == any_header)
                && properties_in(&framing, header).is_some_and(|it| it.lc + it.lp <= 4)
        });
        let header_for = |wanted: BlockRole| {
            usable.iter().find(|(role, ..)| *role == wanted).map_or(any_header, |it| it.1).to_vec()
        };
        let size_endian = framing.size_field.and_then(|(at, width)| {
            sizes_in(&any_header[at..at + width]).find(|(size, _)| *size == ending.written as u64)
        });
        Some(Self {
            can_be_imitated,
            framing,
            end_marker: ending.end_marker,
            size_endian: size_endian.map_or(Endian::Little, |(_, endian)| endian),
            data_header: header_for(BlockRole::Data),
            metadata_header: header_for(BlockRole::Metadata),
        })
    }

    /// Puts the parameters of data blocks into `tuning`.
    pub fn describe(&self, tuning: &mut Lzma) {
        if let Some(it) = properties_in(&self.framing, &self.data_header) {
            (tuning.lc, tuning.lp, tuning.pb) = (it.lc, it.lp, it.pb);
        }
        tuning.dictionary_size = dictionary_in(&self.framing, &self.data_header);
    }

    pub(super) fn encode(
        &self,
        plain: &[u8],
        role: BlockRole,
        effort: &Lzma,
    ) -> Result<Option<Vec<u8>>> {
        if !self.can_be_imitated {
            return Ok(None);
        }
        let header =
            if role == BlockRole::Data { &self.data_header } else { &self.metadata_header };
        let LzmaProperties { lc, lp, pb } =
            properties_in(&self.framing, header).filter(|it| it.lc + it.lp <= 4).ok_or_else(
                || BackhandError::Unsupported("cannot write LZMA with lc + lp above 4".into()),
            )?;
        // A window larger than the block only costs time and memory.
        let declared = dictionary_in(&self.framing, header).unwrap_or(u32::MAX);
        let dictionary = declared.min((plain.len() as u32).next_power_of_two()).max(4096);
        let tuning = Lzma { lc, lp, pb, ..*effort };
        let Some(stream) = encode_raw(plain, &tuning, dictionary, self.end_marker)? else {
            return Ok(None);
        };
        let mut stored = [header, &stream[..]].concat();
        if let Some((at, width)) = self.framing.size_field {
            let mut field = Vec::new();
            crate::format::tables::put_integer(
                &mut field,
                plain.len() as u64,
                width,
                self.size_endian,
            );
            stored[at..at + width].copy_from_slice(&field);
        }
        Ok(Some(stored))
    }
}

fn unknown_header() -> BackhandError {
    BackhandError::Unsupported(
        "cannot write LZMA blocks whose header is not understood; convert to the kind le_v4_0"
            .into(),
    )
}

#[cfg(feature = "lzma")]
fn encode_raw(
    plain: &[u8],
    tuning: &Lzma,
    dictionary: u32,
    end_marker: bool,
) -> Result<Option<Vec<u8>>> {
    use super::liblzma::{Container, encode};
    encode(plain, tuning, dictionary, Container::RawLzma { end_marker })
}

#[cfg(all(feature = "lzma-rust", not(feature = "lzma")))]
fn encode_raw(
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
fn encode_raw(_: &[u8], _: &Lzma, _: u32, _: bool) -> Result<Option<Vec<u8>>> {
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
