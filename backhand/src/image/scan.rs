//! The search for filesystems within a larger file.

use std::sync::Arc;

use super::open::{Header, not_squashfs, parse_header, read_header};
use super::{Image, OpenOptions, foreign};
use crate::error::{BackhandError, Result};
use crate::format::superblock::{self, MAX_LEN};
use crate::kind::STREAMED_MAGIC;
use crate::limits::{Budget, Effort};
use crate::model::SuperBlock;
use crate::source::{ReadAt, read_up_to};

const FIRST_CHUNK_LEN: usize = 4 << 10;
const CHUNK_LEN: usize = 256 << 10;

/// After this many damaged candidates, no time goes into searching for their LZMA framing.
const PATIENCE: usize = 4;
const MAX_REPORTED: usize = 64;
/// What trying a candidate counts against the metadata limit, beside the blocks that it decodes.
const CANDIDATE_COST: u64 = 1024;

/// The iterator of [`OpenOptions::scan`]: each filesystem in an input, in order.
///
/// A candidate counts only if its superblock is consistent and its root directory can be read, so
/// stray magics are passed over. So is an image that is stored inside another filesystem.
pub struct Scan<'a> {
    options: OpenOptions,
    input: Arc<dyn ReadAt + 'a>,
    /// The first offset that has not been looked at; `None` once the search is over.
    position: Option<u64>,
    chunk: Vec<u8>,
    chunk_start: u64,
    damaged: Vec<(u64, BackhandError)>,
    /// How far the content of a damaged filesystem reaches, by its own account.
    damaged_end: u64,
    /// Whether the latest damaged filesystem's error names an image that lies within it.
    has_named_inner: bool,
    /// Why a magic at the very start led nowhere. It explains a search that finds nothing else.
    stray_at_start: Option<BackhandError>,
    /// Candidates may share their tables, so the size of the input says little about their cost.
    budget: Budget,
    /// What the latest candidate cost. The next one pays, so that the first is always tried.
    unpaid: u64,
}

impl<'a> Image<'a> {
    /// Searches the input for further filesystems after this one.
    pub fn following(&self) -> Scan<'a> {
        Scan::new(OpenOptions::new().limits(self.limits()), Arc::clone(self.input()), self.end())
    }
}

impl<'a> Scan<'a> {
    pub(super) fn new(options: OpenOptions, input: Arc<dyn ReadAt + 'a>, start: u64) -> Self {
        let (chunk, damaged) = (Vec::new(), Vec::new());
        Self {
            budget: options.limits.metadata(0),
            unpaid: 0,
            options,
            input,
            position: Some(start),
            chunk,
            chunk_start: start,
            damaged,
            damaged_end: 0,
            has_named_inner: false,
            stray_at_start: None,
        }
    }

    /// The offsets so far at which a plausible superblock led to no readable filesystem, each with
    /// the reason. At most 64 are kept.
    pub fn damaged(&self) -> &[(u64, BackhandError)] {
        &self.damaged
    }

