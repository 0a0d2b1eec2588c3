//! The checksum record that ends the files of AVM and Texas Instruments.

use crate::container::checksum::posix_cksum;
use crate::container::fields::little_endian;
use crate::container::{Checksum, Container, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

/// The record is this magic, and the POSIX `cksum` of all before it.
const MAGIC: [u8; 4] = [0x23, 0xde, 0x53, 0xc4];
const RECORD_LEN: u64 = 8;
const RECORD_ALIGNMENT: u64 = 256;

/// The kernel in front has this magic and its length, with 24 bytes of header and trailer beside it.
const KERNEL_MAGIC: [u8; 4] = [0x81, 0x12, 0xed, 0xfe];
const KERNEL_FRAME_LEN: u64 = 24;

pub(super) struct Avm;

impl Wrapper for Avm {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let len = offer.region().len();
        let Some(record) = len.checked_sub(RECORD_LEN) else { return Ok(None) };
        if offer.region().array(record)? != Some(MAGIC) {
            return Ok(None);
        }
        let stated = offer.head().strip_prefix(&KERNEL_MAGIC).and_then(|rest| rest.get(..4));
        let kernel_len = stated.map_or(0, |len| little_endian(len) + KERNEL_FRAME_LEN);
        let payload = Payload::at(0..record).at_address(0).aligned(RECORD_ALIGNMENT);
        Ok(Some(Layer::of(Container::Avm, len).with_payload(payload.behind_kernel(kernel_len))))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        Ok(vec![cksum(layer)?])
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let layer = change.spliced();
        Ok(cksum(&layer)?.renew_in(&layer))
    }
}

fn cksum(layer: &Region<'_>) -> Result<Checksum> {
    let record = layer.len() - RECORD_LEN;
    let computed = posix_cksum(&layer.slice(..record))?.to_le_bytes();
    Checksum::read("AVM cksum", layer, record + MAGIC.len() as u64, computed)
}
