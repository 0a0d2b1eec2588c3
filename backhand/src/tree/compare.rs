//! Whether two nodes have the same content.

use std::sync::Arc;

use super::{NodeId, NodeKind, OpenContent, Tree};
use crate::error::Result;
use crate::parallel::{InOrder, Parallelism};

/// A multiple of every block size, so that no block is decoded for two stretches.
const STRETCH_LEN: u64 = crate::model::MAX_BLOCK_SIZE as u64;
const MAX_STRETCHES_IN_BATCH: usize = 256;
/// What is read at a time, unless a block is longer: little enough to stay in the processor's cache.
const MIN_STEP: usize = 128 << 10;

/// The same range of two files, which are pair number `pair`.
struct ComparedRange<'t> {
    pair: usize,
    contents: Arc<[OpenContent<'t>; 2]>,
    offset: u64,
    len: usize,
}

/// Compares every byte, since neither a size nor a time proves a file unchanged. The first of a
/// pair is the one that has a name in the tree.
pub(crate) fn are_equal(
    tree: &Tree<'_>,
    parallelism: &Parallelism,
    pairs: &[(NodeId, NodeId)],
) -> Result<Vec<bool>> {
    let mut equal: Vec<bool> =
        pairs.iter().map(|(old, new)| may_be_equal(&tree[*old].kind, &tree[*new].kind)).collect();
    let mut files: Vec<_> = (pairs.iter().enumerate())
        .filter_map(|(pair, (old, new))| Some((pair, tree[*old].content()?, tree[*new].content()?)))
        .filter(|(pair, old, _)| equal[*pair] && old.size() > 0)
        .collect();
    // Files that share a fragment block come together, so that it is decoded once.
    files.sort_by_key(|(pair, ..)| Some(tree[pairs[*pair].0].stored()?.body.tail?.fragment));
    let naming = |pair: usize| {
        move |error: crate::BackhandError| error.for_path(tree.path_of(pairs[pair].0))
    };
    let step = tree.stored_image().map_or(0, |image| image.block_size() as usize).max(MIN_STEP);

    parallelism.run(|pool| {
        let mut batches = InOrder::new(pool, 8 * pool.threads());
        let mut batch = Vec::new();
        let mut batch_len = 0;
        let compare = move |batch: Vec<ComparedRange<'_>>| {
            let mut differing: Vec<usize> = Vec::new();
            let mut buffers = Default::default();
            for stretch in batch {
                if !stretch.is_equal(step, &mut buffers).map_err(naming(stretch.pair))? {
                    differing.push(stretch.pair);
                }
            }
            Result::Ok(differing)
        };
        for (pair, old, new) in files {
            let contents = Arc::new([tree.open(old, 0).map_err(naming(pair))?, tree.open(new, 0)?]);
            for offset in (0..old.size()).step_by(STRETCH_LEN as usize) {
                if !equal[pair] {
                    break;
                }
                let len = (old.size() - offset).min(STRETCH_LEN) as usize;
                batch.push(ComparedRange { pair, contents: Arc::clone(&contents), offset, len });
                batch_len += len as u64;
                if batch_len >= STRETCH_LEN || batch.len() == MAX_STRETCHES_IN_BATCH {
                    let full = std::mem::take(&mut batch);
                    let differing = batches.submit(move || compare(full))?;
                    differing.into_iter().flatten().for_each(|pair| equal[pair] = false);
                    batch_len = 0;
                }
            }
        }
        compare(batch)?.into_iter().for_each(|pair| equal[pair] = false);
        while let Some(differing) = batches.take()? {
            differing.into_iter().for_each(|pair| equal[pair] = false);
        }
        Ok(equal)
    })
}

/// For files, only their content can settle it. For all other types this is the whole answer.
fn may_be_equal(one: &NodeKind, other: &NodeKind) -> bool {
    use NodeKind::*;
    match (one, other) {
        (File(one), File(other)) => {
            one.size() == other.size() && !one.is_deferred() && !other.is_deferred()
        }
        (Symlink(one), Symlink(other)) => one == other,
        (BlockDevice(one), BlockDevice(other)) | (CharDevice(one), CharDevice(other)) => {
            one == other
        }
        (Fifo, Fifo) | (Socket, Socket) => true,
        _ => false,
    }
}

impl ComparedRange<'_> {
    fn is_equal(&self, step: usize, buffers: &mut [Vec<u8>; 2]) -> Result<bool> {
        for done in (0..self.len).step_by(step) {
            for (content, buffer) in self.contents.iter().zip(&mut *buffers) {
                buffer.clear();
                content.read(self.offset + done as u64, step.min(self.len - done), buffer)?;
            }
            if buffers[0] != buffers[1] {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