    /// The first filesystem, or the best explanation of why there is none.
    pub(super) fn first(mut self) -> Result<Image<'a>> {
        self.next().unwrap_or_else(|| {
            Err(match self.damaged.into_iter().next() {
                // What was found is then the stream's own superblock, out of its place.
                Some((1.., _)) if is_streamed(&*self.input) => not_squashfs(&*self.input, 0),
                Some((offset, BackhandError::Corrupt { reason, what, position })) if offset > 0 => {
                    let what = format!("{what}; the filesystem begins at offset {offset}");
                    BackhandError::Corrupt { reason, what, position }
                }
                Some((_, error)) => error,
                None => self.stray_at_start.unwrap_or_else(|| not_squashfs(&*self.input, 0)),
            })
        })
    }

    /// The index in the chunk of the next magic at or after `from` and before `until`.
    fn find_magic(&self, from: usize, until: usize) -> Option<usize> {
        let bytes = &self.chunk[from..(until + 3).min(self.chunk.len())];
        // Every known magic has a `q` or a `Q` in it.
        let is_magic = |at: &usize| {
            let magic = bytes[*at..].first_chunk();
            magic.is_some_and(|magic| self.options.expects(*magic) || *magic == STREAMED_MAGIC)
        };
        let own = self.options.kind.as_ref().map_or(b'q', |kind| kind.magic()[0]);
        let hits = memchr::memchr3_iter(b'q', b'Q', own, bytes);
        hits.flat_map(|at| at.saturating_sub(3)..=at).find(is_magic).map(|at| from + at)
    }

    /// The next offset with a magic, and its header if it has one.
    fn next_candidate(
        &mut self,
        mut position: u64,
    ) -> Result<Option<(u64, Result<Option<Header>>)>> {
        loop {
            let mut from = usize::try_from(position - self.chunk_start).unwrap_or(usize::MAX);
            if from.saturating_add(MAX_LEN) >= self.chunk.len() {
                self.chunk
                    .resize(if self.chunk.is_empty() { FIRST_CHUNK_LEN } else { CHUNK_LEN }, 0);
                let len = read_up_to(&*self.input, &mut self.chunk, position)?;
                self.chunk.truncate(len);
                (self.chunk_start, from) = (position, 0);
            }
            // A superblock must lie whole in the chunk, unless the input ends first.
            let is_last = self.chunk.len() <= MAX_LEN;
            let until = if is_last { self.chunk.len() } else { self.chunk.len() - MAX_LEN };
            if let Some(at) = self.find_magic(from, until) {
                let (offset, bytes) = (self.chunk_start + at as u64, &self.chunk[at..]);
                // Streamed output has zeros where its superblock would be.
                let is_streamed =
                    bytes.starts_with(&STREAMED_MAGIC) && bytes.get(28..32) == Some(&[0; 4]);
                let header = if is_streamed {
                    read_header(&*self.input, offset)
                } else {
                    parse_header(bytes)
                };
                return Ok(Some((offset, header)));
            }
            if is_last {
                return Ok(None);
            }
            position = self.chunk_start + until as u64;
        }
    }

    fn search(&mut self) -> Result<Option<Image<'a>>> {
        while let Some(position) = self.position.take()
            && let Some((offset, header)) = self.next_candidate(position)?
        {
            self.position = Some(offset + 1);
            let header = match header {
                Ok(Some(header)) => header,
                Ok(None) | Err(BackhandError::Corrupt { .. }) => continue,
                Err(error) => return Err(error),
            };
            if let Some(image) = self.try_candidate(offset, header)? {
                self.position = Some(image.end()).filter(|_| !image.is_streamed());
                // A superblock that runs into this one was a magic followed by this one's bytes.
                let overlaps = |at: u64| at + image.dialect().superblock_len() as u64 > offset;
                self.damaged.retain(|(at, _)| !overlaps(*at));
                return Ok(Some(image));
            }
        }
        Ok(None)
    }

    fn try_candidate(&mut self, offset: u64, header: Header) -> Result<Option<Image<'a>>> {
        let superblock = header.superblock;
        let end = offset.saturating_add(superblock.bytes_used);
        if !self.is_more_than_a_magic(offset, &superblock)? {
            if offset == 0 {
                self.stray_at_start = self.options.open_header(&self.input, 0, header, false).err();
            }
            return Ok(None);
        }
        // What lies within a damaged filesystem is one of its files, not the tree that was meant.
        if end <= self.damaged_end {
            self.name_inner(offset);
            return Ok(None);
        }
        self.budget.spend(self.unpaid)?;
        let effort = Effort::start();
        let may_search = self.damaged.len() < PATIENCE;
        let opened = self.options.open_header(&self.input, offset, header, may_search);
        self.unpaid = CANDIDATE_COST + effort.cost();
        let mut error = match opened {
            Ok(image) => return Ok(Some(image)),
            Err(error @ BackhandError::NotCompiledIn(_)) => return Err(error),
            Err(error) if error.is_read_failure() => return Err(error),
            Err(error) => error,
        };
        tracing::debug!(offset, %error, "passed over a candidate");
        if superblock::has_plausible_extent(&superblock) {
            self.damaged_end = self.damaged_end.max(offset.saturating_add(superblock.inode_table));
        }
        self.has_named_inner = self.damaged.len() == MAX_REPORTED;
        if self.damaged.len() < MAX_REPORTED {
            if offset > 0
                && let looks_like @ Some(_) = foreign::scattering(&*self.input, offset..end)?
            {
                error = BackhandError::NotSquashfs { looks_like };
            }
            self.damaged.push((offset, error));
        }
        Ok(None)
    }

    /// Chance bytes behind a magic may pass for a version and for positions in order, but then
    /// hardly for a block size as well, or for a length that fits the input.
    fn is_more_than_a_magic(&self, offset: u64, it: &SuperBlock) -> Result<bool> {
        let has_block_size = superblock::has_plausible_block_size(it);
        if !superblock::has_plausible_extent(it) {
            return Ok(offset == 0 && has_block_size);
        }
        Ok(has_block_size || offset.saturating_add(it.bytes_used) <= self.input.size()?)
    }

    /// The damaged one may be no more than a copy of a superblock, so the user learns of the other.
    fn name_inner(&mut self, offset: u64) {
        if let Some((_, BackhandError::Corrupt { what, .. })) = self.damaged.last_mut()
            && !std::mem::replace(&mut self.has_named_inner, true)
        {
            *what += &format!("; another at offset {offset} is taken for one of its files");
        }
    }
}

impl<'a> Iterator for Scan<'a> {
    type Item = Result<Image<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.search().inspect_err(|_| self.position = None).transpose()
    }
}

fn is_streamed(input: &dyn ReadAt) -> bool {
    let mut magic = [0; 4];
    read_up_to(input, &mut magic, 0).is_ok() && magic == STREAMED_MAGIC
}
