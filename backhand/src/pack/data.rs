//! The data and fragment blocks.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::duplicates::equal_blocks;
use super::encoding::{BlockMaker, EncodedBlocks, OwnBlocks};
use super::inode_order::InodeOrder;
use super::kept_blocks::KeptBlocks;
use super::new_parts::{NewParts, charge_decoding};
use super::placements::{FilePlacement, Placements, too_many_blocks};
use super::plan::WritePlan;
use super::reuse::ReusableImage;
use super::shrunk_blocks::ShrunkBlocks;
use super::sink::CountingSink;
use super::tail_reader::TailReader;
use super::tails::TailPacker;
use super::{ProgressCallback, WriteStats, already_stored};
use crate::error::{BackhandError, Result};
use crate::format::tables::size_word;
use crate::model::Block;
use crate::parallel::{InOrder, Pool};
use crate::tree::{Content, LossKind, NodeId, Tree, stretches};

/// The least that one task reads and compresses.
const MIN_TASK_LEN: u32 = 128 << 10;
/// The block lists of all files together are kept in memory, at four bytes a block.
const MAX_BLOCKS: u64 = 1 << 30;

/// Where stored blocks are to be had, beside the tree.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockSources<'t> {
    pub reusable: Option<&'t ReusableImage<'t>>,
    pub shrunk: Option<&'t ShrunkBlocks>,
}

struct DataWriter<'w, 's, 'c, 'p, 't> {
    tree: &'t Tree<'t>,
    maker: BlockMaker<'t>,
    out: &'w mut CountingSink<'s>,
    progress: &'w mut ProgressCallback<'c>,
    tasks: InOrder<'p, 't, EncodedBlocks>,
    task_len: u64,
    /// For each of the tree's other images, whether its blocks suit this one.
    is_suitable: Vec<bool>,
    /// The kept blocks come first in the image, but are copied only once the threads have work.
    uncopied: Option<KeptBlocks<'w>>,
    placed: Placements,
    stats: WriteStats,
}

pub(super) fn write<'t>(
    tree: &'t Tree<'t>,
    plan: &'t WritePlan,
    order: &InodeOrder,
    sources: BlockSources<'t>,
    pool: &Pool<'t>,
    out: &mut CountingSink<'_>,
    progress: &mut ProgressCallback<'_>,
) -> Result<(Placements, WriteStats)> {
    let _span = tracing::debug_span!("data").entered();
    let reused = sources.reusable.map(|it| it.open(plan, pool, &tree.cancellation)).transpose()?;
    let is_spool_final = plan.spooled_under == Some(plan.block_settings());
    let spooled = tree.compressed_spool.as_ref().filter(|_| is_spool_final);
    let mut placed = Placements::default();
    let none_shrunk = ShrunkBlocks::default();
    let shrunk = sources.shrunk.unwrap_or(&none_shrunk);
    let choose =
        |it| KeptBlocks::choose(tree, it, &order.leaves, shrunk, &mut placed, out.position());
    let uncopied = tree.origin.as_ref().filter(|_| plan.copies_blocks).map(choose).transpose()?;
    // A task is no smaller than the original's blocks, or each of those would be decoded several times.
    let old_block_size = tree.origin.as_ref().map_or(0, |origin| origin.image.block_size());
    let task_len = MIN_TASK_LEN.max(plan.block_size).max(old_block_size);
    let others = tree.other_images().iter();
    let mut writer = DataWriter {
        maker: BlockMaker { plan, reused: reused.and_then(Result::ok), spooled },
        tasks: InOrder::new(pool, plan.backlog(task_len, pool.threads())),
        is_suitable: others.map(|it| plan.takes_blocks_of(it)).collect::<Result<_>>()?,
        task_len: task_len.into(),
        stats: WriteStats { reuse_refused: reused.and_then(Result::err), ..WriteStats::default() },
        uncopied,
        tree,
        out,
        progress,
        placed,
    };
    writer.write_all(&order.leaves, pool)?;
    Ok((writer.placed, writer.stats))
}

