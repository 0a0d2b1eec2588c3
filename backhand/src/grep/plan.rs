//! Walks ahead of the search, cuts it into batches, and holds it to the limits.

use std::sync::Arc;

use super::job::{BlockJob, BlockMatches, PieceExtent};
use super::options::GrepOptions;
use super::sharing::SharedBlocks;
use crate::error::{BackhandError, Result};
use crate::image::{DirEntry, Image, Meter, Pieces, Walk};
use crate::model::{FileBody, Piece, Storage};

/// A batch has about this many bytes to decode, or this many steps, whichever comes first.
pub(super) const BATCH_BYTES: usize = 256 << 10;
const BATCH_STEPS: usize = 1024;

/// A stretch of a file's content.
pub(super) enum Stretch<'env> {
    /// Its job is in the same batch or an earlier one.
    Stored(Arc<BlockMatches<'env>>, PieceExtent),
    /// Any number of holes in a row, by their length.
    Zeros(u64),
}

pub(super) enum GrepStep<'env> {
    Begin(DirEntry),
    Content(Stretch<'env>),
    /// With the error, if the file ends before its last byte.
    End(Option<BackhandError>),
    /// An entry that the walk could not read.
    Unreadable(BackhandError),
}

/// Jobs for any thread, and what the calling thread does once they have run.
#[derive(Default)]
pub(super) struct GrepBatch<'env> {
    pub jobs: Vec<BlockJob<'env>>,
    pub steps: Vec<GrepStep<'env>>,
    weight: usize,
}

pub(super) struct GrepPlanner<'env, 'a> {
    image: &'env Image<'a>,
    options: &'env GrepOptions,
    /// `None` once a limit has ended the search.
    walk: Option<Walk<'a>>,
    meter: Meter,
    shared: SharedBlocks<'env>,
    batch: GrepBatch<'env>,
    /// The file that is being planned, and those of its blocks that are still wanted.
    file: Option<FileBody>,
    blocks: Option<Pieces<'a>>,
    files_begun: u64,
}

impl<'env, 'a> GrepPlanner<'env, 'a> {
    pub fn new(
        image: &'env Image<'a>,
        options: &'env GrepOptions,
        shared: SharedBlocks<'env>,
    ) -> Self {
        Self {
            image,
            options,
            walk: Some(image.walk()),
            meter: Meter::new(image),
            shared,
            batch: GrepBatch::default(),
            file: None,
            blocks: None,
            files_begun: 0,
        }
    }

    pub fn next_batch(&mut self) -> Option<GrepBatch<'env>> {
        while self.batch.weight < BATCH_BYTES && self.batch.steps.len() < BATCH_STEPS {
            let planned = match self.file {
                Some(file) => self.continue_file(&file),
                None => match self.walk.as_mut().and_then(|walk| self.options.next_file(walk)) {
                    Some(entry) => entry.and_then(|entry| self.begin_file(entry)),
                    None => break,
                },
            };
            if let Err(error) = planned {
                if error.ends_the_operation() {
                    self.walk = None;
                }
                match self.file {
                    Some(file) => self.end_file(&file, Some(error)),
                    None => self.batch.steps.push(GrepStep::Unreadable(error)),
                }
            }
        }
        Some(std::mem::take(&mut self.batch)).filter(|batch| !batch.steps.is_empty())
    }

    /// Plans no more blocks of the file with this number, counted from 1, since its outcome is known.
    pub fn abandon(&mut self, file_number: u64) {
        if file_number == self.files_begun {
            self.blocks = None;
        }
    }

    fn begin_file(&mut self, entry: DirEntry) -> Result<()> {
        let stored = entry.metadata.stored_file()?;
        self.meter.block_list(&entry.metadata).map_err(|error| error.for_path(entry.path()))?;
        self.files_begun += 1;
        self.file = Some(stored.body);
        self.batch.weight += entry.path.len();
        self.batch.steps.push(GrepStep::Begin(entry));
        if self.has_blocks(&stored.body) {
            self.blocks = Some(self.image.pieces(&stored)?.without_tail());
        }
        Ok(())
    }

    fn continue_file(&mut self, file: &FileBody) -> Result<()> {
        let mut zeros = 0;
        let mut blocks = self.blocks.iter_mut().flatten();
        let stored = blocks.find(|piece| match piece {
            Ok(hole) if hole.is_hole() => {
                zeros += hole.len as u64;
                false
            }
            _ => true,
        });
        if zeros > 0 {
            self.batch.steps.push(GrepStep::Content(Stretch::Zeros(zeros)));
        }
        if let Some(piece) = stored {
            return self.add(piece?, file);
        }
        if let Some(tail) = file.tail_piece(self.image.block_size()) {
            self.add(tail, file)?;
        }
        self.end_file(file, None);
        Ok(())
    }

    fn add(&mut self, piece: Piece, file: &FileBody) -> Result<()> {
        // Shared content counts at each use, since each joins and reports its lines again.
        self.meter.output.spend(piece.len as u64)?;
        let jobs = &mut self.batch.jobs;
        let earlier_jobs = jobs.len();
        let shared = match piece.storage {
            Storage::Tail(_) => self.shared.tail(piece, file, jobs),
            _ => self.shared.block(piece, file, jobs),
        };
        let matches = match shared {
            Some(matches) => matches,
            None => {
                let job = self.shared.lone_job(piece, file);
                let matches = Arc::clone(&job.output);
                jobs.push(job);
                matches
            }
        };
        if let Some(job) = jobs.get(earlier_jobs) {
            self.batch.weight += job.weight(self.image.block_size());
            if let Storage::Tail(tail) = piece.storage {
                self.meter.fragment(tail.fragment)?;
            }
        }
        let stretch = Stretch::Stored(matches, PieceExtent::of(&piece, file.size));
        self.batch.steps.push(GrepStep::Content(stretch));
        Ok(())
    }

    fn end_file(&mut self, file: &FileBody, failure: Option<BackhandError>) {
        self.file = None;
        self.blocks = None;
        if self.has_blocks(file) {
            self.shared.leave_blocks(file);
        }
        self.batch.steps.push(GrepStep::End(failure));
    }

    fn has_blocks(&self, file: &FileBody) -> bool {
        file.block_count(self.image.block_size()) > 0
    }
}
