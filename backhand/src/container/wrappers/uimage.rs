//! U-Boot's legacy image: a big-endian header of 64 bytes, with a CRC-32 of itself and one of the
//! payload. Mostly it holds only a kernel, and the filesystem follows it.

use std::ops::Range;

use crate::container::checksum::crc32;
use crate::container::fields::{big_endian, length_field};
use crate::container::{Checksum, Container, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

const MAGIC: &[u8] = &[0x27, 0x05, 0x19, 0x56];
const HEADER_LEN: u64 = 64;
const HEADER_CRC: u64 = 4;
const SIZE: u64 = 12;
const DATA_CRC: u64 = 24;
const TYPE: u64 = 30;
const KERNEL: u8 = 2;
const MULTI_FILE: u8 = 4;
const MAX_PARTS: u64 = 256;

pub(super) struct UImage;

impl Wrapper for UImage {
    /// In a flash dump it lies behind the boot loader.
    fn magic(&self) -> Option<&[u8]> {
        Some(MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(header) = offer.head().get(..HEADER_LEN as usize) else { return Ok(None) };
        // U-Boot's own code has the magic in it too, and Netgear and others use magics of their own.
        let is_announced = offer.is_expected() && header.starts_with(MAGIC);
        if !is_announced && !header_crc(&Region::from_bytes(header))?.is_valid() {
            return Ok(None);
        }
        let len = HEADER_LEN + big_endian(&header[SIZE as usize..][..4]);
        let parts = parts(&offer.region().slice(..len))?;
        let layer = Layer::of(Container::UImage, len);
        if parts.is_empty() {
            let payload = Payload::at(HEADER_LEN..len);
            let is_kernel = header[TYPE as usize] == KERNEL;
            return Ok(Some(layer.with_payload(if is_kernel {
                payload.unlikely()
            } else {
                payload
            })));
        }
        Ok(Some(parts.into_iter().fold(layer, |layer, part| {
            let is_last = part.end == len;
            layer.with_payload(if is_last { Payload::at(part) } else { Payload::at(part).fixed() })
        })))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        Ok(vec![data_crc(layer)?, header_crc(layer)?])
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut layer = change.spliced();
        layer = layer.patched(SIZE, &length_field(layer.len() - HEADER_LEN)?.to_be_bytes());
        if !parts(change.layer())?.is_empty() {
            let field = HEADER_LEN + 4 * change.payload_index() as u64;
            layer = layer.patched(field, &length_field(change.payload().len())?.to_be_bytes());
        }
        // The header's CRC covers the payload's.
        layer = data_crc(&layer)?.renew_in(&layer);
        Ok(header_crc(&layer)?.renew_in(&layer))
    }
}

/// The files of a multi-file image: a list of sizes that ends in zero comes first, and then the
/// files, each padded to four bytes. There are none if it is of another type, or they do not fit.
fn parts(layer: &Region<'_>) -> Result<Vec<Range<u64>>> {
    if layer.array(TYPE)? != Some([MULTI_FILE]) {
        return Ok(Vec::new());
    }
    let list = layer.slice(HEADER_LEN..HEADER_LEN + 4 * MAX_PARTS).to_vec()?;
    let sizes: Vec<_> = list.chunks_exact(4).map(big_endian).take_while(|size| *size > 0).collect();
    let mut next = HEADER_LEN + 4 * (sizes.len() as u64 + 1);
    let place = |size: u64| {
        let part = next..next + size;
        next += size.next_multiple_of(4);
        (part.end <= layer.len()).then_some(part)
    };
    Ok(sizes.into_iter().map(place).collect::<Option<_>>().unwrap_or_default())
}

fn data_crc(layer: &Region<'_>) -> Result<Checksum> {
    let computed = crc32(&layer.slice(HEADER_LEN..))?;
    Checksum::read("uImage data CRC-32", layer, DATA_CRC, computed.to_be_bytes())
}

/// It is taken with zeros in its own place.
fn header_crc(layer: &Region<'_>) -> Result<Checksum> {
    let computed = crc32(&layer.slice(..HEADER_LEN).patched(HEADER_CRC, &[0; 4]))?;
    Checksum::read("uImage header CRC-32", layer, HEADER_CRC, computed.to_be_bytes())
}
