//! The superblock of every version: the header with the settings and the position of each table.
//!
//! All positions in an image count from its first byte.

use super::bits::{BitFields, pack, unpack};
use super::record::{FixedRecord, RecordSource, records};
use super::tables::integer;
use crate::error::{BackhandError, Damage, Result};
use crate::kind::{Dialect, Endian};
use crate::model::{ABSENT, Compressor, MAX_BLOCK_SIZE, MIN_BLOCK_SIZE, SuperBlock, flag};

/// The length in version 4, and the longest of any version.
pub(crate) const V4_LEN: usize = 96;
pub(crate) const MAX_LEN: usize = 119;

records! {
    /// Version 4, after the magic.
struct StoredSuperblock {
        inode_count: u32, mod_time: u32, block_size: u32, frag_count: u32,
        compressor: u16, block_log: u16, flags: u16, id_count: u16, major: u16, minor: u16,
        root_inode: u64, bytes_used: u64, id_table: u64, xattr_table: u64,
        inode_table: u64, dir_table: u64, frag_table: u64, export_table: u64,
    }
}

/// The size of the image, then the positions of the uids, gids, inodes and directories.
const fn positions(width: u32) -> BitFields<5> {
    [("size of the image", width); 5]
}

const V1_REST: BitFields<9> = [
    ("major", 16),
    ("minor", 16),
    ("block size", 16),
    ("block log", 16),
    ("flags", 8),
    ("number of uids", 8),
    ("number of gids", 8),
    ("time", 32),
    ("root", 64),
];
const INODE_COUNT: BitFields<1> = [("number of inodes", 32)];
const V2_REST: BitFields<3> = [("block size", 32), ("fragments", 32), ("size of the image", 32)];
const V3_REST: BitFields<2> = [("fragment table", 64), ("export table", 64)];

/// Finds the version and byte order from the fields that never moved, whatever the magic.
pub(crate) fn identify(bytes: &[u8]) -> Option<Dialect> {
    let version = bytes.get(28..32)?;
    // The major version is small, so its first byte is zero only if it is big endian.
    let endian = if version[0] == 0 { Endian::Big } else { Endian::Little };
    let [major, minor] = [&version[..2], &version[2..]].map(|it| integer(it, endian) as u16);
    let magic = *bytes.first_chunk()?;
    (1..=4).contains(&major).then(|| Dialect { magic, ..Dialect::standard(endian, major, minor) })
}

/// The major version of what would be a plausible superblock of version 4, but for that number.
pub(crate) fn later_version(bytes: &[u8]) -> Option<u8> {
    let mut as_v4: [u8; V4_LEN] = *bytes.first_chunk()?;
    let low_byte = if as_v4[28] == 0 { 29 } else { 28 };
    let major = std::mem::replace(&mut as_v4[low_byte], 4);
    let (superblock, _) = read(&as_v4, &identify(&as_v4)?).ok()?;
    (major > 4 && has_plausible_block_size(&superblock)).then_some(major)
}

/// Parses a superblock. A compressor that is not known is returned by its number.
pub(crate) fn read(mut bytes: &[u8], dialect: &Dialect) -> Result<(SuperBlock, Option<u16>)> {
    // What holds where a version has no such field. Before version 4 the standard knew only zlib.
    let blank = SuperBlock {
        magic: dialect.magic,
        compressor: Compressor::Gzip,
        version_major: dialect.major,
        version_minor: dialect.minor,
        xattr_table: ABSENT,
        frag_table: ABSENT,
        export_table: ABSENT,
        gid_table: ABSENT,
        ..SuperBlock::default()
    };
    let parsed = bytes.fill(&mut [0; 4]).and_then(|()| match dialect.major {
        4 => read_v4(bytes, dialect.endian, blank),
        _ => Ok((read_old(bytes, dialect, blank)?, None)),
    });
    parsed.map_err(|_| {
        BackhandError::damaged(Damage::Truncated, "the file ends within the superblock")
    })
}

fn read_v4(
    mut bytes: &[u8],
    endian: Endian,
    blank: SuperBlock,
) -> Result<(SuperBlock, Option<u16>)> {
    let it = StoredSuperblock::read(&mut bytes, endian)?;
    let compressor = Compressor::ALL.into_iter().find(|known| *known as u16 == it.compressor);
    let superblock = SuperBlock {
        inode_count: it.inode_count,
        mod_time: it.mod_time,
        block_size: it.block_size,
        frag_count: it.frag_count,
        compressor: compressor.unwrap_or(blank.compressor),
        block_log: it.block_log,
        flags: it.flags,
        id_count: it.id_count,
        root_inode: it.root_inode,
        bytes_used: it.bytes_used,
        id_table: it.id_table,
        xattr_table: it.xattr_table,
        inode_table: it.inode_table,
        dir_table: it.dir_table,
        frag_table: it.frag_table,
        export_table: it.export_table,
        ..blank
    };
    Ok((superblock, compressor.is_none().then_some(it.compressor)))
}

