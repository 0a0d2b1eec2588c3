//! The data and fragment blocks.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use std::sync::Arc;

use super::duplicates::{equal_blocks, stretches};
use super::encoding::EncodedBlocks;
use super::inode_order::InodeOrder;
use super::kept_blocks::KeptBlocks;
use super::placements::{FilePlacement, Placements, too_many_blocks};
use super::plan::WritePlan;
use super::sink::CountingSink;
use super::tails::TailPacker;
use super::{ProgressCallback, WriteStats};
use crate::error::{BackhandError, Result};
use crate::format::tables::size_word;
use crate::image::Meter;
use crate::model::Block;
use crate::parallel::{InOrder, Pool};
use crate::tree::{Content, LossKind, NodeId, Tree};

/// The least that one task reads and compresses.
const MIN_TASK_LEN: u32 = 128 << 10;
/// The block lists of all files together are kept in memory, at four bytes a block.
const MAX_BLOCKS: u64 = 1 << 30;

/// How much of a file is made anew: as blocks from its start, and as its end in a fragment block.
#[derive(Clone, Copy)]
struct NewParts {
    blocks_len: u64,
    tail_len: Option<u32>,
}

struct DataWriter<'w, 's, 'c, 'p, 't> {
    tree: &'t Tree<'t>,
    plan: &'t WritePlan,
    out: &'w mut CountingSink<'s>,
    progress: &'w mut ProgressCallback<'c>,
    tasks: InOrder<'p, 't, EncodedBlocks>,
    task_len: u64,
    /// For each of the tree's other images, whether its blocks can be copied as stored.
    may_copy: Vec<bool>,
    /// The kept blocks come first in the image, but are copied only once the threads have work.
    uncopied: Option<&'w KeptBlocks>,
    /// What may still be decoded from the original image.
    decodable: Option<Meter>,
    placed: Placements,
    stats: WriteStats,
}

pub(super) fn write<'t>(
    tree: &'t Tree<'t>,
    plan: &'t WritePlan,
    order: &InodeOrder,
    pool: &Pool<'t>,
    out: &mut CountingSink<'_>,
    progress: &mut ProgressCallback<'_>,
) -> Result<(Placements, WriteStats)> {
    let _span = tracing::debug_span!("data").entered();
    let mut files: Vec<NodeId> =
        order.leaves.iter().copied().filter(|id| tree[*id].content().is_some()).collect();
    files.sort_by_key(|id| Reverse(tree[*id].priority));
    let mut placed = Placements {
        files: vec![FilePlacement::default(); tree.arena_len()],
        words: Vec::new(),
        fragments: Vec::new(),
        emptied: HashSet::new(),
    };
    let kept = match tree.origin.as_ref().filter(|_| plan.reuses_blocks) {
        Some(origin) => {
            Some(KeptBlocks::choose(tree, origin, &files, &mut placed, out.position())?)
        }
        None => None,
    };
    let original = tree.origin.as_ref().map(|origin| &origin.image);
    // A task is no smaller than the original's blocks, or each of those would be decoded several times.
    let task_len = MIN_TASK_LEN.max(plan.block_size).max(original.map_or(0, |it| it.block_size()));
    let affordable = plan.memory_budget / (2 * task_len as usize);
    let mut writer = DataWriter {
        tasks: InOrder::new(pool, (4 * pool.threads() + 2).min(affordable)),
        may_copy: tree
            .other_images()
            .iter()
            .map(|it| plan.takes_blocks_of(it))
            .collect::<Result<_>>()?,
        task_len: task_len.into(),
        uncopied: kept.as_ref(),
        decodable: original.map(Meter::new),
        stats: WriteStats::default(),
        tree,
        plan,
        out,
        progress,
        placed,
    };
    writer.write_files(&files, kept.as_ref(), pool)?;
    Ok((writer.placed, writer.stats))
}

fn new_parts_of(content: &Content, plan: &WritePlan, kept: Option<&KeptBlocks>) -> NewParts {
    let size = content.size();
    let block_size = u64::from(plan.block_size);
    let layout = &plan.layout;
    let rest = (size % block_size) as u32;
    match (content, kept) {
        (Content::Stored(file), Some(kept)) => {
            let is_repacked =
                file.body.tail.is_some_and(|tail| !kept.keeps_fragment(tail.fragment));
            NewParts { blocks_len: 0, tail_len: (is_repacked && rest > 0).then_some(rest) }
        }
        // An empty file of the host is read too, in case it is unreadable or not empty at all.
        (Content::Host(_), _) if size == 0 => NewParts { blocks_len: 0, tail_len: Some(0) },
        _ if layout.fragments && rest > 0 && (size < block_size || layout.tail_ends) => {
            NewParts { blocks_len: size - u64::from(rest), tail_len: Some(rest) }
        }
        _ => NewParts { blocks_len: size, tail_len: None },
    }
}

