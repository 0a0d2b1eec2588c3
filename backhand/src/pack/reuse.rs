//! Copies the blocks of an earlier image that a new one would only compress again.
//!
//! Each old block is expanded and hashed, which takes a small part of the time that making it took.
//! So a block is found wherever it lies, and a damaged one is never copied. Since an encoder's
//! output depends on nothing but the block and the settings, the result is that of a cold build.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::Layout;
use super::plan::WritePlan;
use crate::cancel::Cancellation;
use crate::codec::{BlockRole, XzHeader, compressor_by_signature};
use crate::compression::{CompressionOptions, Compressor};
use crate::error::{BackhandError, Result};
use crate::image::Image;
use crate::model::{Block, Storage};
use crate::parallel::{InOrder, Pool};
use crate::tree::{Digest, ReadyBlock, digest_of};

/// How many blocks are compressed again, to see the settings that an image does not record.
const PROBES: usize = 3;
/// The least that one task expands.
const MIN_TASK_LEN: u32 = 512 << 10;
const OTHER_EFFORT: &str = "it was compressed with another effort or tuning";

pub(crate) struct ReusableImage<'a> {
    image: Image<'a>,
    /// Whether we have just made it, and so know its settings.
    is_known_to_suit: bool,
    index: OnceLock<HashMap<Digest, Block>>,
}

/// The blocks of an image that suits the plan, by the digest of their content.
#[derive(Clone, Copy)]
pub(super) struct ReusedBlocks<'t> {
    image: &'t Image<'t>,
    index: &'t HashMap<Digest, Block>,
}

impl<'a> ReusableImage<'a> {
    pub fn new(image: Image<'a>, is_known_to_suit: bool) -> Self {
        Self { image, is_known_to_suit, index: OnceLock::new() }
    }

    /// Returns its blocks, or why they are of no use.
    pub(super) fn open<'t>(
        &'t self,
        plan: &'t WritePlan,
        pool: &Pool<'t>,
        cancellation: &Cancellation,
    ) -> Result<Result<ReusedBlocks<'t>, &'static str>> {
        let _span = tracing::debug_span!("reuse").entered();
        let image = &self.image;
        if let Some(difference) = recorded_difference(image, plan) {
            return Ok(Err(difference));
        }
        let blocks = list_blocks(image, cancellation)?;
        if !self.is_known_to_suit && !has_same_effort(image, &blocks, plan, pool)? {
            return Ok(Err(OTHER_EFFORT));
        }
        let index = match self.index.get() {
            Some(index) => index,
            None => {
                let index = index_blocks(image, blocks, pool, cancellation)?;
                self.index.get_or_init(|| index)
            }
        };
        Ok(Ok(ReusedBlocks { image, index }))
    }
}

impl ReusedBlocks<'_> {
    pub fn find(&self, plain: &[u8], plan: &WritePlan) -> Result<Option<ReadyBlock>> {
        let Some(block) = self.index.get(&digest_of(plain)) else { return Ok(None) };
        match ReadyBlock::copy(self.image, *block, plain.len()) {
            Err(cancelled @ BackhandError::Cancelled) => Err(cancelled),
            // The old image is only a shortcut, so its failure is not ours.
            copied => Ok(copied.ok().flatten().filter(|block| is_allowed(block, plan))),
        }
    }
}

