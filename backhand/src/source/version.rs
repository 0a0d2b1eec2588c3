//! Telling one file of the host from another, and from what it was a moment ago.

use std::fs::Metadata;
use std::num::NonZeroU32;
use std::time::SystemTime;

/// What all names of one file have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix tells the identity of a file"))]
pub(crate) enum FileId {
    Inode {
        device: u64,
        number: u64,
    },
    /// Several inodes may stand for one block device.
    BlockDevice(u64),
}

impl FileId {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        Some(match metadata.file_type().is_block_device() {
            true => Self::BlockDevice(metadata.rdev()),
            false => Self::Inode { device: metadata.dev(), number: metadata.ino() },
        })
    }

    #[cfg(not(unix))]
    pub fn of(_: &Metadata) -> Option<Self> {
        None
    }
}

/// Differs once a file has been written to or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileVersion {
    pub id: Option<FileId>,
    /// A device has neither a length nor a time that follows its content.
    content: Option<(u64, Option<SystemTime>)>,
}

impl FileVersion {
    pub fn of(metadata: &Metadata) -> Self {
        let content = metadata.is_file().then(|| (metadata.len(), metadata.modified().ok()));
        Self { id: FileId::of(metadata), content }
    }
}

/// The times of a file in eight bytes, since one is kept for each of a million files.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stamp {
    modified: u32,
    /// The time of the last change of status (ctime), which also betrays a writer that puts the
    /// modification time back. A new or removed hard link moves it too, so it counts only for a file
    /// with one name.
    changed: Option<NonZeroU32>,
}

impl Stamp {
    /// Each time is in seconds and nanoseconds.
    pub fn new(modified: (i64, i64), changed: (i64, i64), has_one_name: bool) -> Self {
        let fold = |(seconds, nanoseconds): (i64, i64)| {
            let all = seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
            (all ^ all >> 32) as u32
        };
        let changed = NonZeroU32::new(fold(changed)).filter(|_| has_one_name);
        Self { modified: fold(modified), changed }
    }

    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Self::new(modified, (metadata.ctime(), metadata.ctime_nsec()), metadata.nlink() == 1)
    }

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        let age = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self::new((age.as_secs() as i64, age.subsec_nanos().into()), (0, 0), false)
    }

    pub fn agrees_with(self, other: Self) -> bool {
        self.modified == other.modified
            && self.changed.zip(other.changed).is_none_or(|(one, other)| one == other)
    }
}
