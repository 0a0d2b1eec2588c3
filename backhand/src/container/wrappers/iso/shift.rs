//! Renewing the fields of an image in which one file takes more or fewer sectors.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use super::fields::{NAME, SECTOR, SectorField};
use crate::container::fields::{damaged, length_field};
use crate::error::Result;
use crate::source::Region;

/// All positions are those of the old image.
pub struct SectorShift<'a> {
    pub image: Region<'a>,
    file: Range<u64>,
    /// Where the file's last sector ends: before, and after.
    old_end: u64,
    new_end: u64,
    /// The sectors in which a field has changed, by their positions.
    patched: BTreeMap<u64, Vec<u8>>,
}

impl<'a> SectorShift<'a> {
    pub fn new(image: Region<'a>, file: Range<u64>, new_len: u64) -> Self {
        let old_end = file.end.next_multiple_of(SECTOR);
        let new_end = (file.start + new_len).next_multiple_of(SECTOR);
        Self { image, file, old_end, new_end, patched: BTreeMap::new() }
    }

    pub fn moves_anything(&self) -> bool {
        self.old_end != self.new_end
    }

    /// Where what begins at `position` will begin.
    pub fn moved(&self, position: u64) -> u64 {
        position.checked_sub(self.old_end).map_or(position, |it| it.saturating_add(self.new_end))
    }

    /// A partition behind the file moves, and one around it grows.
    pub fn moved_range(&self, range: Range<u64>) -> Result<Range<u64>> {
        if range.end <= self.file.start || range.start >= self.old_end {
            let end = if range.start >= self.old_end { self.moved(range.end) } else { range.end };
            Ok(self.moved(range.start)..end)
        } else if range.start <= self.file.start && range.end >= self.file.end {
            Ok(range.start..self.moved(range.end.max(self.old_end)))
        } else {
            Err(damaged(NAME, "a partition begins or ends within the file that is edited"))
        }
    }

    pub fn renew(&mut self, field: SectorField) -> Result<()> {
        let origin = field.target - u64::from(field.value) * SECTOR;
        if self.moved(field.target) == field.target {
            return Ok(());
        }
        let value = length_field(self.moved(field.target).saturating_sub(origin) / SECTOR)?;
        self.write(field.position, &field.order.encode(value))
    }

    pub fn write(&mut self, mut position: u64, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let start = position - position % SECTOR;
            let sector = match self.patched.entry(start) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.image.slice(start..start + SECTOR).to_vec()?),
            };
            let at = (position - start) as usize;
            let (here, rest) = bytes.split_at(bytes.len().min(SECTOR as usize - at));
            let place = sector.get_mut(at..at + here.len());
            place
                .ok_or_else(|| damaged(NAME, "a table reaches beyond the end"))?
                .copy_from_slice(here);
            position += here.len() as u64;
            bytes = rest;
        }
        Ok(())
    }

    /// Whether a field has changed in a file's `range`.
    pub fn has_patched(&self, range: &Range<u64>) -> bool {
        self.patched.range(range.clone()).next().is_some()
    }

    /// The old image with the new fields.
    pub fn into_patched(self) -> Region<'a> {
        let patch = |(start, sector): (u64, Vec<u8>)| {
            (start..start + sector.len() as u64, Region::from_bytes(sector))
        };
        self.image.replaced_all(self.patched.into_iter().map(patch))
    }
}
