//! A GUID partition table: a header in the second sector, its entries, and usually a backup of both
//! at the end of the disk. All numbers are little endian, and count sectors.

use std::ops::Range;

use super::partition::Partition;
use crate::container::Checksum;
use crate::container::fields::{damaged, little_endian};
use crate::error::Result;
use crate::source::Region;

pub const NAME: &str = "GPT disk image";
pub const MAGIC: &[u8; 8] = b"EFI PART";
const SECTOR_LENS: [u64; 2] = [512, 4096];

const HEADER_LEN: usize = 12;
const HEADER_CRC: usize = 16;
const OWN_SECTOR: usize = 24;
const OTHER_SECTOR: usize = 32;
const LAST_USABLE: usize = 48;
const TABLE_SECTOR: usize = 72;
const ENTRY_COUNT: usize = 80;
const ENTRY_LEN: usize = 84;
const TABLE_CRC: usize = 88;
const MIN_HEADER_LEN: u64 = 92;

const TYPE_LEN: usize = 16;
const FIRST_SECTOR: usize = 32;
const LAST_SECTOR: usize = 40;
const LABEL: Range<usize> = 56..128;
/// The usual table has 16 KiB.
const MAX_TABLE_LEN: u64 = 1 << 20;

/// A header and its entries: the primary ones, or the backup.
pub struct Gpt {
    sector_len: u64,
    pub position: u64,
    pub header: Vec<u8>,
    pub table_position: u64,
    pub table: Vec<u8>,
    entry_len: usize,
}

impl Gpt {
    /// The primary table and then the backup, as far as they are there. OpenWrt writes no backup.
    pub fn read_all(disk: &Region<'_>) -> Result<Vec<Self>> {
        for sector_len in SECTOR_LENS {
            let Some(primary) = Self::read(disk, sector_len, sector_len)? else { continue };
            let other = primary.bytes_at(OTHER_SECTOR);
            let backup = Self::read(disk, other, sector_len)?.filter(|_| other > sector_len);
            return Ok([primary].into_iter().chain(backup).collect());
        }
        Ok(Vec::new())
    }

    fn read(disk: &Region<'_>, position: u64, sector_len: u64) -> Result<Option<Self>> {
        let mut header = disk.slice(position..).slice(..sector_len).to_vec()?;
        if !header.starts_with(MAGIC) {
            return Ok(None);
        }
        let word = |at: usize| header.get(at..at + 4).map_or(0, little_endian);
        let header_len = word(HEADER_LEN);
        if !(MIN_HEADER_LEN..=header.len() as u64).contains(&header_len) {
            return Err(damaged(NAME, format!("the header's size of {header_len} does not fit")));
        }
        let entry_len = word(ENTRY_LEN);
        let table_len = word(ENTRY_COUNT) * entry_len;
        if entry_len < LABEL.end as u64 || table_len > MAX_TABLE_LEN {
            return Err(damaged(NAME, "the number or size of the entries is impossible"));
        }
        header.truncate(header_len as usize);
        let table_position = little_endian(&header[TABLE_SECTOR..][..8]).saturating_mul(sector_len);
        let table = disk.slice(table_position..).slice(..table_len).to_vec()?;
        if (table.len() as u64) < table_len {
            return Err(damaged(NAME, "the table of entries reaches beyond the end"));
        }
        let entry_len = entry_len as usize;
        Ok(Some(Self { sector_len, position, header, table_position, table, entry_len }))
    }

    /// Where the sector begins whose number stands at `field` of the header.
    fn bytes_at(&self, field: usize) -> u64 {
        little_endian(&self.header[field..][..8]).saturating_mul(self.sector_len)
    }

    pub fn usable_end(&self) -> u64 {
        self.bytes_at(LAST_USABLE).saturating_add(self.sector_len)
    }

    pub fn sector_len(&self) -> u64 {
        self.sector_len
    }

    /// Where the header and the entries lie.
    pub fn ranges(&self) -> [Range<u64>; 2] {
        let table_end = self.table_position.saturating_add(self.table.len() as u64);
        [self.position..self.position + self.sector_len, self.table_position..table_end]
    }

    pub fn partitions(&self) -> Vec<Partition> {
        let entries = self.table.chunks_exact(self.entry_len).zip(1..);
        let used = entries.filter(|(entry, _)| entry[..TYPE_LEN] != [0; TYPE_LEN]);
        let describe = |(entry, number): (&[u8], usize)| {
            let bytes = |at| little_endian(&entry[at..][..8]).saturating_mul(self.sector_len);
            let units = entry[LABEL].chunks_exact(2).map(|unit| little_endian(unit) as u16);
            let label: Vec<_> = units.take_while(|unit| *unit != 0).collect();
            let range = bytes(FIRST_SECTOR)..bytes(LAST_SECTOR).saturating_add(self.sector_len);
            Partition { number, label: String::from_utf16_lossy(&label), range }
        };
        used.map(describe).collect()
    }

    /// That of the entries, then that of the header, which covers the former.
    pub fn checksums(&self) -> [Checksum; 2] {
        let mut header = self.header.clone();
        header[HEADER_CRC..][..4].fill(0);
        let is_backup = self.position != self.sector_len;
        let checksum = |subject: &str, field: usize, covered: &[u8]| {
            let stored = self.header[field..][..4].to_vec();
            let computed = crc32fast::hash(covered).to_le_bytes().to_vec();
            Checksum::new("GPT CRC-32", self.position + field as u64, stored, computed)
                .of(format!("the {}{subject}", if is_backup { "backup " } else { "" }))
        };
        [checksum("entries", TABLE_CRC, &self.table), checksum("header", HEADER_CRC, &header)]
    }

    /// Gives every partition, and each of the table's own parts, the range that `moved` says.
    pub fn relocate(&mut self, moved: impl Fn(Range<u64>) -> Result<Range<u64>>) -> Result<()> {
        let sector_len = self.sector_len;
        let put = |bytes: &mut [u8], position: u64| {
            bytes[..8].copy_from_slice(&(position / sector_len).to_le_bytes());
        };
        for Partition { number, range, .. } in self.partitions() {
            let range = moved(range)?;
            let entry = &mut self.table[(number - 1) * self.entry_len..];
            put(&mut entry[FIRST_SECTOR..], range.start);
            put(&mut entry[LAST_SECTOR..], range.end.saturating_sub(1));
        }
        let usable = moved(0..self.usable_end())?;
        put(&mut self.header[LAST_USABLE..], usable.end.saturating_sub(1));
        for field in [OWN_SECTOR, OTHER_SECTOR, TABLE_SECTOR] {
            let old = self.bytes_at(field);
            put(&mut self.header[field..], moved(old..old.saturating_add(sector_len))?.start);
        }
        for (index, field) in [TABLE_CRC, HEADER_CRC].into_iter().enumerate() {
            let checksums = self.checksums();
            self.header[field..][..4].copy_from_slice(checksums[index].computed());
        }
        Ok(())
    }
}
