//! Decodes each distinct data and fragment block once, on all threads.

use std::collections::{HashMap, HashSet};

use super::report::{Findings, sift};
use super::streams::{Broken, StreamRules};
use crate::error::Result;
use crate::image::{Image, Span};
use crate::limits::Budget;
use crate::model::{Block, Metadata};
use crate::parallel::{Ordered, Pool};

/// About how many expanded bytes make one task.
const BATCH_BYTES: usize = 512 << 10;
/// About what is kept for each fragment block.
const FRAGMENT_COST: u64 = 96;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Piece {
    /// A data block and the length that it must expand to.
    Data(Block, u32),
    Fragment(u32),
}

/// The expanded length and the broken rules, or the damage.
type Outcome = Result<(usize, Broken), String>;

pub(super) struct Content<'pool, 'env, 'a> {
    image: &'env Image<'a>,
    streams: Option<StreamRules>,
    tasks: Ordered<'pool, 'env, Vec<(Piece, Outcome)>>,
    backlog: usize,
    batch: Vec<Piece>,
    output: Budget,
    data: HashSet<(Block, u32)>,
    /// How far into each fragment block the files reach.
    reach: HashMap<u32, u64>,
    fragment_lens: HashMap<u32, u64>,
    damaged: HashMap<Piece, String>,
    has_damaged_list: bool,
    pub blocks: u64,
    pub bytes: u64,
}

impl<'pool, 'env, 'a> Content<'pool, 'env, 'a> {
    pub fn new(
        image: &'env Image<'a>,
        streams: Option<StreamRules>,
        pool: &'pool Pool<'env>,
    ) -> Self {
        Self {
            image,
            streams,
            tasks: Ordered::new(pool),
            backlog: 4 * pool.threads(),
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
        self.has_damaged_list |= sift(self.add_blocks(file, findings))?.is_err();
        match tail_end(self.image, file) {
            Some((number, end)) => self.add_fragment(number, end, findings),
            None => Ok(()),
        }
    }

    fn add_blocks(&mut self, file: &Metadata, findings: &mut Findings) -> Result<()> {
        for span in self.image.spans(file)? {
            let Span { block, len, .. } = span?;
            findings.budget.spend(4)?;
            if !block.is_hole() && self.data.insert((block, len as u32)) {
                findings.budget.spend(2 * size_of::<Piece>() as u64)?;
                self.add(Piece::Data(block, len as u32), findings)?;
            }
        }
        Ok(())
    }

    pub fn add_fragment(&mut self, number: u32, end: u64, findings: &mut Findings) -> Result<()> {
        if let Some(reach) = self.reach.get_mut(&number) {
            *reach = end.max(*reach);
            return Ok(());
        }
        findings.budget.spend(FRAGMENT_COST)?;
        self.reach.insert(number, end);
        self.add(Piece::Fragment(number), findings)
    }

    fn add(&mut self, piece: Piece, findings: &mut Findings) -> Result<()> {
        self.batch.push(piece);
        if self.batch.len() * self.image.block_size() as usize >= BATCH_BYTES {
            self.flush(self.backlog, findings)?;
        }
        Ok(())
    }

    /// Hands out the batch, and takes in results until at most `pending` are left.
    fn flush(&mut self, pending: usize, findings: &mut Findings) -> Result<()> {
        let (image, streams, batch) = (self.image, self.streams, std::mem::take(&mut self.batch));
        self.tasks.submit(move || {
            let mut plain = vec![0; image.block_size() as usize];
            let outcome = |piece| Ok((piece, sift(decode(image, streams, piece, &mut plain))?));
            batch.into_iter().map(outcome).collect()
        });
        while self.tasks.len() > pending {
            for (piece, outcome) in self.tasks.take()?.unwrap_or_default() {
                self.record(piece, outcome, findings)?;
            }
        }
        Ok(())
    }

    fn record(&mut self, piece: Piece, outcome: Outcome, findings: &mut Findings) -> Result<()> {
        match outcome {
            Ok((len, broken)) => {
                self.output.spend(len as u64)?;
                (self.blocks, self.bytes) = (self.blocks + 1, self.bytes + len as u64);
                broken.into_iter().for_each(|(rule, fault)| findings.flag(rule, None, fault));
                if let Piece::Fragment(number) = piece {
                    self.fragment_lens.insert(number, len as u64);
                }
            }
            Err(fault) => {
                self.output.spend(self.image.block_size().into())?;
                findings.budget.spend(2 * (size_of::<Piece>() + fault.len()) as u64)?;
                self.damaged.insert(piece, fault);
            }
        }
        Ok(())
    }

    /// Waits for every block. If any is damaged, a second walk names the files that depend on it.
    pub fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        self.flush(0, findings)?;
        let overreaches = |(number, len): (&u32, &u64)| self.reach.get(number) > Some(len);
        if self.damaged.is_empty()
            && !self.has_damaged_list
            && !self.fragment_lens.iter().any(overreaches)
        {
            return Ok(());
        }
        let mut linked = HashMap::new();
        // The first walk has reported the entries that cannot be read.
        for entry in self.image.walk().flatten().filter(|entry| entry.metadata.is_file()) {
            let file = &entry.metadata;
            let fault = match linked.get(&file.reference).cloned() {
                Some(known) => known,
                None => sift(self.first_fault(file, findings))?.unwrap_or_else(Some),
            };
            if file.is_linkable() {
                linked.insert(file.reference, fault.clone());
            }
            if let Some(fault) = fault {
                findings.damage(Some(&entry.path), fault)?;
            }
        }
        let mut unused: Vec<_> = self.reach.iter().filter(|(_, reach)| **reach == 0).collect();
        unused.sort_unstable();
        for (&number, _) in unused {
            if let Some(fault) = self.damaged.get(&Piece::Fragment(number)) {
                findings.damage(None, format!("fragment {number}, which no file uses: {fault}"))?;
            }
        }
        Ok(())
    }

