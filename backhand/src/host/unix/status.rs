//! A [`FileStatus`] from `stat`.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{self, Stat};

use crate::host::status::FileStatus;
use crate::model::FileType;

impl FileStatus {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self::from_stat(&fs::fstat(file)?))
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self::from_stat(&fs::stat(path)?))
    }

    /// Without following a link at the end.
    pub fn of_link(path: &Path) -> io::Result<Self> {
        Ok(Self::from_stat(&fs::lstat(path)?))
    }

    #[allow(clippy::unnecessary_cast, reason = "the widths of the fields vary by platform")]
    pub(super) fn from_stat(stat: &Stat) -> Self {
        Self {
            file_type: match fs::FileType::from_raw_mode(stat.st_mode) {
                fs::FileType::Directory => Some(FileType::Dir),
                fs::FileType::RegularFile => Some(FileType::File),
                fs::FileType::Symlink => Some(FileType::Symlink),
                fs::FileType::BlockDevice => Some(FileType::BlockDevice),
                fs::FileType::CharacterDevice => Some(FileType::CharDevice),
                fs::FileType::Fifo => Some(FileType::Fifo),
                fs::FileType::Socket => Some(FileType::Socket),
                fs::FileType::Unknown => None,
            },
            inode: Some((stat.st_dev as u64, stat.st_ino as u64)),
            device: (fs::major(stat.st_rdev), fs::minor(stat.st_rdev)),
            len: stat.st_size as u64,
            mode: stat.st_mode as u32 & 0o7777,
            owner: (stat.st_uid, stat.st_gid),
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            links: stat.st_nlink as u64,
        }
    }
}
