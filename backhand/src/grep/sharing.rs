//! Searching once what several files share.
//!
//! The ends of many files lie in one fragment block, in any order, and hard links and duplicates have
//! the same data blocks. A first walk notes who uses what. A block's results are then kept from its
//! first use to its last, which takes far less memory than keeping the block.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::job::{BlockJob, BlockMatches, JobInput, PieceExtent};
use super::options::GrepOptions;
use crate::image::Image;
use crate::model::{Block, FileBody, Piece, Storage};

// Beyond these bounds, a piece is searched by itself at each use, and a tail relies on the image's cache.
const MAX_NOTED_USES: usize = 1 << 19;
const MAX_TAILS_OF_FRAGMENT: usize = 4096;
const MAX_KEPT_BYTES: usize = 10 << 20;

/// One file's use of a fragment block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TailUse {
    fragment: u32,
    extent: PieceExtent,
}

type Kept<'env> = Arc<BlockMatches<'env>>;

pub(super) struct SharedBlocks<'env> {
    /// In order.
    tails: Vec<TailUse>,
    /// For each of `tails`. Equal ones are used from first to last.
    is_to_come: Vec<bool>,
    /// Each position at which the data blocks of several files begin, in order, and how many are to come.
    starts: Vec<(u64, usize)>,
    /// With the number of uses that are to come.
    fragments: HashMap<u32, (Kept<'env>, usize)>,
    /// By the start of their files. The same start need not mean the same blocks, since holes take no room.
    blocks: HashMap<u64, HashMap<(Block, PieceExtent), Kept<'env>>>,
    total_size: &'env AtomicUsize,
}

impl<'env> SharedBlocks<'env> {
    /// Errors are left to the walk that searches.
    pub fn survey(image: &Image<'_>, options: &GrepOptions, total_size: &'env AtomicUsize) -> Self {
        let mut tails = Vec::new();
        let mut starts = Vec::new();
        let mut walk = image.walk();
        for entry in std::iter::from_fn(|| options.next_file(&mut walk)).flatten() {
            let Some(file) = entry.metadata.file() else { continue };
            if tails.len() + starts.len() + 2 > MAX_NOTED_USES {
                break;
            }
            starts.extend((file.block_count(image.block_size()) > 0).then_some(file.start));
            let tail = file.tail_piece(image.block_size());
            tails.extend(tail.and_then(|piece| TailUse::of(&piece, file)));
        }
        tails.sort_unstable();
        // Only crafted tails overlap. Searching them all in one job would be work without a bound.
        tails.dedup_by(|later, earlier| later.overlaps(earlier));
        starts.sort_unstable();
        let repeats = starts.chunk_by(u64::eq).filter(|same| same.len() > 1);
        Self {
            is_to_come: vec![true; tails.len()],
            tails,
            starts: repeats.map(|same| (same[0], same.len())).collect(),
            fragments: HashMap::new(),
            blocks: HashMap::new(),
            total_size,
        }
    }

    /// A job for one piece, whose results are not kept.
    pub fn lone_job(&self, piece: Piece, file: &FileBody) -> BlockJob<'env> {
        BlockJob::new(JobInput::Piece(piece, PieceExtent::of(&piece, file.size)), self.total_size)
    }

    /// The results for a data block of `file`. If no earlier job makes them, one is added to `jobs`.
    pub fn block(
        &mut self,
        piece: Piece,
        file: &FileBody,
        jobs: &mut Vec<BlockJob<'env>>,
    ) -> Option<Kept<'env>> {
        let Storage::Block(block) = piece.storage else { return None };
        let key = (block, PieceExtent::of(&piece, file.size));
        if let Some(kept) = self.blocks.get(&file.start).and_then(|blocks| blocks.get(&key)) {
            return Some(Arc::clone(kept));
        }
        if !self.has_room() || self.files_to_come(file).is_none_or(|count| *count < 2) {
            return None;
        }
        let job = self.lone_job(piece, file);
        let output = Arc::clone(&job.output);
        self.blocks.entry(file.start).or_default().insert(key, Arc::clone(&output));
        jobs.push(job);
        Some(output)
    }

    /// Notes that `file`, which has data blocks, needs no more of them.
    pub fn leave_blocks(&mut self, file: &FileBody) {
        let Some(count) = self.files_to_come(file) else { return };
        *count = count.saturating_sub(1);
        if *count == 0 {
            self.blocks.remove(&file.start);
        }
    }

    /// As [`block`](Self::block), for the tail of `file`.
    pub fn tail(
        &mut self,
        piece: Piece,
        file: &FileBody,
        jobs: &mut Vec<BlockJob<'env>>,
    ) -> Option<Kept<'env>> {
        let wanted = TailUse::of(&piece, file)?;
        let same = equal_range(&self.tails, |tail| *tail, wanted);
        let flags = &mut self.is_to_come[same];
        *flags.get_mut(flags.partition_point(|is_to_come| !is_to_come))? = false;

        if let Some((kept, uses)) = self.fragments.get_mut(&wanted.fragment) {
            let kept = Arc::clone(kept);
            *uses -= 1;
            if *uses == 0 {
                self.fragments.remove(&wanted.fragment);
            }
            return Some(kept);
        }
        let users = equal_range(&self.tails, |tail| tail.fragment, wanted.fragment);
        if !self.has_room() || users.len() > MAX_TAILS_OF_FRAGMENT {
            return None;
        }
        let to_come = users.filter(|index| self.is_to_come[*index]);
        let mut extents: Vec<_> = to_come.map(|index| self.tails[index].extent).collect();
        let uses = extents.len();
        extents.push(wanted.extent);
        extents.sort();
        extents.dedup();
        let job = BlockJob::new(JobInput::Fragment(wanted.fragment, extents), self.total_size);
        let output = Arc::clone(&job.output);
        if uses > 0 {
            self.fragments.insert(wanted.fragment, (Arc::clone(&output), uses));
        }
        jobs.push(job);
        Some(output)
    }

    /// How many files begin where `file` does and have not been left, if there were several.
    fn files_to_come(&mut self, file: &FileBody) -> Option<&mut usize> {
        let index = self.starts.binary_search_by_key(&file.start, |(start, _)| *start).ok()?;
        Some(&mut self.starts[index].1)
    }

    fn has_room(&self) -> bool {
        self.total_size.load(Ordering::Relaxed) < MAX_KEPT_BYTES
    }
}

impl TailUse {
    fn of(piece: &Piece, file: &FileBody) -> Option<Self> {
        let Storage::Tail(tail) = piece.storage else { return None };
        Some(Self { fragment: tail.fragment, extent: PieceExtent::of(piece, file.size) })
    }

    /// Whether it begins within `earlier` without being the same bytes.
    fn overlaps(&self, earlier: &Self) -> bool {
        let PieceExtent { offset, len, .. } = earlier.extent;
        self.fragment == earlier.fragment
            && self.extent.offset - offset < len
            && (self.extent.offset, self.extent.len) != (offset, len)
    }
}

fn equal_range<K: Ord>(tails: &[TailUse], key: impl Fn(&TailUse) -> K, wanted: K) -> Range<usize> {
    tails.partition_point(|it| key(it) < wanted)..tails.partition_point(|it| key(it) <= wanted)
}
