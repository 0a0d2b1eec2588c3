//! The records at the end of a zip archive, which say where its directory is.

use std::ops::Range;

use memchr::memmem;

use super::field::{ESCAPE, ZipField};
use crate::container::fields::little_endian;
use crate::error::Result;
use crate::source::Region;

const END_MAGIC: &[u8] = b"PK\x05\x06";
const END_LEN: u64 = 22;
const DISK: usize = 4;
const DIRECTORY_LEN: u64 = 12;
const DIRECTORY_OFFSET: u64 = 16;
const COMMENT_LEN: usize = 20;

/// With zip64, a wider end record and then its locator stand before the end record.
const LOCATOR_MAGIC: &[u8] = b"PK\x06\x07";
const LOCATOR_LEN: u64 = 20;
const WIDE_END_OFFSET: u64 = 8;
const WIDE_END_MAGIC: &[u8] = b"PK\x06\x06";
const WIDE_END_LEN: usize = 56;
const WIDE_DIRECTORY_LEN: u64 = 40;
const WIDE_DIRECTORY_OFFSET: u64 = 48;

/// The end record and the longest comment.
const WINDOW_LEN: u64 = END_LEN + u16::MAX as u64;
/// Archives that are stored in this one have end records too.
const MAX_FOREIGN_ENDS: usize = 256;

pub(super) struct ZipEnd {
    pub directory: Range<u64>,
    /// The offsets in these records, all of which lie behind the members.
    pub offsets: Vec<ZipField>,
    pub archive_len: u64,
    pub is_split: bool,
}

impl ZipEnd {
    /// Looks at the end of `region` or, if `is_thorough`, all through it: padding may follow an archive.
    pub fn find(region: &Region<'_>, is_thorough: bool) -> Result<Option<Self>> {
        let mut tries = 0..MAX_FOREIGN_ENDS;
        let mut end = region.len();
        loop {
            let start = end.saturating_sub(WINDOW_LEN);
            let window = region.slice(start..end).to_vec()?;
            for (at, _) in memmem::rfind_iter(&window, END_MAGIC).zip(&mut tries) {
                if let Some(found) = Self::at(region, start + at as u64)? {
                    return Ok(Some(found));
                }
            }
            if start == 0 || !is_thorough || tries.is_empty() {
                return Ok(None);
            }
            end = start + END_MAGIC.len() as u64 - 1;
        }
    }

    /// The end record at `position`, if its directory ends right before it.
    fn at(region: &Region<'_>, position: u64) -> Result<Option<Self>> {
        let Some(record) = region.array::<{ END_LEN as usize }>(position)? else { return Ok(None) };
        let mut offset = ZipField::within(&record, position, DIRECTORY_OFFSET, 4);
        let mut len = ZipField::within(&record, position, DIRECTORY_LEN, 4);
        let mut offsets = vec![offset];
        let mut directory_end = position;
        if let Some(locator_at) = position.checked_sub(LOCATOR_LEN)
            && let Some(locator) = region.array::<{ LOCATOR_LEN as usize }>(locator_at)?
            && locator.starts_with(LOCATOR_MAGIC)
        {
            let wide_at = ZipField::within(&locator, locator_at, WIDE_END_OFFSET, 8);
            let wide = region.slice(..locator_at).array::<WIDE_END_LEN>(wide_at.value)?;
            let Some(wide) = wide.filter(|it| it.starts_with(WIDE_END_MAGIC)) else {
                return Ok(None);
            };
            directory_end = wide_at.value;
            offset = ZipField::within(&wide, directory_end, WIDE_DIRECTORY_OFFSET, 8);
            len = ZipField::within(&wide, directory_end, WIDE_DIRECTORY_LEN, 8);
            offsets.retain(|narrow| narrow.value != ESCAPE);
            offsets.extend([offset, wide_at]);
        }
        let is_consistent = offset.value.checked_add(len.value) == Some(directory_end);
        Ok(is_consistent.then(|| Self {
            directory: offset.value..directory_end,
            archive_len: position + END_LEN + little_endian(&record[COMMENT_LEN..]),
            is_split: !matches!(record[DISK..DISK + 2], [0, 0] | [0xff, 0xff]),
            offsets,
        }))
    }
}
