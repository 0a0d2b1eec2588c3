//! gzip: a header, deflate, and the CRC-32 and the length of the content, both little-endian.

use super::run::StreamRun;
use crate::container::fields::{damaged, little_endian};
use crate::container::layer_part::LayerPart;
use crate::container::{Checksum, Layer, Offer, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;
use crate::stream::{self, StreamFormat};

const NAME: &str = "gzip stream";
const MAGIC: [u8; 3] = [0x1f, 0x8b, 8];
const FLAGS: usize = 3;
const FIXED_HEADER_LEN: usize = 10;
/// The extra field, the name and the comment may each have 64 KiB.
const MAX_HEADER_LEN: u64 = 256 << 10;
const TRAILER_LEN: u64 = 8;

const HAS_HEADER_CRC: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const RESERVED_FLAGS: u8 = 0xe0;
/// The extra fields of bgzip and dictzip, which list the lengths of compressed blocks.
const INDEX_FIELDS: [&[u8]; 2] = [b"BC", b"RA"];

pub(in crate::container::wrappers) struct GzipStream;

impl Wrapper for GzipStream {
    fn magic(&self) -> Option<&[u8]> {
        Some(&MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !offer.head().first_chunk().is_some_and(is_member) {
            return Ok(None);
        }
        let run = StreamRun {
            format: StreamFormat::Gzip,
            name: NAME,
            window_len: 32 << 10,
            part_lister: list_parts,
        };
        run.open(offer, |rest| Ok(rest.array(0)?.filter(is_member).map(|_| 0)))
    }

    /// A stream with a wrong one does not open.
    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let position = layer.len().saturating_sub(TRAILER_LEN);
        let verified = layer.slice(position..position + 4).to_vec()?;
        Ok(vec![Checksum::read("gzip CRC-32", layer, position, verified)?])
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        if change.is_unchanged()? {
            return Ok(change.layer().clone());
        }
        let header = kept_header(&change.layer().slice(..MAX_HEADER_LEN).to_vec()?)
            .ok_or_else(|| damaged(NAME, "the header has no end"))?;
        change.encode(|sink| {
            sink.write_all(&header)?;
            let crc = stream::deflate(change.payload(), &change.context.parallelism, sink)?;
            // The length is stored modulo 2^32.
            let trailer = [crc, change.payload().len() as u32].map(u32::to_le_bytes);
            Ok(sink.write_all(trailer.as_flattened())?)
        })
    }
}

fn list_parts<'a>(layer: &Region<'a>, _: usize) -> Result<Vec<LayerPart<'a>>> {
    let header = kept_header(&layer.slice(..MAX_HEADER_LEN).to_vec()?).unwrap_or_default();
    Ok(vec![LayerPart::header(Region::from_bytes(header))])
}

fn is_member(start: &[u8; 4]) -> bool {
    start.starts_with(&MAGIC) && start[FLAGS] & RESERVED_FLAGS == 0
}

/// The header that `stream` begins with, less an index that new content would make wrong.
fn kept_header(stream: &[u8]) -> Option<Vec<u8>> {
    let (fixed, mut rest) = stream.split_at_checked(FIXED_HEADER_LEN)?;
    let flags = fixed[FLAGS];
    let mut header = fixed.to_vec();
    if flags & HAS_EXTRA != 0 {
        let extra = rest.split_off(..2 + little_endian(rest.get(..2)?) as usize)?;
        if INDEX_FIELDS.iter().any(|id| extra[2..].starts_with(id)) {
            header[FLAGS] &= !HAS_EXTRA;
        } else {
            header.extend(extra);
        }
    }
    for text in [HAS_NAME, HAS_COMMENT] {
        if flags & text != 0 {
            header.extend(rest.split_off(..=memchr::memchr(0, rest)?)?);
        }
    }
    if flags & HAS_HEADER_CRC != 0 {
        header.extend((crc32fast::hash(&header) as u16).to_le_bytes());
    }
    Some(header)
}
