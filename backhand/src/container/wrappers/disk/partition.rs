//! What both kinds of partition table describe.

use std::ops::Range;

use crate::container::Payload;

#[derive(Clone)]
pub struct Partition {
    /// As Linux counts, from 1.
    pub number: usize,
    /// Empty if it has none.
    pub label: String,
    /// In bytes. It may reach beyond the file.
    pub range: Range<u64>,
}

impl Partition {
    /// OpenWrt keeps its overlay in the root partition, from the next such boundary on.
    const OVERLAY_UNIT: u64 = 64 << 10;

    /// Its part of a disk image of `disk_len` bytes, which may grow if it ends inside the partition.
    pub fn payload<'a>(&self, disk_len: u64) -> Payload<'a> {
        let Range { start, end } = self.range;
        let mut payload =
            Payload::at(start..end.min(disk_len)).at_address(0).with_overlay(Self::OVERLAY_UNIT);
        if !self.label.is_empty() {
            payload = payload.named(&self.label);
        }
        payload = payload.named(self.number.to_string());
        if end <= disk_len { payload.fixed() } else { payload.room(end - start) }
    }
}