fn recorded_difference(image: &Image<'_>, plan: &WritePlan) -> Option<&'static str> {
    let differences = [
        (image.compressor() != plan.compressor(), "it has another compressor"),
        (image.kind() != plan.kind, "it is of another dialect"),
        (image.block_size() != plan.block_size, "it has another block size"),
        (
            image.readable_option_bytes().ok().as_ref() != Some(&plan.option_bytes),
            "it has other compressor options",
        ),
    ];
    differences.into_iter().find(|(differs, _)| *differs).map(|(_, difference)| difference)
}

/// Our decoder takes blocks that the new image's reader may not, whatever the old options say.
fn is_allowed(block: &ReadyBlock, plan: &WritePlan) -> bool {
    if !block.is_compressed || plan.kind.codec.is_some() {
        return true;
    }
    match (plan.compression, compressor_by_signature(&block.bytes)) {
        (CompressionOptions::Xz(xz), _) => XzHeader::parse(&block.bytes).is_some_and(|header| {
            let dictionary = xz.lzma.dictionary_size.unwrap_or(plan.block_size).max(8192);
            header.filters & !xz.filters == 0
                && header.dictionary_size <= dictionary
                && header.check <= 1
                && !header.unusual_chain
        }),
        (CompressionOptions::Gzip(_) | CompressionOptions::Zstd(_), found) => {
            found == Some(plan.compressor())
        }
        // These have no signature, so a match is by chance.
        _ => true,
    }
}

/// Each block that its maker tried to compress, as far as damage and the limits let them be found.
fn list_blocks(image: &Image<'_>, cancellation: &Cancellation) -> Result<Vec<Block>> {
    let layout = Layout::of(image.superblock());
    let numbers = (0..image.superblock().frag_count).filter(|_| layout.compress_fragments);
    let fragments = numbers.map_while(|number| image.fragment_block(number).ok());
    let entries = image.walk().take_while(|_| layout.compress_data).flatten();
    let pieces = entries
        .filter_map(|entry| image.pieces(&entry.metadata().stored_file().ok()?).ok())
        .flat_map(|pieces| pieces.without_tail().flatten());
    let data = pieces.map(|piece| match piece.storage {
        Storage::Block(block) => (block, piece.len as u64),
        _ => (Block::default(), 0),
    });
    let mut metadata = image.metadata_budget();
    let mut output = image.output_budget();
    let mut seen = HashSet::new();
    let mut blocks = Vec::new();
    for (block, len) in fragments.map(|block| (block, image.block_size().into())).chain(data) {
        cancellation.check()?;
        let is_new = !block.is_hole() && seen.insert(block.position);
        if metadata.spend(4).and(output.spend(if is_new { len } else { 0 })).is_err() {
            break;
        }
        blocks.extend(is_new.then_some(block));
    }
    Ok(blocks)
}

fn expand<'p>(image: &Image<'_>, block: &Block, buffer: &'p mut Vec<u8>) -> Option<&'p [u8]> {
    buffer.resize(image.block_size() as usize, 0);
    let len = image.expand(block, buffer, "a block").ok()?;
    Some(&buffer[..len])
}

/// Neither the search for the smallest block nor LZMA's tuning is recorded, but both show in the
/// blocks. Those of another tool will do if they are about as small as ours.
fn has_same_effort<'t>(
    image: &'t Image<'t>,
    blocks: &[Block],
    plan: &'t WritePlan,
    pool: &Pool<'t>,
) -> Result<bool> {
    let compressed: Vec<_> = blocks.iter().filter(|block| block.compressed).collect();
    let step = compressed.len().div_ceil(PROBES).max(1);
    let mut probes = compressed.into_iter().step_by(step);
    let mut next_task = || {
        Ok(probes.next().map(|&block| {
            move || {
                let mut buffer = Vec::new();
                let Some(plain) = expand(image, &block, &mut buffer) else { return Ok(true) };
                let Ok(Some(old)) = ReadyBlock::copy(image, block, plain.len()) else {
                    return Ok(true);
                };
                is_like_ours(&old.bytes, plain, plan)
            }
        }))
    };
    let mut tasks = InOrder::new(pool, PROBES);
    let mut are_all_alike = true;
    while let Some(is_alike) = tasks.take_after_refill(&mut next_task)? {
        are_all_alike &= is_alike;
    }
    Ok(are_all_alike)
}

fn is_like_ours(old: &[u8], plain: &[u8], plan: &WritePlan) -> Result<bool> {
    let ours = plan.encode(plain, BlockRole::Data)?.unwrap_or_else(|| plain.to_vec());
    if ours == old {
        return Ok(true);
    }
    // Vendors' LZMA varies in too many ways to tell whether other bytes would do.
    if plan.is_smallest || plan.compressor() == Compressor::Lzma || plan.kind.codec.is_some() {
        return Ok(false);
    }
    if let (Some(theirs), Some(own)) = (XzHeader::parse(old), XzHeader::parse(&ours)) {
        let has_other_properties =
            theirs.filters == own.filters && theirs.properties != own.properties;
        if has_other_properties || old.len().abs_diff(ours.len()) > ours.len() / 50 + 16 {
            return Ok(false);
        }
    }
    let is_searched = || plan.encoder.encode_smallest(plain, BlockRole::Data);
    Ok(old.len() > ours.len() || is_searched()?.as_deref() != Some(old))
}

fn index_blocks<'t>(
    image: &'t Image<'t>,
    blocks: Vec<Block>,
    pool: &Pool<'t>,
    cancellation: &Cancellation,
) -> Result<HashMap<Digest, Block>> {
    let mut batches = blocks.chunks(MIN_TASK_LEN.div_ceil(image.block_size()) as usize);
    let mut next_task = || {
        cancellation.check()?;
        Ok(batches.next().map(<[Block]>::to_vec).map(|batch| {
            move || {
                let mut buffer = Vec::new();
                let hash = |block| Some((digest_of(expand(image, &block, &mut buffer)?), block));
                Ok(batch.into_iter().filter_map(hash).collect::<Vec<_>>())
            }
        }))
    };
    let mut tasks = InOrder::new(pool, 8 * pool.threads());
    let mut index = HashMap::with_capacity(blocks.len());
    while let Some(hashed) = tasks.take_after_refill(&mut next_task)? {
        index.extend(hashed);
    }
    Ok(index)
}
