//! An inode as `stat` and `listxattr` show it, which is as Linux's own driver does.

use std::time::{Duration, UNIX_EPOCH};

use fuser::{FileAttr, FileType as Kind, INodeNo};

use crate::image::Image;
use crate::model::{FileType, Metadata, Xattr};

/// The unit of `st_blocks`.
const SECTOR_LEN: u64 = 512;

pub(super) fn kind_of(file_type: FileType) -> Kind {
    match file_type {
        FileType::Dir => Kind::Directory,
        FileType::File => Kind::RegularFile,
        FileType::Symlink => Kind::Symlink,
        FileType::BlockDevice => Kind::BlockDevice,
        FileType::CharDevice => Kind::CharDevice,
        FileType::Fifo => Kind::NamedPipe,
        FileType::Socket => Kind::Socket,
    }
}

pub(super) fn attributes_of(image: &Image<'_>, inode: &Metadata, ino: INodeNo) -> FileAttr {
    // Programs see that a file has holes by its having fewer sectors than its size needs.
    let content_len = inode.file().map_or(0, |file| file.size.saturating_sub(file.sparse));
    // Damaged xattrs are reported to whoever reads them.
    let xattrs = inode.xattr_index.and_then(|index| image.xattr_set_record(index).ok());
    let xattrs_len = xattrs.map_or(0, |(_, set)| u64::from(set.size));
    let header = inode.header();
    let time = UNIX_EPOCH + Duration::from_secs(header.mtime.into());
    FileAttr {
        ino,
        size: inode.len(),
        blocks: content_len.div_ceil(SECTOR_LEN) + xattrs_len.div_ceil(SECTOR_LEN),
        atime: time,
        mtime: time,
        ctime: time,
        crtime: time,
        kind: kind_of(inode.file_type()),
        perm: header.permissions & 0o7777,
        nlink: inode.nlink().max(1),
        uid: header.uid,
        gid: header.gid,
        rdev: inode.device().map_or(0, u32::from),
        blksize: 4096,
        flags: 0,
    }
}

/// The names, each followed by a NUL. Only root is told of those in `trusted.`.
pub(super) fn xattr_names(xattrs: &[Xattr], is_root: bool) -> Vec<u8> {
    let shown = xattrs.iter().filter(|it| is_root || !it.name.starts_with(b"trusted."));
    shown.flat_map(|xattr| xattr.name.iter().copied().chain([0])).collect()
}
