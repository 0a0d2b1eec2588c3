//! Finding a wrapper among unknown bytes, as behind a vendor's header.

use std::sync::Arc;

use crate::container::{Checksum, Layer, Offer, Rebuild, Wrapper};
use crate::error::{BackhandError, Result};
use crate::source::Region;

/// Gives a wrapper a [magic](Wrapper::magic). Kernels and boot loaders have these strings in their
/// code, so among unknown bytes only a layer that is whole and consistent counts.
pub(super) struct Findable<W> {
    wrapper: W,
    magic: &'static [u8],
    magic_offset: u64,
}

pub(super) fn findable(
    wrapper: impl Wrapper + 'static,
    magic: &'static [u8],
    magic_offset: u64,
) -> Arc<dyn Wrapper> {
    Arc::new(Findable { wrapper, magic, magic_offset })
}

impl<W: Wrapper> Wrapper for Findable<W> {
    fn magic(&self) -> Option<&[u8]> {
        Some(self.magic)
    }

    fn magic_offset(&self) -> u64 {
        self.magic_offset
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        match self.wrapper.open(offer) {
            opened if offer.is_expected() => opened,
            Err(BackhandError::Corrupt { .. } | BackhandError::Unsupported(_)) => Ok(None),
            opened => Ok(opened?.filter(|layer| layer.len <= offer.region().len())),
        }
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        self.wrapper.checksums(layer)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        self.wrapper.rebuild(change)
    }
}
