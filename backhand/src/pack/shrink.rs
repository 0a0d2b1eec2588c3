//! Makes a finished image a little smaller, by searching harder in as few blocks as it takes.
//!
//! Each block keeps its content, so nothing else changes but the positions in the tables.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::WriteSettings;
use super::data::BlockSources;
use super::plan::WritePlan;
use super::shrunk_blocks::ShrunkBlocks;
use super::write::{ImageSink, WrittenImage, pack_planned};
use crate::codec::BlockRole;
use crate::error::Result;
use crate::image::{Image, OpenOptions};
use crate::limits::Limits;
use crate::model::{Block, Storage};
use crate::parallel::InOrder;
use crate::source::Region;
use crate::tree::{Spool, Tree, TreeNode};

pub(crate) struct Shrinker {
    /// The image as it was first written.
    tree: Tree<'static>,
    plan: WritePlan,
    /// The blocks that have not been tried, the most promising first.
    untried: VecDeque<Block>,
    shrunk: ShrunkBlocks,
}

/// Opens an image that was just written from `source` under `settings`.
pub(crate) fn reopen(
    written: Region<'static>,
    source: &Tree<'_>,
    settings: &WriteSettings,
) -> Result<Image<'static>> {
    let original = source.origin.as_ref().map(|origin| &origin.image);
    let limits = original.map(|image| image.limits().at_least_default(written.len()));
    let options = OpenOptions::new().offset(0).kind(WritePlan::new(settings, original)?.kind);
    let options = options.cancellation(&source.cancellation);
    options.limits(limits.unwrap_or(Limits::UNLIMITED)).open_source(written)
}

impl Shrinker {
    /// `image` was just written from `source` under `settings`.
    pub fn new(
        image: &Image<'static>,
        source: &Tree<'_>,
        settings: &WriteSettings,
    ) -> Result<Self> {
        let mut plan = WritePlan::new(settings, source.origin.as_ref().map(|it| &it.image))?;
        plan.copies_blocks = true;
        let tree = Tree::load(image)?;
        let untried = if plan.can_search { candidates(&tree, &plan)?.into() } else { [].into() };
        let shrunk = ShrunkBlocks::new(Spool::within(source.spool.directory.clone()));
        Ok(Self { tree, plan, untried, shrunk })
    }

    /// How many blocks have become smaller.
    pub fn block_count(&self) -> u64 {
        self.shrunk.count()
    }

    /// Goes on until `bytes` more are saved. Returns false if the blocks run out before that.
    pub fn save(&mut self, bytes: u64) -> Result<bool> {
        let _span = tracing::debug_span!("shrink", bytes).entered();
        let image = self.tree.stored_image()?;
        let encoder = &self.plan.encoder;
        self.plan.parallelism.run(|pool| {
            let mut tasks = InOrder::new(pool, pool.threads() + 1);
            let mut saved = 0;
            while saved < bytes {
                // A block leaves the list only once its result is used, so the threads make no difference.
                let mut ahead = self.untried.range(tasks.len()..);
                let next_task = || {
                    Ok(ahead.next().map(|&block| {
                        move || {
                            let mut plain = vec![0; image.block_size() as usize];
                            // A damaged block of the original stays as it is.
                            let len = match image.expand(&block, &mut plain, "a block") {
                                Err(error) if error.is_read_failure() => return Err(error),
                                Err(_) => return Ok((block, None)),
                                Ok(len) => len,
                            };
                            Ok((block, encoder.encode_smallest(&plain[..len], BlockRole::Data)?))
                        }
                    }))
                };
                let Some((block, stored)) = tasks.take_after_refill(next_task)? else {
                    return Ok(false);
                };
                self.untried.pop_front();
                if let Some(stored) = stored.filter(|it| it.len() < block.stored_len as usize) {
                    saved += u64::from(block.stored_len) - stored.len() as u64;
                    self.shrunk.insert(block, &stored)?;
                }
            }
            Ok(true)
        })
    }

    pub fn write(&self, sink: ImageSink<'_>) -> Result<WrittenImage> {
        let sources = BlockSources { shrunk: Some(&self.shrunk), ..BlockSources::default() };
        pack_planned(&self.tree, &self.plan, sources, sink, &mut |_| {})
    }
}

/// A search gains about the same share of any block that compresses, so the longest come first.
fn candidates(tree: &Tree<'_>, plan: &WritePlan) -> Result<Vec<Block>> {
    let image = tree.stored_image()?;
    let mut blocks = Vec::new();
    for number in 0..image.superblock().frag_count {
        blocks.push((image.fragment_block(number)?, plan.layout.compress_fragments));
    }
    for file in tree.nodes().iter().filter_map(TreeNode::stored) {
        for piece in image.pieces(&file)?.without_tail() {
            if let Storage::Block(block) = piece?.storage {
                blocks.push((block, plan.layout.compress_data));
            }
        }
    }
    blocks.sort_unstable_by_key(|(it, allowed)| {
        (it.position, it.stored_len, it.compressed, *allowed)
    });
    blocks.dedup_by_key(|(block, _)| *block);
    // A crafted original may use the same bytes as parts of different blocks. Those must stay.
    let end_of = |block: &Block| block.position + u64::from(block.stored_len);
    let mut reached = 0;
    let mut alone = Vec::new();
    for (at, (block, is_allowed)) in blocks.iter().enumerate() {
        let next_start = blocks.get(at + 1).map_or(u64::MAX, |(next, _)| next.position);
        if *is_allowed && reached <= block.position && end_of(block) <= next_start {
            alone.push(*block);
        }
        reached = reached.max(end_of(block));
    }
    let hardly_shrinks = |it: &Block| !it.compressed || it.stored_len > plan.block_size / 8 * 7;
    alone.sort_by_key(|block| (hardly_shrinks(block), Reverse(block.stored_len)));
    Ok(alone)
}
