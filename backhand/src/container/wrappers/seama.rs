//! Seama, which D-Link and others use. An entity is a big-endian header, the MD5 of its image, lines of
//! metadata, and the image: a padded kernel and the filesystem. A factory file has a seal in front,
//! which is only a header and metadata.

use crate::container::checksum::md5;
use crate::container::fields::{big_endian, damaged, length_field};
use crate::container::layer::MissingProof;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

/// With the two reserved bytes behind it.
const MAGIC: &[u8] = &[0x5e, 0xa3, 0xa4, 0x17, 0, 0];
const METADATA_LEN: usize = 6;
/// Zero in a seal.
const IMAGE_LEN: usize = 8;
const HEADER_LEN: u64 = 12;
const MD5_LEN: u64 = 16;

/// A seal states no length, and reaches to the end of the file.
pub(super) const SEAL_ID: &str = "seama-seal";
const SEAL_NAME: &str = "Seama seal";

pub(super) struct Seama;

struct SeamaHeader {
    metadata_len: u64,
    image_len: u64,
}

impl SeamaHeader {
    fn parse(head: &[u8]) -> Option<Self> {
        let bytes = head.get(..HEADER_LEN as usize).filter(|it| it.starts_with(MAGIC))?;
        let metadata_len = big_endian(&bytes[METADATA_LEN..IMAGE_LEN]);
        Some(Self { metadata_len, image_len: big_endian(&bytes[IMAGE_LEN..]) })
    }

    fn read(region: &Region<'_>) -> Result<Option<Self>> {
        Ok(Self::parse(&region.slice(..HEADER_LEN).to_vec()?))
    }

    fn is_seal(&self) -> bool {
        self.image_len == 0
    }

    fn payload_start(&self) -> u64 {
        HEADER_LEN + if self.is_seal() { 0 } else { MD5_LEN } + self.metadata_len
    }

    fn md5(&self, layer: &Region<'_>) -> Result<Checksum> {
        Checksum::read("Seama MD5", layer, HEADER_LEN, md5(&layer.slice(self.payload_start()..))?)
    }
}

impl Wrapper for Seama {
    /// In a flash dump it lies behind the boot loader.
    fn magic(&self) -> Option<&[u8]> {
        Some(MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(header) = SeamaHeader::parse(offer.head()) else { return Ok(None) };
        let start = header.payload_start();
        let available = offer.region().len();
        if header.is_seal() {
            if !offer.is_expected() {
                return Ok(None);
            }
            if SeamaHeader::read(&offer.region().slice(start..))?.is_none() {
                return Err(damaged(SEAL_NAME, "the metadata size does not lead to an entity"));
            }
            // The flash begins with the entity's header.
            let payload = Payload::at(start..available).at_address(0);
            return Ok(Some(Layer::new(SEAL_ID, SEAL_NAME, available).with_payload(payload)));
        }
        let len = start + header.image_len;
        // The kernel has no header, and no field has its length.
        let payload = Payload::at(start..len).at_address(start).behind_kernel(header.image_len);
        let mut layer = Layer::new("seama", "Seama entity", len).with_payload(payload);
        if !offer.is_expected() {
            if len > available {
                return Ok(None);
            }
            // In a used flash, the overlay has overwritten a marker that the MD5 covers.
            layer.missing_proof = Some(MissingProof::UnlessChecksumsHold { is_plausible: false });
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let entity = SeamaHeader::read(layer)?.filter(|it| !it.is_seal());
        entity.iter().map(|header| header.md5(layer)).collect()
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let layer = change.spliced();
        let Some(header) = SeamaHeader::read(&layer)?.filter(|it| !it.is_seal()) else {
            return Ok(layer);
        };
        let len = length_field(change.payload().len())?.to_be_bytes();
        let layer = layer.patched(IMAGE_LEN as u64, &len);
        Ok(header.md5(&layer)?.renew_in(&layer))
    }
}
