//! Ubiquiti's format: a header, parts that each name their flash partition, and an end record with a
//! CRC-32 of the file or an RSA signature. All is big endian.

use std::ops::Range;

use crate::container::checksum::crc32;
use crate::container::fields::{big_endian, damaged, length_field};
use crate::container::padding::ERASED;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

const NAME: &str = "Ubiquiti image";
const MAGICS: [&[u8]; 3] = [b"UBNT", b"OPEN", b"GEOS"];
const VERSION: Range<usize> = 4..260;
const HEADER_CRC: u64 = 260;
const FIRST_PART: u64 = 268;

const PART_MAGICS: [&[u8]; 2] = [b"PART", b"EXEC"];
const PART_NAME: Range<usize> = 4..20;
const ADDRESS: usize = 40;
const DATA_SIZE: usize = 48;
const PARTITION_SIZE: usize = 52;
const PART_HEADER_LEN: u64 = 56;
/// The CRC-32 of the part's header and data, and four zeros.
const PART_TRAILER_LEN: u64 = 8;
const MAX_PARTS: usize = 64;

const END_MAGIC_LEN: u64 = 4;
const CRC_END: &[u8] = b"END.";
const CRC_END_LEN: u64 = 12;
const SIGNED_END: &[u8] = b"ENDS";
const SIGNED_END_LEN: u64 = 264;

/// A kernel here is a uImage, which has its size at this place of its 64-byte header.
const KERNEL_SIZE: u64 = 12;
const KERNEL_HEADER_LEN: u64 = 64;

pub(super) struct Ubiquiti;

struct UbiquitiPart {
    name: String,
    /// Where its header stands.
    start: u64,
    data: Range<u64>,
    address: u64,
    partition_len: u64,
}

struct UbiquitiTable {
    parts: Vec<UbiquitiPart>,
    end_record: Range<u64>,
    is_signed: bool,
}

impl Wrapper for Ubiquiti {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let head = offer.head();
        if !MAGICS.iter().any(|magic| head.starts_with(magic))
            || !head.get(FIRST_PART as usize..).is_some_and(is_part)
        {
            return Ok(None);
        }
        let region = offer.region();
        let UbiquitiTable { parts, end_record, is_signed } = UbiquitiTable::read(region)?;
        let len = end_record.end;
        let mut layer = Layer::new("ubnt", NAME, len);
        if len > region.len() {
            return Ok(Some(layer));
        }
        layer = layer.with_fact("version", escape(until_nul(&head[VERSION])));
        // There is a payload for each part, in their order.
        for (index, part) in parts.iter().enumerate() {
            let payload = match parts.get(index + 1) {
                Some(next) if part.runs_into(next) && part.begins_a_filesystem(offer)? => {
                    let joined = Region::join([part, next].map(|it| region.slice(it.data.clone())));
                    let overhead = len - joined.len();
                    Payload::decoded(joined)
                        .named(&next.name)
                        .room(part.partition_len + next.partition_len)
                        .with_layer_len(move |len| overhead + len)
                }
                _ => Payload::at(part.data.clone()).named(&part.name).room(part.partition_len),
            };
            // OpenWrt cuts its image at the first partition's end, wherever the kernel ends.
            let continues = parts[..index].last().is_some_and(|previous| previous.runs_into(part));
            let kernel_len = if continues { part.data.end - part.data.start } else { 0 };
            let payload = payload.at_address(part.address).behind_kernel(kernel_len);
            layer = layer.with_payload(if part.name == "kernel" {
                payload.unlikely()
            } else {
                payload
            });
        }
        // OpenWrt has no key, and writes zeros.
        if is_signed && region.slice(..len).run_end(0, end_record.start + END_MAGIC_LEN)? < len {
            layer = layer.with_caveat(
                "the Ubiquiti image has an RSA signature that cannot be renewed and is kept as it is: \
                 stock firmware that checks it refuses the file",
            );
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let table = UbiquitiTable::read(layer)?;
        let mut sums = table.inner_crcs(layer)?;
        sums.extend(table.file_crc(layer)?);
        Ok(sums)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut layer = change.layer().clone();
        let payload = change.payload();
        let table = UbiquitiTable::read(&layer)?;
        match table.parts.get(change.payload_index()..).unwrap_or_default() {
            [first, second, ..] if change.old_range.is_none() => {
                layer = second.with_data(&layer, payload.slice(first.partition_len..))?;
                layer = first.with_data(&layer, payload.slice(..first.partition_len))?;
            }
            [part, ..] => layer = part.with_data(&layer, payload.clone())?,
            [] => return Err(damaged(NAME, "the list of parts has changed")),
        }
        let table = UbiquitiTable::read(&layer)?;
        layer = table.inner_crcs(&layer)?.iter().fold(layer, |layer, crc| crc.renew_in(&layer));
        Ok(table.file_crc(&layer)?.map(|crc| crc.renew_in(&layer)).unwrap_or(layer))
    }
}

