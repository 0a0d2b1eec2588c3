//! Decodes each distinct data and fragment block once, on all threads.

use std::collections::{HashMap, HashSet};

use super::findings::{DamageNote, Findings, split_damage};
use super::streams::{BrokenRules, StreamRules};
use crate::error::{Damage, Result};
use crate::image::Image;
use crate::limits::Budget;
use crate::model::{Block, HardLinks, Metadata, Piece, Storage};
use crate::parallel::{InOrder, Pool};

/// About how many expanded bytes make one task.
const BATCH_BYTES: usize = 512 << 10;
/// About how much memory tracking one fragment block takes. It counts against the metadata limit.
const FRAGMENT_COST: u64 = 96;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BlockId {
    /// A data block and the length that it must expand to.
    Data(Block, u32),
    Fragment(u32),
}

/// The expanded length and the broken rules, or the damage.
type BlockOutcome = Result<(usize, BrokenRules), DamageNote>;

pub(super) struct BlockChecker<'pool, 'env, 'a> {
    image: &'env Image<'a>,
    streams: Option<StreamRules>,
    tasks: InOrder<'pool, 'env, Vec<(BlockId, BlockOutcome)>>,

    batch: Vec<BlockId>,
    output: Budget,
    /// The data blocks that have been queued. Duplicate files share theirs.
    data: HashSet<(Block, u32)>,
    /// How far into each fragment block the files reach.
    reach: HashMap<u32, u64>,
    fragment_lens: HashMap<u32, u64>,
    damaged: HashMap<BlockId, DamageNote>,
    /// Whether any file's list of block lengths could not be read.
    has_damaged_list: bool,
    pub blocks: u64,
    pub bytes: u64,
}

impl<'pool, 'env, 'a> BlockChecker<'pool, 'env, 'a> {
    pub fn new(
        image: &'env Image<'a>,
        streams: Option<StreamRules>,
        pool: &'pool Pool<'env>,
    ) -> Self {
        Self {
            image,
            streams,
            tasks: InOrder::new(pool, 4 * pool.threads()),
            batch: Vec::new(),
            output: image.output_budget(),
            data: HashSet::new(),
            reach: HashMap::new(),
            fragment_lens: HashMap::new(),
            damaged: HashMap::new(),
            has_damaged_list: false,
            blocks: 0,
            bytes: 0,
        }
    }

    /// Queues those blocks of a file that are new.
    pub fn add_file(&mut self, file: &Metadata, findings: &mut Findings) -> Result<()> {
        self.has_damaged_list |= split_damage(self.add_blocks(file, findings))?.is_err();
        match tail_end(self.image, file) {
            Some((number, end)) => self.add_fragment(number, end, findings),
            None => Ok(()),
        }
    }

    fn add_blocks(&mut self, file: &Metadata, findings: &mut Findings) -> Result<()> {
        for piece in self.image.pieces(&file.stored_file()?)?.without_tail() {
            let Piece { storage, len, .. } = piece?;
            findings.budget.spend(4)?;
            if let Storage::Block(block) = storage
                && self.data.insert((block, len as u32))
            {
                findings.budget.spend(2 * size_of::<BlockId>() as u64)?;
                self.add(BlockId::Data(block, len as u32), findings)?;
            }
        }
        Ok(())
    }

    /// Queues a fragment block if it is new, and notes that a file uses it up to `end`.
    pub fn add_fragment(&mut self, number: u32, end: u64, findings: &mut Findings) -> Result<()> {
        if let Some(reach) = self.reach.get_mut(&number) {
            *reach = end.max(*reach);
            return Ok(());
        }
        findings.budget.spend(FRAGMENT_COST)?;
        self.reach.insert(number, end);
        self.add(BlockId::Fragment(number), findings)
    }

    fn add(&mut self, id: BlockId, findings: &mut Findings) -> Result<()> {
        self.batch.push(id);
        if self.batch.len() * self.image.block_size() as usize >= BATCH_BYTES {
            self.send_batch(findings)?;
        }
        Ok(())
    }

    /// Hands the batch to a worker, and records the oldest one if too many are pending.
    fn send_batch(&mut self, findings: &mut Findings) -> Result<()> {
        let Self { image, streams, .. } = *self;
        let batch = std::mem::take(&mut self.batch);
        let oldest = self.tasks.submit(move || {
            let mut plain = vec![0; image.block_size() as usize];
            let outcome = |id| Ok((id, split_damage(decode(image, streams, id, &mut plain))?));
            batch.into_iter().map(outcome).collect()
        })?;
        oldest
            .into_iter()
            .flatten()
            .try_for_each(|(id, outcome)| self.record(id, outcome, findings))
    }

