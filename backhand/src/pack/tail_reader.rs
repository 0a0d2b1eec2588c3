//! Reads the ends of files ahead of time, and hashes those that may have a duplicate.

use super::plan::WritePlan;
use crate::error::{BackhandError, Result};
use crate::parallel::{InOrder, Pool};
use crate::tree::{Digest, NodeId, Tree, digest_of};

const FILES_PER_BATCH: usize = 128;
const BYTES_PER_BATCH: usize = 128 << 10;

/// A file, and the length of its end that goes into a fragment block.
pub(super) type WantedTail = (NodeId, u32);

#[derive(Default)]
struct TailBatch {
    bytes: Vec<u8>,
    /// How many bytes were read for each end, and its digest.
    ends: Vec<(usize, Option<Digest>)>,
}

/// What a task does for one file.
enum TailRead {
    Plain(WantedTail),
    Hashed(WantedTail),
    /// It is known to equal an earlier one, which has this digest.
    Repeat(Digest),
}

pub(super) struct TailReader<'p, 't> {
    tree: &'t Tree<'t>,
    deduplicate: bool,
    /// How many ends have each length. One that stands alone has no duplicate and is not hashed.
    lengths: Vec<u8>,
    /// Which tails of the compressed spool have been read. Going back to one would cost a whole group.
    is_read: Vec<bool>,
    unread: std::vec::IntoIter<WantedTail>,
    reads: InOrder<'p, 't, TailBatch>,
    batch: TailBatch,
    /// How many ends and bytes of the batch have been taken.
    taken: (usize, usize),
}

impl<'p, 't> TailReader<'p, 't> {
    pub fn new(
        tree: &'t Tree<'t>,
        plan: &WritePlan,
        wanted: Vec<WantedTail>,
        pool: &'p Pool<'t>,
    ) -> Self {
        let mut lengths = vec![0u8; plan.block_size as usize];
        for (_, len) in &wanted {
            lengths[*len as usize] = lengths[*len as usize].saturating_add(1);
        }
        let spooled = tree.compressed_spool.as_ref().map_or(0, |it| it.tail_digests.len());
        Self {
            tree,
            lengths,
            is_read: vec![false; spooled],
            deduplicate: plan.layout.deduplicate,
            unread: wanted.into_iter(),
            reads: InOrder::new(pool, 4 * pool.threads()).urgent(),
            batch: TailBatch::default(),
            taken: (0, 0),
        }
    }

    /// The next end and its digest. The bytes are left out where an earlier end had the same digest.
    pub fn next(&mut self) -> Result<Option<(&[u8], Option<Digest>)>> {
        if self.taken.0 == self.batch.ends.len() {
            let Some(batch) = self.next_batch()? else { return Ok(None) };
            self.batch = batch;
            self.taken = (0, 0);
        }
        let (len, digest) = self.batch.ends[self.taken.0];
        let bytes = &self.batch.bytes[self.taken.1..][..len];
        self.taken = (self.taken.0 + 1, self.taken.1 + len);
        Ok(Some((bytes, digest)))
    }

    /// The next batch, while the ones after it are being read.
    fn next_batch(&mut self) -> Result<Option<TailBatch>> {
        let tree = self.tree;
        self.reads.take_after_refill(|| {
            let mut reads = Vec::new();
            let mut total = 0;
            while reads.len() < FILES_PER_BATCH
                && total < BYTES_PER_BATCH
                && let Some(wanted @ (id, len)) = self.unread.next()
            {
                // What the original image shared stays shared, whatever its flags say.
                let may_share = self.deduplicate || tree[id].stored().is_some();
                reads.push(match tree.spooled_tail(id, len) {
                    _ if !may_share || len == 0 || self.lengths[len as usize] < 2 => {
                        TailRead::Plain(wanted)
                    }
                    Some((number, digest))
                        if std::mem::replace(&mut self.is_read[number], true) =>
                    {
                        TailRead::Repeat(digest)
                    }
                    _ => TailRead::Hashed(wanted),
                });
                total += len as usize;
            }
            Ok((!reads.is_empty()).then_some(move || {
                let mut batch = TailBatch { bytes: Vec::with_capacity(total), ends: Vec::new() };
                reads.into_iter().try_for_each(|read| batch.add(tree, read)).map(|()| batch)
            }))
        })
    }
}

impl TailBatch {
    fn add(&mut self, tree: &Tree<'_>, read: TailRead) -> Result<()> {
        let (id, len) = match read {
            TailRead::Plain(wanted) | TailRead::Hashed(wanted) => wanted,
            TailRead::Repeat(digest) => {
                self.ends.push((0, Some(digest)));
                return Ok(());
            }
        };
        let start = self.bytes.len();
        let mut append = || {
            let content = tree[id].content().ok_or(BackhandError::NotAFile)?;
            let offset = content.size() - u64::from(len);
            tree.open(content, offset)?.read(offset, len as usize, &mut self.bytes)
        };
        append().map_err(|error| error.for_path(tree.path_of(id)))?;
        let digest = matches!(read, TailRead::Hashed(_)).then(|| digest_of(&self.bytes[start..]));
        self.ends.push((len as usize, digest));
        Ok(())
    }
}
