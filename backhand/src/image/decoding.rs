//! Which decoder an image's blocks get.
//!
//! Vendors' LZMA framings have to be found by trying them on blocks. If every read could teach the
//! decoder, whether a block decodes would depend on what was read before it. So it learns only from
//! blocks that are chosen by a fixed rule and read in a fixed order: those that opening reads and, if
//! a block resists, all of them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::Image;
use super::caches::Caches;
use super::handle::ImageState;
use super::learning::Decoding;
use crate::codec::Decoder;
use crate::error::{BackhandError, Result};
use crate::model::{Block, METADATA_SIZE, Storage};
use crate::sync::lock;

/// For the metadata of the pass over all blocks.
const SURVEY_CACHE_BYTES: usize = 1 << 20;

impl<'a> Image<'a> {
    /// What the decoder knows by now.
    pub(super) fn decoder(&self) -> Decoder {
        match &*self.0.decoding {
            Decoding::Learning(decoder) => lock(decoder).clone(),
            Decoding::Fixed { decoder, .. } => decoder.clone(),
        }
    }

    /// A handle whose decoder learns no more.
    pub(super) fn with_fixed_decoder(&self) -> Self {
        let decoding = Decoding::Fixed { decoder: self.decoder(), thorough: Mutex::default() };
        Self(Arc::new(ImageState { decoding: Arc::new(decoding), ..(*self.0).clone() }))
    }

    /// A handle whose decoder learns, and passes nothing on to this one.
    pub(super) fn with_learning_decoder(&self) -> Self {
        let decoding = Arc::new(Decoding::Learning(Mutex::new(self.decoder())));
        let caches = Caches::new(SURVEY_CACHE_BYTES, 0, self.block_size());
        Self(Arc::new(ImageState { decoding, caches, ..(*self.0).clone() }))
    }

    pub(super) fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        let (decoder, thorough) = match &*self.0.decoding {
            Decoding::Learning(decoder) => return lock(decoder).learn(stored, plain),
            Decoding::Fixed { decoder, thorough } => (decoder, thorough),
        };
        match decoder.decode(stored, plain) {
            Err(BackhandError::Corrupt { .. }) if decoder.could_find_framing() => {}
            other => return other,
        }
        let mut slot = lock(thorough);
        let decoder = match &*slot {
            Some(decoder) => Arc::clone(decoder),
            None => Arc::clone(slot.insert(self.with_learning_decoder().learn_from_all()?.into())),
        };
        drop(slot);
        decoder.decode(stored, plain)
    }

    /// Reads on until there is nothing more to find, or the metadata limit is spent.
    fn learn_from_all(&self) -> Result<Decoder> {
        let mut plain = vec![0; METADATA_SIZE.max(self.block_size() as usize)];
        let mut budget = self.metadata_budget();
        let mut visited = HashSet::new();
        let mut learn_from = |block: Block| {
            budget.spend(4)?;
            if block.compressed && !block.is_hole() && visited.insert(block.position) {
                budget.spend(self.block_size().into())?;
                self.expand(&block, &mut plain, "a block")?;
            }
            Ok(())
        };
        let mut xattr_budget = self.metadata_budget();
        for entry in self.walk() {
            let learnt = entry.and_then(|entry| {
                let inode = entry.metadata();
                self.xattrs_within(inode, &mut xattr_budget)?;
                let Ok(file) = inode.stored_file() else { return Ok(()) };
                self.pieces(&file)?.try_for_each(|piece| match piece?.storage {
                    Storage::Hole => learn_from(Block::default()),
                    Storage::Block(block) => learn_from(block),
                    Storage::Tail(tail) => learn_from(self.fragment_block(tail.fragment)?),
                })
            });
            match learnt {
                Err(error) if error.is_read_failure() => return Err(error),
                Err(error) if error.ends_the_operation() => break,
                _ if !self.decoder().could_find_framing() => break,
                _ => {}
            }
        }
        Ok(self.decoder())
    }
}
