//! The partition tables in an ISO's first 32 KiB, with which it also boots from a USB stick.
//!
//! Unlike a disk's, their partitions may lie within each other.

use std::ops::Range;

use super::fields::SECTOR;
use super::shift::SectorShift;
use crate::container::Checksum;
use crate::container::fields::{big_endian, length_field};
use crate::container::wrappers::disk::gpt::Gpt;
use crate::container::wrappers::disk::mbr::{self, MbrEntry};
use crate::container::wrappers::disk::partition::Partition;
use crate::error::Result;
use crate::source::Region;

const SYSTEM_AREA_LEN: u64 = 16 * SECTOR;
/// The boot blocks of other machines, which hold the positions of files.
const FOREIGN_TABLES: [(usize, &[u8], &str); 6] = [
    (0, b"\x0b\xe5\xa9\x41", "an SGI volume header"),
    (8, b"\x7a\x75\x02\x00", "a DEC boot block"),
    (0, b"\x80\x00PALO", "a PALO header"),
    (0, b"Linux/Alpha", "an Alpha boot sector"),
    (508, b"\xda\xbe", "a Sun disk label"),
    (1024, b"BD", "HFS"),
];

/// Apple's partition map is big endian, and has an entry in each block from the second on.
const APPLE_BLOCK_LEN: Range<usize> = 2..4;
const APPLE_FIRST_BLOCK: usize = 8;
const APPLE_BLOCK_COUNT: usize = 12;
const APPLE_DATA_BLOCK_COUNT: usize = 84;
const HFS_HEADER: u64 = 1024;

const MAX_CYLINDER: u64 = 1023;

pub struct HybridTables {
    system_area: Vec<u8>,
    mbr: Vec<MbrEntry>,
    gpts: Vec<Gpt>,
}

struct AppleEntry {
    position: usize,
    block_len: u64,
    range: Range<u64>,
}

impl HybridTables {
    pub fn read(image: &Region<'_>) -> Result<Self> {
        let system_area = image.slice(..SYSTEM_AREA_LEN).to_vec()?;
        let mbr = mbr::entries(&system_area).unwrap_or_default();
        Ok(Self { system_area, mbr, gpts: Gpt::read_all(image)? })
    }

    /// The GPT's, and then the MBR's.
    pub fn partitions(&self) -> Vec<Partition> {
        let of_mbr = self.mbr.iter().filter(|it| !it.is_protective()).map(MbrEntry::partition);
        self.gpts.iter().take(1).flat_map(Gpt::partitions).chain(of_mbr).collect()
    }

    /// Where the last partition or table ends.
    pub fn end(&self) -> u64 {
        let partitions = self.partitions().into_iter().map(|it| it.range);
        let ranges = partitions.chain(self.gpts.iter().flat_map(Gpt::ranges));
        ranges.map(|range| range.end).max().unwrap_or(0)
    }

    pub fn checksums(&self) -> Vec<Checksum> {
        self.gpts.iter().flat_map(Gpt::checksums).collect()
    }

    fn apple_entries(&self) -> Vec<AppleEntry> {
        let area = &self.system_area;
        let block_len = area.get(APPLE_BLOCK_LEN).map_or(0, big_endian);
        if !area.starts_with(b"ER") || block_len < 512 {
            return Vec::new();
        }
        let blocks = area.chunks_exact(block_len as usize).enumerate().skip(1);
        let parse = |(index, block): (usize, &[u8])| {
            let bytes = |at: usize| big_endian(&block[at..][..4]) * block_len;
            let start = bytes(APPLE_FIRST_BLOCK);
            let range = start..start + bytes(APPLE_BLOCK_COUNT);
            AppleEntry { position: index * block.len(), block_len, range }
        };
        blocks.take_while(|(_, block)| block.starts_with(b"PM")).map(parse).collect()
    }

