//! The part of a tree that globs take in and leave out.

use std::fmt;

use super::Glob;
use super::matcher::{PathMatcher, Reach};
use crate::model::AsImagePath;

/// The paths that any of some [globs](Glob) selects, less those that any of some others does. Without
/// a glob of the first sort, it has every path that is not excluded.
///
/// ```
/// use backhand::select::{Glob, GlobScope};
///
/// let scope = GlobScope::new().include(Glob::filter("/etc")?).exclude(Glob::filter(".git")?);
/// assert!(scope.contains("/etc/passwd"));
/// assert!(!scope.contains("/etc/.git/config") && !scope.contains("/bin"));
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct GlobScope {
    included: GlobSet,
    excluded: GlobSet,
}

impl GlobScope {
    /// The whole tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Narrows it to what `glob` selects, beside what earlier calls have included.
    pub fn include(mut self, glob: Glob) -> Self {
        self.included.add(glob);
        self
    }

    /// Leaves out what `glob` selects, even if it is included.
    pub fn exclude(mut self, glob: Glob) -> Self {
        self.excluded.add(glob);
        self
    }

    /// Whether `path` lies within it.
    pub fn contains(&self, path: impl AsImagePath) -> bool {
        self.reach(&path.image_path_bytes()) == Reach::Inside
    }

    /// Whether a walk needs the entry: it lies within, or is a directory on the way.
    pub(crate) fn needs(&self, path: &[u8], is_dir: bool) -> bool {
        match self.reach(path) {
            Reach::Inside => true,
            Reach::OnTheWay => is_dir,
            Reach::Outside => false,
        }
    }

    fn reach(&self, path: &[u8]) -> Reach {
        match self.excluded.selects(path) {
            true => Reach::Outside,
            false if self.included.is_empty() => Reach::Inside,
            false => self.included.matcher.reach(path, |_| ()),
        }
    }
}

/// Globs that are matched together, at about the cost of one.
#[derive(Clone, Default)]
pub(crate) struct GlobSet {
    globs: Vec<Glob>,
    matcher: PathMatcher,
}

impl GlobSet {
    pub fn add(&mut self, glob: Glob) {
        glob.add_to(&mut self.matcher);
        self.globs.push(glob);
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    /// Whether one of them matches `path` or a directory above it.
    pub fn selects(&self, path: &[u8]) -> bool {
        self.matcher.reach(path, |_| ()) == Reach::Inside
    }
}

impl PartialEq for GlobSet {
    fn eq(&self, other: &Self) -> bool {
        self.globs == other.globs
    }
}

impl Eq for GlobSet {}

impl fmt::Debug for GlobSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.globs.fmt(f)
    }
}