impl<'t> DataWriter<'_, '_, '_, '_, 't> {
    fn write_files(
        &mut self,
        files: &[NodeId],
        kept: Option<&KeptBlocks>,
        pool: &Pool<'t>,
    ) -> Result<()> {
        let tree = self.tree;
        let plan = self.plan;
        let all = || {
            let with_content = files.iter().filter_map(|&id| Some((id, tree[id].content()?)));
            with_content.map(|(id, content)| (id, content, new_parts_of(content, plan, kept)))
        };
        self.stats.total_bytes =
            all().fold(0, |sum, (_, content, _)| content.size().saturating_add(sum));
        let mut with_blocks = Vec::new();
        for (id, content, parts) in all() {
            self.charge_decoding(content, parts)
                .map_err(|error| error.for_path(tree.path_of(id)))?;
            let is_compared = plan.layout.deduplicate || matches!(content, Content::Stored(_));
            if parts.blocks_len > 0 && is_compared {
                with_blocks.push((id, parts.blocks_len));
            }
        }
        let mut copies: HashMap<NodeId, NodeId> =
            equal_blocks(tree, &with_blocks, self.task_len, pool)?;
        let wanted = all().filter_map(|(id, _, parts)| Some((id, parts.tail_len?))).collect();
        let mut tails =
            TailPacker::new(tree, plan, wanted, self.placed.fragments.len() as u32, pool);

        for (id, content, NewParts { blocks_len, tail_len }) in all() {
            let mut is_duplicate =
                if blocks_len > 0 { copies.contains_key(&id) } else { tail_len.is_some() };
            let mut left_to_tasks = 0;
            if blocks_len > 0 && !is_duplicate {
                left_to_tasks = self.feed_blocks(id, content, blocks_len)?;
            }
            if tail_len.is_some() {
                let packed = tails.pack_next()?;
                self.placed.files[id.index()].tail = packed.tail;
                is_duplicate &= packed.is_duplicate;
                self.feed_fragment(packed.full_block)?;
            }
            self.stats.duplicate_files += u64::from(is_duplicate);
            self.stats.done_bytes =
                self.stats.done_bytes.saturating_add(content.size() - left_to_tasks);
        }
        self.feed_fragment(tails.finish())?;
        self.copy_stored_blocks()?;
        self.commit_all()?;
        if tree.has_losses() {
            // A file that changed while it was read no longer equals its duplicates, so those get blocks
            // of their own after all.
            for (id, content, parts) in all() {
                if copies.get(&id).is_some_and(|original| tree.loss_of(*original).is_some()) {
                    copies.remove(&id);
                    let tail = self.placed.files[id.index()].tail;
                    self.feed_blocks(id, content, parts.blocks_len)?;
                    self.placed.files[id.index()].tail = tail;
                }
            }
            self.commit_all()?;
            let is_emptied = |id: &NodeId| tree.loss_of(*id) == Some(LossKind::StoredEmpty);
            self.placed.emptied = files.iter().copied().filter(is_emptied).collect();
        }
        for (copy, original) in copies {
            let tail = self.placed.files[copy.index()].tail;
            let original = self.placed.files[original.index()];
            self.placed.files[copy.index()] = FilePlacement { tail, ..original };
        }
        Ok(())
    }

    /// Holds a recompression to the limit on what an image may produce.
    fn charge_decoding(&mut self, content: &Content, parts: NewParts) -> Result<()> {
        let (Content::Stored(file), Some(meter)) = (content, &mut self.decodable) else {
            return Ok(());
        };
        if parts.blocks_len == 0 && parts.tail_len.is_none() {
            return Ok(());
        }
        let image = self.tree.stored_image()?;
        meter.output.spend(file.body.tail_len(image.block_size()) as u64)?;
        meter.tail(&file.body)?;
        if self.plan.reuses_blocks {
            return Ok(());
        }
        // The old block list is read, and the new one is kept in memory.
        let smaller = image.block_size().min(self.plan.block_size);
        meter.metadata.spend(4 * file.body.block_count(smaller))?;
        let keeps_holes = self.plan.layout.sparse;
        image.pieces(file)?.without_tail().try_for_each(|piece| {
            let piece = piece?;
            meter.output.spend(if piece.is_hole() && keeps_holes { 0 } else { piece.len as u64 })
        })
    }

    /// Submits the first `len` bytes of a file, and returns how many of them are not known holes.
    fn feed_blocks(&mut self, id: NodeId, content: &'t Content, len: u64) -> Result<u64> {
        let tree = self.tree;
        let plan = self.plan;
        let in_file = move |error: BackhandError| error.for_path(tree.path_of(id));
        let word_count = len.div_ceil(plan.block_size.into()) + self.placed.words.len() as u64;
        if word_count > MAX_BLOCKS {
            return Err(in_file(too_many_blocks()));
        }
        // The words stay zero, which is a hole, until a task's result replaces them.
        self.placed.files[id.index()] = FilePlacement::new(0, self.placed.words.len(), None)?;
        let more = word_count as usize - self.placed.words.len();
        self.placed.words.try_reserve(more).map_err(|_| in_file(too_many_blocks()))?;
        self.placed.words.resize(word_count as usize, 0);
        let may_copy = matches!(content, Content::Copied { image, .. } if self.may_copy[*image]);
        let content = Arc::new(tree.open(content, 0).map_err(in_file)?);
        let ranges = match plan.layout.sparse {
            true => content.data_ranges().map_err(in_file)?,
            false => std::iter::once(0..len).collect(),
        };
        let mut submitted = 0;
        for range in stretches(ranges, len, self.task_len) {
            submitted += range.end - range.start;
            let content = Arc::clone(&content);
            let task = move || {
                EncodedBlocks::of_file(plan, &content, id, range, may_copy).map_err(in_file)
            };
            let due = self.tasks.submit(task)?;
            self.commit(due)?;
        }
        Ok(submitted)
    }

    fn feed_fragment(&mut self, block: Option<Vec<u8>>) -> Result<()> {
        let Some(plain) = block else { return Ok(()) };
        let plan = self.plan;
        let due = self.tasks.submit(move || EncodedBlocks::of_fragment(plan, &plain))?;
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
                let file = &mut self.placed.files[id.index()];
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
