//! What a search looks at, and how much it reports.

use crate::error::Result;
use crate::image::{DirEntry, Walk};
use crate::parallel::Parallelism;
use crate::select::GlobScope;

/// How much [`Image::grep`](crate::Image::grep) finds out about each file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GrepReport {
    /// Each matching line.
    #[default]
    Lines,
    /// How many lines match, as with `grep -c`.
    Counts,
    /// Whether any line matches, as with `grep -l`. The rest of the file is then passed over.
    Files,
}

/// The settings of [`Image::grep`](crate::Image::grep).
#[derive(Debug, Clone, Default)]
pub struct GrepOptions {
    pub(super) report: GrepReport,
    pub(super) binary_as_text: bool,
    scope: GlobScope,
    pub(super) parallelism: Parallelism,
}

impl GrepOptions {
    /// Reports the matching lines of all regular files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how much is reported.
    #[must_use]
    pub fn report(self, report: GrepReport) -> Self {
        Self { report, ..self }
    }

    /// Takes NUL for a byte like any other, as `grep -a` does.
    ///
    /// Otherwise a NUL ends a line, unless the pattern spells one out, and makes its file binary: from
    /// the start if it lies in the first 96 KiB or the file is sparse, and else from its line on. Binary
    /// content is searched, but its lines are [withheld](super::SearchedFile::has_binary_match).
    #[must_use]
    pub fn binary_as_text(self, binary_as_text: bool) -> Self {
        Self { binary_as_text, ..self }
    }

    /// Searches only the files within `scope`.
    #[must_use]
    pub fn scope(self, scope: GlobScope) -> Self {
        Self { scope, ..self }
    }

    /// Sets the threads that decode and search.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }

    /// The next file to search, or the next error on the way to one.
    pub(super) fn next_file(&self, walk: &mut Walk<'_>) -> Option<Result<DirEntry>> {
        loop {
            match walk.next()? {
                Ok(entry) if !self.scope.needs(&entry.path, entry.metadata.is_dir()) => {
                    walk.skip_children();
                }
                Ok(entry) if !entry.metadata.is_file() => {}
                found => return Some(found),
            }
        }
    }
}