impl UbiquitiTable {
    /// If `layer` is cut short, the end record lies beyond it.
    fn read(layer: &Region<'_>) -> Result<Self> {
        let mut parts = Vec::new();
        let mut start = FIRST_PART;
        loop {
            let header = layer.slice(start..start + PART_HEADER_LEN).to_vec()?;
            let end =
                |parts, len, is_signed| Self { parts, end_record: start..start + len, is_signed };
            if header.starts_with(SIGNED_END) {
                return Ok(end(parts, SIGNED_END_LEN, true));
            } else if header.starts_with(CRC_END) || header.len() < CRC_END_LEN as usize {
                return Ok(end(parts, CRC_END_LEN, false));
            } else if !is_part(&header) {
                return Err(damaged(
                    NAME,
                    "the data size of a part leads to no other, nor to the end",
                ));
            } else if header.len() < PART_HEADER_LEN as usize {
                return Ok(end(parts, PART_HEADER_LEN + PART_TRAILER_LEN + CRC_END_LEN, false));
            } else if parts.len() == MAX_PARTS {
                return Err(damaged(NAME, format!("there are more than {MAX_PARTS} parts")));
            }
            let field = |at: usize| big_endian(&header[at..][..4]);
            let data = start + PART_HEADER_LEN..start + PART_HEADER_LEN + field(DATA_SIZE);
            let next = data.end + PART_TRAILER_LEN;
            parts.push(UbiquitiPart {
                name: String::from_utf8_lossy(until_nul(&header[PART_NAME])).into_owned(),
                address: field(ADDRESS),
                partition_len: field(PARTITION_SIZE),
                start,
                data,
            });
            start = next;
        }
    }

    /// Of the header, and of each part.
    fn inner_crcs(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let crc = |name, covered: Range<u64>| {
            Checksum::read(name, layer, covered.end, crc32(&layer.slice(covered))?.to_be_bytes())
        };
        let mut sums = vec![crc("Ubiquiti header CRC-32", 0..HEADER_CRC)?];
        for part in &self.parts {
            sums.push(crc("Ubiquiti CRC-32", part.start..part.data.end)?.of(&part.name));
        }
        Ok(sums)
    }

    fn file_crc(&self, layer: &Region<'_>) -> Result<Option<Checksum>> {
        if self.is_signed {
            return Ok(None);
        }
        let record = self.end_record.start;
        let computed = crc32(&layer.slice(..record))?.to_be_bytes();
        Checksum::read("Ubiquiti file CRC-32", layer, record + END_MAGIC_LEN, computed).map(Some)
    }
}

impl UbiquitiPart {
    /// Whether it fills its partition, and `next` follows that in flash.
    fn runs_into(&self, next: &Self) -> bool {
        self.data.end - self.data.start == self.partition_len
            && self.address + self.partition_len == next.address
    }

    /// Whether it holds a kernel so short that the filesystem begins here and goes on in the next part.
    fn begins_a_filesystem(&self, offer: &Offer<'_, '_>) -> Result<bool> {
        let data = offer.region().slice(self.data.clone());
        let Some(size) = data.array::<4>(KERNEL_SIZE)? else { return Ok(false) };
        let kernel_end = KERNEL_HEADER_LEN + big_endian(&size);
        let start = data.run_end(ERASED, data.run_end(0, kernel_end)?)?;
        Ok(start < data.len() && offer.filesystem_len(self.data.start + start)?.is_some())
    }

    fn with_data<'a>(&self, layer: &Region<'a>, data: Region<'a>) -> Result<Region<'a>> {
        let size = length_field(data.len())?.to_be_bytes();
        Ok(layer.replaced(self.data.clone(), data).patched(self.start + DATA_SIZE as u64, &size))
    }
}

fn is_part(header: &[u8]) -> bool {
    PART_MAGICS.iter().any(|magic| header.starts_with(magic))
}

fn until_nul(field: &[u8]) -> &[u8] {
    field.split(|byte| *byte == 0).next().unwrap_or_default()
}