    /// A table that says where files lie, and is not renewed. `is_file` tells whether a file begins
    /// at a position: an HFS volume within a file is only a boot image.
    pub fn foreign_table(
        &self,
        image: &Region<'_>,
        is_file: impl Fn(u64) -> bool,
    ) -> Result<Option<&'static str>> {
        for AppleEntry { range, .. } in self.apple_entries() {
            let magic = image.array(range.start + HFS_HEADER)?;
            if matches!(magic.as_ref(), Some(b"H+" | b"HX" | b"BD")) && !is_file(range.start) {
                return Ok(Some("HFS"));
            }
        }
        if self.mbr.iter().any(MbrEntry::is_extended) {
            return Ok(Some("logical partitions"));
        }
        if self.gpts.iter().any(|gpt| gpt.sector_len() > SECTOR) {
            return Ok(Some("a GPT with large sectors"));
        }
        let area = &self.system_area;
        let holds = |at: usize, magic| area.get(at..).is_some_and(|it| it.starts_with(magic));
        let found = FOREIGN_TABLES.iter().find(|(at, magic, _)| holds(*at, magic));
        // A GPT's first entry lies where HFS has its magic.
        Ok(found.filter(|_| self.gpts.is_empty()).map(|(.., name)| *name))
    }

    pub fn renew(mut self, shift: &mut SectorShift<'_>) -> Result<()> {
        for gpt in &mut self.gpts {
            gpt.relocate(|range| shift.moved_range(range))?;
            shift.write(gpt.position, &gpt.header)?;
            shift.write(gpt.table_position, &gpt.table)?;
        }
        if !shift.moves_anything() {
            return Ok(());
        }
        self.renew_mbr(shift)?;
        for AppleEntry { position, block_len, range } in self.apple_entries() {
            let new = shift.moved_range(range.clone())?;
            let old_count = (range.end - range.start) / block_len;
            let data_count =
                big_endian(&self.system_area[position + APPLE_DATA_BLOCK_COUNT..][..4]);
            let mut put = |field: usize, bytes: u64| {
                let value = length_field(bytes / block_len)?;
                shift.write((position + field) as u64, &value.to_be_bytes())
            };
            put(APPLE_FIRST_BLOCK, new.start)?;
            put(APPLE_BLOCK_COUNT, new.end - new.start)?;
            if data_count == old_count {
                put(APPLE_DATA_BLOCK_COUNT, new.end - new.start)?;
            }
        }
        Ok(())
    }

    fn renew_mbr(&self, shift: &mut SectorShift<'_>) -> Result<()> {
        let addresses = |entry: &MbrEntry, range: &Range<u64>| {
            [(mbr::FIRST_CHS, range.start), (mbr::LAST_CHS, range.end.saturating_sub(1))]
                .map(|(field, position)| (entry.position + field, position / mbr::SECTOR))
        };
        for entry in &self.mbr {
            let old = &entry.range;
            // The greatest count means all of the disk, however large.
            if (old.end - old.start) / mbr::SECTOR == u64::from(u32::MAX) {
                continue;
            }
            let new = shift.moved_range(old.clone())?;
            for (field, bytes) in
                [(mbr::FIRST_SECTOR, new.start), (mbr::SECTOR_COUNT, new.end - new.start)]
            {
                let value = length_field(bytes / mbr::SECTOR)?;
                shift.write(entry.position + field, &value.to_le_bytes())?;
            }
            // No field states the geometry, so it is the likeliest that gives the old addresses.
            let others =
                (1..=63).rev().flat_map(|sectors| (1..=255).map(move |heads| (heads, sectors)));
            let geometry = [(64, 32), (255, 63)].into_iter().chain(others).find(|geometry| {
                addresses(entry, old).into_iter().all(|(at, sector)| {
                    self.system_area[at as usize..][..3] == chs_address(sector, *geometry)
                })
            });
            if let Some(geometry) = geometry {
                for (at, sector) in addresses(entry, &new) {
                    shift.write(at, &chs_address(sector, geometry))?;
                }
            }
        }
        Ok(())
    }
}

/// A sector's address as cylinder, head and sector. Beyond the last cylinder, it is the greatest.
fn chs_address(sector: u64, (heads, sectors): (u64, u64)) -> [u8; 3] {
    let sector = sector.min((MAX_CYLINDER + 1) * heads * sectors - 1);
    let cylinder = sector / (heads * sectors);
    [sector / sectors % heads, (sector % sectors + 1) | (cylinder >> 8 << 6), cylinder]
        .map(|it| it as u8)
}
