//! The members of a zip archive. Each has an entry in the directory, and a local header that repeats
//! its checksum and lengths, unless a descriptor behind the data does.

use std::ops::Range;

use super::field::{ESCAPE, ZipField};
use crate::container::fields::{damaged, little_endian};
use crate::container::wrappers::archive::members::IndexBudget;
use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

pub(super) const NAME: &str = "zip archive";
pub(super) const LOCAL_MAGIC: &[u8] = b"PK\x03\x04";
const LOCAL_LEN: usize = 30;
const LOCAL_CRC: u64 = 14;
const LOCAL_NAME_LEN: usize = 26;

const ENTRY_MAGIC: &[u8] = b"PK\x01\x02";
const ENTRY_LEN: usize = 46;
const FLAGS: usize = 8;
const METHOD: usize = 10;
const ENTRY_CRC: u64 = 16;
/// The lengths of the extra fields and of the comment follow.
const ENTRY_NAME_LEN: usize = 28;
const LOCAL_OFFSET: u64 = 42;

const IS_ENCRYPTED: u64 = 1;
const HAS_DESCRIPTOR: u64 = 8;
const DESCRIPTOR_MAGIC: &[u8] = b"PK\x07\x08";
const MAX_DESCRIPTOR_LEN: u64 = 24;
const ZIP64_EXTRA: u64 = 1;

/// One copy of what describes a member's content.
#[derive(Clone, Copy)]
pub(super) struct ContentFields {
    pub crc: ZipField,
    pub stored_len: ZipField,
    pub len: ZipField,
}

pub(super) struct ZipMember {
    pub path: Vec<u8>,
    pub method: u64,
    pub is_encrypted: bool,
    pub data: Range<u64>,
    pub local_offset: ZipField,
    pub central: ContentFields,
    /// A writer that could not seek back has left zeros in some of these, and added a descriptor.
    pub local: ContentFields,
    pub descriptor: Option<ContentFields>,
}

impl ContentFields {
    /// The checksum at `offset` in `record`, and the two lengths of `width` bytes behind it.
    fn within(record: &[u8], position: u64, offset: u64, width: u8) -> Self {
        Self {
            crc: ZipField::within(record, position, offset, 4),
            stored_len: ZipField::within(record, position, offset + 4, width),
            len: ZipField::within(record, position, offset + 4 + u64::from(width), width),
        }
    }

    fn lengths(self) -> [u64; 2] {
        [self.stored_len.value, self.len.value]
    }

    fn end(self) -> u64 {
        self.len.position + u64::from(self.len.width)
    }
}

/// The members in the order of their data. No two overlap.
pub(super) fn members(region: &Region<'_>, directory: Range<u64>) -> Result<Vec<ZipMember>> {
    let mut budget = IndexBudget::default();
    let mut members = Vec::new();
    let mut position = directory.start;
    while position < directory.end {
        let (member, next) = ZipMember::read(&region.slice(..directory.end), position)?;
        budget.add(NAME, &member.path)?;
        members.push(member);
        position = next;
    }
    members.sort_by_key(|it| it.local_offset.value);
    let next_starts =
        members.iter().skip(1).map(|it| it.local_offset.value).chain([directory.start]);
    for (member, next_start) in members.iter().zip(next_starts) {
        if member.descriptor.map_or(member.data.end, ContentFields::end) > next_start {
            let fault =
                format!("the stored size of {} reaches into what follows", escape(&member.path));
            return Err(damaged(NAME, fault));
        }
    }
    Ok(members)
}

