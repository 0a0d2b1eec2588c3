//! Puts the results for a file's pieces together, in order, and reports them.

use super::event::{GrepEvent, LongLines, MatchedLine, SearchedFile};
use super::open_line::OpenLine;
use super::options::GrepReport;
use super::piece::{LineRules, PieceMatches};
use super::plan::Stretch;
use crate::error::{BackhandError, Result};
use crate::image::DirEntry;

/// A NUL this early makes the whole file binary. It is as much as GNU grep reads before it prints.
const PROBED_BYTES: u64 = 96 << 10;

pub(super) type GrepCallback<'c> = &'c mut dyn FnMut(GrepEvent<'_>) -> Result<()>;

/// Why the search of a file ends before the file does.
enum EarlyEnd {
    /// The report needs no more.
    Settled,
    Unreadable(BackhandError),
    /// The caller's function failed.
    Refused(BackhandError),
}

impl From<BackhandError> for EarlyEnd {
    fn from(error: BackhandError) -> Self {
        Self::Unreadable(error)
    }
}

#[derive(Default)]
struct FileProgress {
    /// How many bytes and lines have gone by.
    offset: u64,
    lines: u64,
    count: u64,
    is_binary: bool,
    has_binary_match: bool,
    /// How far the content has been looked at for a NUL, while its lines are held back.
    probed: u64,
}

/// Takes one file after another.
pub(super) struct FileSearch<'s, 'env> {
    rules: LineRules<'env>,
    long_lines: &'s LongLines<'s>,
    each: GrepCallback<'s>,
    /// `None` between files, and once the outcome of one has been reported.
    entry: Option<DirEntry>,
    progress: FileProgress,
    line: OpenLine<'env>,
    held_back: Vec<Stretch<'env>>,
}

impl<'s, 'env> FileSearch<'s, 'env> {
    pub fn new(
        rules: LineRules<'env>,
        long_lines: &'s LongLines<'s>,
        each: GrepCallback<'s>,
    ) -> Self {
        let line = OpenLine::new(rules);
        let progress = FileProgress::default();
        Self { rules, long_lines, each, entry: None, progress, line, held_back: Vec::new() }
    }

    pub fn begin(&mut self, entry: DirEntry) {
        let is_binary = entry.metadata.is_sparse() && !self.rules.binary_as_text;
        self.progress = FileProgress { is_binary, ..FileProgress::default() };
        self.line.begin(0);
        self.entry = Some(entry);
    }

    /// Whether the latest file's outcome has been reported.
    pub fn is_over(&self) -> bool {
        self.entry.is_none()
    }

    pub fn push(&mut self, stretch: Stretch<'env>) -> Result<()> {
        let Some(entry) = self.entry.take() else { return Ok(()) };
        let may_turn_binary = self.probe(&stretch);
        self.held_back.push(stretch);
        match if may_turn_binary { Ok(()) } else { self.catch_up(&entry) } {
            Ok(()) => self.entry = Some(entry),
            Err(end) => self.conclude(&entry, end)?,
        }
        Ok(())
    }

    /// Ends the file, at its last byte or at `failure`.
    pub fn end(&mut self, mut failure: Option<BackhandError>) -> Result<()> {
        // Damage that lies past a file's outcome is of no concern, but a limit ends the whole search.
        let limit = failure.take_if(|error| error.ends_the_operation());
        let Some(entry) = self.entry.take() else { return limit.map_or(Ok(()), Err) };
        let outcome = self.catch_up(&entry);
        if let Some(limit) = limit {
            return Err(match outcome {
                Err(EarlyEnd::Refused(error)) => error,
                _ => limit.for_path(entry.path()),
            });
        }
        let outcome = outcome.and_then(|()| match failure {
            Some(error) => Err(error.into()),
            None if self.line.len > 0 => self.end_line(&entry),
            None => Ok(()),
        });
        self.conclude(&entry, outcome.err().unwrap_or(EarlyEnd::Settled))
    }

    pub fn report_unreadable(&mut self, error: BackhandError) -> Result<()> {
        if error.ends_the_operation() {
            Err(error)
        } else {
            (self.each)(GrepEvent::Unreadable(error))
        }
    }

    fn conclude(&mut self, entry: &DirEntry, end: EarlyEnd) -> Result<()> {
        let FileProgress { count, has_binary_match, .. } = self.progress;
        match end {
            EarlyEnd::Settled => {
                (self.each)(GrepEvent::File(SearchedFile { entry, count, has_binary_match }))
            }
            EarlyEnd::Unreadable(error) => self.report_unreadable(error.for_path(entry.path())),
            EarlyEnd::Refused(error) => Err(error),
        }
    }

    /// Looks for an early NUL, and tells whether one may still come.
    fn probe(&mut self, stretch: &Stretch<'_>) -> bool {
        let progress = &mut self.progress;
        let withholds = self.rules.report == GrepReport::Lines && !self.rules.binary_as_text;
        if !withholds || progress.probed >= PROBED_BYTES {
            return false;
        }
        let (len, first_nul) = match stretch {
            Stretch::Zeros(len) => (*len, Some(0)),
            Stretch::Stored(block, extent) => {
                (extent.len.into(), block.get(*extent).ok().and_then(|found| found.first_nul))
            }
        };
        progress.is_binary |=
            first_nul.is_some_and(|at| progress.probed + (at as u64) < PROBED_BYTES);
        progress.probed += len;
        progress.probed < PROBED_BYTES
    }

    fn catch_up(&mut self, entry: &DirEntry) -> Result<(), EarlyEnd> {
        let mut stretches = std::mem::take(&mut self.held_back);
        let outcome = stretches.drain(..).try_for_each(|stretch| {
            match stretch {
                Stretch::Zeros(len) => self.take_zeros(entry, len)?,
                Stretch::Stored(block, extent) => {
                    self.take_piece(entry, block.get(extent)?, extent.len.into())?;
                }
            }
            // A line that need not be shown need not be followed to its end.
            let is_enough = match self.rules.report {
                GrepReport::Lines => self.progress.is_binary,
                GrepReport::Counts => false,
                GrepReport::Files => true,
            };
            if is_enough && self.line.has_matched() { self.count_unshown(1) } else { Ok(()) }
        });
        self.held_back = stretches;
        outcome
    }

    fn take_piece(
        &mut self,
        entry: &DirEntry,
        found: &PieceMatches,
        len: u64,
    ) -> Result<(), EarlyEnd> {
        self.progress.is_binary |= found.first_nul.is_some_and(|at| at <= found.head.len());
        self.line.push(&found.head)?;
        if found.rest.is_some() {
            self.end_line(entry)?;
        }
        let mut unshown = found.count;
        if !self.progress.is_binary {
            for (index, text) in found.listed() {
                let number = self.progress.lines + index + 1;
                let line =
                    MatchedLine { entry, number, text, len: text.len() as u64, origin: None };
                (self.each)(GrepEvent::Line(line)).map_err(EarlyEnd::Refused)?;
                self.progress.count += 1;
                unshown -= 1;
            }
        }
        self.count_unshown(unshown)?;
        self.progress.is_binary |= found.first_nul.is_some();
        self.progress.lines += found.inner_lines;
        self.progress.offset += len;
        if let Some(rest) = &found.rest {
            self.line.begin(self.progress.offset - rest.len() as u64);
            self.line.push(rest)?;
        }
        Ok(())
    }

    fn take_zeros(&mut self, entry: &DirEntry, len: u64) -> Result<(), EarlyEnd> {
        self.progress.is_binary |= !self.rules.binary_as_text;
        self.progress.offset += len;
        if !self.rules.nul_ends_line {
            return Ok(self.line.push_zeros(len, self.long_lines.image.cancellation())?);
        }
        self.end_line(entry)?;
        self.line.begin(self.progress.offset);
        self.count_unshown(if self.rules.pattern.matches(b"") { len - 1 } else { 0 })
    }

    fn end_line(&mut self, entry: &DirEntry) -> Result<(), EarlyEnd> {
        self.progress.lines += 1;
        if !self.line.finish()? {
            return Ok(());
        }
        if self.rules.report != GrepReport::Lines || self.progress.is_binary {
            return self.count_unshown(1);
        }
        self.progress.count += 1;
        let OpenLine { offset, len, ref text, .. } = self.line;
        let origin = (len > text.len() as u64).then_some((self.long_lines, offset));
        let line = MatchedLine { entry, number: self.progress.lines, text, len, origin };
        (self.each)(GrepEvent::Line(line)).map_err(EarlyEnd::Refused)
    }

    /// Notes matching lines that are not reported one by one.
    fn count_unshown(&mut self, count: u64) -> Result<(), EarlyEnd> {
        match self.rules.report {
            _ if count == 0 => return Ok(()),
            GrepReport::Counts => {
                self.progress.count += count;
                return Ok(());
            }
            GrepReport::Lines => self.progress.has_binary_match = true,
            GrepReport::Files => self.progress.count = 1,
        }
        Err(EarlyEnd::Settled)
    }
}
