//! The volume table: a record for each volume id, kept twice.

use std::ops::Range;

use super::flash::{Flash, LAYOUT_VOLUME};
use super::geometry::suggests_spare_bytes;
use super::headers::{NAME, STATIC, is_sealed, sealed};
use crate::container::fields::{big_endian, damaged};
use crate::error::{BackhandError, Result};

pub(super) const RECORD_LEN: usize = 172;
const MAX_RECORDS: u64 = 128;

const RESERVED_BLOCKS: Range<usize> = 0..4;
const DATA_PAD: Range<usize> = 8..12;
const VOLUME_TYPE: usize = 12;
const UPDATE_MARKER: usize = 13;
const NAME_LEN: Range<usize> = 14..16;
const VOLUME_NAME: Range<usize> = 16..144;
const FLAGS: usize = 144;

#[derive(Clone, Copy)]
pub(super) struct VolumeRecord(pub [u8; RECORD_LEN]);

impl VolumeRecord {
    /// How many blocks the volume may take; zero if there is no such volume.
    pub fn reserved_blocks(&self) -> u64 {
        big_endian(&self.0[RESERVED_BLOCKS])
    }

    pub fn with_reserved_blocks(mut self, count: u32) -> Self {
        self.0[RESERVED_BLOCKS].copy_from_slice(&count.to_be_bytes());
        Self(sealed(self.0))
    }

    /// How many bytes at the end of each block are unused, for the sake of the volume's alignment.
    pub fn data_pad(&self) -> u64 {
        big_endian(&self.0[DATA_PAD])
    }

    pub fn volume_type(&self) -> u8 {
        self.0[VOLUME_TYPE]
    }

    pub fn is_static(&self) -> bool {
        self.volume_type() == STATIC
    }

    /// 1 lets the volume grow over the free blocks when it is first attached.
    pub fn flags(&self) -> u8 {
        self.0[FLAGS]
    }

    pub fn is_being_updated(&self) -> bool {
        self.0[UPDATE_MARKER] != 0
    }

    pub fn name(&self) -> &[u8] {
        let field = &self.0[VOLUME_NAME];
        field.get(..big_endian(&self.0[NAME_LEN]) as usize).unwrap_or(field)
    }
}

/// The records in the block at `index`.
pub(super) fn read_copy(flash: &Flash<'_>, index: usize) -> Result<Vec<VolumeRecord>> {
    let bytes = flash.data(index).slice(..MAX_RECORDS * RECORD_LEN as u64).to_vec()?;
    Ok(bytes.as_chunks().0.iter().copied().map(VolumeRecord).collect())
}

/// The blocks that hold a copy.
pub(super) fn copies(flash: &Flash<'_>) -> Vec<usize> {
    (0..2).filter_map(|leb_number| flash.block_of(LAYOUT_VOLUME, leb_number)).collect()
}

/// The first copy that is sound, as the kernel chooses.
pub(super) fn read(flash: &Flash<'_>) -> Result<Vec<VolumeRecord>> {
    let mut fault = "no block holds the volume table".to_owned();
    for index in copies(flash) {
        let records = read_copy(flash, index)?;
        match records.iter().position(|record| !is_sealed(&record.0)) {
            Some(id) => fault = format!("the CRC of record {id} of the volume table is wrong"),
            None => return Ok(records),
        }
    }
    if suggests_spare_bytes(flash.block_len) {
        return Err(BackhandError::Unsupported(format!(
            "the {NAME} is a raw dump with the flash's spare (OOB) bytes behind each page; dump it \
             without them, as `nanddump --omitoob` does"
        )));
    }
    Err(damaged(NAME, fault))
}