/// Each old version appends to the superblock of the one before: version 2 a wider block size, and
/// version 3 wider positions. The fields that these replace often hold junk, so none is checked.
fn read_old(mut bytes: &[u8], dialect: &Dialect, mut it: SuperBlock) -> Result<SuperBlock> {
    let source = &mut bytes;
    let endian = dialect.endian;
    it.inode_count = unpack(source, endian, INODE_COUNT)?[0] as u32;
    let mut tables = unpack(source, endian, positions(32))?;
    let [_, _, block_size, log, flags, uids, gids, time, root] = unpack(source, endian, V1_REST)?;
    (it.block_size, it.block_log, it.flags) = (block_size as u32, log as u16, flags as u16);
    (it.id_count, it.gid_count) = (uids as u16, gids as u16);
    (it.mod_time, it.root_inode) = (time as u32, root);
    if dialect.major >= 2 {
        let [block_size, fragments, frag_table] = unpack(source, endian, V2_REST)?;
        (it.block_size, it.frag_count) = (block_size as u32, fragments as u32);
        it.frag_table = frag_table;
    }
    if dialect.major == 3 {
        tables = unpack(source, endian, positions(64))?;
        let [frag_table, export_table] = unpack(source, endian, V3_REST)?;
        it.frag_table = frag_table;
        it.export_table = if it.has(flag::EXPORTABLE) { export_table } else { ABSENT };
    }
    [it.bytes_used, it.id_table, it.gid_table, it.inode_table, it.dir_table] = tables;
    Ok(it)
}

/// Whether the positions are those of a filesystem, damaged or not, rather than chance bytes.
pub(crate) fn has_plausible_extent(it: &SuperBlock) -> bool {
    0 < it.inode_table
        && it.inode_table < it.dir_table
        && it.dir_table <= it.bytes_used
        && it.bytes_used < 1 << 48
}

/// Whether the block size agrees with its logarithm, as chance bytes hardly ever do.
pub(crate) fn has_plausible_block_size(it: &SuperBlock) -> bool {
    it.block_size.is_power_of_two() && it.block_size.ilog2() == u32::from(it.block_log)
}

/// Checks what can be checked without reading on.
pub(crate) fn validate(it: &SuperBlock) -> Result<()> {
    let smallest = if it.version_major == 4 { MIN_BLOCK_SIZE } else { 512 };
    let fault = if it.version_major == 4 && it.version_minor != 0 {
        let version = format!("SquashFS version 4.{} is not supported", it.version_minor);
        return Err(BackhandError::Unsupported(version));
    } else if !it.block_size.is_power_of_two()
        || !(smallest..=MAX_BLOCK_SIZE).contains(&it.block_size)
    {
        format!("the superblock gives the invalid block size {}", it.block_size)
    } else if it.block_size.ilog2() != u32::from(it.block_log) {
        format!("the block size {} disagrees with its logarithm {}", it.block_size, it.block_log)
    } else if !has_plausible_extent(it) {
        "the superblock places the inode or directory table out of order or beyond the end".into()
    } else if it.inode_count == 0 || it.id_count == 0 {
        "the superblock counts no inodes or no ids".into()
    } else {
        return Ok(());
    };
    Err(BackhandError::damaged(Damage::Superblock, fault))
}

impl Dialect {
    pub(crate) fn superblock_len(&self) -> usize {
        match self.major {
            1 => 51,
            2 => 63,
            3 => MAX_LEN,
            _ => V4_LEN,
        }
    }

    pub(crate) fn write_superblock(&self, it: &SuperBlock) -> Result<Vec<u8>> {
        let mut out = it.magic.to_vec();
        if self.major < 4 {
            return write_old(&mut out, self, it).map(|()| out);
        }
        StoredSuperblock {
            inode_count: it.inode_count,
            mod_time: it.mod_time,
            block_size: it.block_size,
            frag_count: it.frag_count,
            compressor: it.compressor as u16,
            block_log: it.block_log,
            flags: it.flags,
            id_count: it.id_count,
            major: it.version_major,
            minor: it.version_minor,
            root_inode: it.root_inode,
            bytes_used: it.bytes_used,
            id_table: it.id_table,
            xattr_table: it.xattr_table,
            inode_table: it.inode_table,
            dir_table: it.dir_table,
            frag_table: it.frag_table,
            export_table: it.export_table,
        }
        .write(&mut out, self.endian)?;
        Ok(out)
    }
}

fn write_old(out: &mut Vec<u8>, dialect: &Dialect, it: &SuperBlock) -> Result<()> {
    let endian = dialect.endian;
    let is_v3 = dialect.major == 3;
    let tables = [it.bytes_used, it.id_table, it.gid_table, it.inode_table, it.dir_table];
    pack(out, endian, INODE_COUNT, [it.inode_count.into()])?;
    pack(out, endian, positions(32), if is_v3 { [0; 5] } else { tables })?;
    let major = it.version_major;
    let minor = it.version_minor;
    let flags = it.flags & 0xff;
    let [major, minor, log, flags, uids, gids] =
        [major, minor, it.block_log, flags, it.id_count, it.gid_count].map(u64::from);
    let time = it.mod_time.into();
    pack(out, endian, V1_REST, [major, minor, 0, log, flags, uids, gids, time, it.root_inode])?;
    let frag_table = if is_v3 { 0 } else { it.frag_table };
    pack(out, endian, V2_REST, [it.block_size.into(), it.frag_count.into(), frag_table])?;
    if is_v3 {
        pack(out, endian, positions(64), tables)?;
        pack(out, endian, V3_REST, [it.frag_table, it.export_table])?;
    }
    Ok(())
}
