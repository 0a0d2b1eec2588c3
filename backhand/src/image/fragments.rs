//! The ends of files, out of the fragment blocks that they share.

use std::ops::Range;
use std::sync::Arc;

use super::Image;
use super::caches::ContentKey;
use super::spill::SpilledBlock;
use crate::error::{BackhandError, Damage, Result};
use crate::model::Tail;

/// An expanded fragment block.
pub(crate) enum Fragment {
    Cached(Arc<Vec<u8>>),
    Spilled(SpilledBlock),
}

impl Fragment {
    /// The `len` bytes of a tail in it. `buffer` takes them if they are not in memory.
    pub fn tail<'b>(&'b self, tail: Tail, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        if let Self::Cached(plain) = self {
            return Ok(&plain[tail_range(plain.len(), tail, len)?]);
        }
        buffer.resize(len, 0);
        self.read(tail, len, 0, buffer).map(|()| &buffer[..])
    }

    /// Fills `part` from byte `skipped` of a tail of `len` bytes.
    pub(super) fn read(
        &self,
        tail: Tail,
        len: usize,
        skipped: usize,
        part: &mut [u8],
    ) -> Result<()> {
        match self {
            Self::Cached(plain) => {
                let whole = &plain[tail_range(plain.len(), tail, len)?];
                part.copy_from_slice(&whole[skipped..][..part.len()]);
                Ok(())
            }
            Self::Spilled(block) => {
                block.read(part, tail_range(block.len, tail, len)?.start + skipped)
            }
        }
    }
}

/// Where a tail of `len` bytes lies in a fragment block that has expanded to `fragment_len`.
pub(crate) fn tail_range(fragment_len: usize, tail: Tail, len: usize) -> Result<Range<usize>> {
    let start = tail.offset as usize;
    if start.saturating_add(len) > fragment_len {
        let fault = format!("the file's end lies outside fragment {}", tail.fragment);
        return Err(BackhandError::damaged(Damage::BlockLength, fault));
    }
    Ok(start..start + len)
}

impl Image<'_> {
    /// A fragment block, of which the caller will use `wanted` bytes. The order of the calls makes
    /// little difference to how much is decoded; see [`spill`](super::spill).
    pub(crate) fn fragment(&self, number: u32, wanted: usize) -> Result<Fragment> {
        let spill = &self.0.caches.spill;
        if let Some(kept) = spill.request(number, wanted) {
            return self.cancellation().check().and(kept).map(Fragment::Spilled);
        }
        let load = || {
            let outcome = self.expand_fragment(number);
            if let Ok(_) | Err(BackhandError::Corrupt { .. }) = outcome {
                spill.offer(number, outcome.as_deref());
            }
            outcome
        };
        self.cached(ContentKey::Fragment(number), load).map(Fragment::Cached)
    }

    pub(super) fn expand_fragment(&self, number: u32) -> Result<Vec<u8>> {
        let mut plain = vec![0; self.block_size() as usize];
        let len = self.expand(&self.fragment_block(number)?, &mut plain, "a fragment block")?;
        plain.truncate(len);
        Ok(plain)
    }

    /// Whether the cache can hold all fragment blocks at once.
    pub(crate) fn caches_every_fragment(&self) -> bool {
        self.superblock().frag_count as usize <= self.0.caches.content_blocks.capacity()
    }

    pub(crate) fn forget_fragment(&self, number: u32) {
        self.0.caches.content_blocks.forget(ContentKey::Fragment(number));
    }
}