    fn record(
        &mut self,
        id: BlockId,
        outcome: BlockOutcome,
        findings: &mut Findings,
    ) -> Result<()> {
        match outcome {
            Ok((len, broken)) => {
                self.output.spend(len as u64)?;
                self.blocks += 1;
                self.bytes += len as u64;
                broken.into_iter().for_each(|(rule, fault)| findings.flag(rule, None, fault));
                if let BlockId::Fragment(number) = id {
                    self.fragment_lens.insert(number, len as u64);
                }
            }
            Err(fault) => {
                self.output.spend(self.image.block_size().into())?;
                findings.budget.spend(2 * (size_of::<BlockId>() + fault.message.len()) as u64)?;
                self.damaged.insert(id, fault);
            }
        }
        Ok(())
    }

    /// Waits for every block. If any is damaged, a second walk names the files that depend on it.
    pub fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        self.send_batch(findings)?;
        while let Some(batch) = self.tasks.take()? {
            batch.into_iter().try_for_each(|(id, outcome)| self.record(id, outcome, findings))?;
        }
        let overreaches = |(number, len): (&u32, &u64)| self.reach.get(number) > Some(len);
        if self.damaged.is_empty()
            && !self.has_damaged_list
            && !self.fragment_lens.iter().any(overreaches)
        {
            return Ok(());
        }
        tracing::debug!(blocks = self.damaged.len(), "looking for the files that damage hits");
        let mut linked = HardLinks::default();
        // The first walk has reported the entries that cannot be read.
        for entry in self.image.walk().flatten().filter(|entry| entry.metadata.is_file()) {
            let file = &entry.metadata;
            let fault = linked.shared(file, || {
                split_damage(self.first_fault(file, findings)).map(|it| it.unwrap_or_else(Some))
            })?;
            if let Some(fault) = fault {
                findings.damage(Some(&entry.path), fault)?;
            }
        }
        let mut unused: Vec<_> = self.reach.iter().filter(|(_, reach)| **reach == 0).collect();
        unused.sort_unstable();
        for (&number, _) in unused {
            if let Some(fault) = self.damaged.get(&BlockId::Fragment(number)) {
                let message = format!("fragment {number}, which no file uses: {}", fault.message);
                findings.damage(None, DamageNote { message, ..*fault })?;
            }
        }
        Ok(())
    }

    fn first_fault(&self, file: &Metadata, findings: &mut Findings) -> Result<Option<DamageNote>> {
        for piece in self.image.pieces(&file.stored_file()?)?.without_tail() {
            let Piece { storage, len, .. } = piece?;
            findings.budget.spend(4)?;
            if let Storage::Block(block) = storage
                && let Some(fault) = self.damaged.get(&BlockId::Data(block, len as u32))
            {
                return Ok(Some(fault.clone()));
            }
        }
        let Some((number, end)) = tail_end(self.image, file) else { return Ok(None) };
        let is_outside = self.fragment_lens.get(&number).is_some_and(|len| end > *len);
        let outside = is_outside.then(|| DamageNote {
            reason: Damage::BlockLength,
            message: format!("the file's end lies outside fragment {number}"),
        });
        Ok(outside.or_else(|| self.damaged.get(&BlockId::Fragment(number)).cloned()))
    }
}

/// The file's fragment block, and where in it the file ends.
fn tail_end(image: &Image<'_>, file: &Metadata) -> Option<(u32, u64)> {
    let tail = file.file()?.tail?;
    let len = file.file()?.tail_len(image.block_size());
    (len > 0).then_some((tail.fragment, u64::from(tail.offset) + len as u64))
}

fn decode(
    image: &Image<'_>,
    streams: Option<StreamRules>,
    id: BlockId,
    plain: &mut [u8],
) -> Result<(usize, BrokenRules)> {
    let (block, len, room) = match id {
        BlockId::Data(block, len) => {
            let len = len as usize;
            image.read_piece(
                &Piece { offset: 0, len, storage: Storage::Block(block) },
                &mut plain[..len],
            )?;
            (block, len, len)
        }
        BlockId::Fragment(number) => {
            let block = image.fragment_block(number)?;
            (block, image.expand(&block, plain, "a fragment block")?, plain.len())
        }
    };
    let broken = streams.map(|rules| rules.check(image, &block, &plain[..len], room));
    Ok((len, broken.transpose()?.unwrap_or_default()))
}
