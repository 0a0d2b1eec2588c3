//! Finds equal content by a 256-bit cryptographic hash, before anything is compressed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use crate::error::{BackhandError, Result};
use crate::parallel::{InOrder, Pool};
use crate::tree::{Content, NodeId, Tree, is_zero};

pub(super) type Digest = [u8; 32];

/// A value for each digest. The digests stand in one list and the table holds only their
/// positions, which halves the memory of a plain map.
pub(super) struct DigestMap<V> {
    entries: Vec<(Digest, V)>,
    /// A hash table with linear probing. A slot holds a position in `entries` plus one, or 0 if it is free.
    slots: Vec<u32>,
}

impl<V: Copy> DigestMap<V> {
    /// It must never hold more than `capacity` digests.
    pub fn new(capacity: usize) -> Self {
        Self { entries: Vec::new(), slots: vec![0; capacity + capacity / 2 + 1] }
    }

    /// Returns the value of `digest`, or the slot in which to put it.
    pub fn find(&self, digest: &Digest) -> Result<V, usize> {
        let hash = digest.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let mut slot = (hash % self.slots.len() as u64) as usize;
        loop {
            match self.entries.get((self.slots[slot] as usize).wrapping_sub(1)) {
                Some((known, value)) if known == digest => return Ok(*value),
                Some(_) => slot = (slot + 1) % self.slots.len(),
                None => return Err(slot),
            }
        }
    }

    pub fn insert(&mut self, slot: usize, digest: Digest, value: V) {
        self.entries.push((digest, value));
        self.slots[slot] = self.entries.len() as u32;
    }
}

/// The stretches of `step` bytes below `len` that any of `ranges` touches.
pub(super) fn stretches(
    ranges: Vec<Range<u64>>,
    len: u64,
    step: u64,
) -> impl Iterator<Item = Range<u64>> {
    let mut next = 0;
    let numbers = ranges.into_iter().filter(|range| !range.is_empty()).flat_map(move |range| {
        let first = (range.start / step).max(next);
        next = range.end.min(len).div_ceil(step).max(first);
        first..next
    });
    numbers.map(move |number| number * step..(number * step + step).min(len))
}

/// The digest of the first `len` bytes, the same whether zeros are holes or not.
fn digest(tree: &Tree<'_>, content: &Content, len: u64, step: u64) -> Result<Digest> {
    let content = tree.open(content, 0)?;
    let mut hasher = blake3::Hasher::new();
    let mut buffer = Vec::new();
    hasher.update(&len.to_le_bytes());
    for stretch in stretches(content.data_ranges()?, len, step) {
        tree.cancellation.check()?;
        buffer.clear();
        content.read(stretch.start, (stretch.end - stretch.start) as usize, &mut buffer)?;
        if !is_zero(&buffer) {
            hasher.update(blake3::hash(&buffer).as_bytes()).update(&stretch.start.to_le_bytes());
        }
    }
    Ok(hasher.finalize().into())
}

/// Maps each file whose blocks equal those of an earlier one to that file. `files` has the length
/// of each file's blocks; only files of equal size are read.
pub(super) fn equal_blocks<'t>(
    tree: &'t Tree<'t>,
    files: &[(NodeId, u64)],
    step: u64,
    pool: &Pool<'t>,
) -> Result<HashMap<NodeId, NodeId>> {
    let size = |id: NodeId| tree[id].content().map_or(0, |content| content.size());
    let mut sizes = HashMap::<u64, u32>::new();
    files.iter().for_each(|(id, _)| *sizes.entry(size(*id)).or_default() += 1);

    let mut suspects = files.iter().filter(|(id, _)| sizes[&size(*id)] > 1);
    let mut next_task = || {
        let task = |&(id, len): &(NodeId, u64)| {
            move || {
                let content = tree[id].content().ok_or(BackhandError::NotAFile)?;
                let found = digest(tree, content, len, step);
                Ok((id, found.map_err(|error| error.for_path(tree.path_of(id)))?))
            }
        };
        Ok(suspects.next().map(task))
    };
    let mut tasks = InOrder::new(pool, 64 * pool.threads());
    let mut first = HashMap::new();
    let mut equal = HashMap::new();
    while let Some((id, found)) = tasks.take_after_refill(&mut next_task)? {
        match first.entry(found) {
            Entry::Occupied(earlier) => drop(equal.insert(id, *earlier.get())),
            Entry::Vacant(slot) => drop(slot.insert(id)),
        }
    }
    Ok(equal)
}
