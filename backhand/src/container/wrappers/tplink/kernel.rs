//! A TP-Link header that describes only a kernel, which is all that the boot loader reads. The
//! filesystem follows it.

use super::header::{HEADER_LEN, TpLinkField, TpLinkHeader};
use crate::container::{Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

pub(in crate::container) struct TpLinkKernel;

impl Wrapper for TpLinkKernel {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(header) = TpLinkHeader::parse(offer.head()) else { return Ok(None) };
        let is_only_a_kernel = if header.is_version_1() {
            header.field(TpLinkField::TotalLen) == 0 && !header.has_md5()
        } else {
            header.field(TpLinkField::RootfsLen) == 0
        };
        let len = HEADER_LEN + header.field(TpLinkField::KernelLen);
        if !is_only_a_kernel
            || header.field(TpLinkField::KernelOffset) != HEADER_LEN
            || len > offer.region().len()
        {
            return Ok(None);
        }
        let mut layer = Layer::new("tplink-kernel", "TP-Link kernel image", len);
        if header.has_md5() {
            layer = layer.read_only(
                "the filesystem lies within the kernel of a TP-Link image, whose MD5 cannot be renewed",
            );
        }
        Ok(Some(layer.with_payload(Payload::at(HEADER_LEN..len).fixed().unlikely())))
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        Ok(change.spliced())
    }
}
