//! The records of extended attributes, which only version 4 has.
//!
//! An inode has an index into a table of sets, so that inodes with the same xattrs share one. A set
//! refers to consecutive pairs of a key and a value.

use super::record::{FixedRecord, RecordSource, records};
use super::tables::{integer, put_integer};
use crate::error::{BackhandError, Damage, Result};
use crate::kind::Endian;
use crate::model::Xattr;

/// The bit of a key's type that puts a reference in place of the value.
const OUT_OF_LINE: u16 = 0x100;
/// Linux rejects xattr values over 64 KiB (`XATTR_SIZE_MAX`).
const MAX_VALUE_LEN: u32 = 1 << 16;

/// The length of the table's header, and of each entry of the table.
pub(crate) const SET_RECORD_LEN: usize = 16;

records! {
    struct StoredSet { start: u64, count: u32, size: u32 }
    /// `code` stands for the prefix of the name, such as `user.`. The rest of the name follows.
struct StoredKey { code: u16, name_len: u16 }
    struct ValueLen { len: u32 }
}

/// An entry of the table of sets: a reference to an inode's pairs, their number and their size.
/// The table's header has the same shape, with the position of all pairs and the number of entries.
#[derive(Debug, Clone, Copy)]
pub(crate) struct XattrSetRecord {
    pub start: u64,
    pub count: u32,
    pub size: u32,
}

impl XattrSetRecord {
    pub fn read(source: &mut impl RecordSource, endian: Endian) -> Result<Self> {
        let StoredSet { start, count, size } = StoredSet::read(source, endian)?;
        Ok(Self { start, count, size })
    }

    pub fn write(self, out: &mut Vec<u8>, endian: Endian) -> Result<()> {
        StoredSet { start: self.start, count: self.count, size: self.size }.write(out, endian)
    }
}

/// A value as stored. One that several sets have need be stored only once.
pub(crate) enum XattrValue<B> {
    Inline(B),
    /// A reference, from the start of the pairs, to the length of the real value.
    Elsewhere(u64),
}

/// The whole name and the value.
type XattrPair = (Vec<u8>, XattrValue<Vec<u8>>);

pub(crate) fn read_pair(source: &mut impl RecordSource, endian: Endian) -> Result<XattrPair> {
    let key = StoredKey::read(source, endian)?;
    let rest = source.bytes(key.name_len.into())?;
    if rest.contains(&0) {
        return Err(BackhandError::damaged(Damage::Xattr, "an xattr name contains a NUL byte"));
    }
    let bytes = read_value(source, endian)?;
    let value = match (key.code & OUT_OF_LINE, bytes.len()) {
        (0, _) => XattrValue::Inline(bytes),
        (_, 8) => XattrValue::Elsewhere(integer(&bytes, endian)),
        _ => {
            return Err(BackhandError::damaged(
                Damage::Xattr,
                "an xattr reference is not 8 bytes long",
            ));
        }
    };
    Ok((Xattr::join_name(key.code & !OUT_OF_LINE, &rest), value))
}

pub(crate) fn read_value(source: &mut impl RecordSource, endian: Endian) -> Result<Vec<u8>> {
    let len = ValueLen::read(source, endian)?.len;
    if len > MAX_VALUE_LEN {
        return Err(BackhandError::damaged(
            Damage::Xattr,
            format!("an xattr value claims {len} bytes"),
        ));
    }
    source.bytes(len as usize)
}

pub(crate) fn write_key(
    out: &mut Vec<u8>,
    endian: Endian,
    (code, rest): (u16, &[u8]),
    out_of_line: bool,
) -> Result<()> {
    let code = if out_of_line { code | OUT_OF_LINE } else { code };
    StoredKey { code, name_len: rest.len() as u16 }.write(out, endian)?;
    out.extend_from_slice(rest);
    Ok(())
}

pub(crate) fn write_value(out: &mut Vec<u8>, endian: Endian, value: XattrValue<&[u8]>) {
    match value {
        XattrValue::Inline(bytes) => {
            put_integer(out, bytes.len() as u64, 4, endian);
            out.extend_from_slice(bytes);
        }
        XattrValue::Elsewhere(reference) => {
            put_integer(out, 8, 4, endian);
            put_integer(out, reference, 8, endian);
        }
    }
}
