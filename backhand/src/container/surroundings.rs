//! The bytes of a slot that no wrapper describes: what comes before its content, the padding, and
//! what follows that. All but the padding is kept, and only the padding gives room.

use super::fields::VERITY_MAGIC;
use super::grid::Grid;
use super::layer::Growth;
use super::location::LocationStep;
use super::overlay::MARKER_LEN;
use super::padding::{ERASED, Padding};
use crate::error::{BackhandError, Result};
use crate::source::Region;

/// More than this behind a layer is taken for something that belongs at a fixed address.
const MAX_MOVABLE_TRAILER: u64 = Grid::PAGE;

pub(super) struct Surroundings<'a> {
    before: Region<'a>,
    padding: Padding,
    after: Region<'a>,
    /// Whether the padding ends where it does now, whatever the length of the content.
    is_fixed: bool,
    /// If not, its end is rounded up in the padding's own style and then as the layer requires, and
    /// lies within these bounds.
    own_rounding: Grid,
    required_rounding: Grid,
    min_end: u64,
    max_end: u64,
    /// The user's word on how far the content and its marker may reach, and on how far they may
    /// overwrite what follows.
    stated_end: u64,
    overwritable_end: u64,
    /// Where an overlay begins if no marker says.
    overlay_grid: Grid,
    /// Where an overlay begins that holds data. The content must end in the unit before it.
    used_overlay: Option<u64>,
    /// Whether some of the kept bytes are neither padding nor a kernel.
    pub has_unknown_bytes: bool,
    /// Whether a kernel is known to come before the content, by the layer's word or its own header.
    pub has_kernel: bool,
}

impl<'a> Surroundings<'a> {
    /// What lies around the `content_len` bytes that `step` leads to.
    pub fn measure(step: &LocationStep<'a>, content_len: u64) -> Result<Self> {
        let slot = &step.slot;
        let end = step.start + content_len;
        let flash_origin = slot.address.wrapping_neg();
        let origins = [step.start, flash_origin];
        let mut padding = Padding::scan(&slot.region, end, origins)?;
        let has_trailer = padding.range.end < slot.region.len();
        // A short trailer behind a layer is likely found by that layer's length, and moves with it.
        let trailer_moves = has_trailer
            && step.entered.is_some()
            && slot.terms.growth != Growth::Fixed
            && slot.region.len() - end <= MAX_MOVABLE_TRAILER;
        if trailer_moves {
            padding = Padding::empty(end);
        }
        // A long run of zeros behind a bare image is what `truncate` leaves, not a partition.
        let is_oversized_image = step.start == 0 && step.entered.is_none() && padding.is_zeros();
        let is_fixed = has_trailer && !trailer_moves
            || match slot.terms.growth {
                Growth::Allowed => false,
                Growth::Fixed => true,
                Growth::Unstated => padding.fills_a_partition() && !is_oversized_image,
            };

        let required_rounding = Grid { unit: slot.terms.alignment, origin: flash_origin };
        let own = padding.grid(origins).unwrap_or(Grid { unit: Grid::PAGE, origin: step.start });
        // An end that the layer has rounded often lies on a somewhat coarser grid too, by chance.
        let is_own_telling = own.unit > required_rounding.unit
            && (required_rounding.unit == 1 || own.unit >= Grid::PAGE);
        // Where markers or the layer's own rounding explain the padding, there is no other.
        let is_explained = padding.has_markers()
            || required_rounding.unit >= Grid::PAGE
            || !is_own_telling && required_rounding.up(end) == padding.range.end
            || padding.range.is_empty() && step.entered.is_some();
        let after = slot.region.slice(padding.range.end..);
        let overlay_grid = Grid { unit: slot.terms.overlay_unit, origin: step.start };
        let overlay = overlay_grid.up(end);
        let is_overlay_used = has_trailer
            && overlay_grid.unit > 1
            && step.entered.is_none()
            && slot.region.run_end(0, overlay.max(padding.range.end))? < slot.region.len();
        let is_overlay_next = is_overlay_used
            && padding.range.end >= overlay
            && after.array(after.run_end(0, 0)?)? != Some(*VERITY_MAGIC);
        Ok(Self {
            before: slot.region.slice(..step.start),
            own_rounding: if is_explained { Grid::NONE } else { own },
            min_end: if is_fixed || padding.fills_a_partition() { padding.range.end } else { 0 },
            max_end: slot.terms.max_len.max(slot.region.len()) - after.len(),
            has_unknown_bytes: has_trailer && !is_overlay_next || has_unknown_start(step)?,
            has_kernel: slot.terms.kernel_len > 0
                || step.passed.iter().any(|it| it.start == 0 && it.end <= step.start),
            stated_end: u64::MAX,
            overwritable_end: 0,
            used_overlay: is_overlay_used.then_some(overlay),
            overlay_grid,
            required_rounding,
            is_fixed,
            padding,
            after,
        })
    }

    /// `before`, then content that ends at `end` and is padded as `mksquashfs` does it.
    pub fn padded(before: Region<'a>, end: u64) -> Self {
        Self {
            padding: Padding::empty(end),
            after: Region::default(),
            is_fixed: false,
            own_rounding: Grid { unit: Grid::PAGE, origin: before.len() },
            required_rounding: Grid::NONE,
            min_end: 0,
            max_end: u64::MAX,
            stated_end: u64::MAX,
            overwritable_end: 0,
            overlay_grid: Grid::NONE,
            used_overlay: None,
            has_unknown_bytes: !before.is_empty(),
            has_kernel: false,
            before,
        }
    }

