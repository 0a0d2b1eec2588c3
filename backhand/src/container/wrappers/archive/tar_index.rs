//! Walking the headers of a tar archive.

use std::ops::Range;

use super::members::{IndexBudget, MAX_WRONG_CHECKSUMS};
use crate::container::fields::damaged;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;
use crate::ustar::field::{self, until_nul};
use crate::ustar::pax::PaxFields;
use crate::ustar::{BLOCK_LEN, TarHeader, type_flag};

pub(super) const NAME: &str = "tar archive";
pub(super) const BLOCK: u64 = BLOCK_LEN as u64;
/// Two blocks of zeros end an archive.
pub(super) const END_MARK_LEN: u64 = 2 * BLOCK;
const USUAL_RECORD_LEN: u64 = 20 * BLOCK;
const MAX_RECORD_BLOCKS: u64 = 2048;
const MAX_EXTENSION_LEN: u64 = 1 << 20;

/// A regular file that is stored in one piece.
pub(super) struct TarFile {
    pub path: Vec<u8>,
    pub header: u64,
    pub data: Range<u64>,
    /// The pax records that state its size, if some do. Their own header is the block before.
    pub size_records: Option<Range<u64>>,
}

#[derive(Default)]
pub(super) struct TarIndex {
    pub files: Vec<TarFile>,
    /// Where the headers lie whose checksum is wrong.
    pub wrong_headers: Vec<u64>,
    /// Where the end mark begins. It lies beyond the region if the archive is cut short.
    pub members_end: u64,
    /// Zeros pad the archive to a multiple of this.
    pub record_len: u64,
}

impl TarIndex {
    pub fn read(region: &Region<'_>) -> Result<Self> {
        let mut index = Self { record_len: BLOCK, ..Self::default() };
        let mut budget = IndexBudget::default();
        let mut fields = PaxFields::default();
        let mut size_records = None;
        while let Some(header) = region.array(index.members_end)?.map(TarHeader) {
            let position = index.members_end;
            if header.is_zero() {
                index.record_len = record_len(region, position)?;
                break;
            }
            if !header.checksum_matches() {
                let is_header = header.text(field::MAGIC).starts_with(b"ustar");
                if !is_header || index.wrong_headers.len() == MAX_WRONG_CHECKSUMS {
                    let fault = format!("the header checksum at byte {position} is wrong");
                    return Err(damaged(NAME, fault));
                }
                index.wrong_headers.push(position);
            }
            let flag = header.type_flag();
            let path = fields.path.clone().unwrap_or_else(|| header.path());
            budget.add(NAME, &path)?;
            let bad = |what| damaged(NAME, format!("the {what} of {} is not valid", escape(&path)));
            let is_extension = b"xXgLK".contains(&flag);
            let size = match fields.size.filter(|_| !is_extension) {
                _ if matches!(flag, type_flag::HARD_LINK | type_flag::DIRECTORY) => 0,
                Some(size) => size,
                None => header.number(field::SIZE).map_err(|_| bad("size"))?,
            };
            if size >> 60 != 0 || is_extension && size > MAX_EXTENSION_LEN {
                return Err(bad("size"));
            }
            let start = data_start(region, &header, position)?;
            let data = start..start + size;
            index.members_end = data.end.next_multiple_of(BLOCK);
            if data.end > region.len() {
                break;
            }
            let extension = || region.slice(data.clone()).to_vec();
            match flag {
                type_flag::GNU_LONG_NAME => fields.path = Some(until_nul(&extension()?).to_vec()),
                type_flag::GNU_LONG_LINK => {}
                type_flag::EXTENDED | type_flag::SOLARIS_EXTENDED => {
                    // As in GNU tar, later records take the place of earlier ones.
                    let path = std::mem::take(&mut fields).path;
                    fields.path = path;
                    fields.read(&extension()?).map_err(|_| bad("pax record"))?;
                    size_records = fields.size.map(|_| data);
                }
                type_flag::GLOBAL => {
                    let mut global = PaxFields::default();
                    global.read(&extension()?).map_err(|_| bad("pax record"))?;
                    if global.size.is_some() {
                        let fault = format!("the {NAME} has one pax size for all its members");
                        return Err(BackhandError::Unsupported(fault));
                    }
                }
                _ => {
                    let is_sparse = std::mem::take(&mut fields).real_size.is_some();
                    let size_records = size_records.take();
                    let kinds = [type_flag::FILE, type_flag::OLD_FILE, type_flag::CONTIGUOUS_FILE];
                    if kinds.contains(&flag) && !is_sparse {
                        index.files.push(TarFile { path, header: position, data, size_records });
                    }
                }
            }
        }
        Ok(index)
    }

    pub fn archive_len(&self) -> u64 {
        (self.members_end + END_MARK_LEN).next_multiple_of(self.record_len)
    }
}

/// The map of an old GNU sparse file may go on in further blocks, which its size does not count.
fn data_start(region: &Region<'_>, header: &TarHeader, position: u64) -> Result<u64> {
    let mut start = position + BLOCK;
    let mut has_more = header.type_flag() == type_flag::GNU_SPARSE_FILE && header.first_extents().1;
    while has_more {
        has_more = region.array(start)?.is_some_and(|block| TarHeader(block).further_extents().1);
        start += BLOCK;
    }
    Ok(start)
}

/// The blocking that explains the zeros from `members_end` on. Any beyond that are not the archive's.
fn record_len(region: &Region<'_>, members_end: u64) -> Result<u64> {
    let zeros_end = region.run_end(0, members_end)?;
    let least = members_end + END_MARK_LEN;
    if zeros_end < least.min(region.len()) {
        return Err(damaged(NAME, format!("the header at byte {members_end} is blank")));
    }
    let powers = (0..=MAX_RECORD_BLOCKS.ilog2()).map(|log| 1 << log);
    let others = powers.chain(3..MAX_RECORD_BLOCKS).map(|blocks| blocks * BLOCK);
    let mut units = std::iter::once(USUAL_RECORD_LEN).chain(others);
    let exact = units.find(|unit| least.next_multiple_of(*unit) == zeros_end);
    let fits_usual = least.next_multiple_of(USUAL_RECORD_LEN) <= zeros_end;
    let otherwise = if fits_usual { USUAL_RECORD_LEN } else { BLOCK };
    Ok(exact.filter(|_| zeros_end == region.len()).unwrap_or(otherwise))
}
