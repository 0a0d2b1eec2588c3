//! The data and fragment blocks.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::census::Census;
use super::duplicates::{equal_blocks, pieces};
use super::output::Output;
use super::reuse::Reuse;
use super::settings::Recipe;
use super::tails::TailPacker;
use super::{ProgressCallback, WriteStats};
use crate::codec::BlockRole;
use crate::error::{BackhandError, Result};
use crate::format::tables::size_word;
use crate::image::Meter;
use crate::model::{Block, FileBody, Tail};
use crate::parallel::{Ordered, Pool};
use crate::tree::{Content, NodeId, OpenContent, Remedy, Tree, is_zero};

/// The least that one task reads and compresses.
const MIN_TASK_LEN: u32 = 128 << 10;
/// The block lists of all files together are kept in memory, at four bytes a block.
const MAX_BLOCKS: u64 = 1 << 30;

/// Where a file's content went.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Placement {
    pub start: u64,
    /// Where its block list begins in [`Placed::words`].
    pub first_word: u32,
    pub tail: Option<Tail>,
}

impl Placement {
    pub fn new(start: u64, first_word: usize, tail: Option<Tail>) -> Result<Self> {
        Ok(Self { start, first_word: first_word.try_into().map_err(|_| too_many_blocks())?, tail })
    }
}

pub(super) fn too_many_blocks() -> BackhandError {
    BackhandError::Unrepresentable("the files have too many blocks; use a larger block size".into())
}

pub(super) struct Placed {
    /// By [`NodeId::index`].
    pub files: Vec<Placement>,
    pub words: Vec<u32>,
    pub fragments: Vec<Block>,
    /// The files that could not be read after all, and are stored empty.
    emptied: HashSet<NodeId>,
}

impl Placed {
    /// The part of a file's inode that describes its content, and its block list.
    pub fn body_of(&self, id: NodeId, size: u64, block_size: u32) -> (FileBody, &[u32]) {
        if self.emptied.contains(&id) {
            return (FileBody::default(), &[]);
        }
        let Placement { start, first_word, tail } = self.files[id.index()];
        let mut file = FileBody { size, start, sparse: 0, tail };
        let words = &self.words[first_word as usize..][..file.block_count(block_size) as usize];
        let holes =
            (0..size).step_by(block_size as usize).zip(words).filter(|(_, word)| **word == 0);
        let saved: u64 = holes.map(|(offset, _)| (size - offset).min(block_size.into())).sum();
        // A file that claims no blocks at all is taken for empty by some programs.
        file.sparse = saved.min(size.saturating_sub(1));
        (file, words)
    }
}

/// Consecutive blocks as they are stored, with the size word of each.
struct Encoded {
    /// The file and the number of the first block in it; `None` for a fragment block.
    owner: Option<(NodeId, u64)>,
    bytes: Vec<u8>,
    words: Vec<u32>,
    plain_len: u64,
}

/// How much of a file is made anew: as blocks from its start, and as its end in a fragment block.
#[derive(Clone, Copy)]
struct Work {
    blocks_len: u64,
    tail_len: Option<u32>,
}

struct Writer<'w, 's, 'c, 'p, 't> {
    tree: &'t Tree<'t>,
    recipe: &'t Recipe,
    out: &'w mut Output<'s>,
    progress: &'w mut ProgressCallback<'c>,
    tasks: Ordered<'p, 't, Encoded>,
    max_pending: usize,
    task_len: u64,
    /// Copied when the first new blocks are already being compressed.
    uncopied: Option<&'w Reuse>,
    /// What may still be decoded from the original image.
    decodable: Option<Meter>,
    placed: Placed,
    stats: WriteStats,
}

pub(super) fn write<'t>(
    tree: &'t Tree<'t>,
    recipe: &'t Recipe,
    census: &Census,
    pool: &Pool<'t>,
    out: &mut Output<'_>,
    progress: &mut ProgressCallback<'_>,
) -> Result<(Placed, WriteStats)> {
    let mut files: Vec<NodeId> =
        census.leaves.iter().copied().filter(|id| tree[*id].content().is_some()).collect();
    files.sort_by_key(|id| Reverse(tree[*id].priority));
    let mut placed = Placed {
        files: vec![Placement::default(); tree.arena_len()],
        words: Vec::new(),
        fragments: Vec::new(),
        emptied: HashSet::new(),
    };
    let reuse = match tree.origin.as_ref().filter(|_| recipe.reuses_blocks) {
        Some(origin) => Some(Reuse::plan(tree, origin, &files, &mut placed, out.position())?),
        None => None,
    };
    let original = tree.origin.as_ref().map(|origin| &origin.image);
    // No smaller than the original's blocks, or each of those would be decoded several times.
    let task_len =
        MIN_TASK_LEN.max(recipe.block_size).max(original.map_or(0, |it| it.block_size()));
    let affordable = recipe.memory_budget / (2 * task_len as usize);
    let mut writer = Writer {
        tasks: Ordered::new(pool),
        max_pending: (4 * pool.threads() + 2).min(affordable),
        task_len: task_len.into(),
        uncopied: reuse.as_ref(),
        decodable: original.map(Meter::new),
        stats: WriteStats::default(),
        tree,
        recipe,
        out,
        progress,
        placed,
    };
    writer.write_files(&files, reuse.as_ref(), pool)?;
    Ok((writer.placed, writer.stats))
}

