//! What a merge does where a name is taken.

use std::collections::HashMap;

use super::NodeId;
use crate::error::{BackhandError, Result};
use crate::model::FileType;

/// Under every policy, two directories of one name are joined.
#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix reads trees of the host"))]
pub(crate) enum MergePolicy<'p> {
    /// Any other name must be free.
    Add,
    /// The source's inode takes the name, and a directory takes the source's attributes.
    Overwrite,
    /// What exists with the same type gets the source's content and time, and keeps all else.
    KeepAttributes,
    /// As `KeepAttributes`, but equal content is left alone, and another type is an error.
    Put,
    /// As `Put`, but modes and types change too, and what the source lacks is removed.
    Sync,
    /// As `Sync`, and the source's attributes win. Changed content whose time in the source is still
    /// the old one gets the time in this map.
    Exact(&'p HashMap<NodeId, u32>),
}

pub(super) enum Resolution {
    /// The old entry stays and is brought up to date.
    Update,
    /// The source's directory goes where the old link leads, as an overlay's `lib/` must where the
    /// image has `lib -> usr/lib`.
    FollowLink,
    Replace,
}

impl MergePolicy<'_> {
    /// Whether what the source lacks is removed.
    pub(super) fn mirrors(self) -> bool {
        matches!(self, Self::Sync | Self::Exact(_))
    }

    pub(super) fn resolve(self, old: FileType, new: FileType) -> Result<Resolution> {
        use FileType::{Dir, Symlink};
        match (self, old, new) {
            (_, Dir, Dir) => Ok(Resolution::Update),
            (Self::Overwrite, ..) => Ok(Resolution::Replace),
            (_, Symlink, Dir) if !self.mirrors() => Ok(Resolution::FollowLink),
            (Self::Add, ..) => Err(BackhandError::AlreadyExists),
            _ if old == new => Ok(Resolution::Update),
            (Self::Put, ..) | (Self::KeepAttributes, Dir, _) | (Self::KeepAttributes, _, Dir) => {
                Err(self.clash(old, new))
            }
            _ => Ok(Resolution::Replace),
        }
    }

    /// The error for an entry of type `new` that cannot take the place of one of type `old`.
    pub(crate) fn clash(self, old: FileType, new: FileType) -> BackhandError {
        let advice = match (self, old, new) {
            (Self::Overwrite | Self::KeepAttributes, FileType::Dir, _) => {
                return BackhandError::invalid("a directory in the image cannot become a file");
            }
            (Self::KeepAttributes, ..) => return BackhandError::NotADirectory,

            // Naming its target instead would, for a link to busybox, replace every applet.
            (_, FileType::Symlink, FileType::File) => " unless the link is removed first",
            _ => "",
        };
        BackhandError::invalid(format!(
            "a {} cannot replace this {}{advice}",
            new.name(),
            old.name()
        ))
    }
}
