//! What an import could not take along.

use std::path::PathBuf;

use crate::escape::escape_path;

/// What an import could not take along.
#[derive(Debug, Default)]
pub struct ImportReport {
    pub(crate) warnings: Vec<ImportWarning>,
}

impl ImportReport {
    /// In an order that does not depend on the number of threads.
    pub fn warnings(&self) -> &[ImportWarning] {
        &self.warnings
    }
}

/// Something that was left out. It displays as a whole message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImportWarning {
    /// An xattr that SquashFS cannot hold, such as a POSIX ACL.
    #[non_exhaustive]
    Xattr {
        /// The entry's path in the image.
        path: PathBuf,
        /// The xattr's name.
        name: Vec<u8>,
    },
    /// A time before 1970, which SquashFS cannot hold. The entry gets the time 0.
    #[non_exhaustive]
    Time {
        /// The entry's path in the image.
        path: PathBuf,
        /// Its time, counted from 1970.
        seconds: i64,
    },
    /// Something other than zeros after the end of a tar archive, such as another archive.
    TrailingData,
}

impl std::fmt::Display for ImportWarning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Xattr { path, name } => {
                write!(
                    f,
                    "{}: SquashFS cannot hold the xattr {}",
                    escape_path(path),
                    name.escape_ascii()
                )
            }
            Self::Time { path, seconds } => {
                write!(f, "{}: the time {seconds} is before 1970, and becomes 0", escape_path(path))
            }
            Self::TrailingData => f.write_str("there is more data after the end of the archive"),
        }
    }
}