    fn first_fault(&self, file: &Metadata, findings: &mut Findings) -> Result<Option<String>> {
        for span in self.image.spans(file)? {
            let span = span?;
            findings.budget.spend(4)?;
            if let Some(fault) = self.damaged.get(&Piece::Data(span.block, span.len as u32)) {
                return Ok(Some(fault.clone()));
            }
        }
        let Some((number, end)) = tail_end(self.image, file) else { return Ok(None) };
        let is_outside = self.fragment_lens.get(&number).is_some_and(|len| end > *len);
        let outside = is_outside.then(|| format!("the file's end lies outside fragment {number}"));
        Ok(outside.or_else(|| self.damaged.get(&Piece::Fragment(number)).cloned()))
    }
}

/// The file's fragment block, and where in it the file ends.
fn tail_end(image: &Image<'_>, file: &Metadata) -> Option<(u32, u64)> {
    let (tail, len) = (file.file()?.tail?, file.file()?.tail_len(image.block_size()));
    (len > 0).then_some((tail.fragment, u64::from(tail.offset) + len as u64))
}

fn decode(
    image: &Image<'_>,
    streams: Option<StreamRules>,
    piece: Piece,
    plain: &mut [u8],
) -> Result<(usize, Broken)> {
    let (block, len, room) = match piece {
        Piece::Data(block, len) => {
            let len = len as usize;
            image.read_span(&Span { block, offset: 0, len }, &mut plain[..len])?;
            (block, len, len)
        }
        Piece::Fragment(number) => {
            let block = image.fragment_block(number)?;
            (block, image.expand(&block, plain, "a fragment block")?, plain.len())
        }
    };
    let broken = streams.map(|rules| rules.check(image, &block, &plain[..len], room));
    Ok((len, broken.transpose()?.unwrap_or_default()))
}
