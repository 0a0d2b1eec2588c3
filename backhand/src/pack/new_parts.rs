//! How much of each file has to be stored anew.

use super::placements::Placements;
use super::plan::WritePlan;
use crate::error::Result;
use crate::image::Meter;
use crate::tree::{Content, Tree};

/// As blocks from its start, and as its end in a fragment block.
#[derive(Clone, Copy)]
pub(super) struct NewParts {
    pub blocks_len: u64,
    pub tail_len: Option<u32>,
}

impl NewParts {
    #[inline]
    pub fn of(content: &Content, plan: &WritePlan, placed: &Placements) -> Self {
        if let Some(file) = content.stored().filter(|_| plan.copies_blocks) {
            let is_repacked = file.body.tail.is_some_and(|tail| placed.kept_tail(tail).is_none());
            let tail_len = is_repacked.then(|| file.body.tail_len(plan.block_size) as u32);
            return Self { blocks_len: 0, tail_len: tail_len.filter(|len| *len > 0) };
        }
        let size = content.size();
        let tail_len = plan.tail_len(size);
        // An empty file of the host is read too, in case it is unreadable or not empty at all.
        let is_read = tail_len > 0 || size == 0 && matches!(content, Content::Host(_));
        Self { blocks_len: size - u64::from(tail_len), tail_len: is_read.then_some(tail_len) }
    }

    pub fn is_empty(self) -> bool {
        self.blocks_len == 0 && self.tail_len.is_none()
    }
}

/// Holds the recompression of a file that has new parts to the limit on what its image may produce.
pub(super) fn charge_decoding(
    tree: &Tree<'_>,
    plan: &WritePlan,
    content: &Content,
    meter: &mut Option<Meter>,
) -> Result<()> {
    let Some(file) = content.stored() else { return Ok(()) };
    let image = tree.stored_image()?;
    let meter = meter.get_or_insert_with(|| Meter::new(image));
    meter.output.spend(file.body.tail_len(image.block_size()) as u64)?;
    meter.tail(&file.body)?;
    if plan.copies_blocks {
        return Ok(());
    }
    // The old block list is read, and the new one is kept in memory.
    let smaller = image.block_size().min(plan.block_size);
    meter.metadata.spend(4 * file.body.block_count(smaller))?;
    image.pieces(&file)?.without_tail().try_for_each(|piece| {
        let piece = piece?;
        meter.output.spend(if piece.is_hole() && plan.layout.sparse { 0 } else { piece.len as u64 })
    })
}
