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
}

impl DiffStatus {
    /// `added`, `removed` or `changed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

/// A path that was added, removed or changed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Difference {
    /// The entry in the old image; `None` if it was added.
    pub old: Option<ListedEntry>,
    /// The entry in the new image; `None` if it was removed.
    pub new: Option<ListedEntry>,
    /// What differs, if both images have the path.
    pub changes: Vec<Change>,
    /// A unified diff as `patch -p1` takes it, if `DiffOptions::text` asked for one and the file is text.
    pub patch: Option<Vec<u8>>,
}

impl Difference {
    /// The path as stored.
    pub fn path_bytes(&self) -> &[u8] {
        self.old.as_ref().or(self.new.as_ref()).map_or(&[], |listed| listed.entry.path_bytes())
    }

    /// Whether the path was added, removed or changed.
    pub fn status(&self) -> DiffStatus {
        match (&self.old, &self.new) {
            (None, _) => DiffStatus::Added,
            (_, None) => DiffStatus::Removed,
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
        self.old.is_some() && self.new.is_some() && self.changes.is_empty()
    }
}
