//! Whether two nodes have the same content.

use std::sync::Arc;

use crate::error::Result;
use crate::parallel::{Ordered, Parallelism};
use crate::tree::{NodeId, NodeKind, OpenContent, Tree};

/// A multiple of every block size, so that no block is decoded for two pieces.
const PIECE_LEN: u64 = crate::model::MAX_BLOCK_SIZE as u64;
const MAX_PIECES_IN_BATCH: usize = 256;
/// What is read at a time, unless a block is longer: little enough to stay in the processor's cache.
const MIN_STEP: usize = 128 << 10;

struct Piece<'t> {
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
        let (mut batches, mut batch, mut batch_len) = (Ordered::new(pool), Vec::new(), 0);
        let compare = move |batch: Vec<Piece<'_>>| {
            let (mut differing, mut buffers) = (Vec::new(), Default::default());
            for piece in batch {
                if !piece.is_equal(step, &mut buffers).map_err(naming(piece.pair))? {
                    differing.push(piece.pair);
                }
            }
            Ok(differing)
        };
        for (pair, old, new) in files {
            let contents = Arc::new([tree.open(old, 0).map_err(naming(pair))?, tree.open(new, 0)?]);
            for offset in (0..old.size()).step_by(PIECE_LEN as usize) {
                if !equal[pair] {
                    break;
                }
                let len = (old.size() - offset).min(PIECE_LEN) as usize;
                batch.push(Piece { pair, contents: Arc::clone(&contents), offset, len });
                batch_len += len as u64;
                if batch_len >= PIECE_LEN || batch.len() == MAX_PIECES_IN_BATCH {
                    let full = std::mem::take(&mut batch);
                    batches.submit(move || compare(full));
                    batch_len = 0;
                }
                if batches.len() > 8 * pool.threads() {
                    batches.take()?.into_iter().flatten().for_each(|pair| equal[pair] = false);
                }
            }
        }
        batches.submit(move || compare(batch));
        while let Some(differing) = batches.take()? {
            differing.into_iter().for_each(|pair| equal[pair] = false);
        }
        Ok(equal)
    })
}

/// The whole answer for all types but files.
fn may_be_equal(one: &NodeKind, other: &NodeKind) -> bool {
    use NodeKind::*;
    match (one, other) {
        (File(one), File(other)) => one.size() == other.size(),
        (Symlink(one), Symlink(other)) => one == other,
        (BlockDevice(one), BlockDevice(other)) | (CharDevice(one), CharDevice(other)) => {
            one == other
        }
        (Fifo, Fifo) | (Socket, Socket) => true,
        _ => false,
    }
}

impl Piece<'_> {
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