fn work_for(content: &Content, recipe: &Recipe, reuse: Option<&Reuse>) -> Work {
    let (size, block_size, layout) = (content.size(), u64::from(recipe.block_size), &recipe.layout);
    let rest = (size % block_size) as u32;
    match (content, reuse) {
        (Content::Stored(file), Some(reuse)) => {
            let is_repacked =
                file.body.tail.is_some_and(|tail| !reuse.keeps_fragment(tail.fragment));
            Work { blocks_len: 0, tail_len: (is_repacked && rest > 0).then_some(rest) }
        }
        // An empty file of the host is read too, in case it is unreadable or not empty at all.
        (Content::Host(_), _) if size == 0 => Work { blocks_len: 0, tail_len: Some(0) },
        _ if layout.fragments && rest > 0 && (size < block_size || layout.tail_ends) => {
            Work { blocks_len: size - u64::from(rest), tail_len: Some(rest) }
        }
        _ => Work { blocks_len: size, tail_len: None },
    }
}

impl<'t> Writer<'_, '_, '_, '_, 't> {
    fn write_files(
        &mut self,
        files: &[NodeId],
        reuse: Option<&Reuse>,
        pool: &Pool<'t>,
    ) -> Result<()> {
        let (tree, recipe) = (self.tree, self.recipe);
        let all = || {
            let with_content = files.iter().filter_map(|&id| Some((id, tree[id].content()?)));
            with_content.map(|(id, content)| (id, content, work_for(content, recipe, reuse)))
        };
        self.stats.total_bytes =
            all().fold(0, |sum, (_, content, _)| content.size().saturating_add(sum));
        let mut with_blocks = Vec::new();
        for (id, content, work) in all() {
            self.charge_decoding(content, work)
                .map_err(|error| error.for_path(tree.path_of(id)))?;
            let is_compared = recipe.layout.deduplicate || matches!(content, Content::Stored(_));
            if work.blocks_len > 0 && is_compared {
                with_blocks.push((id, work.blocks_len));
            }
        }
        let mut copies: HashMap<NodeId, NodeId> =
            equal_blocks(tree, &with_blocks, self.task_len, pool)?;
        let wanted = all().filter_map(|(id, _, work)| Some((id, work.tail_len?))).collect();
        let mut tails =
            TailPacker::new(tree, recipe, wanted, self.placed.fragments.len() as u32, pool);

        for (id, content, Work { blocks_len, tail_len }) in all() {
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
        self.commit_until_pending(0)?;
        if tree.has_losses() {
            // The blocks of a file that has changed are no longer those that its copies were matched to.
            for (id, content, work) in all() {
                if copies.get(&id).is_some_and(|original| tree.loss_of(*original).is_some()) {
                    copies.remove(&id);
                    let tail = self.placed.files[id.index()].tail;
                    self.feed_blocks(id, content, work.blocks_len)?;
                    self.placed.files[id.index()].tail = tail;
                }
            }
            self.commit_until_pending(0)?;
            let is_emptied = |id: &NodeId| tree.loss_of(*id) == Some(Remedy::StoredEmpty);
            self.placed.emptied = files.iter().copied().filter(is_emptied).collect();
        }
        for (copy, original) in copies {
            let (tail, original) =
                (self.placed.files[copy.index()].tail, self.placed.files[original.index()]);
            self.placed.files[copy.index()] = Placement { tail, ..original };
        }
        Ok(())
    }

    /// Holds a recompression to the limit on what an image may produce.
    fn charge_decoding(&mut self, content: &Content, work: Work) -> Result<()> {
        let (Content::Stored(file), Some(meter)) = (content, &mut self.decodable) else {
            return Ok(());
        };
        if work.blocks_len == 0 && work.tail_len.is_none() {
            return Ok(());
        }
        let image = self.tree.stored_image()?;
        meter.output.spend(file.body.tail_len(image.block_size()) as u64)?;
        meter.tail(&file.body)?;
        if self.recipe.reuses_blocks {
            return Ok(());
        }
        // The old block list is read, and the new one is kept in memory.
        let smaller = image.block_size().min(self.recipe.block_size);
        meter.metadata.spend(4 * file.body.block_count(smaller))?;
        let keeps_holes = self.recipe.layout.sparse;
        image.spans_at(&file.body, file.block_list)?.try_for_each(|span| {
            let span = span?;
            meter.output.spend(if span.block.is_hole() && keeps_holes {
                0
            } else {
                span.len as u64
            })
        })
    }

    /// Submits the first `len` bytes of a file, and returns how many of them are not known holes.
    fn feed_blocks(&mut self, id: NodeId, content: &'t Content, len: u64) -> Result<u64> {
        let (tree, recipe) = (self.tree, self.recipe);
        let in_file = move |error: BackhandError| error.for_path(tree.path_of(id));
        let word_count = len.div_ceil(recipe.block_size.into()) + self.placed.words.len() as u64;
        if word_count > MAX_BLOCKS {
            return Err(in_file(too_many_blocks()));
        }
        // The words stay zero, which is a hole, until a task's result replaces them.
        self.placed.files[id.index()] = Placement::new(0, self.placed.words.len(), None)?;
        let more = word_count as usize - self.placed.words.len();
        self.placed.words.try_reserve(more).map_err(|_| in_file(too_many_blocks()))?;
        self.placed.words.resize(word_count as usize, 0);
        let content = Arc::new(tree.open(content, 0).map_err(in_file)?);
        let ranges = match recipe.layout.sparse {
            true => content.data_ranges().map_err(in_file)?,
            false => std::iter::once(0..len).collect(),
        };
        let mut submitted = 0;
        for piece in pieces(ranges, len, self.task_len) {
            submitted += piece.end - piece.start;
            let content = Arc::clone(&content);
            self.tasks.submit(move || encode_piece(recipe, &content, id, piece).map_err(in_file));
            self.commit_until_pending(self.max_pending)?;
        }
        Ok(submitted)
    }

    fn feed_fragment(&mut self, block: Option<Vec<u8>>) -> Result<()> {
        let (Some(plain), recipe) = (block, self.recipe) else { return Ok(()) };
        self.tasks.submit(move || {
            let mut encoded =
                Encoded { owner: None, bytes: Vec::new(), words: Vec::new(), plain_len: 0 };
            encoded.push(recipe, &plain, recipe.layout.compress_fragments).map(|()| encoded)
        });
        self.commit_until_pending(self.max_pending)
    }

    fn copy_stored_blocks(&mut self) -> Result<()> {
        let Some(reuse) = self.uncopied.take() else { return Ok(()) };
        self.stats.blocks_copied = reuse.block_count;
        reuse.copy(self.tree.stored_image()?, self.out)
    }

    fn commit_until_pending(&mut self, count: usize) -> Result<()> {
        while self.tasks.len() > count {
            self.copy_stored_blocks()?;
            let Some(Encoded { owner, bytes, words, plain_len }) = self.tasks.take()? else {
                break;
            };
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
            self.stats.blocks_encoded += words.iter().filter(|word| **word != 0).count() as u64;
            self.stats.done_bytes = self.stats.done_bytes.saturating_add(plain_len);
            (self.progress)(&self.stats);
        }
        Ok(())
    }
}

impl Encoded {
    fn push(&mut self, recipe: &Recipe, plain: &[u8], compress: bool) -> Result<()> {
        let stored = if compress { recipe.encoder.encode(plain, BlockRole::Data)? } else { None };
        self.words.push(size_word(
            stored.as_ref().map_or(plain.len(), Vec::len) as u32,
            stored.is_some(),
        ));
        match stored {
            Some(stored) if self.bytes.is_empty() => self.bytes = stored,
            stored => self.bytes.extend_from_slice(stored.as_deref().unwrap_or(plain)),
        }
        Ok(())
    }
}

fn encode_piece(
    recipe: &Recipe,
    content: &OpenContent<'_>,
    id: NodeId,
    piece: Range<u64>,
) -> Result<Encoded> {
    let (mut plain, plain_len) = (Vec::new(), piece.end - piece.start);
    content.read(piece.start, plain_len as usize, &mut plain)?;
    let owner = Some((id, piece.start / u64::from(recipe.block_size)));
    let mut encoded = Encoded { owner, bytes: Vec::new(), words: Vec::new(), plain_len };
    for block in plain.chunks(recipe.block_size as usize) {
        if recipe.layout.sparse && is_zero(block) {
            encoded.words.push(0);
        } else {
            encoded.push(recipe, block, recipe.layout.compress_data)?;
        }
    }
    Ok(encoded)
}
