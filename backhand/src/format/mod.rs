//! Stored records to and from the model. With `kind` and `codec`, the only code that knows versions.

mod bits;
pub(crate) mod directory;
mod inode_old;
mod inode_v4;
pub(crate) mod options;
mod quirks;
pub(crate) mod superblock;
pub(crate) mod tables;
pub(crate) mod xattr;

use std::io::Cursor;

use deku::prelude::{Reader, Writer};
use deku::{DekuReader, DekuWriter};

use crate::error::{BackhandError, Damage, Result};
use crate::kind::{Dialect, Endian};
use crate::model::Body;

/// The all-ones word that stands for no fragment or no xattrs.
const NONE: u32 = u32::MAX;

/// The longest link target that any writer stores.
const MAX_TARGET_LEN: u64 = 65535;

/// Bytes that records are read from.
pub(crate) trait RecordSource {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()>;

    /// Reads `len` bytes, which the caller has bounded.
    fn bytes(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }
}

impl RecordSource for &[u8] {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let head = self.split_off(..buffer.len());
        buffer.copy_from_slice(
            head.ok_or_else(|| BackhandError::damaged(Damage::Inode, "a record is cut short"))?,
        );
        Ok(())
    }
}

/// An inode as stored: owners are still indexes.
#[derive(Debug)]
pub(crate) struct InodeRecord {
    pub permissions: u16,
    pub uid_index: u16,
    /// `None` means that the gid equals the uid, which only old versions express.
    pub gid_index: Option<u16>,
    pub mtime: Option<u32>,
    pub number: u32,
    pub links: u32,
    pub xattr_index: Option<u32>,
    /// As found when reading. Writing picks the form by itself.
    pub extended: bool,
    pub body: Body,
}

/// What a dialect can hold.
impl Dialect {
    pub(crate) fn has_xattrs(&self) -> bool {
        self.major >= 4
    }

    pub(crate) fn has_compressor_field(&self) -> bool {
        self.major >= 4
    }

    pub(crate) fn has_hard_links(&self) -> bool {
        self.major >= 3
    }

    pub(crate) fn has_export_table(&self) -> bool {
        self.major >= 3
    }

    pub(crate) fn has_holes(&self) -> bool {
        self.major >= 4 || (self.major, self.minor) == (3, 1)
    }

    pub(crate) fn has_directory_index(&self) -> bool {
        (self.major, self.minor) >= (2, 1)
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.major >= 2
    }

    /// Before version 4, uids and gids are two plain arrays.
    pub(crate) fn has_one_id_table(&self) -> bool {
        self.major >= 4
    }

    pub(crate) fn default_block_size(&self) -> u32 {
        if self.has_holes() { crate::model::DEFAULT_BLOCK_SIZE } else { 64 << 10 }
    }

    pub(crate) fn max_block_size(&self) -> u32 {
        if self.major >= 3 { crate::model::MAX_BLOCK_SIZE } else { 64 << 10 }
    }

    /// Reads an inode up to its block list or index.
    #[inline(always)]
    pub(crate) fn read_inode(&self, source: &mut impl RecordSource) -> Result<InodeRecord> {
        match self.major {
            4 => inode_v4::read(source, self.endian),
            _ => inode_old::read(source, self),
        }
    }

    /// Writes an inode up to its block list or index.
    pub(crate) fn write_inode(&self, out: &mut Vec<u8>, inode: &InodeRecord) -> Result<()> {
        match self.major {
            4 => inode_v4::write(out, self.endian, inode),
            _ => inode_old::write(out, self, inode),
        }
    }
}

impl From<Endian> for deku::ctx::Endian {
    fn from(endian: Endian) -> Self {
        match endian {
            Endian::Little => Self::Little,
            Endian::Big => Self::Big,
        }
    }
}

/// A fixed-size record of version 4.
trait Record: for<'a> DekuReader<'a, deku::ctx::Endian> + DekuWriter<deku::ctx::Endian> {
    const SIZE: usize;

    #[inline]
    fn read(source: &mut impl RecordSource, endian: Endian) -> Result<Self>
    where
        Self: Sized,
    {
        let mut buffer = [0; 96];
        let bytes = &mut buffer[..Self::SIZE];
        source.fill(bytes)?;
        Self::from_reader_with_ctx(&mut Reader::new(Cursor::new(&*bytes)), endian.into())
            .map_err(|error| BackhandError::damaged(Damage::Inode, error.to_string()))
    }

    fn write(&self, out: &mut Vec<u8>, endian: Endian) -> Result<()> {
        let start = out.len();
        out.resize(start + Self::SIZE, 0);
        self.to_writer(&mut Writer::new(Cursor::new(&mut out[start..])), endian.into())
            .map_err(|error| BackhandError::Unrepresentable(error.to_string()))
    }
}

/// Declares deku records whose byte order is a parameter.
macro_rules! records {
    ($($(#[$doc:meta])* struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(deku::DekuRead, deku::DekuWrite)]
        #[deku(ctx = "endian: deku::ctx::Endian", endian = "endian")]
        struct $name { $($field: $type),* }

        impl $crate::format::Record for $name {
            const SIZE: usize = 0 $(+ size_of::<$type>())*;
        }
    )*};
}
use records;

fn read_target(source: &mut impl RecordSource, len: u64) -> Result<Body> {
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

fn file_body(size: u64, start: u64, fragment: u32, offset: u32, sparse: u64) -> Body {
    let tail = (fragment != NONE).then_some(crate::model::Tail { fragment, offset });
    Body::File(crate::model::FileBody { size, start, sparse, tail })
}

fn tail_words(file: &crate::model::FileBody) -> (u32, u32) {
    file.tail.map_or((NONE, 0), |tail| (tail.fragment, tail.offset))
}

fn unknown_inode_type(code: u64) -> BackhandError {
    BackhandError::damaged(Damage::Inode, format!("unknown inode type {code}"))
}

/// Narrows a value to the width of its field.
fn narrow<T: TryFrom<u64>>(value: u64, field: &str) -> Result<T> {
    T::try_from(value).map_err(|_| too_large(value, field))
}

fn too_large(value: u64, field: &str) -> BackhandError {
    BackhandError::Unrepresentable(format!(
        "the {field}, {value}, is too large for this version of SquashFS"
    ))
}
