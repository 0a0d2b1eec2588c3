//! Reading and writing records of a fixed size.

use std::io::Cursor;

use deku::prelude::{Reader, Writer};
use deku::{DekuReader, DekuWriter};

use crate::error::{BackhandError, Damage, Result};
use crate::kind::Endian;

/// Bytes that records are read from.
pub(crate) trait RecordSource {
    /// Reads exactly as many bytes as `buffer` holds.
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
        buffer.copy_from_slice(head.ok_or_else(|| {
            BackhandError::damaged(Damage::MetadataBlock, "a record is cut short")
        })?);
        Ok(())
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
pub(super) trait FixedRecord:
    for<'a> DekuReader<'a, deku::ctx::Endian> + DekuWriter<deku::ctx::Endian>
{
    const SIZE: usize;

    // A walk reads two for each entry, and a call would copy each of them.
    #[inline(always)]
    fn read(source: &mut impl RecordSource, endian: Endian) -> Result<Self>
    where
        Self: Sized,
    {
        // No record is longer than the superblock.
        let mut buffer = [0; 96];
        let bytes = &mut buffer[..Self::SIZE];
        source.fill(bytes)?;
        Self::from_reader_with_ctx(&mut Reader::new(Cursor::new(&*bytes)), endian.into())
            .map_err(|error| BackhandError::damaged(Damage::MetadataBlock, error.to_string()))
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

        impl $crate::format::record::FixedRecord for $name {
            const SIZE: usize = 0 $(+ size_of::<$type>())*;
        }
    )*};
}
pub(super) use records;

/// Narrows a value to the width of its field.
pub(super) fn narrow<T: TryFrom<u64>>(value: u64, field: &str) -> Result<T> {
    T::try_from(value).map_err(|_| too_large(value, field))
}

pub(super) fn too_large(value: u64, field: &str) -> BackhandError {
    BackhandError::Unrepresentable(format!(
        "the {field}, {value}, is too large for this version of SquashFS"
    ))
}
