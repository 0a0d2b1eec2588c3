//! From files of the host, or a tar archive, to a tree.

#[cfg(unix)]
pub(crate) mod host;
mod merge;
mod options;
pub(crate) mod tar;

pub use options::{ImportEntry, ImportOptions, ImportReport, ImportWarning};
