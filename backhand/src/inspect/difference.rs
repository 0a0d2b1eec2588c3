//! One path at which two trees differ.

use super::list::ListedEntry;
use crate::image::DirEntry;

/// A way in which an entry differs from the one at the same path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Change {
    /// The type. Content, target and device number are then not compared.
    Type,
    /// The bytes of a regular file.
    Content,
    /// The target of a symbolic link.
    Target,
    /// The number of a device.
    Device,
    /// The permission bits.
    Mode,
    /// The user or the group.
    Owner,
    /// The modification time.
    Time,
    /// Which earlier path, if any, is the same inode.
    HardLink,
    /// The extended attributes, in whatever order they are stored.
    Xattrs,
}

impl Change {
    /// The name in lower case, such as `content` or `hard-link`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Content => "content",
            Self::Target => "target",
            Self::Device => "device",
            Self::Mode => "mode",
            Self::Owner => "owner",
            Self::Time => "time",
            Self::HardLink => "hard-link",
            Self::Xattrs => "xattrs",
        }
    }
}

/// Which of the two images have a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum DiffStatus {
    /// Only the new one.
    Added,
    /// Only the old one.
    Removed,
    /// Both, with entries that differ.
    Changed,
    /// The new one, and the old one has the entry under [another path](Difference::renamed_from). Only
    /// on [request](super::DiffOptions::renames).
    Renamed,
}

impl DiffStatus {
    /// `added`, `removed`, `changed` or `renamed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
            Self::Renamed => "renamed",
        }
    }
}

/// A path that was added, removed, changed or renamed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Difference {
    /// The entry in the old image; `None` if it was added.
    pub old: Option<ListedEntry>,
    /// The entry in the new image; `None` if it was removed.
    pub new: Option<ListedEntry>,
    /// What differs, if both images have the entry.
    pub changes: Vec<Change>,
    /// A unified diff as `patch -p1` takes it, if `DiffOptions::text` asked for one and the file is text.
    pub patch: Option<Vec<u8>>,
    /// Whether it is renamed only in that its directory is.
    pub follows_directory: bool,
}

impl Difference {
    /// The path as stored; after a rename, the new one.
    pub fn path_bytes(&self) -> &[u8] {
        self.new.as_ref().or(self.old.as_ref()).map_or(&[], |listed| listed.entry.path_bytes())
    }

    /// The old path, if the entry was renamed.
    pub fn renamed_from(&self) -> Option<&[u8]> {
        self.old.as_ref().map(|it| it.entry.path_bytes()).filter(|old| *old != self.path_bytes())
    }

    /// Whether the path was added, removed, changed or renamed.
    pub fn status(&self) -> DiffStatus {
        match (&self.old, &self.new) {
            (None, _) => DiffStatus::Added,
            (_, None) => DiffStatus::Removed,
            _ if self.renamed_from().is_some() => DiffStatus::Renamed,
            _ => DiffStatus::Changed,
        }
    }

    /// The two entries, if both are regular files.
    pub(super) fn files(&self) -> Option<(&DirEntry, &DirEntry)> {
        let old = &self.old.as_ref()?.entry;
        let new = &self.new.as_ref()?.entry;
        (old.metadata.is_file() && new.metadata.is_file()).then_some((old, new))
    }

    /// Whether both images have the path, and no change has been found.
    pub(super) fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.status() == DiffStatus::Changed
    }
}
