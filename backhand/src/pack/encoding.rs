//! What one task makes of a stretch of a file, or of a fragment block.

use std::ops::Range;

use super::plan::WritePlan;
use super::reuse::ReusedBlocks;
use crate::codec::BlockRole;
use crate::error::Result;
use crate::format::tables::size_word;
use crate::tree::{CompressedSpool, NodeId, OpenContent, ReadyBlock, is_zero};

/// Turns plain blocks into stored ones, and compresses only what is not to be had ready.
#[derive(Clone, Copy)]
pub(super) struct BlockMaker<'t> {
    pub plan: &'t WritePlan,
    pub reused: Option<ReusedBlocks<'t>>,
    /// The tree's compressed spool, if it was filled under the same settings.
    pub spooled: Option<&'t CompressedSpool>,
}

/// What becomes of a block that the content's own image has stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OwnBlocks {
    /// They were made under other settings.
    Unsuitable,
    Copied,
    /// Another tool may have done better than our search.
    CopiedIfSmaller,
}

/// Consecutive blocks as they are stored, with the size word of each.
#[derive(Default)]
pub(super) struct EncodedBlocks {
    /// The file and the number of the first block in it; `None` for a fragment block.
    pub owner: Option<(NodeId, u64)>,
    pub bytes: Vec<u8>,
    pub words: Vec<u32>,
    pub plain_len: u64,
    /// How many of them were copied from another image.
    pub copied: u64,
}

impl BlockMaker<'_> {
    /// A block that would not shrink is stored plain.
    pub fn block(&self, plain: &[u8], compress: bool) -> Result<ReadyBlock> {
        if !compress {
            return Ok(ReadyBlock::new(plain, None));
        }
        match self.reused.map(|reused| reused.find(plain, self.plan)).transpose()?.flatten() {
            Some(block) => Ok(block),
            None => Ok(ReadyBlock::new(plain, self.plan.encode(plain, BlockRole::Data)?)),
        }
    }

    pub fn fragment(&self, plain: &[u8]) -> Result<EncodedBlocks> {
        let mut encoded = EncodedBlocks::default();
        encoded.push(
            match self.spooled.map(|it| it.final_fragment(plain)).transpose()?.flatten() {
                Some(block) => block,
                None => self.block(plain, self.plan.layout.compress_fragments)?,
            },
        );
        Ok(encoded)
    }

    pub fn stretch(
        &self,
        content: &OpenContent<'_>,
        id: NodeId,
        range: Range<u64>,
        own_blocks: OwnBlocks,
    ) -> Result<EncodedBlocks> {
        let layout = &self.plan.layout;
        let block_size = u64::from(self.plan.block_size);
        let plain_len = range.end - range.start;
        let owner = Some((id, range.start / block_size));
        let mut encoded = EncodedBlocks { owner, plain_len, ..EncodedBlocks::default() };
        let mut plain = Vec::new();
        // One read serves all blocks, unless each may turn out not to need it.
        let step = if own_blocks == OwnBlocks::Unsuitable { plain_len } else { block_size };
        for offset in range.clone().step_by(step as usize) {
            let len = step.min(range.end - offset) as usize;
            let mut own = match own_blocks {
                OwnBlocks::Unsuitable => None,
                _ => content.ready_block(offset, len)?,
            };
            if let Some(own) = own.take_if(|_| own_blocks == OwnBlocks::Copied) {
                encoded.push(own);
                continue;
            }
            plain.clear();
            content.read(offset, len, &mut plain)?;
            for block in plain.chunks(block_size as usize) {
                if layout.sparse && is_zero(block) {
                    encoded.words.push(0);
                    continue;
                }
                let made = self.block(block, layout.compress_data)?;
                let better = own.take().filter(|own| own.bytes.len() <= made.bytes.len());
                encoded.push(better.unwrap_or(made));
            }
        }
        Ok(encoded)
    }
}

impl EncodedBlocks {
    fn push(&mut self, block: ReadyBlock) {
        self.words.push(size_word(block.bytes.len() as u32, block.is_compressed));
        self.copied += u64::from(block.is_copied);
        match self.bytes.is_empty() {
            true => self.bytes = block.bytes,
            false => self.bytes.extend_from_slice(&block.bytes),
        }
    }
}
