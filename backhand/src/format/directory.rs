//! Directory listings and their indexes.
//!
//! A listing is a series of runs: a header, then entries whose inodes start in one metadata block.
//! The header has what they share, which keeps entries short. `.` and `..` are not stored. Counts
//! and name lengths are never zero and are stored less one, in the fields called `last` here.
//!
//! The inode of a large directory is followed by an index, so that a lookup can skip most runs.

use super::bits::{self, BitFields, pack, unpack};
use super::record::{FixedRecord, RecordSource, narrow, records};
use crate::error::{BackhandError, Damage, Result};
use crate::kind::Dialect;
use crate::model::FileType;
use crate::model::name::MAX_NAME_LEN;

/// The most entries under one header. Old versions count them in a byte, and Linux keeps the limit.
pub(crate) const MAX_RUN_LEN: usize = 256;

records! {
    struct StoredRunHeader { last: u32, block: u32, base: u32 }
    struct StoredEntry { offset: u16, delta: i16, code: u16, name_last: u16 }
    struct StoredIndex { position: u32, block: u32, name_last: u32 }
}

fn old_header(major: u16) -> BitFields<3> {
    let (block, base) = if major == 3 { (32, 32) } else { (24, 0) };
    [("count", 8), ("size of the inode table", block), ("inode number", base)]
}

fn old_entry(major: u16) -> BitFields<4> {
    [("offset", 13), ("type", 3), ("name", 8), ("difference", if major == 3 { 16 } else { 0 })]
}

fn old_index(major: u16) -> BitFields<3> {
    let (position, block) = if major == 3 { (32, 32) } else { (27, 29) };
    [("size of the directory", position), ("size of the directory table", block), ("name", 8)]
}

/// What the entries of a run share.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct RunHeader {
    pub count: usize,
    /// The metadata block of the run's inodes, within the inode table.
    pub block: u64,
    /// Each entry stores its inode number as a 16-bit difference from this.
    pub base_number: u32,
}

/// An entry without its name.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EntryRecord {
    /// Where its inode lies in the inode table.
    pub reference: u64,
    pub number: u32,
    pub file_type: FileType,
    pub name_len: usize,
}

/// An entry of a directory's index. It points at a run header, so that a lookup can start there.
#[derive(Debug, Clone)]
pub(crate) struct IndexRecord {
    /// The header's distance from the start of the listing.
    pub position: u32,
    /// The metadata block in which it begins, within the directory table.
    pub block: u64,
    pub first_name: Vec<u8>,
}

fn name_len(stored: u64) -> Result<usize> {
    if stored >= MAX_NAME_LEN as u64 {
        return Err(BackhandError::damaged(
            Damage::Directory,
            format!("a name claims {} bytes", stored + 1),
        ));
    }
    Ok(stored as usize + 1)
}

impl Dialect {
    /// What the size in a directory's inode adds to the length of its listing. Linux gives the
    /// first three positions to `.` and `..`.
    pub(crate) fn listing_surplus(&self) -> u32 {
        if self.major >= 3 { 3 } else { 0 }
    }

    pub(crate) fn run_header_len(&self) -> usize {
        if self.major == 4 { StoredRunHeader::SIZE } else { bits::len(&old_header(self.major)) }
    }

    pub(crate) fn entry_len(&self) -> usize {
        if self.major == 4 { StoredEntry::SIZE } else { bits::len(&old_entry(self.major)) }
    }

    pub(crate) fn read_run_header(&self, source: &mut impl RecordSource) -> Result<RunHeader> {
        let [last, block, base] = if self.major == 4 {
            let it = StoredRunHeader::read(source, self.endian)?;
            [it.last, it.block, it.base].map(u64::from)
        } else {
            unpack(source, self.endian, old_header(self.major))?
        };
        if last >= MAX_RUN_LEN as u64 {
            let fault = format!("a directory header claims {} entries", last + 1);
            return Err(BackhandError::damaged(Damage::Directory, fault));
        }
        Ok(RunHeader { count: last as usize + 1, block, base_number: base as u32 })
    }

    pub(crate) fn write_run_header(&self, out: &mut Vec<u8>, run: &RunHeader) -> Result<()> {
        let last = run.count as u32 - 1;
        if self.major == 4 {
            let block = narrow(run.block, "size of the inode table")?;
            return StoredRunHeader { last, block, base: run.base_number }.write(out, self.endian);
        }
        let base = if self.major == 3 { run.base_number.into() } else { 0 };
        pack(out, self.endian, old_header(self.major), [last.into(), run.block, base])
    }

    /// Reads an entry up to its name.
    pub(crate) fn read_entry(
        &self,
        source: &mut impl RecordSource,
        run: &RunHeader,
    ) -> Result<EntryRecord> {
        let [offset, code, name_last, delta] = if self.major == 4 {
            let it = StoredEntry::read(source, self.endian)?;
            [it.offset, it.code, it.name_last, it.delta as u16].map(u64::from)
        } else {
            unpack(source, self.endian, old_entry(self.major))?
        };
        // Some writers put the extended type into the entry.
        let basic_code = if code > 7 { code - 7 } else { code };
        let file_type = FileType::from_code(basic_code).ok_or_else(|| {
            BackhandError::damaged(
                Damage::Directory,
                format!("a directory entry has the unknown type {code}"),
            )
        })?;
        Ok(EntryRecord {
            reference: run.block << 16 | offset,
            number: run.base_number.wrapping_add_signed((delta as i16).into()),
            file_type,
            name_len: name_len(name_last)?,
        })
    }

    /// Writes an entry up to its name. Its number must be within an `i16` of the run's.
    pub(crate) fn write_entry(
        &self,
        out: &mut Vec<u8>,
        run: &RunHeader,
        entry: &EntryRecord,
    ) -> Result<()> {
        let offset = entry.reference as u16;
        let code = entry.file_type as u16;
        let delta = entry.number.wrapping_sub(run.base_number) as i16;
        let name_last = entry.name_len as u16 - 1;
        if self.major == 4 {
            return StoredEntry { offset, delta, code, name_last }.write(out, self.endian);
        }
        let values = [offset, code, name_last, if self.major == 3 { delta as u16 } else { 0 }];
        pack(out, self.endian, old_entry(self.major), values.map(u64::from))
    }

    pub(crate) fn read_index(&self, source: &mut impl RecordSource) -> Result<IndexRecord> {
        let [position, block, name_last] = if self.major == 4 {
            let it = StoredIndex::read(source, self.endian)?;
            [it.position, it.block, it.name_last].map(u64::from)
        } else {
            unpack(source, self.endian, old_index(self.major))?
        };
        let first_name = source.bytes(name_len(name_last)?)?;
        Ok(IndexRecord { position: position as u32, block, first_name })
    }

    pub(crate) fn write_index(&self, out: &mut Vec<u8>, index: &IndexRecord) -> Result<()> {
        let name_last = index.first_name.len() as u32 - 1;
        if self.major == 4 {
            let block = narrow(index.block, "size of the directory table")?;
            StoredIndex { position: index.position, block, name_last }.write(out, self.endian)?;
        } else {
            let values = [index.position.into(), index.block, name_last.into()];
            pack(out, self.endian, old_index(self.major), values)?;
        }
        out.extend_from_slice(&index.first_name);
        Ok(())
    }
}