impl ZipMember {
    /// The member whose entry is at `position`, and where that entry ends.
    fn read(region: &Region<'_>, position: u64) -> Result<(Self, u64)> {
        let bad_entry =
            || damaged(NAME, format!("the directory entry at byte {position} is not valid"));
        let entry = region.array::<ENTRY_LEN>(position)?.filter(|it| it.starts_with(ENTRY_MAGIC));
        let entry = entry.ok_or_else(bad_entry)?;
        let name_start = position + ENTRY_LEN as u64;
        let extra_start = name_start + short(&entry, ENTRY_NAME_LEN);
        let extra = extra_start..extra_start + short(&entry, ENTRY_NAME_LEN + 2);
        let next = extra.end + short(&entry, ENTRY_NAME_LEN + 4);
        let mut central = ContentFields::within(&entry, position, ENTRY_CRC, 4);
        let mut local_offset = ZipField::within(&entry, position, LOCAL_OFFSET, 4);
        let fields = [&mut central.len, &mut central.stored_len, &mut local_offset];
        if next > region.len() || !widen(region, extra, fields)? {
            return Err(bad_entry());
        }

        let path = region.slice(name_start..extra_start).to_vec()?;
        let bad = |what| damaged(NAME, format!("the {what} of {} is not valid", escape(&path)));
        let header = region.array::<LOCAL_LEN>(local_offset.value)?;
        let header =
            header.filter(|it| it.starts_with(LOCAL_MAGIC)).ok_or_else(|| bad("offset"))?;
        let extra_start = local_offset.value + LOCAL_LEN as u64 + short(&header, LOCAL_NAME_LEN);
        let start = extra_start + short(&header, LOCAL_NAME_LEN + 2);
        let data = start..start.saturating_add(central.stored_len.value);
        if data.end > region.len() {
            return Err(bad("stored size"));
        }
        let mut local = ContentFields::within(&header, local_offset.value, LOCAL_CRC, 4);
        let flags = short(&entry, FLAGS);
        let is_whole = widen(region, extra_start..start, [&mut local.len, &mut local.stored_len])?;
        let descriptor = if flags & HAS_DESCRIPTOR != 0 {
            Some(descriptor(region, data.end, central)?.ok_or_else(|| bad("data descriptor"))?)
        } else if is_whole && local.lengths() == central.lengths() {
            None
        } else {
            return Err(bad("size in the local header"));
        };
        let method = short(&entry, METHOD);
        let is_encrypted = flags & IS_ENCRYPTED != 0;
        Ok((
            Self { path, method, is_encrypted, data, local_offset, central, local, descriptor },
            next,
        ))
    }
}

fn short(record: &[u8], offset: usize) -> u64 {
    little_endian(&record[offset..][..2])
}

/// Turns each of `fields` that is escaped into the next number of the zip64 field among the `extra`
/// fields, each of which has an id and a length. Returns false if one is missing.
fn widen<const N: usize>(
    region: &Region<'_>,
    extra: Range<u64>,
    fields: [&mut ZipField; N],
) -> Result<bool> {
    let mut escaped = fields.into_iter().filter(|it| it.value == ESCAPE).peekable();
    if escaped.peek().is_none() {
        return Ok(true);
    }
    let bytes = region.slice(extra.clone()).to_vec()?;
    let mut at = 0;
    while let Some(header) = bytes.get(at..at + 4) {
        let end = at + 4 + short(header, 2) as usize;
        if short(header, 0) == ZIP64_EXTRA && end <= bytes.len() {
            for (offset, field) in (at + 4..end.saturating_sub(7)).step_by(8).zip(&mut escaped) {
                *field = ZipField::within(&bytes, extra.start, offset as u64, 8);
            }
            break;
        }
        at = end;
    }
    Ok(escaped.peek().is_none())
}

/// Its magic is optional, and nothing says how wide its lengths are: they must agree with `central`.
fn descriptor(
    region: &Region<'_>,
    position: u64,
    central: ContentFields,
) -> Result<Option<ContentFields>> {
    let bytes = region.slice(position..position + MAX_DESCRIPTOR_LEN).to_vec()?;
    let offsets = bytes.starts_with(DESCRIPTOR_MAGIC).then_some(4).into_iter().chain([0]);
    let mut forms = offsets
        .flat_map(|at| [8, 4].map(|width| ContentFields::within(&bytes, position, at, width)));
    Ok(forms.find(|it| it.lengths() == central.lengths()))
}
