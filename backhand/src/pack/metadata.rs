//! A table of metadata blocks, compressed in parallel as it grows.

use super::plan::WritePlan;
use super::sink::CountingSink;
use crate::codec::BlockRole;
use crate::error::Result;
use crate::model::METADATA_SIZE;
use crate::parallel::{InOrder, Pool};

pub(super) struct MetadataTable<'p, 't> {
    plan: &'t WritePlan,
    compress: bool,
    /// The bytes that do not fill a block yet. Records are appended here.
    pub pending: Vec<u8>,
    submitted_blocks: u64,
    tasks: InOrder<'p, 't, Vec<u8>>,

    /// The finished blocks that have not been written, and the length of all that are finished.
    unwritten: Vec<Vec<u8>>,
    stored_len: u64,
    /// Where in the table each finished block begins.
    starts: Vec<u64>,
}

impl<'p, 't> MetadataTable<'p, 't> {
    pub fn new(plan: &'t WritePlan, compress: bool, pool: &'p Pool<'t>) -> Self {
        Self {
            plan,
            compress,
            pending: Vec::new(),
            submitted_blocks: 0,
            tasks: InOrder::new(pool, 32 * pool.threads()),
            unwritten: Vec::new(),
            stored_len: 0,
            starts: Vec::new(),
        }
    }

    /// The length before compression, which is the place of the next record.
    pub fn len(&self) -> u64 {
        self.submitted_blocks * METADATA_SIZE as u64 + self.pending.len() as u64
    }

    /// Starts compressing the blocks that are full.
    #[inline]
    pub fn submit_full_blocks(&mut self) -> Result<()> {
        match self.pending.len() / METADATA_SIZE {
            0 => Ok(()),
            count => self.submit(count * METADATA_SIZE),
        }
    }

    fn submit(&mut self, len: usize) -> Result<()> {
        let plan = self.plan;
        let compress = self.compress;
        for start in (0..len).step_by(METADATA_SIZE) {
            let plain = self.pending[start..len.min(start + METADATA_SIZE)].to_vec();
            let due = self.tasks.submit(move || {
                let stored =
                    if compress { plan.encode(&plain, BlockRole::Metadata)? } else { None };
                let payload = stored.as_ref().unwrap_or(&plain);
                let mut block =
                    Vec::with_capacity(payload.len() + plan.kind.dialect.metadata_header_len());
                plan.kind.dialect.write_metadata_header(
                    &mut block,
                    payload.len(),
                    stored.is_some(),
                );
                block.extend_from_slice(payload);
                Ok(block)
            })?;
            self.submitted_blocks += 1;
            due.into_iter().for_each(|block| self.append(block));
        }
        self.pending.drain(..len);
        Ok(())
    }

    /// Writes the blocks that are finished. Nothing else may be written until the table is.
    pub fn write_finished(&mut self, out: &mut CountingSink<'_>) -> Result<()> {
        self.unwritten.drain(..).try_for_each(|block| out.write(&block).map(drop))
    }

    fn append(&mut self, block: Vec<u8>) {
        self.starts.push(self.stored_len);
        self.stored_len += block.len() as u64;
        self.unwritten.push(block);
    }

    /// Waits for the first `count` blocks.
    fn collect(&mut self, count: u64) -> Result<()> {
        while (self.starts.len() as u64) < count
            && let Some(block) = self.tasks.take()?
        {
            self.append(block);
        }
        Ok(())
    }

    /// The stored reference to a place: where its block begins, and its offset in the expanded block.
    /// The first is known only once all earlier blocks are compressed, so this waits for them.
    pub fn reference(&mut self, place: u64) -> Result<u64> {
        let block = place / METADATA_SIZE as u64;
        self.submit_full_blocks()?;
        self.collect(block)?;
        let start = self.starts.get(block as usize).copied().unwrap_or(self.stored_len);
        Ok((start << 16) | (place % METADATA_SIZE as u64))
    }

    /// Writes the rest, and returns the position of the table. References can still be had.
    pub fn write(&mut self, out: &mut CountingSink<'_>) -> Result<u64> {
        self.submit(self.pending.len())?;
        self.collect(self.submitted_blocks)?;
        self.write_finished(out).map(|()| out.position() - self.stored_len)
    }

    /// Writes the blocks, then `header` and an index of them, and returns the position of those.
    pub fn write_indexed(mut self, out: &mut CountingSink<'_>, mut header: Vec<u8>) -> Result<u64> {
        let position = self.write(out)?;
        for start in &self.starts {
            self.plan.kind.dialect.write_index_position(&mut header, position + start)?;
        }
        out.write(&header)
    }
}
