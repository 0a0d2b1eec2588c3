//! The inodes of version 4: seven types, each in a basic and an extended form.

use super::inode::{InodeRecord, NONE, file_body, read_target, tail_words, unknown_inode_type};
use super::record::{FixedRecord, RecordSource, narrow, records};
use crate::error::Result;
use crate::kind::Endian;
use crate::model::{Body, DirBody, FileType};

/// What the code of an extended type adds to that of the basic one.
const EXTENDED: u16 = 7;

records! {
    /// How every inode begins.
struct InodeHeader { code: u16, mode: u16, uid: u16, gid: u16, mtime: u32, number: u32 }
    /// `block` and `offset` locate the listing in the directory table.
struct BasicDir { block: u32, links: u32, size: u16, offset: u16, parent: u32 }
    struct ExtendedDir {
        links: u32, size: u32, block: u32, parent: u32, index_count: u16, offset: u16, xattr: u32,
    }
    /// `start` is the position of the first block. `fragment` and `offset` locate the tail.
struct BasicFile { start: u32, fragment: u32, offset: u32, size: u32 }
    struct ExtendedFile {
        start: u64, size: u64, sparse: u64, links: u32, fragment: u32, offset: u32, xattr: u32,
    }
    /// A link count, a target's length, a device number or an xattr index.
    struct InodeWord { value: u32 }
}

#[inline(always)]
pub(super) fn read(source: &mut impl RecordSource, endian: Endian) -> Result<InodeRecord> {
    let common = InodeHeader::read(source, endian)?;
    let extended = common.code > EXTENDED;
    let basic_code = if extended { common.code - EXTENDED } else { common.code };
    let file_type = FileType::from_code(basic_code.into())
        .ok_or_else(|| unknown_inode_type(common.code.into()))?;
    let dir_body = |size, block: u32, offset: u16, parent, index_count| {
        let listing = u64::from(block) << 16 | u64::from(offset);
        Body::Dir(DirBody { size, listing, parent, index_count })
    };
    let (links, xattr, body) = match (file_type, extended) {
        (FileType::Dir, false) => {
            let it = BasicDir::read(source, endian)?;
            (it.links, NONE, dir_body(it.size.into(), it.block, it.offset, it.parent, 0))
        }
        (FileType::Dir, true) => {
            let it = ExtendedDir::read(source, endian)?;
            (it.links, it.xattr, dir_body(it.size, it.block, it.offset, it.parent, it.index_count))
        }
        (FileType::File, false) => {
            let it = BasicFile::read(source, endian)?;
            (1, NONE, file_body(it.size.into(), it.start.into(), it.fragment, it.offset, 0))
        }
        (FileType::File, true) => {
            let it = ExtendedFile::read(source, endian)?;
            (it.links, it.xattr, file_body(it.size, it.start, it.fragment, it.offset, it.sparse))
        }
        _ => {
            // The other types differ in their extended form only by an xattr index at the end.
            let word = |source: &mut _| InodeWord::read(source, endian).map(|word| word.value);
            let links = word(source)?;
            let body = match file_type {
                FileType::Symlink => {
                    let len = word(source)?;
                    read_target(source, len.into())?
                }
                FileType::BlockDevice => Body::BlockDevice(word(source)?.into()),
                FileType::CharDevice => Body::CharDevice(word(source)?.into()),
                FileType::Fifo => Body::Fifo,
                _ => Body::Socket,
            };
            (links, if extended { word(source)? } else { NONE }, body)
        }
    };
    Ok(InodeRecord {
        // Some writers repeat the type in the upper bits.
        permissions: common.mode & 0o7777,
        uid_index: common.uid,
        gid_index: Some(common.gid),
        mtime: Some(common.mtime),
        number: common.number,
        links,
        xattr_index: (xattr != NONE).then_some(xattr),
        extended,
        body,
    })
}

pub(super) fn write(out: &mut Vec<u8>, endian: Endian, inode: &InodeRecord) -> Result<()> {
    let links = inode.links;
    let xattr = inode.xattr_index.unwrap_or(NONE);
    // The basic form has no xattrs, no index, no link count or holes for a file, and narrow sizes.
    let extended = inode.xattr_index.is_some()
        || match &inode.body {
            Body::Dir(dir) => dir.index_count > 0 || dir.size > u16::MAX.into(),
            Body::File(file) => links > 1 || file.sparse > 0 || (file.size | file.start) >> 32 != 0,
            _ => false,
        };
    InodeHeader {
        code: inode.body.file_type() as u16 + if extended { EXTENDED } else { 0 },
        mode: inode.permissions,
        uid: inode.uid_index,
        gid: inode.gid_index.unwrap_or(inode.uid_index),
        mtime: inode.mtime.unwrap_or(0),
        number: inode.number,
    }
    .write(out, endian)?;
    match inode.body {
        Body::Dir(DirBody { size, listing, parent, index_count }) => {
            let block = narrow(listing >> 16, "size of the directory table")?;
            let offset = listing as u16;
            if extended {
                ExtendedDir { links, size, block, parent, index_count, offset, xattr }
                    .write(out, endian)
            } else {
                BasicDir { block, links, size: size as u16, offset, parent }.write(out, endian)
            }
        }
        Body::File(file) => {
            let start = file.start;
            let size = file.size;
            let (fragment, offset) = tail_words(&file);
            if extended {
                ExtendedFile { start, size, sparse: file.sparse, links, fragment, offset, xattr }
                    .write(out, endian)
            } else {
                BasicFile { start: start as u32, fragment, offset, size: size as u32 }
                    .write(out, endian)
            }
        }
        ref other => {
            let word = |out: &mut _, value| InodeWord { value }.write(out, endian);
            word(out, links)?;
            match other {
                Body::Symlink(target) => {
                    word(out, narrow(target.len() as u64, "length of the link target")?)?;
                    out.extend_from_slice(target);
                }
                Body::BlockDevice(device) | Body::CharDevice(device) => {
                    word(out, (*device).into())?
                }
                _ => {}
            }
            if extended { word(out, xattr) } else { Ok(()) }
        }
    }
}
