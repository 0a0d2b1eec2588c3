//! TP-Link's versions 2 and 3. A file that also replaces the boot loader is a header, the boot loader,
//! and a whole file of this format, which is a layer of its own.

use std::ops::Range;

use super::header::{HEADER_LEN, TpLinkField, TpLinkHeader};
use crate::container::fields::damaged;
use crate::container::layer::MissingProof;
use crate::container::padding::ERASED;
use crate::container::{Checksum, Layer, Offer, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

const NAME: &str = "TP-Link v2 or v3 image";
/// Where stock files may have a second digest and an RSA signature. Unused, they are zeros or `ff`.
const SEALS: [Range<usize>; 2] = [0x54..0x64, 0xd0..0x1d0];

pub(in crate::container) struct TpLinkVersion2;

impl Wrapper for TpLinkVersion2 {
    /// The text that follows the version. By it a header is found behind the zeros of a TFTP recovery file.
    fn magic(&self) -> Option<&[u8]> {
        Some(b"ver. ")
    }

    fn magic_offset(&self) -> u64 {
        4
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let header = TpLinkHeader::parse(offer.head()).filter(|it| !it.is_version_1());
        let Some(header) = header else { return Ok(None) };
        let total = header.field(TpLinkField::TotalLen);
        let kernel = header.field(TpLinkField::KernelOffset);
        let kernel_end = kernel + header.field(TpLinkField::KernelLen);
        if kernel < HEADER_LEN || kernel_end > total {
            let fault = "the kernel offset and length do not fit the total length";
            return if offer.is_expected() { Err(damaged(NAME, fault)) } else { Ok(None) };
        }
        let available = offer.region().len();
        let len = available.min(total);
        let payload = match inner_header(&header, offer.region())? {
            Some(inner) => header.payload(inner.start, len).at_address(0),
            None => {
                let payload = header.payload(HEADER_LEN, len).at_address(HEADER_LEN);
                payload.behind_kernel(kernel_end - HEADER_LEN)
            }
        };
        let mut layer = Layer::new("tplink2", NAME, len).with_payload(payload);
        // In the dump of a used flash, the overlay has overwritten bytes that the MD5 covers.
        let is_plausible = available <= total;
        if !offer.is_expected() || !is_plausible {
            layer.missing_proof = Some(MissingProof::UnlessChecksumsHold { is_plausible });
        }
        let mut seals = SEALS.into_iter().flat_map(|range| &header.bytes[range]);
        if seals.any(|byte| ![0, ERASED].contains(byte)) {
            layer = layer.with_caveat(
                "the TP-Link header has a signature that cannot be renewed and is kept as it is: \
                 stock firmware that checks it refuses the file",
            );
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let Some(header) = TpLinkHeader::read(layer, 0)? else { return Ok(Vec::new()) };
        Ok(md5(&header, layer)?.into_iter().collect())
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let layer = change.spliced();
        let Some(header) = TpLinkHeader::read(&layer, 0)? else { return Ok(layer) };
        let inner = inner_header(&header, &layer)?;
        let layer = header.renew_rootfs_len(
            layer,
            inner.as_ref().unwrap_or(&header),
            change.filesystem_len,
        );
        Ok(md5(&header, &layer)?.map(|it| it.renew_in(&layer)).unwrap_or(layer))
    }
}

/// The header between the boot loader and the kernel.
fn inner_header(outer: &TpLinkHeader, layer: &Region<'_>) -> Result<Option<TpLinkHeader>> {
    let start = outer.field(TpLinkField::KernelOffset).saturating_sub(HEADER_LEN);
    if outer.field(TpLinkField::BootLen) == 0 || start < HEADER_LEN {
        return Ok(None);
    }
    Ok(TpLinkHeader::read(layer, start)?.filter(|it| !it.is_version_1()))
}

/// The inner header of a stock file has zeros for it, and keeps them.
fn md5(header: &TpLinkHeader, layer: &Region<'_>) -> Result<Option<Checksum>> {
    let has_boot = header.field(TpLinkField::BootLen) > 0;
    let name = if has_boot { "TP-Link outer MD5" } else { "TP-Link MD5" };
    header.has_md5().then(|| header.md5(name, layer, has_boot)).transpose()
}
