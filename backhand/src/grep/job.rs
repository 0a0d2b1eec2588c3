//! The work for any thread: decoding one stored block, and searching the pieces of files in it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use super::piece::{LineRules, PieceMatches, PieceScratch};
use crate::error::{BackhandError, Result};
use crate::image::{Image, PieceBuffer, tail_range};
use crate::model::{Piece, Storage, Tail};

/// About how much memory the result for one piece takes, beside its text.
pub(super) const RESULT_COST: usize = 256;

/// Where a piece of a file lies in its decoded block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PieceExtent {
    pub offset: u32,
    pub len: u32,
    /// Whether the piece is all of its file, so that no line crosses its ends.
    pub is_whole_file: bool,
}

impl PieceExtent {
    pub fn of(piece: &Piece, file_size: u64) -> Self {
        let offset = if let Storage::Tail(tail) = piece.storage { tail.offset } else { 0 };
        Self { offset, len: piece.len as u32, is_whole_file: piece.len as u64 == file_size }
    }
}

/// The results for the pieces of one block, in order. Whole files without a match are left out.
type BlockResults = Vec<(PieceExtent, Result<PieceMatches>)>;

/// What a job finds. The plan refers to it before the job has run.
pub(super) struct BlockMatches<'env> {
    results: OnceLock<Result<BlockResults>>,
    /// How much memory all of these take together.
    total_size: &'env AtomicUsize,
}

impl BlockMatches<'_> {
    /// The job must have run, and have had this piece among its own.
    pub fn get(&self, extent: PieceExtent) -> Result<&PieceMatches> {
        static NOTHING: LazyLock<PieceMatches> = LazyLock::new(PieceMatches::default);
        let results = self.results.get().ok_or(BackhandError::Cancelled)?;
        let results = results.as_ref().map_err(BackhandError::duplicate)?;
        match results.binary_search_by_key(&extent, |(extent, _)| *extent) {
            Ok(index) => results[index].1.as_ref().map_err(BackhandError::duplicate),
            Err(_) => Ok(&NOTHING),
        }
    }

    fn size(&self) -> usize {
        let Some(results) = self.results.get() else { return 0 };
        let pieces = results.iter().flatten().map(|(_, found)| found.as_ref());
        let sizes = pieces.map(|found| RESULT_COST + found.map_or(0, PieceMatches::heap_size));
        RESULT_COST + sizes.sum::<usize>()
    }
}

impl Drop for BlockMatches<'_> {
    fn drop(&mut self) {
        self.total_size.fetch_sub(self.size(), Ordering::Relaxed);
    }
}

pub(super) enum JobInput {
    /// A data block, or one tail, which then comes through the image's cache.
    Piece(Piece, PieceExtent),
    /// A fragment block, and tails in it in their order.
    Fragment(u32, Vec<PieceExtent>),
}

pub(super) struct BlockJob<'env> {
    input: JobInput,
    pub output: Arc<BlockMatches<'env>>,
}

/// Memory that one job after another uses.
#[derive(Default)]
pub(super) struct JobBuffers {
    piece: PieceBuffer,
    fragment: Vec<u8>,
    scratch: PieceScratch,
}

impl<'env> BlockJob<'env> {
    pub fn new(input: JobInput, total_size: &'env AtomicUsize) -> Self {
        Self { input, output: Arc::new(BlockMatches { results: OnceLock::new(), total_size }) }
    }

    /// About the most memory that its results can take, which is a measure of its work too.
    pub fn weight(&self, block_size: u32) -> usize {
        match &self.input {
            JobInput::Piece(piece, _) => piece.len + RESULT_COST,
            JobInput::Fragment(_, tails) => block_size as usize + tails.len() * RESULT_COST,
        }
    }

    /// Damage goes into the output, for each file that it hits to report.
    pub fn run(
        self,
        image: &Image<'_>,
        rules: LineRules<'_>,
        buffers: &mut JobBuffers,
    ) -> Result<()> {
        let results = match self.search(image, rules, buffers) {
            Err(error) if error.ends_the_operation() => return Err(error),
            results => results,
        };
        self.output.results.get_or_init(|| results);
        self.output.total_size.fetch_add(self.output.size(), Ordering::Relaxed);
        Ok(())
    }

    fn search(
        &self,
        image: &Image<'_>,
        rules: LineRules<'_>,
        JobBuffers { piece: buffer, fragment, scratch }: &mut JobBuffers,
    ) -> Result<BlockResults> {
        let mut results = Vec::new();
        let mut search = |extent: PieceExtent, bytes: Result<&[u8]>| {
            let found = bytes.map(|bytes| rules.search(bytes, extent.is_whole_file, scratch));
            if !(extent.is_whole_file && found.as_ref().is_ok_and(|found| found.count == 0)) {
                results.push((extent, found));
            }
        };
        match &self.input {
            JobInput::Piece(piece, extent) => search(*extent, Ok(buffer.load(image, piece)?)),
            JobInput::Fragment(number, tails) => {
                fragment.resize(image.block_size() as usize, 0);
                let block = image.fragment_block(*number)?;
                let len = image.expand(&block, fragment, "a fragment block")?;
                for extent in tails {
                    let tail = Tail { fragment: *number, offset: extent.offset };
                    let range = tail_range(len, tail, extent.len as usize);
                    search(*extent, range.map(|range| &fragment[range]));
                }
            }
        }
        results.shrink_to_fit();
        Ok(results)
    }
}
