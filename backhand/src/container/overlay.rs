//! OpenWrt's overlay marker.
//!
//! On its first boot, OpenWrt looks at the first erase-block boundary behind the root filesystem. If
//! the marker stands there, it formats the rest of the flash as a writable overlay. So the marker has
//! to move when the end of the filesystem crosses a boundary.

use super::grid::Grid;

pub(super) const MARKER: [u8; 4] = [0xde, 0xad, 0xc0, 0xde];
pub(super) const MARKER_LEN: u64 = MARKER.len() as u64;

pub(super) const USUAL_ERASE_BLOCK: u64 = 64 << 10;
/// A build for unknown flash has a marker for each of these sizes, merged where they coincide.
const COMMON_ERASE_BLOCKS: [u64; 6] = [4 << 10, 8 << 10, 16 << 10, 64 << 10, 128 << 10, 256 << 10];

/// The rule by which markers follow the end of a filesystem.
#[derive(Debug, Clone, Default)]
pub(super) struct Markers {
    /// Each marker lies this far behind the first boundary of its grid. The one that the device most
    /// likely reads comes first.
    places: Vec<(Grid, u64)>,
}

impl Markers {
    /// The rule that puts markers at `found` behind a filesystem that ends at `end`. Flash address 0
    /// lies at `flash_origin`.
    pub fn infer(found: &[u64], end: u64, flash_origin: u64) -> Self {
        let Some(&first) = found.first() else { return Self::default() };
        // An unknown header that is stripped before flashing shifts every boundary by its length.
        let origin = flash_origin.wrapping_add(first.wrapping_sub(flash_origin) % Grid::PAGE);
        let likeliest_grid = |marker: &u64| {
            let units = [USUAL_ERASE_BLOCK].into_iter().chain((12..=20).map(|log| 1 << log));
            units.map(|unit| Grid { unit, origin }).find(|grid| grid.up(end) == *marker)
        };
        let Some(mut grids) = found.iter().map(likeliest_grid).collect::<Option<Vec<_>>>() else {
            // Broadcom's builds have a run of markers from one boundary on, which moves as a whole.
            let grid =
                likeliest_grid(&first).unwrap_or(Grid { unit: USUAL_ERASE_BLOCK, origin: first });
            return Self {
                places: found.iter().map(|marker| (grid, marker - grid.up(end))).collect(),
            };
        };
        if found.len() > 1 {
            let common = COMMON_ERASE_BLOCKS.map(|unit| Grid { unit, origin });
            grids.extend(common.into_iter().filter(|grid| found.contains(&grid.up(end))));
            grids.sort_by_key(|grid| grid.unit != USUAL_ERASE_BLOCK);
        }
        Self { places: grids.into_iter().map(|grid| (grid, 0)).collect() }
    }

    /// The positions behind a filesystem that ends at `end`, in ascending order.
    pub fn positions(&self, end: u64) -> Vec<u64> {
        let mut positions: Vec<_> = self.unsorted(end).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// The marker that must fit. Later ones are left out where there is no room for them.
    pub fn required(&self, end: u64) -> Option<u64> {
        self.unsorted(end).next()
    }

    fn unsorted(&self, end: u64) -> impl Iterator<Item = u64> {
        self.places.iter().map(move |(grid, distance)| grid.up(end).saturating_add(*distance))
    }
}
