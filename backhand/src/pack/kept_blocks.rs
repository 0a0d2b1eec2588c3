//! The blocks of the original image that are copied as stored.
//!
//! The byte ranges that live files still use are copied in their old order, with the gaps closed.
//! That keeps shared data shared and leaves nothing of removed files behind. A fragment block is
//! copied only if all that was in use still is; the survivors of the others are packed again.

use std::collections::HashMap;
use std::ops::Range;

use super::placements::{FilePlacement, Placements, too_many_blocks};
use super::sink::CountingSink;
use crate::error::Result;
use crate::format::tables::size_word;
use crate::image::Image;
use crate::model::{Block, Storage, Tail};
use crate::tree::{NodeId, Origin, Tree};

#[derive(Default)]
pub(super) struct KeptBlocks {
    /// Ascending ranges of the original, each with its new position.
    ranges: Vec<(Range<u64>, u64)>,
    /// The new number of each fragment block that is kept.
    fragments: HashMap<u32, u32>,
    pub block_count: u64,
}

impl KeptBlocks {
    /// Places the stored files among `files`, as far as they are copied, from `position` on.
    pub fn choose(
        tree: &Tree<'_>,
        origin: &Origin<'_>,
        files: &[NodeId],
        placed: &mut Placements,
        position: u64,
    ) -> Result<Self> {
        let image = &origin.image;
        let stored = || files.iter().filter_map(|&id| Some((id, tree[id].stored()?)));
        let mut kept = Self::default();
        let mut used = Vec::new();
        for (number, bytes) in origin.fragment_use_by(stored().map(|(_, file)| file)) {
            if origin.fragment_use.get(&number) == Some(&bytes) {
                let block = image.fragment_block(number)?;
                image.window().check(
                    block.position,
                    block.stored_len.into(),
                    "a fragment block",
                )?;
                kept.fragments.insert(number, placed.fragments.len() as u32);
                used.push((block.position..block.position + u64::from(block.stored_len), 1));
                placed.fragments.push(block);
            }
        }
        // Counting the blocks first refuses a bomb at once, and lets their list be allocated exactly.
        let mut budget = image.metadata_budget();
        for (id, file) in stored() {
            let paid = budget.spend(file.body.block_count(image.block_size()).saturating_mul(4));
            paid.map_err(|error| error.for_path(tree.path_of(id)))?;
        }
        let words = usize::try_from(budget.spent() / 4).unwrap_or(usize::MAX);
        placed.words.try_reserve_exact(words).map_err(|_| too_many_blocks())?;
        for (id, file) in stored() {
            let first_word = placed.words.len();
            let mut end = file.body.start;
            let mut blocks = 0;
            let mut list = || {
                image.pieces(file)?.without_tail().try_for_each(|piece| {
                    let block = match piece?.storage {
                        Storage::Block(block) => block,
                        _ => Block::default(),
                    };
                    placed.words.push(size_word(block.stored_len, block.compressed));
                    end += u64::from(block.stored_len);
                    blocks += u64::from(!block.is_hole());
                    Ok(())
                })
            };
            list().map_err(|error: crate::BackhandError| error.for_path(tree.path_of(id)))?;
            used.extend((blocks > 0).then_some((file.body.start..end, blocks)));
            let tail = file.body.tail.filter(|_| file.body.tail_len(image.block_size()) > 0);
            let tail = tail.and_then(|old| {
                Some(Tail { fragment: *kept.fragments.get(&old.fragment)?, ..old })
            });
            placed.files[id.index()] =
                FilePlacement::new(if blocks > 0 { file.body.start } else { 0 }, first_word, tail)?;
        }

        kept.close_gaps(used, position);
        for fragment in &mut placed.fragments {
            fragment.position = kept.moved(fragment.position);
        }
        for (id, _) in stored() {
            let start = &mut placed.files[id.index()].start;
            *start = kept.moved(*start);
        }
        Ok(kept)
    }

    /// Merges the ranges in use, each given with its number of blocks.
    fn close_gaps(&mut self, mut used: Vec<(Range<u64>, u64)>, mut position: u64) {
        used.sort_unstable_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        for (range, blocks) in used {
            match self.ranges.last_mut() {
                Some((last, _)) if range.end <= last.end => continue,
                Some((last, _)) if range.start <= last.end => {
                    position += range.end - last.end;
                    last.end = range.end;
                }
                _ => {
                    self.ranges.push((range.clone(), position));
                    position += range.end - range.start;
                }
            }
            self.block_count += blocks;
        }
    }

    /// The new position of a byte that is kept; 0 for what lies before them all.
    fn moved(&self, old: u64) -> u64 {
        let before = &self.ranges[..self.ranges.partition_point(|(range, _)| range.start <= old)];
        before.last().map_or(0, |(range, position)| position + (old - range.start))
    }

    pub fn keeps_fragment(&self, number: u32) -> bool {
        self.fragments.contains_key(&number)
    }

    pub fn copy(&self, image: &Image<'_>, out: &mut CountingSink<'_>) -> Result<()> {
        let mut buffer = vec![0; 256 << 10];
        for (range, _) in &self.ranges {
            for position in range.clone().step_by(buffer.len()) {
                let len = (range.end - position).min(buffer.len() as u64) as usize;
                image.window().read(&mut buffer[..len], position, "a data block")?;
                out.write(&buffer[..len])?;
            }
        }
        Ok(())
    }
}
