//! One entry of an archive that is being read.

use crate::model::{Device, Xattr};

/// A header, with the extensions before it applied.
pub(super) struct Member {
    pub path: Vec<u8>,
    pub kind: MemberKind,
    pub mode: u16,
    pub uid: u64,
    pub gid: u64,
    pub user: Vec<u8>,
    pub group: Vec<u8>,
    pub mtime: i64,
    pub xattrs: Vec<Xattr>,
}

pub(super) enum MemberKind {
    /// The extents ascend, and their bytes are what the reader yields next.
    File {
        len: u64,
        extents: Vec<SparseExtent>,
    },
    HardLink(Vec<u8>),
    Symlink(Vec<u8>),
    CharDevice(Device),
    BlockDevice(Device),
    Directory,
    Fifo,
}

/// A stretch of a file that is not a hole.
pub(super) struct SparseExtent {
    pub offset: u64,
    pub len: u64,
}
