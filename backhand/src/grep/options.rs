//! What a search looks at, and how much it reports.

use crate::image::DirEntry;
use crate::parallel::Parallelism;
use crate::select::Glob;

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
    globs: Vec<Glob>,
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

    /// Searches only the files that this or another glob [selects](Glob::selects).
    #[must_use]
    pub fn glob(mut self, glob: Glob) -> Self {
        self.globs.push(glob);
        self
    }

    /// Sets the threads that decode and search.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }

    pub(super) fn takes(&self, entry: &DirEntry) -> bool {
        entry.metadata.is_file() && Glob::any_selects(&self.globs, entry.path_bytes())
    }
}
