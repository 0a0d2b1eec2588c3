//! The part of a tree that globs take in and leave out.

use super::Glob;
use super::matcher::Reach;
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
    included: Vec<Glob>,
    excluded: Vec<Glob>,
}

impl GlobScope {
    /// The whole tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Narrows it to what `glob` selects, beside what earlier calls have included.
    pub fn include(mut self, glob: Glob) -> Self {
        self.included.push(glob);
        self
    }

    /// Leaves out what `glob` selects, even if it is included.
    pub fn exclude(mut self, glob: Glob) -> Self {
        self.excluded.push(glob);
        self
    }

    /// Whether `path` lies within it.
    pub fn contains(&self, path: impl AsImagePath) -> bool {
        self.reach(path.image_path_bytes()) == Reach::Inside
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
        if self.excluded.iter().any(|glob| glob.reach(path) == Reach::Inside) {
            return Reach::Outside;
        }
        self.included.iter().map(|glob| glob.reach(path)).max().unwrap_or(Reach::Inside)
    }
}
