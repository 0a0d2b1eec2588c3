//! Telling one file of the host from another, and from what it was a moment ago.

use std::fs::File;
use std::io;
use std::num::NonZeroU32;
use std::path::Path;

/// Seconds since 1970, and nanoseconds.
type PreciseTime = (i64, i64);

/// What `stat` says. `File::metadata` will not do: pseudo answers it by the path that the file was
/// opened with, and complains if there is none.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FileStatus {
    pub id: Option<FileId>,
    pub is_file: bool,
    pub is_dir: bool,
    pub len: u64,
    /// The twelve permission bits.
    pub mode: u32,
    pub owner: (u32, u32),
    modified: PreciseTime,
    /// The last change of status (ctime).
    pub changed: PreciseTime,
    /// How many names it has.
    pub links: u64,
}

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

#[cfg(unix)]
impl FileStatus {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self::from_stat(&rustix::fs::fstat(file)?))
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self::from_stat(&rustix::fs::stat(path)?))
    }

    #[allow(clippy::unnecessary_cast, reason = "the widths of the fields vary by platform")]
    pub fn from_stat(stat: &rustix::fs::Stat) -> Self {
        use rustix::fs::FileType;
        let file_type = FileType::from_raw_mode(stat.st_mode);
        Self {
            id: Some(match file_type {
                FileType::BlockDevice => FileId::BlockDevice(stat.st_rdev as u64),
                _ => FileId::Inode { device: stat.st_dev as u64, number: stat.st_ino as u64 },
            }),
            is_file: file_type == FileType::RegularFile,
            is_dir: file_type == FileType::Directory,
            len: stat.st_size as u64,
            mode: stat.st_mode as u32 & 0o7777,
            owner: (stat.st_uid, stat.st_gid),
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            links: stat.st_nlink as u64,
        }
    }
}

#[cfg(not(unix))]
impl FileStatus {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::from_metadata)
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        path.metadata().map(Self::from_metadata)
    }

    fn from_metadata(found: std::fs::Metadata) -> Self {
        let age =
            found.modified().ok().and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
        Self {
            id: None,
            is_file: found.is_file(),
            is_dir: found.is_dir(),
            len: found.len(),
            mode: 0,
            owner: (0, 0),
            modified: age.map_or((0, 0), |it| (it.as_secs() as i64, it.subsec_nanos().into())),
            changed: (0, 0),
            links: 1,
        }
    }
}

impl FileStatus {
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.id.is_some() && self.id == other.id
    }

    pub fn version(&self) -> FileVersion {
        FileVersion { id: self.id, content: self.is_file.then_some((self.len, self.modified)) }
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
