//! The filesystems within a larger file: telling them from stray magics and from damage.

use std::sync::Arc;

use super::handle::{FilesystemPlace, OpenedSource};
use super::header::{UncheckedSuperblock, not_squashfs, read_superblock};
use super::{Image, OpenOptions, foreign};
use crate::container::{Candidate, Search};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::format::superblock::{self, MAX_LEN};
use crate::kind::STREAMED_MAGIC;
use crate::limits::{Budget, Effort};
use crate::source::ReadAt;

/// After this many damaged candidates, no time goes into searching for their LZMA framing.
const MAX_FRAMING_SEARCHES: usize = 4;
const MAX_REPORTED: usize = 64;
/// What trying a candidate counts against the metadata limit, beside what it reads and decodes.
const CANDIDATE_COST: u64 = 1024;
/// This many bytes of read-ahead cost one unit of the metadata limit.
const READ_AHEAD_PER_COST: u64 = 64;

/// The iterator of [`OpenOptions::scan`]: each filesystem in an input and in all that its
/// [wrappers](crate::container) hold, in order.
///
/// A candidate counts only if its superblock is consistent and its root directory can be read, so
/// stray magics are passed over. So is an image that is stored inside another filesystem.
pub struct Scan<'a> {
    options: OpenOptions,
    source: Arc<dyn ReadAt + 'a>,
    input: Option<OpenedSource<'a>>,
    /// Where the search begins; `None` once it is over.
    start: Option<u64>,
    search: Option<Search<'a>>,
    damaged: Vec<(u64, BackhandError)>,
    /// How far into the file the content of a damaged filesystem reaches, by its own account.
    damaged_end: u64,
    /// Whether the latest damaged filesystem's error names an image that lies within it.
    has_named_inner: bool,
    /// Why a magic at the very start led nowhere. It explains a search that finds nothing else.
    stray_at_start: Option<BackhandError>,
    /// Candidates may share their tables, so the size of the input says little about their cost.
    budget: Budget,
    /// What the latest candidate cost. The next one pays, so that the first is always tried.
    unpaid: u64,
    has_found: bool,
}

impl<'a> Image<'a> {
    /// Searches the input for further filesystems after this one or, if it
    /// [was decoded](Self::is_decoded), after the layer that encodes it.
    pub fn following(&self) -> Scan<'a> {
        let OpenedSource { source, options, .. } = &self.0.input;
        let options = OpenOptions { search: options.clone(), ..OpenOptions::new() };
        let scan =
            Scan::new(options.cancellation(self.cancellation()), Arc::clone(source), self.end());
        Scan { has_found: true, ..scan }
    }
}

impl<'a> Scan<'a> {
    pub(super) fn new(options: OpenOptions, source: Arc<dyn ReadAt + 'a>, start: u64) -> Self {
        Self {
            budget: options.search.limits.metadata(0),
            input: None,
            start: Some(start),
            search: None,
            damaged: Vec::new(),
            damaged_end: 0,
            has_named_inner: false,
            stray_at_start: None,
            unpaid: 0,
            has_found: false,
            options,
            source,
        }
    }

    /// The offsets so far at which a plausible superblock led to no readable filesystem, each with
    /// the reason. At most 64 are kept.
    pub fn damaged(&self) -> &[(u64, BackhandError)] {
        &self.damaged
    }

