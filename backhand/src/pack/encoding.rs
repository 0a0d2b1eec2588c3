//! What one task makes of a stretch of a file, or of a fragment block.

use std::ops::Range;

use super::plan::WritePlan;
use crate::codec::BlockRole;
use crate::error::Result;
use crate::format::tables::size_word;
use crate::tree::{NodeId, OpenContent, is_zero};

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

impl EncodedBlocks {
    pub fn of_fragment(plan: &WritePlan, plain: &[u8]) -> Result<Self> {
        let mut encoded = Self::default();
        encoded.push(plan, plain, plan.layout.compress_fragments).map(|()| encoded)
    }

    /// With `may_copy`, a block that the content has stored already is taken as it is.
    pub fn of_file(
        plan: &WritePlan,
        content: &OpenContent<'_>,
        id: NodeId,
        range: Range<u64>,
        may_copy: bool,
    ) -> Result<Self> {
        let block_size = u64::from(plan.block_size);
        let plain_len = range.end - range.start;
        let mut encoded =
            Self { owner: Some((id, range.start / block_size)), plain_len, ..Self::default() };
        let mut plain = Vec::new();
        // One read serves all blocks, unless each may turn out not to need it.
        let step = if may_copy { block_size } else { plain_len };
        for offset in range.clone().step_by(step as usize) {
            let len = step.min(range.end - offset) as usize;
            let stored = content.stored_block(offset, len);
            if let Some((image, block)) =
                stored.filter(|(_, it)| may_copy && it.stored_len as usize <= len)
                && (block.compressed || block.stored_len as usize == len)
            {
                let start = encoded.bytes.len();
                encoded.bytes.resize(start + block.stored_len as usize, 0);
                image.window().read(&mut encoded.bytes[start..], block.position, "a data block")?;
                encoded.words.push(size_word(block.stored_len, block.compressed));
                encoded.copied += 1;
                continue;
            }
            plain.clear();
            content.read(offset, len, &mut plain)?;
            for block in plain.chunks(block_size as usize) {
                if plan.layout.sparse && is_zero(block) {
                    encoded.words.push(0);
                } else {
                    encoded.push(plan, block, plan.layout.compress_data)?;
                }
            }
        }
        Ok(encoded)
    }

    /// A block that would not shrink is stored plain.
    fn push(&mut self, plan: &WritePlan, plain: &[u8], compress: bool) -> Result<()> {
        let stored = if compress { plan.encoder.encode(plain, BlockRole::Data)? } else { None };
        let len = stored.as_ref().map_or(plain.len(), Vec::len);
        self.words.push(size_word(len as u32, stored.is_some()));
        match stored {
            Some(stored) if self.bytes.is_empty() => self.bytes = stored,
            stored => self.bytes.extend_from_slice(stored.as_deref().unwrap_or(plain)),
        }
        Ok(())
    }
}
