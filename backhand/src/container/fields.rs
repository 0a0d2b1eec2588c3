//! The numbers in wrappers' headers.

use std::fmt::Display;

use crate::error::{BackhandError, Damage, Result};

/// What a dm-verity superblock begins with. Wherever it lies, it depends on the filesystem.
pub(super) const VERITY_MAGIC: &[u8; 8] = b"verity\0\0";

pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, byte| value << 8 | u64::from(*byte))
}

/// The error for a layer whose format is beyond doubt. `fault` names the field.
pub(super) fn damaged(layer: &str, fault: impl Display) -> BackhandError {
    BackhandError::damaged(Damage::Wrapper, format!("in the {layer}, {fault}"))
}

/// A length for a field of 32 bits.
pub(super) fn length_field(len: u64) -> Result<u32> {
    let limit = u32::MAX.into();
    len.try_into().map_err(|_| BackhandError::too_large("filesystem", limit, len - limit))
}
