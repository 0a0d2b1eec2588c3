//! How long a filesystem may be within the slots around it.

use super::layer::Growth;
use super::location::EnteredLayer;
use super::surroundings::Surroundings;
use crate::source::Region;

/// No filesystem is this long, so a stack that would take one sets no limit.
const ENDLESS: u64 = 1 << 56;

/// A slot: loose bytes around a layer, or around the filesystem.
pub(super) struct MeasuredSlot<'a> {
    pub surroundings: Surroundings<'a>,
    pub region: Region<'a>,
    pub growth: Growth,
    /// Where the slot begins, as in [`LayerInfo::offset`].
    pub offset: u64,
    pub content_len: u64,
    pub layer: Option<OpenLayer<'a>>,
}

pub(super) struct OpenLayer<'a> {
    pub entered: EnteredLayer<'a>,
    pub bytes: Region<'a>,
}

impl MeasuredSlot<'_> {
    /// The length of its layer around a payload of `inner_len` bytes; with no layer, that length.
    fn content_len_with(&self, inner_len: u64) -> Option<u64> {
        let Some(payload) = self.layer.as_ref().map(|it| it.entered.payload()) else {
            return Some(inner_len);
        };
        match (&payload.layer_len, payload.range()) {
            (Some(layer_len), _) => Some(layer_len(inner_len.min(2 * ENDLESS))),
            (None, None) => Some(self.content_len),
            (None, Some(old)) => {
                let old_len = old.end.min(self.content_len).saturating_sub(old.start);
                (self.content_len - old_len).checked_add(inner_len)
            }
        }
    }

    /// By how much its content can grow; `None` if it sets no bound.
    pub fn room(&self) -> Option<u64> {
        let longest = longest(|len| self.surroundings.len_with(len).is_some())?;
        Some(longest.saturating_sub(self.content_len))
    }
}

/// The longest filesystem that fits `slots`, in a file of at most `max_file_len`, and leaves `reserve`
/// bytes for the overlay; `None` if any does. A layer that compresses its payload is taken to keep its
/// length.
pub(super) fn capacity(slots: &[MeasuredSlot<'_>], max_file_len: u64, reserve: u64) -> Option<u64> {
    let file_len_with = |filesystem_len| {
        slots.iter().rev().try_fold(filesystem_len, |inner_len, measured| {
            measured.surroundings.len_with(measured.content_len_with(inner_len)?)
        })
    };
    let capacity = longest(|len| file_len_with(len).is_some_and(|it| it <= max_file_len))?;
    let Some(innermost) = slots.last().filter(|_| reserve > 0) else { return Some(capacity) };
    let space = &innermost.surroundings;
    let space_end = space.usable_end(capacity);
    longest(|len| len <= capacity && space.overlay_start(len).saturating_add(reserve) <= space_end)
}

/// Takes the user's word that the filesystem may have `room` bytes from its start.
pub(super) fn state_room(slots: &mut [MeasuredSlot<'_>], room: u64) {
    let Some((innermost, outer)) = slots.split_last_mut() else { return };
    let end = (innermost.offset + innermost.surroundings.content_start()).saturating_add(room);
    innermost.surroundings.end_at(end - innermost.offset, &innermost.region);
    // Positions mean nothing beyond a layer that encodes its payload.
    let is_in_place = |it: &&mut MeasuredSlot<'_>| {
        it.layer.as_ref().is_some_and(|layer| layer.entered.payload().range().is_some())
    };
    for measured in std::iter::once(innermost).chain(outer.iter_mut().rev().take_while(is_in_place))
    {
        if measured.growth != Growth::Fixed {
            measured.surroundings.overwrite_up_to(end - measured.offset);
        }
    }
}

/// The greatest length that `fits`; `None` if any does. Padding and markers round at several levels,
/// so bisecting is simpler than inverting them.
pub(super) fn longest(fits: impl Fn(u64) -> bool) -> Option<u64> {
    if fits(ENDLESS) {
        return None;
    }
    let mut range = 0..ENDLESS;
    while range.start + 1 < range.end {
        let middle = range.start.midpoint(range.end);
        *(if fits(middle) { &mut range.start } else { &mut range.end }) = middle;
    }
    Some(range.start)
}
