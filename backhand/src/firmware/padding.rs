//! The unused bytes behind a filesystem, and how to make more or fewer in the same style.

use std::io::Write;
use std::ops::Range;

use super::bytes::{Grid, array, fill, run_end};
use super::overlay::{MARKER, MARKER_LEN, Markers};
use crate::error::Result;
use crate::source::ReadAt;

const ERASED: u8 = 0xff;
const MAX_MARKERS: usize = 1024;
/// A shorter run of `ff` behind unaligned zeros is taken for data.
const SURELY_ERASED: u64 = 256;

#[derive(Debug, Clone)]
pub(super) struct Padding {
    pub range: Range<u64>,
    /// Zeros reach to the next boundary of this grid, and `byte` follows.
    zeros_to: Grid,
    byte: u8,
    markers: Markers,
}

impl Padding {
    /// The padding that begins `range`. Boundaries may count from the file's start or `origin`.
    pub fn scan(input: &dyn ReadAt, range: Range<u64>, origin: u64) -> Result<Self> {
        let Range { start, end: bound } = range;
        let grids = |unit| [origin, 0].map(|origin| Grid { unit, origin });
        let zeros_end = run_end(input, 0, start..bound)?;
        let erased_end = run_end(input, ERASED, zeros_end..bound)?;
        let page = grids(Grid::PAGE).into_iter().find(|grid| grid.up(start) == zeros_end);
        let is_erased = erased_end > zeros_end
            && (zeros_end == start || page.is_some() || erased_end - zeros_end >= SURELY_ERASED);
        let (mut byte, mut end) = if is_erased { (ERASED, erased_end) } else { (0, zeros_end) };

        let mut found = Vec::new();
        while found.len() < MAX_MARKERS
            && end + MARKER_LEN <= bound
            && array(input, end)? == Some(MARKER)
        {
            found.push(end);
            end += MARKER_LEN;
            // Up to a marker on the very next boundary, there was no room for the style to show.
            if found.len() == 1 && end < bound && array(input, end)? == Some([ERASED]) {
                byte = ERASED;
            }
            end = run_end(input, byte, end..bound)?;
        }
        if end < bound {
            // The data that follows may itself begin with bytes that look like padding.
            let boundaries = grids(if byte == 0 { Grid::PAGE } else { 4 }).map(|it| it.down(end));
            let least = found.last().map_or(start, |marker| marker + MARKER_LEN);
            end = boundaries.into_iter().fold(least, u64::max);
        }
        let zeros_to = match page {
            _ if zeros_end == start => Grid::NONE,
            Some(grid) => grid,
            None => Grid { unit: Grid::PAGE, origin: zeros_end },
        };
        Ok(Self { range: start..end, zeros_to, byte, markers: Markers::infer(&found, start) })
    }

    /// No padding at all at `position`; any that is needed will be zeros.
    pub fn empty(position: u64) -> Self {
        let markers = Markers::default();
        Self { range: position..position, zeros_to: Grid::NONE, byte: 0, markers }
    }

    /// Where the markers belong when the padding begins at `start`.
    pub fn markers(&self, start: u64) -> Vec<u64> {
        self.markers.positions(start)
    }

    /// How far the padding reaches beyond the start of its last marker.
    pub fn beyond_markers(&self) -> Option<u64> {
        self.markers(self.range.start).last().map(|marker| self.range.end - marker)
    }

    /// The grid that the padding fills up to, if it is no longer than that takes.
    pub fn grid(&self, origin: u64) -> Option<Grid> {
        let units = [12].into_iter().chain((0..12).rev()).chain(13..=20).map(|log| 1 << log);
        let mut grids = units.flat_map(|unit| [origin, 0].map(|origin| Grid { unit, origin }));
        let grid = grids.find(|grid| grid.up(self.range.start) == self.range.end)?;
        Some(if self.range.is_empty() && grid.unit < Grid::PAGE { Grid::NONE } else { grid })
    }

    /// Whether this fills up a partition, and does not just round a length or lead to a marker.
    pub fn fills_a_partition(&self) -> bool {
        self.beyond_markers().unwrap_or(self.range.end - self.range.start) > Grid::PAGE
    }

    pub fn is_zeros(&self) -> bool {
        self.byte == 0 && self.beyond_markers().is_none()
    }

    /// Writes `range` in this style. Repeated markers that do not fit are left out.
    pub fn write(&self, range: Range<u64>, output: &mut dyn Write) -> Result<()> {
        let mut markers = self.markers(range.start);
        markers.retain(|marker| marker + MARKER_LEN <= range.end);
        let mut position =
            self.zeros_to.up(range.start).min(*markers.first().unwrap_or(&range.end));
        fill(0, position - range.start, output)?;
        for marker in markers {
            fill(self.byte, marker.saturating_sub(position), output)?;
            output.write_all(&MARKER)?;
            position = marker + MARKER_LEN;
        }
        fill(self.byte, range.end.saturating_sub(position), output)
    }
}
