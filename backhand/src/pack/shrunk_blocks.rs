//! Smaller forms of some blocks of the original image, which take their places when it is copied.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::Result;
use crate::model::Block;
use crate::tree::Spool;

#[derive(Clone, Copy)]
pub(super) struct ShrunkBlock {
    pub old: Block,
    pub len: u32,
    /// Where the spool has its bytes.
    position: u64,
}

#[derive(Default)]
pub(super) struct ShrunkBlocks {
    /// By the position of the old block. No two overlap.
    blocks: BTreeMap<u64, ShrunkBlock>,
    spool: Spool,
}

impl ShrunkBlocks {
    pub fn new(spool: Spool) -> Self {
        Self { blocks: BTreeMap::new(), spool }
    }

    pub fn count(&self) -> u64 {
        self.blocks.len() as u64
    }

    pub fn insert(&mut self, old: Block, stored: &[u8]) -> Result<()> {
        let position = self.spool.push(stored)?;
        self.blocks.insert(old.position, ShrunkBlock { old, len: stored.len() as u32, position });
        Ok(())
    }

    /// `block` with the length and the flag that it has now, at its old position.
    pub fn current(&self, block: Block) -> Block {
        match self.blocks.get(&block.position).filter(|it| it.old == block) {
            Some(shrunk) => Block { stored_len: shrunk.len, compressed: true, ..block },
            None => block,
        }
    }

    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = ShrunkBlock> {
        self.blocks.range(range).map(|(_, block)| *block)
    }

    pub fn bytes_of(&self, block: &ShrunkBlock) -> Result<Vec<u8>> {
        let mut bytes = vec![0; block.len as usize];
        self.spool.read(&mut bytes, block.position)?;
        Ok(bytes)
    }
}
