//! How ISO 9660 stores numbers.

use crate::container::fields::{big_endian, damaged, little_endian};
use crate::error::Result;

pub const NAME: &str = "ISO image";
pub const SECTOR: u64 = 2048;

#[derive(Clone, Copy)]
pub enum FieldOrder {
    Little,
    Big,
    /// Little endian, and then big endian.
    Both,
}

/// A field of 32 bits that counts sectors up to some place in the image.
#[derive(Clone, Copy)]
pub struct SectorField {
    pub position: u64,
    pub order: FieldOrder,
    pub value: u32,
    /// That place, in bytes from the start of the image.
    pub target: u64,
}

impl SectorField {
    /// The field with which `bytes` begin. It stands at `position`, and counts from `origin`.
    pub fn parse(bytes: &[u8], position: u64, order: FieldOrder, origin: u64) -> Result<Self> {
        let value = match order {
            FieldOrder::Little => little_endian(&bytes[..4]),
            FieldOrder::Big => big_endian(&bytes[..4]),
            FieldOrder::Both => both_endian(bytes, position, "sector number")?,
        };
        Ok(Self { position, order, value: value as u32, target: origin + value * SECTOR })
    }
}

impl FieldOrder {
    pub fn encode(self, value: u32) -> Vec<u8> {
        match self {
            Self::Little => value.to_le_bytes().into(),
            Self::Big => value.to_be_bytes().into(),
            Self::Both => [value.to_le_bytes(), value.to_be_bytes()].concat(),
        }
    }
}

/// The number in the first 8 of `bytes`, which stand at `position`.
pub fn both_endian(bytes: &[u8], position: u64, field: &str) -> Result<u64> {
    let value = little_endian(&bytes[..4]);
    if value != big_endian(&bytes[4..8]) {
        return Err(damaged(NAME, format!("the two copies of the {field} at {position} differ")));
    }
    Ok(value)
}
