//! What the inodes of all versions have in common.
//!
//! An inode has an entry's type and attributes, but not its name. Each type has a basic form, and
//! may have an extended one with wider and further fields, which is written only where it is
//! needed.

use super::record::RecordSource;
use crate::error::{BackhandError, Damage, Result};
use crate::model::{Body, FileBody, Tail};

/// The all-ones word that stands for no fragment or no xattrs.
pub(super) const NONE: u32 = u32::MAX;

/// The longest link target that any writer stores.
const MAX_TARGET_LEN: u64 = 65535;

/// An inode as stored. Its owners are indexes into the id table, which holds each uid and gid once.
#[derive(Debug)]
pub(crate) struct InodeRecord {
    pub permissions: u16,
    pub uid_index: u16,
    /// `None` means that the gid equals the uid, which only old versions express.
    pub gid_index: Option<u16>,
    /// Versions 1 and 2 have a time only for files and directories.
    pub mtime: Option<u32>,
    /// Counts from 1. Versions 1 and 2 have no numbers, and give 0.
    pub number: u32,
    pub links: u32,
    pub xattr_index: Option<u32>,
    /// As found when reading. Writing picks the form by itself.
    pub extended: bool,
    pub body: Body,
}

/// Reads the target of a symbolic link, which has no terminator.
pub(super) fn read_target(source: &mut impl RecordSource, len: u64) -> Result<Body> {
    if len > MAX_TARGET_LEN {
        return Err(BackhandError::damaged(
            Damage::Inode,
            format!("a link target claims {len} bytes"),
        ));
    }
    let target = source.bytes(len as usize)?;
    if target.contains(&0) {
        return Err(BackhandError::damaged(Damage::Inode, "a link target contains a NUL byte"));
    }
    Ok(Body::Symlink(target.into()))
}

pub(super) fn file_body(size: u64, start: u64, fragment: u32, offset: u32, sparse: u64) -> Body {
    let tail = (fragment != NONE).then_some(Tail { fragment, offset });
    Body::File(FileBody { size, start, sparse, tail })
}

/// The number of the fragment block with the file's tail, and the tail's offset in it.
pub(super) fn tail_words(file: &FileBody) -> (u32, u32) {
    file.tail.map_or((NONE, 0), |tail| (tail.fragment, tail.offset))
}

pub(super) fn unknown_inode_type(code: u64) -> BackhandError {
    BackhandError::damaged(Damage::Inode, format!("unknown inode type {code}"))
}
