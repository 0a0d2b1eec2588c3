//! Netgear's DNI format: 128 bytes of text that name the device, the image, and one byte of checksum.

use crate::container::checksum::feed;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

const HEADER_LEN: u64 = 128;

pub(super) struct Dni;

impl Wrapper for Dni {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let len = offer.region().len();
        let header = offer.head().get(..HEADER_LEN as usize).filter(|_| len > HEADER_LEN);
        let Some(header) = header.filter(|it| it.starts_with(b"device:") && it.ends_with(&[0]))
        else {
            return Ok(None);
        };
        let value = |key: &[u8]| {
            header.split(|byte| b"\n\0".contains(byte)).find_map(|line| line.strip_prefix(key))
        };
        let Some((device, version)) = value(b"device:").zip(value(b"version:")) else {
            return Ok(None);
        };
        Ok(Some(
            Layer::new("dni", "Netgear DNI image", len)
                // The header is not written to the flash.
                .with_payload(Payload::at(HEADER_LEN..len - 1).at_address(0))
                .with_fact("device", escape(device))
                .with_fact("version", escape(version)),
        ))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        Ok(vec![last_byte(layer)?])
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let layer = change.spliced();
        Ok(last_byte(&layer)?.renew_in(&layer))
    }
}

/// It makes the sum of all bytes 255.
fn last_byte(layer: &Region<'_>) -> Result<Checksum> {
    let position = layer.len().saturating_sub(1);
    let mut sum = 0_u8;
    feed(&layer.slice(..position), |chunk| {
        sum = chunk.iter().fold(sum, |sum, byte| sum.wrapping_add(*byte));
    })?;
    Checksum::read("DNI checksum", layer, position, [!sum])
}
