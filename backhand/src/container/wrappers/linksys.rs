//! The 256 bytes of text that end Linksys's files for NAND flash. Erased flash before them pads the
//! whole file to a page.

use super::trailer::{erased_tail_start, lies_within_a_header};
use crate::container::checksum::posix_cksum;
use crate::container::padding::ERASED;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

const MAGIC: [u8; 9] = *b".LINKSYS.";
const RECORD_LEN: u64 = 256;
const CKSUM: u64 = 32;
const MAX_PAGE: u64 = 4096;

pub(super) struct Linksys;

impl Wrapper for Linksys {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let len = offer.region().len();
        let Some(record) = len.checked_sub(RECORD_LEN) else { return Ok(None) };
        if offer.region().array(record)? != Some(MAGIC) || lies_within_a_header(offer, len) {
            return Ok(None);
        }
        // More `ff` than a page takes is content, such as the end of an erase block.
        let page = page(len);
        let end =
            erased_tail_start(&offer.region().slice(..record), page.saturating_sub(RECORD_LEN))?;
        let payload = Payload::at(0..end).with_layer_len(move |len| padded_len(len, page));
        Ok(Some(Layer::new("linksys", "Linksys trailer", len).with_payload(payload)))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        Ok(vec![cksum(layer)?])
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let old = change.layer();
        let payload = change.payload();
        let padding_len = padded_len(payload.len(), page(old.len())) - RECORD_LEN - payload.len();
        let record = old.slice(old.len().saturating_sub(RECORD_LEN)..);
        let layer = Region::join([payload.clone(), Region::filled(ERASED, padding_len), record]);
        Ok(cksum(&layer)?.renew_in(&layer))
    }
}

/// No field states the page size, so it is the largest that the file's length is a multiple of. A
/// length that is no multiple of the record's was not padded.
fn page(len: u64) -> u64 {
    let page = 1 << (len | MAX_PAGE).trailing_zeros();
    if page > RECORD_LEN { page } else { 1 }
}

fn padded_len(payload_len: u64, page: u64) -> u64 {
    (payload_len + RECORD_LEN).next_multiple_of(page)
}

/// The POSIX `cksum` of all before the record, in hex digits.
fn cksum(layer: &Region<'_>) -> Result<Checksum> {
    let record = layer.len().saturating_sub(RECORD_LEN);
    let computed = format!("{:08X}", posix_cksum(&layer.slice(..record))?);
    Checksum::read("Linksys cksum", layer, record + CKSUM, computed)
}