    /// The first filesystem, or the best explanation of why there is none.
    pub(super) fn first(&mut self) -> Result<Image<'a>> {
        if let Some(found) = self.next() {
            return found;
        }
        let file = self.input()?.file;
        let layer_fault = self.search.take().and_then(|search| search.fault);
        Err(match self.damaged.drain(..).next() {
            // What was found is then the stream's own superblock, out of its place.
            Some((1.., _)) if file.array(0)? == Some(STREAMED_MAGIC) => not_squashfs(&file, 0),
            Some((offset @ 1.., BackhandError::Corrupt { reason, what, position })) => {
                let what = format!("{what}; the filesystem begins at offset {offset}");
                BackhandError::Corrupt { reason, what, position }
            }
            Some((_, error)) => error,
            None => {
                self.stray_at_start.take().or(layer_fault).unwrap_or_else(|| not_squashfs(&file, 0))
            }
        })
    }

    fn input(&mut self) -> Result<OpenedSource<'a>> {
        let input = match self.input.take() {
            Some(input) => input,
            None => OpenedSource::new(
                Arc::clone(&self.source),
                &self.options.search,
                self.options.filesystem_signs(),
            )?,
        };
        Ok(self.input.insert(input).clone())
    }

    fn find_next(&mut self) -> Result<Option<Image<'a>>> {
        let Some(mut start) = self.start else { return Ok(None) };
        let _span = tracing::debug_span!("search").entered();
        let input = self.input()?;
        let file = input.file.cancellable(&self.options.cancellation);
        // Most inputs are bare images, which open with one read and no look at any wrapper.
        if start == 0 {
            let head = file.slice(..MAX_LEN as u64).to_vec()?;
            if head
                .first_chunk()
                .is_some_and(|magic| self.options.filesystem_signs().magics.contains(magic))
            {
                start = 1;
                self.start = Some(start);
                let found = read_superblock(&file, &head);
                let candidate = Candidate { region: file.clone(), offset: 0, is_in_file: true };
                if let Some(image) = self.try_candidate(&input, candidate, found)? {
                    self.start = Some(image.end()).filter(|_| !image.is_streamed());
                    return Ok(Some(image));
                }
            }
        }
        if self.search.is_none() {
            self.search = Some(Search::new(
                file.clone(),
                &self.options.search,
                self.options.filesystem_signs(),
                start,
            )?);
        }
        let mut found = self.search_on(&input)?;

        let is_fruitless = found.is_none() && !self.has_found;
        if is_fruitless && self.search.as_mut().is_some_and(|it| *it.has_deferred.get_mut()) {
            let mut search =
                Search::new(file, &self.options.search, self.options.filesystem_signs(), start)?;
            search.is_thorough = true;
            self.search = Some(search);
            self.damaged.retain(|(offset, _)| *offset < start);
            self.damaged_end = if self.damaged.is_empty() { 0 } else { self.damaged_end };
            found = self.search_on(&input)?;
        }
        Ok(found)
    }

    fn search_on(&mut self, input: &OpenedSource<'a>) -> Result<Option<Image<'a>>> {
        while let Some(search) = &mut self.search
            && let Some((candidate, head)) = search.next()?
        {
            let found = read_superblock(&candidate.region, head);
            let available = candidate.region.len();
            if let Some(image) = self.try_candidate(input, candidate, found)? {
                let len =
                    if image.is_streamed() { available } else { image.superblock().bytes_used };
                self.search.iter_mut().for_each(|search| search.skip(len));
                // Drop "damaged" candidates that were only a stray magic just before this superblock.
                let superblock_len = image.dialect().superblock_len() as u64;
                let overlaps =
                    |at: u64| (1..superblock_len).contains(&image.offset().saturating_sub(at));
                self.damaged.retain(|(at, _)| !overlaps(*at));
                return Ok(Some(image));
            }
        }
        Ok(None)
    }

    fn try_candidate(
        &mut self,
        input: &OpenedSource<'a>,
        Candidate { region, offset, is_in_file }: Candidate<'a>,
        found: Result<Option<UncheckedSuperblock>>,
    ) -> Result<Option<Image<'a>>> {
        let found = match found {
            Ok(Some(found)) => found,
            Ok(None) | Err(BackhandError::Corrupt { .. }) => return Ok(None),
            Err(error) => return Err(error),
        };
        let superblock = found.superblock;
        // A filesystem that overruns its payload can still be read. Writing it treats that layer as unknown.
        let is_in_payload = superblock.bytes_used <= region.len();
        let region = if is_in_file { input.file.slice(offset..) } else { region };
        let mut placement = FilesystemPlace { region, offset, location: None };
        let end = offset.saturating_add(superblock.bytes_used);

        // Chance bytes behind a magic may pass for a version and for positions in order, but then
        // hardly for a block size as well, or for a length that fits the input.
        let has_block_size = superblock::has_plausible_block_size(&superblock);
        let has_extent = superblock::has_plausible_extent(&superblock);
        let fits = superblock.bytes_used <= placement.region.len();
        if !(has_extent && fits || has_block_size && (has_extent || offset == 0)) {
            if offset == 0 && is_in_file {
                self.stray_at_start =
                    self.options.open_superblock(input, placement, found, false).err();
            }
            return Ok(None);
        }
        // What lies within a damaged filesystem is one of its files, not the tree that was meant.
        if is_in_file && end <= self.damaged_end {
            self.name_inner(offset);
            return Ok(None);
        }

        self.budget.spend(self.unpaid)?;
        let search = self.search.as_ref().filter(|_| is_in_payload || !is_in_file);
        placement.location = search.map(|search| search.location().into());
        let effort = Effort::start();
        let may_search = self.damaged.len() < MAX_FRAMING_SEARCHES;
        let opened = self.options.open_superblock(input, placement, found, may_search);
        let tables_len = superblock.bytes_used.saturating_sub(superblock.inode_table);
        let read_ahead = tables_len.min(self.options.page_len(input) as u64);
        self.unpaid = CANDIDATE_COST + effort.cost() + read_ahead / READ_AHEAD_PER_COST;
        let mut error = match opened {
            Ok(image) => {
                self.has_found = true;
                return Ok(Some(image));
            }
            Err(error @ BackhandError::NotCompiledIn(_)) => return Err(error),
            Err(error) if error.is_read_failure() => return Err(error),
            Err(error) => error,
        };

        tracing::debug!(offset, %error, "passed over a candidate");
        if is_in_file && has_extent {
            self.damaged_end = self.damaged_end.max(offset.saturating_add(superblock.inode_table));
        }
        self.has_named_inner = self.damaged.len() == MAX_REPORTED;
        if self.damaged.len() < MAX_REPORTED {
            if let Some(fault) = self.search.as_ref().and_then(|it| it.location().fault()) {
                error = fault;
            } else if is_in_file
                && offset > 0
                && let looks_like @ Some(_) = foreign::scattering(&input.file)?
            {
                error = BackhandError::NotSquashfs { looks_like };
            }
            if let (false, BackhandError::Corrupt { what, .. }, Some(search)) =
                (is_in_file, &mut error, &self.search)
            {
                *what += &format!("; in '{}'", escape(search.location().selector().as_bytes()));
            }
            self.damaged.push((offset, error));
        }
        Ok(None)
    }

    /// Mentions an inner filesystem in the outer one's error, since that may be only a stray copy of a
    /// superblock.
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
        loop {
            let found = self.find_next().inspect_err(|_| self.start = None).transpose()?;
            match (&found, &self.options.selected) {
                (Ok(image), Some(name)) if !image.answers_to(name) => {}
                _ => return Some(found),
            }
        }
    }
}
