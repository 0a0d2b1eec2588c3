//! How a directory is to be read.

use crate::parallel::Parallelism;
use crate::select::GlobScope;

/// How a directory was made, which decides what it can say about an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DirectoryOrigin {
    /// By [`Unpacked::unpack`](crate::Unpacked::unpack). It stands for what packing would make of it.
    Unpacked,
    /// Extracted by root, or under fakeroot. It is taken as it is.
    Root,
    /// Extracted by an ordinary user. Owners, set-id bits, devices, privileged xattrs and what that
    /// user cannot read are as in the old image, and new entries belong to root.
    User,
}

/// How [`DirectoryImage::read`](super::DirectoryImage::read) reads.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct DirectoryOptions {
    pub(super) origin: Option<DirectoryOrigin>,
    pub(super) scope: GlobScope,
    pub(super) ignores_modes: bool,
    pub(super) latest_time: Option<u32>,
    pub(super) parallelism: Parallelism,
}

impl DirectoryOptions {
    /// Reads all of it, on all processors.
    pub fn new() -> Self {
        Self::default()
    }

    /// States the origin. By default, a directory with the files `manifest` and `original.bin` is
    /// unpacked, one whose entries all belong to one user other than root is that user's, and any other
    /// is root's.
    pub fn origin(self, origin: DirectoryOrigin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// Leaves out, unread, all but what lies within `scope` and the directories on the way. Give the
    /// same scope to the [comparison](crate::inspect::DiffOptions::scope).
    pub fn scope(self, scope: GlobScope) -> Self {
        Self { scope, ..self }
    }

    /// Takes the modes of known entries from the manifest, or else from the old image, as after the
    /// directory has passed through git.
    pub fn ignore_modes(self, ignores_modes: bool) -> Self {
        Self { ignores_modes, ..self }
    }

    /// For an unpacked directory, as [`Editor::set_latest_time`](crate::Editor::set_latest_time).
    pub fn latest_time(self, seconds: u32) -> Self {
        Self { latest_time: Some(seconds), ..self }
    }

    /// Sets the threads that scan and read.
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }
}