impl<'t> DataWriter<'_, '_, '_, '_, 't> {
    fn write_all(&mut self, leaves: &[NodeId], pool: &Pool<'t>) -> Result<()> {
        let tree = self.tree;
        let plan = self.maker.plan;
        let held = match plan.copies_blocks && plan.layout.deduplicate {
            true => already_stored::find(tree, leaves, plan.block_size, pool)?,
            false => HashMap::new(),
        };
        let mut files = Vec::new();
        for (id, content) in leaves.iter().filter_map(|&id| Some((id, tree[id].content()?))) {
            let stats = &mut self.stats;
            stats.total_bytes = stats.total_bytes.saturating_add(content.size());
            if NewParts::of(content, plan, &self.placed).is_empty() || held.contains_key(&id) {
                stats.done_bytes = stats.done_bytes.saturating_add(content.size());
            } else {
                files.push(id);
            }
        }
        files.sort_by_key(|id| Reverse(tree[*id].priority));
        self.stats.duplicate_files = held.len() as u64;
        self.write_files(&files, pool)?;
        for (&id, &original) in &held {
            let content = tree[original].content().ok_or(BackhandError::NotAFile)?;
            *self.placed.file_mut(id) = self.placed.file(original, content);
        }
        if tree.has_losses() {
            let is_emptied = |id: &NodeId| tree.loss_of(*id) == Some(LossKind::StoredEmpty);
            self.placed.emptied = leaves.iter().copied().filter(is_emptied).collect();
        }
        Ok(())
    }

    /// Stores the new parts of `files`, in that order.
    fn write_files(&mut self, files: &[NodeId], pool: &Pool<'t>) -> Result<()> {
        let tree = self.tree;
        let plan = self.maker.plan;
        let all = || files.iter().filter_map(|&id| Some((id, tree[id].content()?)));
        let mut meter = None;
        let mut with_blocks = Vec::new();
        let mut wanted_tails = Vec::new();
        for (id, content) in all() {
            charge_decoding(tree, plan, content, &mut meter)
                .map_err(|error| error.for_path(tree.path_of(id)))?;
            let parts = NewParts::of(content, plan, &self.placed);
            let is_compared = plan.layout.deduplicate || content.stored().is_some();
            if parts.blocks_len > 0 && is_compared {
                with_blocks.push((id, parts.blocks_len));
            }
            wanted_tails.extend(parts.tail_len.map(|len| (id, len)));
        }
        let mut copies = equal_blocks(tree, &with_blocks, self.task_len, pool)?;
        // Whoever gives priorities wants that order.
        let groups_similar = plan.is_smallest && files.iter().all(|id| tree[*id].priority == 0);
        let mut tails = TailPacker::new(
            TailReader::new(tree, plan, wanted_tails, pool),
            plan.block_size,
            groups_similar,
            self.placed.fragments.len() as u32,
        );

        for (id, content) in all() {
            let NewParts { blocks_len, tail_len } = NewParts::of(content, plan, &self.placed);
            let mut is_duplicate = blocks_len == 0 || copies.contains_key(&id);
            let mut left_to_tasks = 0;
            if !is_duplicate {
                left_to_tasks = self.feed_blocks(id, content, blocks_len)?;
            }
            if tail_len.is_some() {
                let packed = tails.pack_next()?;
                self.placed.file_mut(id).tail = packed.tail;
                is_duplicate &= packed.is_duplicate;
                std::iter::from_fn(|| tails.take_full_block())
                    .try_for_each(|block| self.feed_fragment(block))?;
            }
            self.stats.duplicate_files += u64::from(is_duplicate);
            self.stats.done_bytes =
                self.stats.done_bytes.saturating_add(content.size() - left_to_tasks);
        }
        tails.finish().into_iter().try_for_each(|block| self.feed_fragment(block))?;
        self.copy_stored_blocks()?;
        self.commit_all()?;
        if tree.has_losses() {
            // A file that changed while it was read no longer equals its duplicates, so those get blocks
            // of their own after all.
            for (id, content) in all() {
                if copies.get(&id).is_some_and(|original| tree.loss_of(*original).is_some()) {
                    copies.remove(&id);
                    self.feed_blocks(
                        id,
                        content,
                        NewParts::of(content, plan, &self.placed).blocks_len,
                    )?;
                }
            }
            self.commit_all()?;
        }
        for (copy, original) in copies {
            let original = *self.placed.file_mut(original);
            let copy = self.placed.file_mut(copy);
            *copy = FilePlacement { tail: copy.tail, ..original };
        }
        Ok(())
    }