    /// Pads the content to a multiple of `unit`, where the length of its padding is free.
    pub fn pad_to(&mut self, unit: u64) {
        if !self.is_fixed && !self.padding.has_markers() {
            self.own_rounding = Grid { unit: unit.max(1), origin: self.before.len() };
            self.min_end = 0;
        }
    }

    /// Keeps the content before `end`, and leaves all of `slot` from there on as it is.
    pub fn end_at(&mut self, end: u64, slot: &Region<'a>) {
        self.stated_end = end;
        if end < self.padding.range.end {
            self.padding.range.end = end.max(self.padding.range.start);
            self.after = slot.slice(self.padding.range.end..);
            self.min_end = self.padding.range.end;
            self.is_fixed = true;
        }
    }

    /// Lets the content grow over whatever follows its padding, up to `end`.
    pub fn overwrite_up_to(&mut self, end: u64) {
        self.overwritable_end = end.min(self.max_end.saturating_add(self.after.len()));
    }

    /// Where the overlay begins behind content of `content_len` bytes.
    pub fn overlay_start(&self, content_len: u64) -> u64 {
        let end = self.content_start() + content_len;
        self.padding.markers.required(end).unwrap_or(self.overlay_grid.up(end))
    }

    /// Fails if content of `content_len` bytes ends so early that the device would look for its
    /// overlay in another place, and format a new one over the old.
    pub fn check_overlay(&self, content_len: u64) -> Result<()> {
        let found = self.overlay_grid.up(self.content_start() + content_len);
        match self.used_overlay.filter(|overlay| found < *overlay) {
            None => Ok(()),
            Some(overlay) => Err(BackhandError::Unsupported(format!(
                "the filesystem would shrink so far that the device no longer finds the overlay, \
                 which holds data from byte {overlay} of the partition on"
            ))),
        }
    }

    /// Where the space ends in which `capacity` bytes of content just fit.
    pub fn usable_end(&self, capacity: u64) -> u64 {
        self.padding_end(capacity).unwrap_or(0).min(self.stated_end)
    }

    /// Makes the padding grow by as much as the content shrinks.
    pub fn keep_length(&mut self) {
        self.min_end = self.padding.range.end;
    }

    pub fn has_moving_trailer(&self) -> bool {
        !self.is_fixed && !self.after.is_empty()
    }

    /// Whether there is nothing but padding.
    pub fn is_bare(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    pub fn before(&self) -> &Region<'a> {
        &self.before
    }

    /// What follows the padding.
    pub fn after(&self) -> &Region<'a> {
        &self.after
    }

    /// Where the content begins in the slot.
    pub fn content_start(&self) -> u64 {
        self.before.len()
    }

    /// Where in the slot the first overlay marker stands, behind content of `content_len` bytes.
    pub fn first_marker(&self, content_len: u64) -> Option<u64> {
        self.padding.markers.positions(self.content_start() + content_len).first().copied()
    }

    /// The length of the slot around content of `content_len` bytes, unless that does not fit.
    pub fn len_with(&self, content_len: u64) -> Option<u64> {
        let end = self.padding_end(content_len)?;
        end.checked_add(self.after.len().saturating_sub(self.overwritten(end)))
    }

    /// The bytes of the slot around `content`, unless that does not fit.
    pub fn around<'r>(&self, content: &Region<'r>) -> Option<Region<'r>>
    where
        'a: 'r,
    {
        let start = self.content_start() + content.len();
        let end = self.padding_end(content.len())?;
        let after = self.after.slice(self.overwritten(end)..);
        Some(Region::join([
            self.before.clone(),
            content.clone(),
            self.padding.make(start..end),
            after,
        ]))
    }

    /// How much of what follows is lost to padding that ends at `end`.
    fn overwritten(&self, end: u64) -> u64 {
        if self.is_fixed { end.saturating_sub(self.min_end) } else { 0 }
    }

    fn padding_end(&self, content_len: u64) -> Option<u64> {
        let start = self.content_start().checked_add(content_len)?;
        let required = self.padding.markers.required(start);
        let needed = required.map_or(start, |marker| marker.saturating_add(MARKER_LEN));
        if needed > self.stated_end || self.used_overlay.is_some_and(|overlay| start > overlay) {
            return None;
        }
        if self.is_fixed {
            let page_end = Grid { unit: Grid::PAGE, origin: self.content_start() }.up(needed);
            let end = if needed <= self.min_end {
                self.min_end
            } else {
                page_end.min(self.overwritable_end)
            };
            return (needed <= end).then_some(end);
        }
        // With all markers, or else with as many as fit.
        let markers = self.padding.markers.positions(start).into_iter().rev();
        let ends = markers.filter(|it| Some(*it) >= required).map(|it| self.padding.end_behind(it));
        ends.chain(required.is_none().then_some(start))
            .map(|end| self.required_rounding.up(self.own_rounding.up(end)).max(self.min_end))
            .find(|end| *end <= self.max_end.min(self.stated_end))
    }
}

/// Whether anything comes before the content but padding, a declared kernel, and whole layers such as
/// a kernel with a header of its own.
fn has_unknown_start(step: &LocationStep<'_>) -> Result<bool> {
    let before = step.slot.region.slice(..step.start);
    let mut position = step.slot.terms.kernel_len;
    let passed = step.passed.iter().filter(|it| it.end <= step.start).cloned();
    for known in passed.chain(std::iter::once(step.start..step.start)) {
        let gap = before.slice(..known.start);
        if gap.run_end(ERASED, gap.run_end(0, position)?)? < known.start {
            return Ok(true);
        }
        position = position.max(known.end);
    }
    Ok(false)
}
