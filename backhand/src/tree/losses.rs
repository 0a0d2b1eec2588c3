//! Files of the host that could not be read as they were found, where the caller goes on regardless.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::BackhandError;
use crate::sync::lock;

/// What the image has in place of a file, from the least loss to the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LossKind {
    WithoutXattrs,
    StoredAsRead,
    StoredEmpty,
    LeftOut,
}

/// A file of the host that the image lacks in whole or in part; see
/// [`FilesystemWriter::set_ignore_read_errors`](crate::FilesystemWriter::set_ignore_read_errors).
/// It displays as a whole message.
#[derive(Debug, Clone)]
pub struct Loss {
    path: PathBuf,
    cause: String,
    remedy: LossKind,
}

impl Loss {
    /// The file on the host.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remedy = match self.remedy {
            LossKind::WithoutXattrs => "stored without them",
            LossKind::StoredAsRead => "stored as it was read, up to its earlier length",
            LossKind::StoredEmpty => "stored empty",
            LossKind::LeftOut => "left out",
        };
        write!(f, "{}; {remedy}", self.cause)
    }
}

/// Any thread may add to it.
#[derive(Debug, Default)]
pub(crate) struct Losses(Mutex<BTreeMap<PathBuf, Loss>>);

impl Losses {
    /// Records `error` and goes on if there is a record to keep, and fails with it if not.
    pub fn tolerate(
        losses: Option<&Self>,
        error: BackhandError,
        remedy: LossKind,
    ) -> Result<(), BackhandError> {
        let (Some(losses), Some(path)) = (losses, error.path()) else { return Err(error) };
        let loss = Loss { path: path.to_owned(), cause: error.to_string(), remedy };
        let mut all = lock(&losses.0);
        if all.get(path).is_none_or(|known| known.remedy < remedy) {
            all.insert(path.to_owned(), loss);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub fn remedy_for(&self, path: &Path) -> Option<LossKind> {
        lock(&self.0).get(path).map(|loss| loss.remedy)
    }

    /// In the order of the paths.
    pub fn all(&self) -> Vec<Loss> {
        lock(&self.0).values().cloned().collect()
    }
}
