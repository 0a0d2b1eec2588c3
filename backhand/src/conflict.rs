//! A change that does not fit the image that it is applied to.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::escape::escape_path;

/// One of the [conflicts](crate::BackhandError::Conflicts) of a patch or a change set. It displays
/// as a whole message on one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    pub(crate) path: PathBuf,
    pub(crate) reason: String,
    pub(crate) advice: String,
}

impl Conflict {
    /// The entry's path in the image.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How the entry differs from what the change expects.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// What to do about it, and in which file and line.
    pub fn advice(&self) -> &str {
        &self.advice
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}.", escape_path(&self.path), self.reason, self.advice)
    }
}
