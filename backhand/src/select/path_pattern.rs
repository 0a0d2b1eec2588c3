//! A path or a pattern as it is given to the commands that stand in for squashfs-tools.

use std::fmt;

use super::expand::{Listable, expand};
use super::part::{self, PatternPart, PatternSyntax};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::image::Image;
use crate::model::ImagePath;
use crate::model::name::path_of;
use crate::text::TextFile;
use crate::text::spelling::SpellingSlip;

/// Links to a parent directory multiply the matches with each name of a pattern.
const MAX_MATCHES: u64 = 1 << 21;

/// A path or a pattern as the user wrote it. What takes it says which [`PatternSyntax`] applies.
///
/// It displays as messages quote it: in quotes, and behind its file and line if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathPattern {
    pub(crate) text: Vec<u8>,
    /// The file and line, if it comes from a list.
    pub(crate) place: Option<String>,
}

impl PathPattern {
    /// A pattern that is meant exactly as it stands.
    pub fn new(text: impl Into<Vec<u8>>) -> Self {
        Self { text: text.into(), place: None }
    }

    /// One for each of the [`lines`](TextFile::lines) of a list. A backslash keeps a name's first
    /// character from being a comment or indentation. Spaces at the end of a line are part of the
    /// name if that names anything, and are dropped otherwise.
    pub fn list(file: &TextFile) -> Vec<Self> {
        let patterns = file.lines().map(|line| {
            let is_protected = matches!(line.text, [b'\\', b'#' | b' ' | b'\t', ..]);
            Self {
                text: line.text[usize::from(is_protected)..].to_vec(),
                place: Some(line.place()),
            }
        });
        patterns.collect()
    }

    /// The paths of `image` that the pattern stands for, as for `sqfscat`. Links on the way are
    /// followed. Without a wildcard the result is one path, which need not exist.
    ///
    /// ```
    /// use backhand::select::{PathPattern, PatternSyntax};
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let image = backhand::Image::open(path)?;
    /// let paths = PathPattern::new("e*/hostn?me").expand(&image, PatternSyntax::Wildcard, Err)?;
    /// assert_eq!(image.read(paths[0].to_path())?, b"router\n");
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the pattern is malformed or matches millions of paths. An error from a listing goes to
    /// `on_error`, which returns it to stop, or `Ok` to go on without the rest of that listing.
    pub fn expand(
        &self,
        image: &Image<'_>,
        syntax: PatternSyntax,
        mut on_error: impl FnMut(BackhandError) -> Result<()>,
    ) -> Result<Vec<ImagePath<'static>>> {
        let parts = part::split(&self.text).map(|part| match part {
            b"." | b".." => Ok(PatternPart::Literal(part.to_vec())),
            _ => PatternPart::new(part, syntax).map_err(|error| self.locate(error)),
        });
        let parts: Vec<_> = parts.collect::<Result<_>>()?;
        let paths =
            expand(&parts, &mut ImageListings { image, pattern: self, on_error: &mut on_error })?;
        Ok(paths.into_iter().map(ImagePath::from).collect())
    }

    /// How the text may differ from what was meant. Only an editor leaves spaces behind.
    pub(super) fn slips(&self) -> &'static [SpellingSlip] {
        if self.place.is_some() { &[SpellingSlip::TrailingSpace] } else { &[] }
    }

    pub(super) fn locate(&self, error: BackhandError) -> BackhandError {
        self.place.iter().fold(error, BackhandError::located)
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        write!(f, "'{}'", escape(&self.text))
    }
}

struct ImageListings<'x> {
    image: &'x Image<'x>,
    pattern: &'x PathPattern,
    on_error: &'x mut dyn FnMut(BackhandError) -> Result<()>,
}

impl Listable for ImageListings<'_> {
    /// A damaged entry counts, so that whoever opens it gets to report the damage.
    fn exists(&self, path: &[u8]) -> bool {
        !self.image.symlink_metadata(path_of(path)).is_err_and(|error| leads_nowhere(&error))
    }

    fn list(
        &mut self,
        directory: &[u8],
        _: &[u8],
        visit: &mut dyn FnMut(&[u8], bool),
    ) -> Result<()> {
        match self.image.read_dir(path_of(directory)) {
            Ok(mut entries) => entries.try_for_each(|entry| {
                let visited = entry.map(|it| visit(it.name_bytes(), it.metadata().is_dir()));
                visited.or_else(&mut *self.on_error)
            }),
            Err(error) if leads_nowhere(&error) => Ok(()),
            Err(error) => (self.on_error)(error),
        }
    }

    fn check_count(&self, matches: usize) -> Result<()> {
        if matches as u64 > self.image.limits().max_entries.min(MAX_MATCHES) {
            let fault = format!("{} matches too many paths", self.pattern);
            return Err(BackhandError::Unsupported(fault));
        }
        Ok(())
    }
}

fn leads_nowhere(error: &BackhandError) -> bool {
    use BackhandError::{NotADirectory, NotFound, SymlinkLoop};
    matches!(error.cause(), NotFound | NotADirectory | SymlinkLoop)
}