    fn own_blocks_of(&self, content: &Content) -> OwnBlocks {
        let plan = self.maker.plan;
        match content {
            Content::Compressed(_) if self.maker.spooled.is_some() => OwnBlocks::Copied,
            Content::Stored(_) if plan.suits_old_blocks && plan.is_smallest => {
                OwnBlocks::CopiedIfSmaller
            }
            Content::Copied(it) if self.is_suitable[it.image] => match plan.is_smallest {
                true => OwnBlocks::CopiedIfSmaller,
                false => OwnBlocks::Copied,
            },
            _ => OwnBlocks::Unsuitable,
        }
    }

    /// Submits the first `len` bytes of a file, and returns how many of them are not known holes.
    fn feed_blocks(&mut self, id: NodeId, content: &'t Content, len: u64) -> Result<u64> {
        let tree = self.tree;
        let maker = self.maker;
        let plan = maker.plan;
        let in_file = move |error: BackhandError| error.for_path(tree.path_of(id));
        let word_count = len.div_ceil(plan.block_size.into()) + self.placed.words.len() as u64;
        if word_count > MAX_BLOCKS {
            return Err(in_file(too_many_blocks()));
        }
        // The words stay zero, which is a hole, until a task's result replaces them.
        let first_word = self.placed.words.len();
        let file = self.placed.file_mut(id);
        *file = FilePlacement::new(0, first_word, file.tail)?;
        let more = word_count as usize - self.placed.words.len();
        self.placed.words.try_reserve(more).map_err(|_| in_file(too_many_blocks()))?;
        self.placed.words.resize(word_count as usize, 0);
        let own_blocks = self.own_blocks_of(content);
        let content = Arc::new(tree.open(content, 0).map_err(in_file)?);
        let ranges = match plan.layout.sparse {
            true => content.data_ranges().map_err(in_file)?,
            false => std::iter::once(0..len).collect(),
        };
        let mut submitted = 0;
        for range in stretches(ranges, len, self.task_len) {
            submitted += range.end - range.start;
            let content = Arc::clone(&content);
            let task = move || maker.stretch(&content, id, range, own_blocks).map_err(in_file);
            let due = self.tasks.submit(task)?;
            self.commit(due)?;
        }
        Ok(submitted)
    }

    fn feed_fragment(&mut self, plain: Vec<u8>) -> Result<()> {
        let maker = self.maker;
        let due = self.tasks.submit(move || maker.fragment(&plain))?;
        self.commit(due)
    }

    fn copy_stored_blocks(&mut self) -> Result<()> {
        let Some(kept) = self.uncopied.take() else { return Ok(()) };
        self.stats.blocks_copied = kept.block_count;
        kept.copy(self.tree.stored_image()?, self.out)
    }

    fn commit_all(&mut self) -> Result<()> {
        while let due @ Some(_) = self.tasks.take()? {
            self.commit(due)?;
        }
        Ok(())
    }

    /// Writes the result of a task, if one is due.
    fn commit(&mut self, due: Option<EncodedBlocks>) -> Result<()> {
        let Some(EncodedBlocks { owner, bytes, words, plain_len, copied }) = due else {
            return Ok(());
        };
        self.copy_stored_blocks()?;
        let position = self.out.write(&bytes)?;
        match owner {
            Some((id, first_block)) => {
                let file = self.placed.file_mut(id);
                if file.start == 0 && !bytes.is_empty() {
                    file.start = position;
                }
                let first_word = file.first_word as usize + first_block as usize;
                self.placed.words[first_word..][..words.len()].copy_from_slice(&words);
            }
            None => {
                let stored_len = bytes.len() as u32;
                let compressed = words == [size_word(stored_len, true)];
                self.placed.fragments.push(Block { position, stored_len, compressed });
            }
        }
        self.stats.blocks_encoded +=
            words.iter().filter(|word| **word != 0).count() as u64 - copied;
        self.stats.blocks_copied += copied;
        self.stats.done_bytes = self.stats.done_bytes.saturating_add(plain_len);
        (self.progress)(&self.stats);
        Ok(())
    }
}
