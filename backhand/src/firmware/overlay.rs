//! OpenWrt's marker, from which the device formats its writable overlay.

use super::bytes::Grid;

pub(super) const MARKER: [u8; 4] = [0xde, 0xad, 0xc0, 0xde];
pub(super) const MARKER_LEN: u64 = MARKER.len() as u64;

const USUAL_ERASE_BLOCK: u64 = 64 << 10;

/// The rule by which markers follow the end of a filesystem.
#[derive(Debug, Clone, Default)]
pub(super) struct Markers {
    /// Each marker lies this far behind the first boundary of its grid.
    places: Vec<(Grid, u64)>,
}

impl Markers {
    /// The rule that puts markers at `found` behind a filesystem that ends at `end`.
    pub fn infer(found: &[u64], end: u64) -> Self {
        let Some(&first) = found.first() else { return Self::default() };
        // A header that is stripped before flashing shifts every boundary by its length.
        let origin = first % Grid::PAGE;
        let grid_of = |marker: u64| {
            let units = [USUAL_ERASE_BLOCK].into_iter().chain((12..=20).map(|log| 1 << log));
            units.map(|unit| Grid { unit, origin }).find(|grid| grid.up(end) == marker)
        };
        // An image for several kinds of flash has one marker for each size of erase block.
        let one_each = found.iter().map(|marker| Some((grid_of(*marker)?, 0))).collect();
        let places = Option::unwrap_or_else(one_each, || {
            let grid = grid_of(first).unwrap_or(Grid { unit: USUAL_ERASE_BLOCK, origin: first });
            found.iter().map(|marker| (grid, marker - grid.up(end))).collect()
        });
        Self { places }
    }

    /// The positions behind a filesystem that ends at `end`, in ascending order.
    pub fn positions(&self, end: u64) -> Vec<u64> {
        let position = |(grid, distance): &(Grid, u64)| grid.up(end).saturating_add(*distance);
        let mut positions: Vec<_> = self.places.iter().map(position).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}
