//! One entry of an archive that is being read.

use std::io::Read;

use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::{Device, FileType, Xattr, name};
use crate::tree::{Content, ImportEntry, NodeKind, SparseExtent, SparseStream};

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

/// What a member stands for, once its data has been read.
pub(super) enum MemberBody {
    HardLink(Vec<u8>),
    Inode(NodeKind),
}

impl MemberKind {
    /// Hands a file's `data` to `keep`.
    pub fn read(
        self,
        data: &mut dyn Read,
        keep: impl FnOnce(SparseStream<'_>) -> Result<Content>,
    ) -> Result<MemberBody> {
        Ok(MemberBody::Inode(match self {
            Self::HardLink(target) => return Ok(MemberBody::HardLink(target)),
            Self::File { len, extents } => {
                NodeKind::File(keep(SparseStream { size: len, extents, data })?)
            }
            Self::Symlink(target) => NodeKind::symlink(&target)?,
            Self::CharDevice(device) => NodeKind::CharDevice(device),
            Self::BlockDevice(device) => NodeKind::BlockDevice(device),
            Self::Directory => NodeKind::empty_dir(),
            Self::Fifo => NodeKind::Fifo,
        }))
    }
}

/// A member's name below the absolute path `base`. Like `tar -x`, this drops a leading `/` or `../`,
/// and refuses `..` further on.
pub(super) fn path_below(base: &[u8], member: &[u8]) -> Result<Vec<u8>> {
    let mut path = base.to_vec();
    for name in name::components(member).skip_while(|name| name == b"..") {
        if name == b".." {
            return Err(BackhandError::invalid("a name in the archive has '..' in it"));
        }
        name::push(&mut path, name);
    }
    Ok(path)
}

pub(super) fn entry(path: &[u8], file_type: Option<FileType>) -> ImportEntry<'_> {
    ImportEntry { path, file_type, host_id: None, crosses_mount: false, is_implied: false }
}

pub(super) fn no_link_target(target: &[u8]) -> BackhandError {
    BackhandError::invalid(format!("a hard link to {}, which is no earlier file", escape(target)))
}
