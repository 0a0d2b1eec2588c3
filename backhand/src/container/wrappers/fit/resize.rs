//! Giving one image another length, which moves all that follows it.

use super::images::FitImage;
use super::tree::{
    DeviceTree, LENGTH_BEFORE_VALUE, RESERVATIONS_OFFSET, STRINGS_OFFSET, STRUCTURE_SIZE,
    TOTAL_SIZE, WORD,
};
use crate::container::fields::length_field;
use crate::container::grid::Grid;
use crate::error::Result;
use crate::source::Region;

/// What decides where everything lies once an image has a new length.
#[derive(Clone, Copy)]
pub(super) struct Resize {
    old_len: u64,
    is_embedded: bool,
    /// The old end of what changes its length: the tree, or an external image.
    old_end: u64,
    layer_len: u64,
    /// The alignment that the external images behind that keep, if there are any.
    later_alignment: Option<u64>,
}

impl Resize {
    pub fn new(tree: &DeviceTree<'_>, images: &[FitImage], image: &FitImage, len: u64) -> Self {
        let is_embedded = image.external.is_none();
        let old_end = if is_embedded { tree.len() } else { image.data.end };
        let later = images.iter().map(|it| it.data.start).filter(|start| *start >= old_end);
        let later_alignment = later.clone().min().map(|next| {
            let common: u64 = 1 << later.fold(0, |bits, start| bits | start).trailing_zeros();
            // More than a page is chance, unless the gap shows it.
            common.min(Grid::PAGE.max((next - old_end).next_power_of_two()))
        });
        let old_len = image.data.end - image.data.start;
        Self { old_len, is_embedded, old_end, layer_len: len, later_alignment }
    }

    fn new_end(&self, image_len: u64) -> u64 {
        let unit = if self.is_embedded { WORD } else { 1 };
        self.old_end - self.old_len.next_multiple_of(unit) + image_len.next_multiple_of(unit)
    }

    /// Where the later images begin to be, behind something that ends at `end`.
    fn padded(&self, end: u64) -> u64 {
        end.next_multiple_of(self.later_alignment.unwrap_or(1))
    }

    /// Where a later position comes to lie.
    fn moved(&self, position: u64, image_len: u64) -> u64 {
        position - self.padded(self.old_end) + self.padded(self.new_end(image_len))
    }

    pub fn layer_len(&self, image_len: u64) -> u64 {
        self.moved(self.layer_len, image_len)
    }

    /// `layer` with `data` in place of that of `image`, and every length and offset renewed.
    /// `patches` are further new values of fields, by their old positions.
    pub fn apply<'a>(
        &self,
        tree: &DeviceTree<'a>,
        images: &[FitImage],
        image: &FitImage,
        data: &Region<'a>,
        patches: Vec<(u64, Vec<u8>)>,
    ) -> Result<Region<'a>> {
        let new_end = self.new_end(data.len());
        let tree_len = if self.is_embedded { new_end } else { tree.len() };
        let mut fields = Vec::new();
        let mut changes = vec![(image.data.clone(), data.clone())];
        if let Some(external) = image.external {
            fields.push((external.size, data.len()));
        } else {
            fields.push((image.data.start - LENGTH_BEFORE_VALUE, data.len()));
            let is_behind = |field: &u64| tree.header.field(*field) >= image.data.end;
            let offsets = [STRINGS_OFFSET, RESERVATIONS_OFFSET].into_iter().filter(is_behind);
            let grown = offsets.chain([TOTAL_SIZE, STRUCTURE_SIZE]);
            fields.extend(grown.map(|it| (it, tree.header.field(it) + new_end - self.old_end)));
        }
        if data.len() != self.old_len {
            if self.is_embedded {
                let old_padding = self.old_len.next_multiple_of(WORD) - self.old_len;
                let padding = Region::filled(0, data.len().next_multiple_of(WORD) - data.len());
                changes.push((image.data.end..image.data.end + old_padding, padding));
            }
            let padding = Region::filled(0, self.padded(new_end) - new_end);
            changes.push((self.old_end..self.padded(self.old_end), padding));
        }
        for later in images.iter().filter(|it| it.data.start >= self.old_end) {
            let Some(external) = later.external else { continue };
            let origin = if external.is_relative { tree_len.next_multiple_of(WORD) } else { 0 };
            let start = self.moved(later.data.start, data.len());
            fields.push((external.start, start.saturating_sub(origin)));
        }
        for (position, value) in fields {
            let bytes = length_field(value)?.to_be_bytes();
            changes.push((position..position + WORD, Region::from_bytes(bytes)));
        }
        for (position, bytes) in patches {
            changes.push((position..position + bytes.len() as u64, Region::from_bytes(bytes)));
        }

        changes.sort_by_key(|(range, _)| range.start);
        Ok(tree.region.replaced_all(changes))
    }
}
