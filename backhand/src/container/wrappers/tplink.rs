//! TP-Link's version 1 header: 512 big-endian bytes with a salted MD5 of the whole file. A file that
//! also replaces the boot loader has a second header in front of that.

use crate::container::checksum::md5;
use crate::container::fields::big_endian;
use crate::container::grid::Grid;
use crate::container::layer::MissingProof;
use crate::container::{Checksum, Container, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

const HEADER_LEN: usize = 512;
const VERSION_1: [u8; 4] = [1, 0, 0, 0];
/// Behind the outer header and 128 KiB of boot loader.
const INNER_HEADER: u64 = 0x20200;
/// The version and the vendor's name, in which the two headers agree.
const SHARED_LEN: usize = 28;
const MD5: u64 = 0x4c;
const SECOND_DIGEST: usize = 0x60;
const TOTAL_LEN: usize = 0x7c;
const KERNEL_OFFSET: usize = 0x80;
const KERNEL_LEN: usize = 0x84;
const ROOTFS_OFFSET: usize = 0x88;
const ROOTFS_LEN: usize = 0x8c;
const BOOT_LEN: usize = 0x94;

const SALT: u128 = 0xdcd73aa5_c39598fb_ddf9e7f4_0eae4738;
const BOOT_SALT: u128 = 0x8cef335b_d5c5cefa_a79c28da_b2e90f42;

/// A rootfs length this near the filesystem's describes the filesystem, not its partition.
const MAX_ROOTFS_SLACK: u64 = 128 << 10;

pub(super) struct TpLink;

struct TpLinkHeader {
    start: u64,
    bytes: [u8; HEADER_LEN],
}

impl Wrapper for TpLink {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !offer.head().starts_with(&VERSION_1) {
            return Ok(None);
        }
        let headers = headers(offer.region())?;
        let Some(header) = headers.first() else { return Ok(None) };
        let len = offer.region().len();
        let start = header.start + HEADER_LEN as u64;
        let flash_end = header.start + header.field(TOTAL_LEN);
        let payload = Payload::at(start..len).behind_kernel(header.field(KERNEL_LEN));
        // An upgrade file may leave out the erased end of the flash that its header describes.
        let payload =
            if flash_end > len { payload.room(flash_end - start) } else { payload.fixed() };

        let container =
            if headers.len() > 1 { Container::TpLinkWithBootLoader } else { Container::TpLink };
        let mut layer = Layer::of(container, len).with_payload(payload);
        let is_plausible = header.field(KERNEL_OFFSET) == HEADER_LEN as u64 && flash_end >= len;
        layer.missing_proof = Some(MissingProof::UnlessChecksumsHold { is_plausible });
        if header.bytes[SECOND_DIGEST..SECOND_DIGEST + 16] != [0; 16] {
            layer = layer.with_caveat(
                "the TP-Link header has a second digest whose rule is unknown; it was kept as it is",
            );
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let headers = headers(layer)?;
        headers.iter().map(|header| header.md5(layer, headers.len() > 1)).collect()
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut layer = change.spliced();
        let headers = headers(&layer)?;
        let Some(inner) = headers.first() else { return Ok(layer) };
        for header in &headers {
            let len = inner.new_rootfs_len(header.field(ROOTFS_LEN), change.filesystem_len);
            if let Some(len) = len.and_then(|len| u32::try_from(len).ok()) {
                layer = layer.patched(header.start + ROOTFS_LEN as u64, &len.to_be_bytes());
            }
            layer = header.md5(&layer, headers.len() > 1)?.renew_in(&layer);
        }
        Ok(layer)
    }
}

/// The inner one first, since the outer one's MD5 covers it.
fn headers(layer: &Region<'_>) -> Result<Vec<TpLinkHeader>> {
    let read = |start| {
        Ok::<_, std::io::Error>(layer.array(start)?.map(|bytes| TpLinkHeader { start, bytes }))
    };
    let Some(first) = read(0)? else { return Ok(Vec::new()) };
    let inner =
        read(INNER_HEADER)?.filter(|it| it.bytes[..SHARED_LEN] == first.bytes[..SHARED_LEN]);
    Ok(inner.into_iter().chain([first]).collect())
}

impl TpLinkHeader {
    fn field(&self, at: usize) -> u64 {
        big_endian(&self.bytes[at..at + 4])
    }

    /// It covers all from this header on, with a salt in its own place.
    fn md5(&self, layer: &Region<'_>, has_two_headers: bool) -> Result<Checksum> {
        let (name, salt) = match (has_two_headers, self.start, self.field(BOOT_LEN)) {
            (true, 0, _) => ("TP-Link outer MD5", BOOT_SALT),
            (false, _, 1..) => ("TP-Link MD5", BOOT_SALT),
            _ => ("TP-Link MD5", SALT),
        };
        let computed = md5(&layer.slice(self.start..).patched(MD5, &salt.to_be_bytes()))?;
        Checksum::read(name, layer, self.start + MD5, computed)
    }

    /// The field is either the size of the partition, which stays, or the filesystem's, perhaps
    /// rounded, which follows the edit.
    fn new_rootfs_len(&self, stated: u64, (old, new): (u64, u64)) -> Option<u64> {
        let is_partition = self.field(ROOTFS_OFFSET) + stated == self.field(TOTAL_LEN);
        if stated != old && (is_partition || stated.abs_diff(old) > MAX_ROOTFS_SLACK) {
            return None;
        }
        let units = [1, Grid::PAGE, 4, 64 << 10];
        Some(match units.into_iter().find(|unit| old.next_multiple_of(*unit) == stated) {
            Some(unit) => new.next_multiple_of(unit),
            None => (stated + new).saturating_sub(old),
        })
    }
}
