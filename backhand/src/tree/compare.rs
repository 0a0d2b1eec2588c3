//! Whether two nodes have the same content.

use std::ops::Range;
use std::sync::Arc;

use super::{NodeId, NodeKind, OpenContent, Tree, stretches};
use crate::error::Result;
use crate::parallel::{InOrder, Parallelism};

const BATCH_LEN: u64 = 1 << 20;
const MAX_STRETCHES_IN_BATCH: usize = 256;
/// What is read at a time, unless a block is longer: little enough to stay in the processor's cache.
const MIN_STEP: usize = 128 << 10;

/// The same range of two files, which are pair number `pair`.
struct ComparedRange<'t> {
    pair: usize,
    contents: Arc<[OpenContent<'t>; 2]>,
    range: Range<u64>,
}

/// Compares every byte but the holes that both have, since neither a size nor a time proves a file
/// unchanged. The first of a pair is the one that has a name in the tree.
pub(crate) fn are_equal(
    tree: &Tree<'_>,
    parallelism: &Parallelism,
    pairs: &[(NodeId, NodeId)],
) -> Result<Vec<bool>> {
    // A hard-linked file brings the same pair once for each of its names.
    let mut distinct = pairs.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let equal = compare_distinct(tree, parallelism, &distinct)?;
    Ok(pairs.iter().map(|pair| distinct.binary_search(pair).is_ok_and(|at| equal[at])).collect())
}

fn compare_distinct(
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
    // A multiple of each block size, so that no block is decoded for two stretches.
    let images = tree.stored_image().into_iter().chain(tree.other_images());
    let step = images.map(|image| image.block_size() as usize).fold(MIN_STEP, usize::max);

    parallelism.run(|pool| {
        let mut batches = InOrder::new(pool, 8 * pool.threads());
        let mut batch = Vec::new();
        let mut batch_len = 0;
        let compare = move |batch: Vec<ComparedRange<'_>>| {
            let mut differing: Vec<usize> = Vec::new();
            let mut buffers = Default::default();
            for stretch in batch {
                if differing.last() != Some(&stretch.pair)
                    && !stretch.is_equal(&mut buffers).map_err(naming(stretch.pair))?
                {
                    differing.push(stretch.pair);
                }
            }
            Result::Ok(differing)
        };
        for (pair, old, new) in files {
            let contents = Arc::new([tree.open(old, 0).map_err(naming(pair))?, tree.open(new, 0)?]);
            let mut data = contents[0].data_ranges().map_err(naming(pair))?;
            data.extend(contents[1].data_ranges()?);
            data.sort_by_key(|range| range.start);
            for range in stretches(data, old.size(), step as u64) {
                if !equal[pair] {
                    break;
                }
                batch_len += range.end - range.start;
                batch.push(ComparedRange { pair, contents: Arc::clone(&contents), range });
                if batch_len >= BATCH_LEN || batch.len() == MAX_STRETCHES_IN_BATCH {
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
    fn is_equal(&self, buffers: &mut [Vec<u8>; 2]) -> Result<bool> {
        let Range { start, end } = self.range;
        for (content, buffer) in self.contents.iter().zip(&mut *buffers) {
            buffer.clear();
            content.read(start, (end - start) as usize, buffer)?;
        }
        Ok(buffers[0] == buffers[1])
    }
}
