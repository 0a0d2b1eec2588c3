//! Broadcom's TRX, alone or behind a Linksys code pattern.

use super::Container;
use super::bytes::{Grid, array, little_endian};
use super::checksum::{Algorithm, Rule};
use super::wrapper::{Extent, Field, Layout, Site, Wrapper};
use crate::error::Result;

const LENGTH: usize = 4;
const CRC: u64 = 8;
const COVERED_FROM: u64 = 12;
const VERSION: usize = 14;
const PARTITIONS: usize = 16;
const CODE_PATTERN_LEN: u64 = 32;

#[derive(Debug)]
pub(super) struct Trx {
    start: u64,
    end: u64,
    /// Counted from the start of the file.
    partitions: Vec<u64>,
    /// The first partition behind the filesystem that holds more than the overlay marker.
    next_partition: Option<u64>,
}

pub(super) fn detect(site: &Site<'_>) -> Result<Option<Trx>> {
    at(site, 0)?.map_or_else(|| at(site, CODE_PATTERN_LEN), |trx| Ok(Some(trx)))
}

/// The header at `start`, if what it describes holds the filesystem.
pub(super) fn at(site: &Site<'_>, start: u64) -> Result<Option<Trx>> {
    let Some(header) = array::<32>(site.input, start)? else { return Ok(None) };
    let position = |at: usize| start + little_endian(&header[at..at + 4]);
    let (count, end) = (if header[VERSION] == 2 { 4 } else { 3 }, position(LENGTH));
    if !header.starts_with(b"HDR0")
        || site.offset < start + (PARTITIONS + count * 4) as u64
        || end < site.end
    {
        return Ok(None);
    }
    let partitions: Vec<_> = (0..count).map(|index| position(PARTITIONS + index * 4)).collect();
    let mut next_partition = None;
    for &partition in partitions.iter().filter(|it| (site.end..end).contains(it)) {
        if array(site.input, partition)? != Some(super::overlay::MARKER) {
            next_partition = Some(partition.min(next_partition.unwrap_or(end)));
        }
    }
    Ok(Some(Trx { start, end, partitions, next_partition }))
}

impl Wrapper for Trx {
    fn container(&self) -> Container {
        Container::Trx
    }

    fn extent(&self) -> Extent {
        let grid = Grid { unit: Grid::PAGE, origin: self.start };
        let max_end = self.start + u64::from(u32::MAX);
        self.next_partition
            .map_or(Extent { grid, max_end, ..Extent::movable(self.end) }, Extent::fixed)
    }

    fn stated_end(&self) -> u64 {
        self.end
    }

    fn payloads(&self) -> Vec<u64> {
        self.partitions.iter().copied().filter(|it| *it >= self.start + PARTITIONS as u64).collect()
    }

    fn fields(&self, old: &Layout, new: &Layout) -> Vec<Field> {
        let field = |at: usize, position: u64| {
            (self.start + at as u64, ((position - self.start) as u32).to_le_bytes())
        };
        let mut fields = vec![field(LENGTH, new.moved(old, self.end))];
        for (index, partition) in self.partitions.iter().enumerate() {
            if let Some(marker) = new.marker.filter(|_| old.marker == Some(*partition)) {
                fields.push(field(PARTITIONS + index * 4, marker));
            }
        }
        fields
    }

    fn checksums(&self, old: &Layout, new: &Layout) -> Vec<Rule> {
        vec![Rule {
            name: "TRX CRC-32",
            algorithm: Algorithm::TrxCrc32,
            position: self.start + CRC,
            covers: self.start + COVERED_FROM..new.moved(old, self.end),
        }]
    }
}
