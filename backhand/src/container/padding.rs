//! The unused bytes behind a filesystem or a layer, and how to make more or fewer in the same style.

use std::ops::Range;

use super::grid::Grid;
use super::overlay::{MARKER, MARKER_LEN, Markers};
use crate::error::Result;
use crate::source::Region;

/// What erased flash reads as.
pub(super) const ERASED: u8 = 0xff;
const MAX_MARKERS: usize = 1024;
/// A shorter run of `ff` behind unaligned zeros is taken for data.
const MIN_ERASED_RUN: u64 = 256;

/// Zeros, then perhaps `ff`, with overlay markers among them. Positions count within a slot.
#[derive(Debug, Clone)]
pub(super) struct Padding {
    pub range: Range<u64>,
    pub markers: Markers,
    /// Zeros reach to the next boundary of this grid, and `fill` follows.
    zeros_to: Grid,
    fill: u8,
    /// What follows the last marker.
    final_fill: u8,
    /// Where zeros round the length up behind the last marker, as `dd conv=sync` does.
    rounding_behind_markers: Option<Grid>,
}

impl Padding {
    /// The padding that begins at `start`. Boundaries may count from either of `origins`: the start
    /// of what is padded, or flash address 0.
    pub fn scan(slot: &Region<'_>, start: u64, origins: [u64; 2]) -> Result<Self> {
        let grids = |unit| origins.map(|origin| Grid { unit, origin });
        let zeros_end = slot.run_end(0, start)?;
        let erased_end = slot.run_end(ERASED, zeros_end)?;
        let page = grids(Grid::PAGE).into_iter().find(|grid| grid.up(start) == zeros_end);
        let is_erased = erased_end > zeros_end
            && (zeros_end == start || page.is_some() || erased_end - zeros_end >= MIN_ERASED_RUN);
        let (mut fill, mut end) = if is_erased { (ERASED, erased_end) } else { (0, zeros_end) };

        let mut found = Vec::new();
        while found.len() < MAX_MARKERS && slot.array(end)? == Some(MARKER) {
            found.push(end);
            end += MARKER_LEN;
            // If the marker directly follows the zeros, only the byte after it shows whether the fill is `ff`.
            if found.len() == 1 && slot.array(end)? == Some([ERASED]) {
                fill = ERASED;
            }
            end = slot.run_end(fill, end)?;
        }
        let markers_end = found.last().map(|marker| marker + MARKER_LEN);
        let mut final_fill = fill;
        if markers_end == Some(end) && end < slot.len() && slot.run_end(0, end)? == slot.len() {
            final_fill = 0;
            end = slot.len();
        }
        if end < slot.len() {
            // The data that follows may itself begin with bytes that look like padding.
            let boundaries = grids(if fill == 0 { Grid::PAGE } else { 4 }).map(|it| it.down(end));
            end = boundaries.into_iter().fold(markers_end.unwrap_or(start), u64::max);
        }

        let zeros_to = match page {
            _ if zeros_end == start => Grid::NONE,
            Some(grid) => grid,
            // Broadcom's builds have zeros up to the first marker, and `ff` only between the markers.
            None if found.first() == Some(&zeros_end) => Grid::NEVER,
            None => Grid {
                unit: (zeros_end - start + 1).next_power_of_two().max(Grid::PAGE),
                origin: zeros_end,
            },
        };
        let [_, flash_origin] = origins;
        let rounding_behind_markers = markers_end
            .filter(|markers_end| final_fill == 0 && end - markers_end >= Grid::PAGE)
            .and_then(|markers_end| {
                let mut erase_blocks =
                    (13..=18).map(|log| Grid { unit: 1 << log, origin: flash_origin });
                erase_blocks.find(|grid| grid.up(markers_end) == end)
            });
        let markers = Markers::infer(&found, start, flash_origin);
        Ok(Self { range: start..end, markers, zeros_to, fill, final_fill, rounding_behind_markers })
    }

    /// No padding at all at `position`; any that is needed will be zeros.
    pub fn empty(position: u64) -> Self {
        Self {
            range: position..position,
            markers: Markers::default(),
            zeros_to: Grid::NONE,
            fill: 0,
            final_fill: 0,
            rounding_behind_markers: None,
        }
    }

    /// How far the padding reaches beyond the start of its last marker, if it has markers.
    fn beyond_markers(&self) -> Option<u64> {
        self.markers.positions(self.range.start).last().map(|marker| self.range.end - marker)
    }

    pub fn has_markers(&self) -> bool {
        self.markers.required(self.range.start).is_some()
    }

    /// Where padding in this style ends if its last marker stands at `marker`.
    pub fn end_behind(&self, marker: u64) -> u64 {
        let kept = self.beyond_markers().filter(|len| *len <= Grid::PAGE).unwrap_or(MARKER_LEN);
        self.rounding_behind_markers.unwrap_or(Grid::NONE).up(marker.saturating_add(kept))
    }

    /// The grid that the padding fills up to, if it is no longer than that takes.
    pub fn grid(&self, origins: [u64; 2]) -> Option<Grid> {
        // Several may fit. 4 KiB is the likeliest, then the smaller ones, then the larger.
        let units = [12].into_iter().chain((0..12).rev()).chain(13..=20).map(|log| 1 << log);
        let mut grids = units.flat_map(|unit| origins.map(|origin| Grid { unit, origin }));
        let grid = grids.find(|grid| grid.up(self.range.start) == self.range.end)?;
        Some(if self.range.is_empty() && grid.unit < Grid::PAGE { Grid::NONE } else { grid })
    }

    /// Whether this fills up a partition, and does not just round a length or lead to a marker.
    pub fn fills_a_partition(&self) -> bool {
        self.rounding_behind_markers.is_none()
            && self.beyond_markers().unwrap_or(self.range.end - self.range.start) > Grid::PAGE
    }

    pub fn is_zeros(&self) -> bool {
        self.fill == 0 && !self.has_markers()
    }

    /// Padding in this style for `range`, with the markers that fit.
    pub fn make(&self, range: Range<u64>) -> Region<'static> {
        let mut markers = self.markers.positions(range.start);
        markers.retain(|marker| marker + MARKER_LEN <= range.end);
        let mut position =
            self.zeros_to.up(range.start).min(*markers.first().unwrap_or(&range.end));
        let mut parts = vec![Region::filled(0, position - range.start)];
        for marker in markers {
            parts.push(Region::filled(self.fill, marker.saturating_sub(position)));
            parts.push(Region::from_bytes(MARKER));
            position = marker + MARKER_LEN;
        }
        parts.push(Region::filled(self.final_fill, range.end.saturating_sub(position)));
        Region::join(parts)
    }
}
