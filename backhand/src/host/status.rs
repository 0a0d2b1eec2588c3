//! Telling one file of the host from another, and from what it was a moment ago.

use std::num::NonZeroU32;

use crate::model::FileType;

/// Seconds since 1970, and nanoseconds.
type PreciseTime = (i64, i64);

/// The numbers of a file's device and inode.
pub(crate) type HostId = (u64, u64);

/// What `stat` says. `File::metadata` will not do: pseudo answers it by the path that the file was
/// opened with, and complains if there is none.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FileStatus {
    pub file_type: Option<FileType>,
    pub inode: Option<HostId>,
    /// The major and minor number, if it is a device.
    pub device: (u32, u32),
    pub len: u64,
    /// The twelve permission bits.
    pub mode: u32,
    pub owner: (u32, u32),
    pub modified: PreciseTime,
    /// The last change of status (ctime).
    pub changed: PreciseTime,
    /// How many names it has.
    pub links: u64,
}

/// What all names of one file have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileId {
    Inode(HostId),
    /// Several inodes may stand for one block device.
    BlockDevice((u32, u32)),
}

/// Differs once a file has been written to or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileVersion {
    id: Option<FileId>,
    /// A device has neither a length nor a time that follows its content.
    content: Option<(u64, PreciseTime)>,
}

/// The times of a file in eight bytes, since one is kept for each of a million files. The ctime
/// betrays a writer that puts the modification time back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ChangeStamp {
    modified: u32,
    changed: Option<NonZeroU32>,
}

impl FileStatus {
    pub fn is_file(&self) -> bool {
        self.file_type == Some(FileType::File)
    }

    pub fn is_dir(&self) -> bool {
        self.file_type == Some(FileType::Dir)
    }

    pub fn is_block_device(&self) -> bool {
        self.file_type == Some(FileType::BlockDevice)
    }

    pub fn id(&self) -> Option<FileId> {
        let device = self.is_block_device().then_some(FileId::BlockDevice(self.device));
        device.or(self.inode.map(FileId::Inode))
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.id().is_some() && self.id() == other.id()
    }

    pub fn version(&self) -> FileVersion {
        FileVersion { id: self.id(), content: self.is_file().then_some((self.len, self.modified)) }
    }

    pub fn stamp(&self) -> ChangeStamp {
        let fold = |(seconds, nanoseconds): PreciseTime| {
            let all = seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
            (all ^ all >> 32) as u32
        };
        ChangeStamp {
            modified: fold(self.modified),
            // Build systems add and remove hard links all the time, and each moves the ctime.
            changed: NonZeroU32::new(fold(self.changed)).filter(|_| self.links == 1),
        }
    }
}

impl ChangeStamp {
    pub fn agrees_with(self, other: Self) -> bool {
        self.modified == other.modified
            && self.changed.zip(other.changed).is_none_or(|(one, other)| one == other)
    }
}
