//! U-Boot's legacy image, where its payload covers the filesystem.

use super::Container;
use super::bytes::{array, big_endian};
use super::checksum::{Algorithm, Rule};
use super::wrapper::{Extent, Field, Layout, Site, Wrapper};
use crate::error::Result;

const MAGIC: [u8; 4] = [0x27, 0x05, 0x19, 0x56];
const HEADER_LEN: u64 = 64;
const HEADER_CRC: u64 = 4;
const SIZE: usize = 12;
const DATA_CRC: u64 = 24;
const TYPE: usize = 30;
const MULTI_FILE: u8 = 4;
const MAX_PARTS: u64 = 256;

/// In a flash dump, the header begins an erase block behind the boot loader.
const ERASE_BLOCK: usize = 64 << 10;
const MAX_START: u64 = 64 << 20;

#[derive(Debug)]
pub(super) struct UImage {
    start: u64,
    end: u64,
    part: Option<Part>,
}

/// The file of a multi-file image that holds the filesystem.
#[derive(Debug)]
struct Part {
    size_field: u64,
    start: u64,
    end: u64,
}

pub(super) fn detect(site: &Site<'_>) -> Result<Option<UImage>> {
    let Some(last) = site.offset.checked_sub(HEADER_LEN) else { return Ok(None) };
    for start in (0..last.min(MAX_START)).step_by(ERASE_BLOCK).chain([last]) {
        if let Some(found) = at(site, start)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The header at `start`, if its payload holds the filesystem.
pub(super) fn at(site: &Site<'_>, start: u64) -> Result<Option<UImage>> {
    let Some(header) = array::<64>(site.input, start)? else { return Ok(None) };
    let payload = start + HEADER_LEN;
    let end = payload + big_endian(&header[SIZE..SIZE + 4]);
    if !header.starts_with(&MAGIC) || site.offset < payload || end < site.end {
        return Ok(None);
    }
    let part = if header[TYPE] == MULTI_FILE { find_part(site, payload)? } else { None };
    Ok(Some(UImage { start, end, part: part.filter(|part| part.end <= end) }))
}

/// A list of sizes that ends in zero comes first, then the files, each padded to four bytes.
fn find_part(site: &Site<'_>, list: u64) -> Result<Option<Part>> {
    let mut sizes = Vec::new();
    for field in (0..MAX_PARTS).map(|index| list + index * 4) {
        match array::<4>(site.input, field)?.map(|size| big_endian(&size)) {
            Some(size @ 1..) => sizes.push((field, size)),
            _ => break,
        }
    }
    let mut start = list + (sizes.len() as u64 + 1) * 4;
    for (size_field, size) in sizes {
        if start <= site.offset && site.end <= start + size {
            return Ok(Some(Part { size_field, start, end: start + size }));
        }
        start += size.next_multiple_of(4);
    }
    Ok(None)
}

impl Wrapper for UImage {
    fn container(&self) -> Container {
        Container::UImage
    }

    fn extent(&self) -> Extent {
        match &self.part {
            Some(part) if part.end < self.end => Extent::fixed(part.end),
            _ => Extent { max_end: self.start + u64::from(u32::MAX), ..Extent::movable(self.end) },
        }
    }

    fn stated_end(&self) -> u64 {
        self.end
    }

    fn payloads(&self) -> Vec<u64> {
        vec![self.part.as_ref().map_or(self.start + HEADER_LEN, |part| part.start)]
    }

    fn fields(&self, old: &Layout, new: &Layout) -> Vec<Field> {
        let size = |start: u64, end: u64| ((new.moved(old, end) - start) as u32).to_be_bytes();
        let payload = (self.start + SIZE as u64, size(self.start + HEADER_LEN, self.end));
        let part = self.part.iter().map(|part| (part.size_field, size(part.start, part.end)));
        part.chain([payload]).collect()
    }

    fn checksums(&self, old: &Layout, new: &Layout) -> Vec<Rule> {
        let crc = |name, field, covers| Rule {
            name,
            algorithm: Algorithm::Crc32,
            position: self.start + field,
            covers,
        };
        let payload = self.start + HEADER_LEN;
        vec![
            crc("uImage data CRC-32", DATA_CRC, payload..new.moved(old, self.end)),
            crc("uImage header CRC-32", HEADER_CRC, self.start..payload),
        ]
    }
}
