//! The settings and the result of writing an archive.

use std::path::PathBuf;

use crate::parallel::Parallelism;

/// How [`Image::write_tar`](crate::Image::write_tar) writes.
#[derive(Debug, Clone, Default)]
pub struct TarOptions {
    pub(super) fills_holes: bool,
    pub(super) parallelism: Parallelism,
}

impl TarOptions {
    /// Keeps holes, and uses all processors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether files with holes take GNU's sparse format 1.0, as they do by default. Otherwise
    /// their zeros are written out, and count against the output limit.
    #[must_use]
    pub fn sparse(self, sparse: bool) -> Self {
        Self { fills_holes: !sparse, ..self }
    }

    /// Sets the threads that decode.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }
}

/// What [`Image::write_tar`](crate::Image::write_tar) wrote, and what it could not.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TarReport {
    /// The number of members.
    pub entries: u64,
    /// The length of the archive.
    pub bytes: u64,
    /// The sockets, which tar cannot hold and which were left out.
    pub sockets: Vec<PathBuf>,
    /// How many xattrs were left out because their namespace is unknown.
    pub unknown_xattrs: u64,
}
