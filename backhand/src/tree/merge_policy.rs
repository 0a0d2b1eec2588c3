//! What a merge does where a name is taken.

use std::collections::{HashMap, HashSet};

use super::{Attributes, NodeId, Tree};
use crate::error::{BackhandError, Result};
use crate::host::HAS_UNIX_FILES;
use crate::model::FileType;

/// Under every policy, two directories of one name are joined.
#[derive(Clone, Copy)]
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
    /// As `Put`, but the source's modes, owners and xattrs win, and only a directory and a
    /// non-directory cannot replace each other.
    Tar(&'p ArchiveNodes),
    /// The source wins in all, and an old inode's other names keep it as it was.
    Layer(&'p ArchiveNodes),
}

/// The nodes of a source that no member of its archive describes.
#[derive(Default)]
pub(crate) struct ArchiveNodes {
    /// Directories that only hold members. One that exists keeps its attributes.
    pub implied: HashSet<NodeId>,
    /// Inodes of the tree itself, to which the archive has hard links.
    pub linked: HashSet<NodeId>,
}

pub(super) enum Resolution {
    /// The old entry stays and is brought up to date.
    Update,
    /// The source's directory goes where the old link leads, as an overlay's `lib/` must where the
    /// image has `lib -> usr/lib`.
    FollowLink,
    Replace,
}

impl<'p> MergePolicy<'p> {
    pub(super) fn archive(self) -> Option<&'p ArchiveNodes> {
        match self {
            Self::Tar(archive) | Self::Layer(archive) => Some(archive),
            _ => None,
        }
    }

    /// Whether what the source lacks is removed.
    pub(super) fn mirrors(self) -> bool {
        matches!(self, Self::Sync | Self::Exact(_))
    }

    pub(super) fn resolve(self, old: FileType, new: FileType) -> Result<Resolution> {
        use FileType::{Dir, Symlink};
        match (self, old, new) {
            (_, Dir, Dir) => Ok(Resolution::Update),
            (Self::Overwrite, ..) => Ok(Resolution::Replace),
            // The links on the way to an archive's members have been followed already.
            (Self::Tar(_), Dir, _) | (Self::Tar(_), _, Dir) => Err(self.clash(old, new)),
            (Self::Layer(_), _, Dir) => Ok(Resolution::Replace),
            (_, Symlink, Dir) if !self.mirrors() => Ok(Resolution::FollowLink),
            (Self::Add, ..) => Err(BackhandError::AlreadyExists),
            _ if old == new => Ok(Resolution::Update),
            (Self::Put, ..) | (Self::KeepAttributes, Dir, _) | (Self::KeepAttributes, _, Dir) => {
                Err(self.clash(old, new))
            }
            _ => Ok(Resolution::Replace),
        }
    }

    /// The attributes for a name that had `old`. `is_equal` tells whether its content stays.
    pub(super) fn attributes(
        self,
        tree: &mut Tree<'_>,
        old: Attributes,
        source: NodeId,
        is_equal: bool,
    ) -> Attributes {
        let mut new = Attributes::of(&tree[source]);
        match self.archive() {
            Some(archive) if archive.implied.contains(&source) => return old,
            Some(archive) if archive.linked.contains(&source) => return new,
            _ => {}
        }
        if matches!(self, Self::Exact(_) | Self::Tar(_) | Self::Layer(_))
            && new.xattrs != old.xattrs
        {
            let sets = &mut tree.xattr_sets;
            let mut visible = sets.get(new.xattrs).to_vec();
            if matches!(self, Self::Tar(_)) {
                // Most archives are made without xattrs, which is no wish to lose a label or a capability.
                visible.extend_from_slice(sets.get(old.xattrs));
                visible.sort_by(|one, other| one.name.cmp(&other.name));
                visible.dedup_by(|one, other| one.name == other.name);
            }
            // An archive's xattrs are sorted, and another order is no change.
            let mut was = sets.get(old.xattrs).to_vec();
            was.sort_by(|one, other| one.name.cmp(&other.name));
            // No source can name the xattrs of unknown namespaces, so those stay.
            new.xattrs =
                if was == visible { old.xattrs } else { sets.replaced(old.xattrs, visible) };
        }
        let mut kept = if is_equal { old } else { old.with_time(new.header.mtime) };
        match self {
            Self::Exact(times) if !is_equal && new.header.mtime == old.header.mtime => {
                times.get(&source).map_or(new, |time| new.with_time(*time))
            }
            Self::Exact(_) | Self::Overwrite | Self::Layer(_) => new,
            Self::Tar(_) => new.with_time(kept.header.mtime),
            // Without modes on the host, the image's are all that there is.
            Self::Sync if HAS_UNIX_FILES && tree[source].kind.file_type() != FileType::Symlink => {
                // An ordinary user's copy of a file has lost its setuid bit, not given it up.
                let was = old.header.permissions;
                let is = new.header.permissions;
                kept.header.permissions = if (was ^ is) & 0o777 == 0 { was | is } else { is };
                kept
            }
            _ => kept,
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
