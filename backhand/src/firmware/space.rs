//! How much may change around a filesystem when its length does.

use std::io::Write;

use super::bytes::{Grid, copy};
use super::overlay::MARKER_LEN;
use super::padding::Padding;
use super::wrapper::{Extent, Layout, Site};
use crate::error::Result;
use crate::source::ReadAt;

/// A longer trailer is taken for something that belongs at a fixed address.
const MAX_MOVABLE_TRAILER: u64 = Grid::PAGE;

/// Padding, and the rule for where it ends.
#[derive(Debug, Clone)]
struct Area {
    padding: Padding,
    is_fixed: bool,
    /// Each rounds the end up in turn.
    grids: [Grid; 2],
    least_end: u64,
}

impl Area {
    fn fixed(padding: Padding) -> Self {
        Self { least_end: padding.range.end, padding, is_fixed: true, grids: [Grid::NONE; 2] }
    }

    fn elastic(padding: Padding, origin: u64, required: Grid) -> Self {
        let own = match padding.beyond_markers() {
            Some(_) => Grid::NONE,
            None => padding.grid(origin).unwrap_or(Grid { unit: Grid::PAGE, origin }),
        };
        // Where the container's own rounding explains the padding, there is no other.
        let is_explained = required.unit >= own.unit
            && required.up(padding.range.start) == padding.range.end
            || required.unit >= Grid::PAGE;
        let grids = [if is_explained { Grid::NONE } else { own }, required];
        let least_end = if padding.fills_a_partition() { padding.range.end } else { 0 };
        Self { padding, is_fixed: false, grids, least_end }
    }

    /// Where the padding ends if it begins at `start`, unless there is no room for it.
    fn end(&self, start: u64) -> Option<u64> {
        let markers = self.padding.markers(start);
        if self.is_fixed {
            let needed = markers.first().map_or(start, |at| at.saturating_add(MARKER_LEN));
            return Some(self.least_end).filter(|end| needed <= *end);
        }
        let beyond = self.padding.beyond_markers().unwrap_or(0);
        let beyond = if self.padding.fills_a_partition() { MARKER_LEN } else { beyond };
        let end = markers.last().map_or(start, |marker| marker.saturating_add(beyond));
        Some(self.grids.iter().fold(end, |end, grid| grid.up(end)).max(self.least_end))
    }
}

/// All that follows the filesystem: its padding, perhaps the container's, and bytes that are kept.
#[derive(Debug, Clone)]
pub(super) struct Space {
    offset: u64,
    inner: Area,
    outer: Option<Area>,
    /// The bytes from the end of the last area to here are kept.
    file_end: u64,
    max_inner_end: u64,
}

impl Space {
    pub fn measure(site: &Site<'_>, extent: Extent) -> Result<Self> {
        let Extent { end, is_fixed, grid, max_end } = extent;
        let padding = Padding::scan(site.input, site.end..end, site.offset)?;
        let mut outer = None;
        let mut inner = if is_fixed || padding.range.end < end {
            Area::fixed(padding)
        } else {
            Area::elastic(padding, site.offset, grid)
        };
        if !inner.is_fixed && end < site.size {
            let spare = Padding::scan(site.input, end..site.size, site.offset)?;
            let ends_at_marker = spare.range.end == site.size
                && spare.beyond_markers().is_some()
                && !spare.fills_a_partition();
            if ends_at_marker {
                outer = Some(Area::elastic(spare, 0, Grid::NONE));
            } else if site.size - end > MAX_MOVABLE_TRAILER {
                outer = Some(Area::fixed(spare));
            } else {
                // A short trailer moves only when it has to.
                inner.least_end = end;
            }
        }
        Ok(Self { offset: site.offset, inner, outer, file_end: site.size, max_inner_end: max_end })
    }

    /// The space of a filesystem that nothing follows, padded as `mksquashfs` does.
    pub fn unbounded(offset: u64, end: u64) -> Self {
        let grids = [Grid { unit: Grid::PAGE, origin: offset }, Grid::NONE];
        let inner = Area { padding: Padding::empty(end), is_fixed: false, grids, least_end: 0 };
        Self { offset, inner, outer: None, file_end: end, max_inner_end: u64::MAX }
    }

    /// Pads the filesystem to a multiple of `unit`, where the length of its padding is free.
    pub fn set_unit(&mut self, unit: u64) {
        if !self.inner.is_fixed && self.inner.padding.beyond_markers().is_none() {
            self.inner.grids[0] = Grid { unit: unit.max(1), origin: self.offset };
            self.inner.least_end = 0;
        }
    }

    /// Lets the padding shrink with the filesystem.
    pub fn allow_shrinking(&mut self) {
        if !self.inner.is_fixed && !self.inner.padding.fills_a_partition() {
            self.inner.least_end = 0;
        }
    }

    fn kept_from(&self) -> u64 {
        self.outer.as_ref().unwrap_or(&self.inner).padding.range.end
    }

    /// Whether the file's length stays the same.
    pub fn is_fixed(&self) -> bool {
        self.outer.as_ref().unwrap_or(&self.inner).is_fixed
    }

    /// The file as it is.
    pub fn present(&self) -> Layout {
        let range = &self.inner.padding.range;
        self.layout(range.start, range.end, self.kept_from())
    }

    /// The file with a filesystem that ends at `end`, unless that does not fit.
    pub fn around(&self, end: u64) -> Option<Layout> {
        let padded_end = self.inner.end(end).filter(|end| *end <= self.max_inner_end)?;
        let kept_from = self.outer.as_ref().map_or(Some(padded_end), |it| it.end(padded_end))?;
        Some(self.layout(end, padded_end, kept_from))
    }

    fn layout(&self, end: u64, padded_end: u64, kept_from: u64) -> Layout {
        let size = kept_from.saturating_add(self.file_end - self.kept_from());
        let marker = self.inner.padding.markers(end).first().copied();
        Layout { offset: self.offset, end, marker, padded_end, kept_from, size }
    }

    /// Writes all that follows the filesystem.
    pub fn write(&self, input: &dyn ReadAt, new: &Layout, output: &mut dyn Write) -> Result<()> {
        self.inner.padding.write(new.end..new.padded_end, output)?;
        if let Some(outer) = &self.outer {
            outer.padding.write(new.padded_end..new.kept_from, output)?;
        }
        copy(input, self.kept_from()..self.file_end, output)
    }
}
