//! Writing LZMA blocks that look like an image's own. A vendor's kernel reads only its own header.

use super::block_role::BlockRole;
use super::lzma::{decode, dictionary_in, encode_raw, properties_in, sizes_in};
use super::lzma_model::encode_lzma;
use super::lzma_stream::StreamEnd;
use crate::compression::Lzma;
use crate::error::{BackhandError, Result};
use crate::format::tables::put_integer;
use crate::kind::{Dialect, Endian, Framing, LzmaProperties, PropertySource};
use crate::model::{MAX_BLOCK_SIZE, METADATA_SIZE};

/// The value of the last byte of DD-WRT's header, which readers ignore.
const SPELLED_FILLER: u8 = 0xff;

/// How an image's LZMA blocks are made, so that new ones can be made alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct LzmaStyle {
    framing: Framing,
    /// Whether streams end in a marker, and not merely with their input.
    end_marker: bool,
    size_endian: Endian,
    data_header: Vec<u8>,
    metadata_header: Vec<u8>,
    /// False if the header changes in ways that we do not understand, or if lc + lp is above 4,
    /// which no encoder here takes. Every reader also takes blocks that are stored uncompressed.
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
            // As those writers do: only the old ones with a properties byte leave the marker out.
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
        let usable: Vec<(BlockRole, &[u8], StreamEnd)> = samples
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
        // The byte order in which the size field agrees with what was decoded.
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
        self.frame(plain, role, |LzmaProperties { lc, lp, pb }, dictionary| {
            encode_raw(plain, &Lzma { lc, lp, pb, ..*effort }, dictionary, self.end_marker)
        })
    }

    /// Uses our own encoder.
    pub(super) fn encode_smallest(&self, plain: &[u8], role: BlockRole) -> Result<Option<Vec<u8>>> {
        let stored = self.frame(plain, role, |properties, dictionary| {
            Ok(Some(encode_lzma(plain, properties, dictionary, self.end_marker)))
        })?;
        // As with xz, a decoder has the last word.
        let mut decoded = vec![0; plain.len()];
        Ok(stored.filter(|stored| {
            decode(&self.framing, stored, &mut decoded)
                .is_some_and(|it| decoded[..it.written] == *plain)
        }))
    }

    /// Puts the header before the stream that `compress` makes with given properties and dictionary.
    fn frame(
        &self,
        plain: &[u8],
        role: BlockRole,
        compress: impl FnOnce(LzmaProperties, u32) -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Vec<u8>>> {
        if !self.can_be_imitated {
            return Ok(None);
        }
        let header =
            if role == BlockRole::Data { &self.data_header } else { &self.metadata_header };
        let properties =
            properties_in(&self.framing, header).filter(|it| it.lc + it.lp <= 4).ok_or_else(
                || BackhandError::Unsupported("cannot write LZMA with lc + lp above 4".into()),
            )?;
        // A window larger than the block only costs time and memory.
        let declared = dictionary_in(&self.framing, header).unwrap_or(u32::MAX);
        let dictionary = declared.min((plain.len() as u32).next_power_of_two()).max(4096);
        let Some(stream) = compress(properties, dictionary)? else {
            return Ok(None);
        };
        let mut stored = [header, &stream[..]].concat();
        if let Some((at, width)) = self.framing.size_field {
            let mut field = Vec::new();
            put_integer(&mut field, plain.len() as u64, width, self.size_endian);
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
