//! The four entries at the end of a PC's boot sector, and the chain of logical partitions.

use std::ops::Range;

use super::partition::Partition;
use crate::container::fields::{damaged, little_endian};
use crate::error::Result;
use crate::source::Region;

pub const NAME: &str = "MBR disk image";
pub const SECTOR: u64 = 512;
/// Within an entry: its last sector as cylinder, head and sector, and its first sector and count.
pub const LAST_CHS: u64 = 5;
pub const FIRST_SECTOR: u64 = 8;
pub const SECTOR_COUNT: u64 = 12;
pub const FIRST_CHS: u64 = 1;

const TABLE: usize = 446;
const ENTRY_LEN: usize = 16;
const TYPE: usize = 4;
const SIGNATURE: usize = 510;
const BOOTABLE: u8 = 0x80;
const FIRST_LOGICAL_NUMBER: usize = 5;
/// As many as Linux takes.
const MAX_LOGICAL_PARTITIONS: usize = 256;

pub struct MbrEntry {
    pub number: usize,
    /// Where it stands in its sector.
    pub position: u64,
    pub kind: u8,
    /// In bytes, from the start of whatever the entry counts from.
    pub range: Range<u64>,
}

impl MbrEntry {
    /// Whether it only keeps older programs off a disk with a GPT.
    pub fn is_protective(&self) -> bool {
        self.kind == 0xee
    }

    pub fn is_extended(&self) -> bool {
        matches!(self.kind, 0x05 | 0x0f | 0x85)
    }

    pub fn partition(&self) -> Partition {
        Partition { number: self.number, label: String::new(), range: self.range.clone() }
    }
}

/// The entries in use; `None` if `sector` is no boot sector, or has code where the table would be.
pub fn entries(sector: &[u8]) -> Option<Vec<MbrEntry>> {
    let table = sector.get(TABLE..SIGNATURE + 2)?.strip_suffix(&[0x55, 0xaa])?;
    let mut entries = Vec::new();
    for (index, entry) in table.chunks_exact(ENTRY_LEN).enumerate() {
        if entry[0] & !BOOTABLE != 0 {
            return None;
        }
        let bytes = |at: u64| little_endian(&entry[at as usize..][..4]) * SECTOR;
        let range = bytes(FIRST_SECTOR)..bytes(FIRST_SECTOR) + bytes(SECTOR_COUNT);
        if !range.is_empty() {
            let position = (TABLE + index * ENTRY_LEN) as u64;
            entries.push(MbrEntry { number: index + 1, position, kind: entry[TYPE], range });
        }
    }
    Some(entries)
}

/// All partitions that hold data, and the sectors that hold their tables.
pub fn partitions(
    disk: &Region<'_>,
    primary: &[MbrEntry],
) -> Result<(Vec<Partition>, Vec<Range<u64>>)> {
    let mut partitions: Vec<_> =
        primary.iter().filter(|it| !it.is_extended()).map(MbrEntry::partition).collect();
    let mut tables = Vec::from_iter(Some(0..SECTOR));
    let mut number = FIRST_LOGICAL_NUMBER;
    for extended in primary.iter().filter(|it| it.is_extended()) {
        // Each link has a partition that counts from the link, and the next link, which counts from
        // the extended partition.
        let mut next = Some(extended.range.start);
        while let Some(link) = next.take() {
            if tables.len() > MAX_LOGICAL_PARTITIONS {
                return Err(damaged(NAME, "the chain of logical partitions has no end"));
            }
            tables.push(link..link + SECTOR);
            let sector = disk.slice(link..link + SECTOR).to_vec()?;
            for entry in entries(&sector).unwrap_or_default() {
                if entry.is_extended() {
                    next = Some(extended.range.start + entry.range.start);
                    continue;
                }
                let range = link + entry.range.start..link + entry.range.end;
                if range.end > extended.range.end {
                    let fault = format!("partition {number} ends behind the extended partition");
                    return Err(damaged(NAME, fault));
                }
                partitions.push(Partition { number, label: String::new(), range });
                number += 1;
            }
        }
    }
    Ok((partitions, tables))
}
