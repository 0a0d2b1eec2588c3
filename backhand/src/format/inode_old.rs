//! The inodes of versions 1 to 3.

use super::bits::{BitFields, pack, unpack};
use super::inode::{InodeRecord, NONE, file_body, read_target, tail_words, unknown_inode_type};
use super::record::RecordSource;
use crate::error::{BackhandError, Result};
use crate::kind::Dialect;
use crate::model::{Body, DirBody, FileType};

const EXTENDED_DIR: u64 = 8;
const EXTENDED_FILE: u64 = 9;

/// A gid index of all ones means "the same as the uid". Version 1 has four bits for it.
const V1_SAME_GID: u64 = 15;
const SAME_GID: u64 = 255;

const V1_COMMON: BitFields<4> = [("type", 4), ("mode", 12), ("uid index", 4), ("gid index", 4)];
const COMMON: BitFields<4> = [("type", 4), ("mode", 12), ("uid index", 8), ("gid index", 8)];
const V3_COMMON: BitFields<2> = [("time", 32), ("inode number", 32)];
const TARGET_LEN: BitFields<1> = [("length of the link target", 16)];
const DEVICE: BitFields<1> = [("device number", 16)];

/// A field that a version lacks has a width of zero.
const fn only(present: bool, width: u32) -> u32 {
    if present { width } else { 0 }
}

fn links_field(major: u16) -> BitFields<1> {
    [("link count", only(major == 3, 32))]
}

fn dir_fields(major: u16, extended: bool) -> BitFields<7> {
    [
        ("link count", only(major == 3, 32)),
        ("size of the directory", if extended { 27 } else { 19 }),
        ("offset", 13),
        ("time", only(major < 3, 32)),
        ("size of the directory table", if major == 3 { 32 } else { 24 }),
        ("number of index entries", only(extended, 16)),
        ("parent", only(major == 3, 32)),
    ]
}

fn file_fields(major: u16, extended: bool) -> BitFields<6> {
    [
        ("link count", only(extended, 32)),
        ("time", only(major < 3, 32)),
        ("position of the data", if major == 3 { 64 } else { 32 }),
        ("fragment", only(major > 1, 32)),
        ("fragment offset", only(major > 1, 32)),
        ("size of the file", if extended { 64 } else { 32 }),
    ]
}

/// Returns the type code, mode, uid index and gid index.
fn read_common(
    source: &mut impl RecordSource,
    dialect: &Dialect,
) -> Result<(u64, u64, u64, Option<u64>)> {
    if dialect.major > 1 {
        let [code, mode, uid, gid] = unpack(source, dialect.endian, COMMON)?;
        return Ok((code, mode, uid, (gid != SAME_GID).then_some(gid)));
    }
    // Version 1 has four bits for the uid index. To reach 48 uids, the code gives one of five types
    // and one of three banks of 16 uids. Code 0 is a pipe or a socket, whose type and bank follow.
    let [code, mode, uid, gid] = unpack(source, dialect.endian, V1_COMMON)?;
    let [code, bank] = match code.checked_sub(1) {
        Some(rest) => [rest % 5 + 1, rest / 5],
        None => unpack(source, dialect.endian, [("type", 4), ("uid bank", 4)])?,
    };
    Ok((code, mode, uid + 16 * bank, (gid != V1_SAME_GID).then_some(gid)))
}

