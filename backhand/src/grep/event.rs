//! What a search reports.

use std::cell::RefCell;
use std::fmt;
use std::io::{BufRead, Read, Seek, SeekFrom};

use crate::error::{BackhandError, Result};
use crate::image::{DirEntry, Image};
use crate::limits::Budget;

/// What [`Image::grep`] has come to. A file gives its lines, and then `File` or `Unreadable`.
#[derive(Debug)]
#[non_exhaustive]
pub enum GrepEvent<'a> {
    /// A matching line, for [`GrepReport::Lines`](super::GrepReport::Lines).
    Line(MatchedLine<'a>),
    /// A file has been searched, whether it matches or not.
    File(SearchedFile<'a>),
    /// The rest of a file or a directory cannot be read. The error has its path, and the search goes on.
    Unreadable(BackhandError),
}

/// The outcome for one name of a regular file.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct SearchedFile<'a> {
    /// The path and the inode.
    pub entry: &'a DirEntry,
    /// How many lines match, withheld ones aside. For [`GrepReport::Files`](super::GrepReport::Files), at most 1.
    pub count: u64,
    /// Whether matching lines were withheld because they are [binary](super::GrepOptions::binary_as_text).
    pub has_binary_match: bool,
}

impl SearchedFile<'_> {
    /// Whether anything in the file matches.
    pub fn is_match(&self) -> bool {
        self.count > 0 || self.has_binary_match
    }
}

/// A line that matches, without its newline.
#[derive(Clone, Copy)]
pub struct MatchedLine<'a> {
    /// The file.
    pub entry: &'a DirEntry,
    /// Its number, from 1.
    pub number: u64,
    /// The line, or the first [`MAX_TEXT`](Self::MAX_TEXT) bytes of it.
    pub text: &'a [u8],
    /// Its whole length.
    pub len: u64,
    /// Where a line that is longer than `text` can be read again: the content, and its offset there.
    pub(super) origin: Option<(&'a LongLines<'a>, u64)>,
}

/// Reads lines again that were too long to keep.
pub(super) struct LongLines<'a> {
    pub image: &'a Image<'a>,
    pub output: &'a RefCell<Budget>,
}

impl<'a> MatchedLine<'a> {
    /// How much of a line is kept in memory: 1 MiB.
    pub const MAX_TEXT: usize = 1 << 20;

    /// Reads the whole line, however long it is. What [`text`](Self::text) lacks comes from the image again.
    ///
    /// # Errors
    ///
    /// If the long lines of one search, holes included, pass the [output limit](crate::Limits).
    pub fn reader(&self) -> Result<Box<dyn BufRead + 'a>> {
        let Some((lines, offset)) = self.origin else { return Ok(Box::new(self.text)) };
        let path = self.entry.path();
        lines.output.borrow_mut().spend(self.len).map_err(|error| error.for_path(&path))?;
        let kept = self.text.len() as u64;
        let mut rest = lines.image.reader_of(&self.entry.metadata)?.named(path);
        rest.seek(SeekFrom::Start(offset + kept))?;
        Ok(Box::new(self.text.chain(rest.take(self.len.saturating_sub(kept)))))
    }
}

impl fmt::Debug for MatchedLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatchedLine")
            .field("path", &self.entry.path())
            .field("number", &self.number)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
