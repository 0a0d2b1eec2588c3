//! Finds equal content by a 256-bit cryptographic hash, before anything is compressed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::error::{BackhandError, Result};
use crate::parallel::{InOrder, Pool};
use crate::tree::{Content, Digest, NodeId, Tree, is_zero, stretches};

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

/// Hashes the start of each file, of the length that it comes with, and tells `take` in order.
pub(super) fn digests<'t>(
    tree: &'t Tree<'t>,
    mut files: impl Iterator<Item = (NodeId, u64)>,
    step: u64,
    pool: &Pool<'t>,
    mut take: impl FnMut(NodeId, Result<Digest>) -> Result<()>,
) -> Result<()> {
    let mut next_task = || {
        Ok(files.next().map(|(id, len)| {
            move || {
                let content = tree[id].content().ok_or(BackhandError::NotAFile)?;
                Ok((id, digest(tree, content, len, step)))
            }
        }))
    };
    let mut tasks = InOrder::new(pool, 64 * pool.threads());
    while let Some((id, found)) = tasks.take_after_refill(&mut next_task)? {
        take(id, found)?;
    }
    Ok(())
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

    let suspects = files.iter().copied().filter(|(id, _)| sizes[&size(*id)] > 1);
    let mut first = HashMap::new();
    let mut equal = HashMap::new();
    digests(tree, suspects, step, pool, |id, found| {
        match first.entry(found.map_err(|error| error.for_path(tree.path_of(id)))?) {
            Entry::Occupied(earlier) => drop(equal.insert(id, *earlier.get())),
            Entry::Vacant(slot) => drop(slot.insert(id)),
        }
        Ok(())
    })?;
    Ok(equal)
}