pub(super) fn read(source: &mut impl RecordSource, dialect: &Dialect) -> Result<InodeRecord> {
    let major = dialect.major;
    let endian = dialect.endian;
    let (code, mode, uid, gid) = read_common(source, dialect)?;
    let (file_type, extended) = match code {
        EXTENDED_DIR if major >= 2 => (FileType::Dir, true),
        EXTENDED_FILE if major == 3 => (FileType::File, true),
        _ => (FileType::from_code(code).ok_or_else(|| unknown_inode_type(code))?, false),
    };
    let common = if major == 3 { Some(unpack(source, endian, V3_COMMON)?) } else { None };
    let (links, own_time, body) = match file_type {
        FileType::Dir => {
            let [links, size, offset, time, block, index_count, parent] =
                unpack(source, endian, dir_fields(major, extended))?;
            let size = size as u32;
            let parent = parent as u32;
            let index_count = index_count as u16;
            let listing = block << 16 | offset;
            (links, Some(time), Body::Dir(DirBody { size, listing, parent, index_count }))
        }
        FileType::File => {
            let [links, time, start, fragment, offset, size] =
                unpack(source, endian, file_fields(major, extended))?;
            let fragment = if major == 1 { NONE } else { fragment as u32 };
            (links, Some(time), file_body(size, start, fragment, offset as u32, 0))
        }
        _ => {
            let [links] = unpack(source, endian, links_field(major))?;
            let device = |source: &mut _| unpack(source, endian, DEVICE).map(|[it]| it as u32);
            let body = match file_type {
                FileType::Symlink => {
                    let [len] = unpack(source, endian, TARGET_LEN)?;
                    read_target(source, len)?
                }
                FileType::BlockDevice => Body::BlockDevice(device(source)?.into()),
                FileType::CharDevice => Body::CharDevice(device(source)?.into()),
                FileType::Fifo => Body::Fifo,
                _ => Body::Socket,
            };
            (links, None, body)
        }
    };
    Ok(InodeRecord {
        permissions: mode as u16,
        uid_index: uid as u16,
        gid_index: gid.map(|gid| gid as u16),
        mtime: common.map(|[time, _]| time).or(own_time).map(|time| time as u32),
        number: common.map_or(0, |[_, number]| number as u32),
        // A form without a link count reads as 0.
        links: links.max(1) as u32,
        xattr_index: None,
        extended,
        body,
    })
}

/// Writes version 2 or 3.
pub(super) fn write(out: &mut Vec<u8>, dialect: &Dialect, inode: &InodeRecord) -> Result<()> {
    let major = dialect.major;
    let endian = dialect.endian;
    let in_v3 = |value: u32| if major == 3 { u64::from(value) } else { 0 };
    let time = inode.mtime.unwrap_or(0);
    let links = in_v3(inode.links);
    // Version 3 moved the time from files and directories into the common part.
    let own_time = if major == 3 { 0 } else { u64::from(time) };
    let code = match &inode.body {
        Body::Dir(dir)
            if dialect.has_directory_index() && (dir.index_count > 0 || dir.size >> 19 != 0) =>
        {
            EXTENDED_DIR
        }
        Body::File(file) if major == 3 && (links > 1 || file.size >> 32 != 0) => EXTENDED_FILE,
        other => other.file_type() as u64,
    };
    let gid = inode.gid_index.map_or(SAME_GID, u64::from);
    pack(out, endian, COMMON, [code, inode.permissions.into(), inode.uid_index.into(), gid])?;
    if major == 3 {
        pack(out, endian, V3_COMMON, [time.into(), inode.number.into()])?;
    }
    match &inode.body {
        Body::Dir(dir) => {
            let block = dir.listing >> 16;
            let offset = dir.listing & 0xffff;
            let size = dir.size.into();
            let count = dir.index_count.into();
            let parent = in_v3(dir.parent);
            let values = [links, size, offset, own_time, block, count, parent];
            pack(out, endian, dir_fields(major, code == EXTENDED_DIR), values)
        }
        Body::File(file) => {
            let extended = code == EXTENDED_FILE;
            let (fragment, offset) = tail_words(file);
            let links = if extended { links } else { 0 };
            let values = [links, own_time, file.start, fragment.into(), offset.into(), file.size];
            pack(out, endian, file_fields(major, extended), values)
        }
        other => {
            pack(out, endian, links_field(major), [links])?;
            match other {
                Body::Symlink(target) => {
                    pack(out, endian, TARGET_LEN, [target.len() as u64])?;
                    out.extend_from_slice(target);
                    Ok(())
                }
                Body::BlockDevice(device) | Body::CharDevice(device) => {
                    // The field has a byte for each half.
                    if let (major @ 256.., minor) | (major, minor @ 256..) =
                        (device.major(), device.minor())
                    {
                        let fault = format!(
                            "the device number {major},{minor} is too large: the most is 255,255"
                        );
                        return Err(BackhandError::Unrepresentable(fault));
                    }
                    pack(out, endian, DEVICE, [u32::from(*device).into()])
                }
                _ => Ok(()),
            }
        }
    }
}
