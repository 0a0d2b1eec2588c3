//! A little-endian number in a zip archive, and where it stands.

use crate::container::fields::little_endian;
use crate::container::wrappers::archive::members::Replacements;
use crate::error::{BackhandError, Result};

/// In a length or an offset of 32 bits, it says that a zip64 record has the value.
pub(super) const ESCAPE: u64 = u32::MAX as u64;

#[derive(Clone, Copy)]
pub(super) struct ZipField {
    pub position: u64,
    pub width: u8,
    pub value: u64,
}

impl ZipField {
    /// The field at `offset` in `record`, which lies at `position`. Missing bytes count as zeros.
    pub fn within(record: &[u8], position: u64, offset: u64, width: u8) -> Self {
        let rest = record.get(offset as usize..).unwrap_or_default();
        let value = little_endian(&rest[..rest.len().min(width.into())]);
        Self { position: position + offset, width, value }
    }

    /// Sets a length or an offset. Fields are never widened, so a plain archive ends below 4 GiB.
    pub fn set(self, value: u64, replacements: &mut Replacements<'_>) -> Result<()> {
        if self.width < 8 && value >= ESCAPE {
            let limit = ESCAPE - 1;
            let what = "zip archive without zip64 fields";
            return Err(BackhandError::too_large(what, limit, value - limit));
        }
        if value != self.value {
            replacements.patch(self.position, &value.to_le_bytes()[..self.width.into()]);
        }
        Ok(())
    }
}
