//! Reads the ends of files ahead of time, and packs them into fragment blocks.
//!
//! A small file would compress badly by itself, so many share one block.

use super::duplicates::{Digest, DigestMap};
use crate::error::{BackhandError, Result};
use crate::model::Tail;
use crate::parallel::{InOrder, Pool};
use crate::tree::{NodeId, Tree};

const FILES_PER_BATCH: usize = 128;
const BYTES_PER_BATCH: usize = 128 << 10;

/// A file, and the length of its end that goes into a fragment block.
pub(super) type WantedTail = (NodeId, u32);

#[derive(Default)]
struct TailBatch {
    bytes: Vec<u8>,
    /// The length of each end, and its digest if duplicates are looked for.
    ends: Vec<(usize, Option<Digest>)>,
}

pub(super) struct TailPacker<'p, 't> {
    tree: &'t Tree<'t>,
    deduplicate: bool,
    block_size: usize,
    /// How many ends have each length. One that stands alone has no duplicate and is not hashed.
    lengths: Vec<u8>,
    unread: std::vec::IntoIter<WantedTail>,
    reads: InOrder<'p, 't, TailBatch>,

    batch: TailBatch,
    /// How many ends and bytes of the batch have been packed.
    taken: (usize, usize),
    known: DigestMap<Tail>,
    /// The block being filled, and its number.
    open: Vec<u8>,
    number: u32,
}

pub(super) struct PackedTail {
    /// `None` for an empty file.
    pub tail: Option<Tail>,
    pub is_duplicate: bool,
    /// A fragment block that had no room for it, and is complete.
    pub full_block: Option<Vec<u8>>,
}

impl<'p, 't> TailPacker<'p, 't> {
    /// The first fragment block gets `number`.
    pub fn new(
        tree: &'t Tree<'t>,
        plan: &super::plan::WritePlan,
        wanted: Vec<WantedTail>,
        number: u32,
        pool: &'p Pool<'t>,
    ) -> Self {
        let mut lengths = vec![0u8; plan.block_size as usize];
        for (_, len) in &wanted {
            lengths[*len as usize] = lengths[*len as usize].saturating_add(1);
        }
        Self {
            tree,
            lengths,
            deduplicate: plan.layout.deduplicate,
            block_size: plan.block_size as usize,
            known: DigestMap::new(wanted.len()),
            unread: wanted.into_iter(),
            reads: InOrder::new(pool, 4 * pool.threads()).urgent(),
            batch: TailBatch::default(),
            taken: (0, 0),
            open: Vec::new(),
            number,
        }
    }

    /// The next batch, while the ones after it are being read.
    fn next_batch(&mut self) -> Result<Option<TailBatch>> {
        let tree = self.tree;
        self.reads.take_after_refill(|| {
            let mut files = Vec::new();
            let mut len = 0;
            while files.len() < FILES_PER_BATCH
                && len < BYTES_PER_BATCH
                && let Some((id, end_len)) = self.unread.next()
            {
                let end_len = end_len as usize;
                // What the original image shared stays shared, whatever its flags say.
                let may_share = self.deduplicate || tree[id].stored().is_some();
                files.push((id, end_len, may_share && end_len > 0 && self.lengths[end_len] > 1));
                len += end_len;
            }
            Ok((!files.is_empty()).then_some(move || {
                let mut batch = TailBatch { bytes: Vec::with_capacity(len), ends: Vec::new() };
                for (id, len, is_compared) in files {
                    let read = read_end(tree, id, len, is_compared, &mut batch);
                    read.map_err(|error| error.for_path(tree.path_of(id)))?;
                }
                Ok(batch)
            }))
        })
    }

    /// Packs the next of the wanted ends.
    pub fn pack_next(&mut self) -> Result<PackedTail> {
        if self.taken.0 == self.batch.ends.len() {
            let batch = self.next_batch()?;
            self.batch =
                batch.ok_or_else(|| BackhandError::invalid("a file's end was not planned"))?;
            self.taken = (0, 0);
        }
        let (len, digest) = self.batch.ends[self.taken.0];
        let bytes = &self.batch.bytes[self.taken.1..][..len];
        self.taken = (self.taken.0 + 1, self.taken.1 + len);
        let slot = match digest.map(|digest| self.known.find(&digest)) {
            _ if len == 0 => {
                return Ok(PackedTail { tail: None, is_duplicate: false, full_block: None });
            }
            Some(Ok(tail)) => {
                return Ok(PackedTail { tail: Some(tail), is_duplicate: true, full_block: None });
            }
            Some(Err(slot)) => Some(slot),
            None => None,
        };
        let full_block = (self.open.len() + len > self.block_size).then(|| {
            self.number += 1;
            std::mem::replace(&mut self.open, Vec::with_capacity(self.block_size))
        });
        let tail = Tail { fragment: self.number, offset: self.open.len() as u32 };
        self.open.extend_from_slice(bytes);
        if let Some((slot, digest)) = slot.zip(digest) {
            self.known.insert(slot, digest, tail);
        }
        Ok(PackedTail { tail: Some(tail), is_duplicate: false, full_block })
    }

    /// The last fragment block, unless it is empty.
    pub fn finish(self) -> Option<Vec<u8>> {
        Some(self.open).filter(|block| !block.is_empty())
    }
}

fn read_end(
    tree: &Tree<'_>,
    id: NodeId,
    len: usize,
    is_compared: bool,
    batch: &mut TailBatch,
) -> Result<()> {
    let content = tree[id].content().ok_or(BackhandError::NotAFile)?;
    let offset = content.size() - len as u64;
    let start = batch.bytes.len();
    tree.open(content, offset)?.read(offset, len, &mut batch.bytes)?;
    batch.ends.push((len, is_compared.then(|| blake3::hash(&batch.bytes[start..]).into())));
    Ok(())
}
