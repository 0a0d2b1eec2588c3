//! The blocks of the original image that are copied as stored.
//!
//! The byte ranges that live files still use are copied in their old order, with the gaps closed.
//! That keeps shared data shared and leaves nothing of removed files behind. A fragment block is
//! copied only if all that was in use still is; the survivors of the others are packed again.

use std::ops::Range;

use super::placements::{FilePlacement, Placements, too_many_blocks};
use super::shrunk_blocks::{ShrunkBlock, ShrunkBlocks};
use super::sink::CountingSink;
use crate::error::Result;
use crate::format::tables::size_word;
use crate::image::Image;
use crate::model::{Block, Storage};
use crate::tree::{NodeId, Origin, Tree};

pub(super) struct KeptBlocks<'s> {
    /// Ascending.
    ranges: Vec<KeptRange>,
    shrunk: &'s ShrunkBlocks,
    pub block_count: u64,
}

struct KeptRange {
    old: Range<u64>,
    position: u64,
    /// What takes the place of the range, unless that is copied.
    replacement: Option<ShrunkBlock>,
}

impl<'s> KeptBlocks<'s> {
    /// Places the stored files among `nodes`, as far as they are copied, from `position` on.
    pub fn choose(
        tree: &Tree<'_>,
        origin: &Origin<'_>,
        nodes: &[NodeId],
        shrunk: &'s ShrunkBlocks,
        placed: &mut Placements,
        position: u64,
    ) -> Result<Self> {
        let image = &origin.image;
        let stored = || nodes.iter().filter_map(|&id| Some((id, tree[id].stored()?)));
        let mut used = Vec::new();
        for (number, bytes) in origin.fragment_use_by(stored().map(|(_, file)| file)) {
            if origin.fragment_use.get(&number) == Some(&bytes) {
                let block = image.fragment_block(number)?;
                image.window().check(
                    block.position,
                    block.stored_len.into(),
                    "a fragment block",
                )?;
                used.push((block.position..block.position + u64::from(block.stored_len), 1));
                placed.kept_fragments.push(number);
                placed.fragments.push(shrunk.current(block));
            }
        }
        let block_size = image.block_size();
        let with_blocks: Vec<NodeId> = stored()
            .filter(|(_, file)| file.body.tail.is_none() || file.body.size >= block_size.into())
            .filter_map(|(id, file)| (file.body.size > 0).then_some(id))
            .collect();
        let stored = || with_blocks.iter().filter_map(|&id| Some((id, tree[id].stored()?)));
        // Counting the blocks first refuses a bomb at once, and lets their list be allocated exactly.
        let mut budget = image.metadata_budget();
        for (id, file) in stored() {
            let paid = budget.spend(file.body.block_count(block_size).saturating_mul(4));
            paid.map_err(|error| error.for_path(tree.path_of(id)))?;
        }
        let words = usize::try_from(budget.spent() / 4).unwrap_or(usize::MAX);
        placed.words.try_reserve_exact(words).map_err(|_| too_many_blocks())?;
        for (id, file) in stored() {
            let first_word = placed.words.len();
            let mut end = file.body.start;
            let mut blocks = 0;
            let mut list = || {
                image.pieces(&file)?.without_tail().try_for_each(|piece| {
                    let block = match piece?.storage {
                        Storage::Block(block) => block,
                        _ => Block::default(),
                    };
                    let current = shrunk.current(block);
                    placed.words.push(size_word(current.stored_len, current.compressed));
                    end += u64::from(block.stored_len);
                    blocks += u64::from(!block.is_hole());
                    Ok(())
                })
            };
            list().map_err(|error: crate::BackhandError| error.for_path(tree.path_of(id)))?;
            used.extend((blocks > 0).then_some((file.body.start..end, blocks)));
            let tail = file.body.tail.filter(|_| file.body.tail_len(block_size) > 0);
            let tail = tail.and_then(|old| placed.kept_tail(old));
            *placed.file_mut(id) =
                FilePlacement::new(if blocks > 0 { file.body.start } else { 0 }, first_word, tail)?;
        }

        let mut kept = Self { ranges: Vec::new(), shrunk, block_count: 0 };
        kept.close_gaps(used, position);
        for fragment in &mut placed.fragments {
            fragment.position = kept.moved(fragment.position);
        }
        for id in with_blocks {
            let start = &mut placed.file_mut(id).start;
            *start = kept.moved(*start);
        }
        Ok(kept)
    }

    /// Merges the ranges in use, each given with its number of blocks.
    fn close_gaps(&mut self, mut used: Vec<(Range<u64>, u64)>, mut position: u64) {
        used.sort_unstable_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let mut merged: Vec<Range<u64>> = Vec::new();
        for (range, blocks) in used {
            match merged.last_mut() {
                Some(last) if range.end <= last.end => continue,
                Some(last) if range.start <= last.end => last.end = range.end,
                _ => merged.push(range),
            }
            self.block_count += blocks;
        }
        let mut add = |old: Range<u64>, replacement: Option<ShrunkBlock>| {
            let len = replacement.map_or(old.end - old.start, |it| it.len.into());
            self.ranges.push(KeptRange { old, position, replacement });
            position += len;
        };
        for mut rest in merged {
            for block in self.shrunk.within(rest.clone()) {
                let end = block.old.position + u64::from(block.old.stored_len);
                add(rest.start..block.old.position, None);
                add(block.old.position..end, Some(block));
                rest.start = end;
            }
            add(rest, None);
        }
    }

    /// The new position of a block that is kept; 0 for what lies before them all.
    fn moved(&self, old: u64) -> u64 {
        let before = &self.ranges[..self.ranges.partition_point(|it| it.old.start <= old)];
        before.last().map_or(0, |range| range.position + (old - range.old.start))
    }

    pub fn copy(&self, image: &Image<'_>, out: &mut CountingSink<'_>) -> Result<()> {
        let mut buffer = vec![0; 256 << 10];
        for KeptRange { old, replacement, .. } in &self.ranges {
            if let Some(block) = replacement {
                out.write(&self.shrunk.bytes_of(block)?)?;
                continue;
            }
            for position in old.clone().step_by(buffer.len()) {
                let len = (old.end - position).min(buffer.len() as u64) as usize;
                image.window().read(&mut buffer[..len], position, "a data block")?;
                out.write(&buffer[..len])?;
            }
        }
        Ok(())
    }
}
