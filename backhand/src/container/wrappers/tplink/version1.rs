//! TP-Link's version 1. A file that also replaces the boot loader has a second header in front of that.

use super::header::{HEADER_LEN, TpLinkField, TpLinkHeader};
use crate::container::layer::MissingProof;
use crate::container::{Checksum, Container, Layer, Offer, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

/// Behind the outer header and 128 KiB of boot loader.
const INNER_HEADER: u64 = 0x20200;
/// The version and the vendor's name, in which the two headers agree.
const SHARED_LEN: usize = 28;
const SECOND_DIGEST: usize = 0x60;

pub(in crate::container) struct TpLinkVersion1;

impl Wrapper for TpLinkVersion1 {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !TpLinkHeader::parse(offer.head()).is_some_and(|it| it.is_version_1()) {
            return Ok(None);
        }
        let headers = headers(offer.region())?;
        let Some(header) = headers.first() else { return Ok(None) };
        let len = offer.region().len();
        let payload = header.payload(header.start + HEADER_LEN, len);
        let payload = payload.behind_kernel(header.field(TpLinkField::KernelLen));

        let container =
            if headers.len() > 1 { Container::TpLinkWithBootLoader } else { Container::TpLink };
        let mut layer = Layer::of(container, len).with_payload(payload);
        let is_plausible = header.field(TpLinkField::KernelOffset) == HEADER_LEN
            && header.start + header.field(TpLinkField::TotalLen) >= len;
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
        headers.iter().map(|header| md5(header, layer, headers.len() > 1)).collect()
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut layer = change.spliced();
        let headers = headers(&layer)?;
        let Some(inner) = headers.first() else { return Ok(layer) };
        for header in &headers {
            layer = header.renew_rootfs_len(layer, inner, change.filesystem_len);
            layer = md5(header, &layer, headers.len() > 1)?.renew_in(&layer);
        }
        Ok(layer)
    }
}

/// The inner one first, since the outer one's MD5 covers it.
fn headers(layer: &Region<'_>) -> Result<Vec<TpLinkHeader>> {
    let Some(first) = TpLinkHeader::read(layer, 0)? else { return Ok(Vec::new()) };
    let inner = TpLinkHeader::read(layer, INNER_HEADER)?
        .filter(|it| it.bytes[..SHARED_LEN] == first.bytes[..SHARED_LEN]);
    Ok(inner.into_iter().chain([first]).collect())
}

fn md5(header: &TpLinkHeader, layer: &Region<'_>, has_two_headers: bool) -> Result<Checksum> {
    match (has_two_headers, header.start) {
        (true, 0) => header.md5("TP-Link outer MD5", layer, true),
        (true, _) => header.md5("TP-Link MD5", layer, false),
        (false, _) => header.md5("TP-Link MD5", layer, header.field(TpLinkField::BootLen) > 0),
    }
}
