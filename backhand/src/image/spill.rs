//! Keeps expanded fragment blocks in a temporary file, once the cache has proved too small for them.
//!
//! A fragment block holds the ends of many small files. If the writer did not pack those in path
//! order, a reader hops between more blocks than the cache holds, and would decode a whole block
//! for each file. No reader has to say what it will want: the hopping shows as more bytes decoded
//! *again* than were asked for. Each block that is decoded while that is so goes to the file.
//!
//! In any order of reading, the bytes decoded thus stay below twice all fragment blocks, plus the
//! bytes asked for, plus [`TOLERATED_WASTE`]. Reading in stored order never makes the file.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use crate::error::{BackhandError, Result};
use crate::source::SpillFile;
use crate::sync::lock;

/// Decoding this much again is cheap enough not to be worth a file.
const TOLERATED_WASTE: u64 = 4 << 20;

/// Where an expanded fragment block lies in the file.
#[derive(Clone)]
pub(crate) struct SpilledBlock {
    file: Arc<SpillFile>,
    position: u64,
    pub len: usize,
}

impl SpilledBlock {
    pub fn read(&self, buffer: &mut [u8], start: usize) -> Result<()> {
        self.file.read(buffer, self.position + start as u64)
    }
}

pub(super) struct FragmentSpill {
    block_size: u64,
    /// How many blocks the limits allow it to keep.
    capacity: u64,
    /// `None` if it could not be made.
    file: OnceLock<Option<Arc<SpillFile>>>,
    state: Mutex<SpillState>,
}

#[derive(Default)]
struct SpillState {
    decoded: HashSet<u32>,
    /// The bytes that were decoded again, and those that readers have asked for.
    wasted: u64,
    used: u64,
    /// Damage is kept too, since finding it can cost as much as decoding.
    kept: HashMap<u32, Result<SpilledBlock, Box<BackhandError>>>,
    /// Each kept block has one slot of the block size in the file.
    slots_taken: u64,
    /// Set once a block could not be kept. Those that were are still served.
    is_full: bool,
}

impl FragmentSpill {
    pub fn new(max_bytes: u64, block_size: u32) -> Self {
        let block_size = u64::from(block_size);
        let capacity = max_bytes / block_size;
        Self { block_size, capacity, file: OnceLock::new(), state: Mutex::default() }
    }

    /// Whether it has room for `count` blocks, as far as is known.
    pub fn can_keep(&self, count: usize) -> bool {
        count as u64 <= self.capacity && !lock(&self.state).is_full
    }

    /// Notes that `wanted` bytes of a block are asked for, and returns the block if it is kept.
    pub fn request(&self, number: u32, wanted: usize) -> Option<Result<SpilledBlock>> {
        let mut state = lock(&self.state);
        state.used = state.used.saturating_add(wanted as u64);
        let kept = state.kept.get(&number)?;
        Some(kept.as_ref().cloned().map_err(|damage| damage.duplicate()))
    }

    /// Notes that a block was decoded, and keeps the outcome if decoding has become wasteful.
    pub fn offer(&self, number: u32, outcome: Result<&[u8], &BackhandError>) {
        let Some(position) = self.claim_slot(number) else { return };
        let kept = match outcome {
            Ok(plain) => self.write(plain, position).map(Ok),
            Err(damage) => Some(Err(Box::new(damage.duplicate()))),
        };
        let mut state = lock(&self.state);
        state.is_full |= kept.is_none();
        state.kept.extend(kept.map(|kept| (number, kept)));
    }

    /// The position for a block that was just decoded, if it is to be kept.
    fn claim_slot(&self, number: u32) -> Option<u64> {
        let mut state = lock(&self.state);
        if !state.decoded.insert(number) {
            state.wasted = state.wasted.saturating_add(self.block_size);
        }
        if state.wasted <= state.used.saturating_add(TOLERATED_WASTE)
            || state.kept.contains_key(&number)
        {
            return None;
        }
        state.is_full |= state.slots_taken == self.capacity;
        if state.is_full {
            return None;
        }
        state.slots_taken += 1;
        Some((state.slots_taken - 1) * self.block_size)
    }

    fn write(&self, plain: &[u8], position: u64) -> Option<SpilledBlock> {
        let note = |error: &std::io::Error| tracing::debug!(%error, "cannot spill fragment blocks");
        let create = || SpillFile::create().inspect_err(note).ok().map(Arc::new);
        let file = self.file.get_or_init(create).clone()?;
        file.write(plain, position).inspect_err(note).ok()?;
        Some(SpilledBlock { file, position, len: plain.len() })
    }
}

impl std::fmt::Debug for FragmentSpill {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FragmentSpill").field("capacity", &self.capacity).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static BLOCK: [u8; 1 << 20] = [7; 1 << 20];

    /// Reads `wanted` bytes of each of ten blocks, five times over and with no cache. Returns how
    /// many blocks were decoded.
    fn decodes(spill: &FragmentSpill, wanted: usize) -> usize {
        let numbers = (0..10).cycle().take(50);
        let missed = numbers.filter(|number| spill.request(*number, wanted).is_none());
        missed.map(|number| spill.offer(number, Ok(&BLOCK))).count()
    }

    #[test]
    fn passes_that_use_whole_blocks_make_no_file() {
        let spill = FragmentSpill::new(u64::MAX, 1 << 20);
        assert_eq!(decodes(&spill, BLOCK.len()), 50);
        assert!(spill.file.get().is_none());
    }

    #[test]
    fn it_keeps_no_more_than_the_limit_allows() {
        let spill = FragmentSpill::new(3 << 20, 1 << 20);
        assert!(spill.can_keep(3) && !spill.can_keep(4));
        assert_eq!(decodes(&spill, 1), 50 - 3 * 3);
        assert!(!spill.can_keep(1));
    }
}
