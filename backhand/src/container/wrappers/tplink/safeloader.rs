//! TP-Link's safeloader format: a big-endian length, a salted MD5, 4 KiB for the vendor, a table of
//! parts in text, and the parts. One of them is a second table, which maps the flash.

use super::safeloader_table::{SafeloaderRow, rewritten, rows};
use crate::container::checksum::md5;
use crate::container::fields::{big_endian, damaged, length_field};
use crate::container::padding::ERASED;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

const NAME: &str = "TP-Link safeloader image";
const MD5: u64 = 4;
const SALT: u128 = 0x7a2b15ed_9b98596d_e504ab44_ac2a9f4e;
const VENDOR_AREA: u64 = 0x14;
const TABLE: u64 = 0x1014;
const TABLE_LEN: u64 = 0x800;
const PART_KEYWORD: &str = "fwup-ptn";

/// A later layout, with a longer header and a digest whose rule is unknown.
const NEW_LAYOUT_MAGIC: [u8; 4] = *b"?NEW";
const NEW_LAYOUT_TABLE: u64 = 0x1050;

const FLASH_MAP: &str = "partition-table";
const FLASH_MAP_KEYWORD: &str = "partition";
/// Its text follows these bytes.
const FLASH_MAP_HEADER_LEN: u64 = 4;
const MAX_FLASH_MAP_LEN: u64 = 64 << 10;
const KERNEL: &str = "os-image";

/// Signed files begin their vendor area with this.
const SIGNED_TYPE: &[u8] = b"fw-type:";
/// More binary bytes than this among the vendor's text are a signature.
const MAX_VENDOR_BINARY_LEN: usize = 32;

pub(in crate::container) struct Safeloader;

impl Wrapper for Safeloader {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(stated_len) = offer.head().get(..4).map(big_endian) else { return Ok(None) };
        let table = table_start(offer.head());
        if offer.region().array::<8>(table)?.is_none_or(|it| it != PART_KEYWORD.as_bytes()) {
            return Ok(None);
        }
        let len = if table == TABLE { stated_len } else { offer.region().len() };
        let mut layer = Layer::new("safeloader", NAME, len);
        if len > offer.region().len() {
            return Ok(Some(layer));
        }
        if len < table + TABLE_LEN {
            return Err(damaged(NAME, "the file length ends before the table of parts"));
        }
        let body = offer.region().slice(table..len);
        let parts = parts(&body)?;
        let partitions = flash_map(&body, &parts)?;
        for part in &parts {
            let range = table + part.range().start..table + part.range().end;
            let payload = Payload::at(range).named(&part.name);
            let payload = match partitions.iter().find(|it| it.name == part.name) {
                Some(partition) => {
                    payload.at_address(partition.base.value).room(partition.size.value)
                }
                None => payload.at_address(0).fixed(),
            };
            let is_kernel = part.name.starts_with(KERNEL);
            layer = layer.with_payload(if is_kernel { payload.unlikely() } else { payload });
        }
        if table != TABLE {
            layer = layer.read_only(
                "the TP-Link safeloader image has the ?NEW layout, whose digest cannot be renewed",
            );
        } else if is_signed(&offer.region().slice(VENDOR_AREA..TABLE).to_vec()?) {
            layer = layer.with_caveat(
                "the TP-Link safeloader image has an RSA signature that cannot be renewed and is kept \
                 as it is: the stock firmware's upgrade page refuses the file",
            );
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let has_known_digest = table_start(&layer.slice(..TABLE).to_vec()?) == TABLE;
        has_known_digest.then(|| salted_md5(layer)).into_iter().collect()
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let body = change.layer().slice(TABLE..);
        let parts = parts(&body)?;
        let Some(old) = parts.get(change.payload_index()).map(SafeloaderRow::range) else {
            return Err(damaged(NAME, "the table of parts has changed"));
        };
        let new_len = change.payload().len();
        let mut fields = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            if index == change.payload_index() {
                fields.push((&part.size, new_len));
            } else if part.base.value >= old.end {
                fields.push((&part.base, part.base.value - old.end + old.start + new_len));
            }
        }
        let table = rewritten(&body.slice(..TABLE_LEN).to_vec()?, &fields).ok_or_else(|| {
            BackhandError::Unsupported(format!(
                "the {NAME} has no room for a longer table of parts"
            ))
        })?;
        let layer = change.spliced().patched(TABLE, &table);
        let layer = layer.patched(0, &length_field(layer.len())?.to_be_bytes());
        Ok(salted_md5(&layer)?.renew_in(&layer))
    }
}

fn table_start(head: &[u8]) -> u64 {
    let vendor_area = head.get(VENDOR_AREA as usize..).unwrap_or_default();
    if vendor_area.starts_with(&NEW_LAYOUT_MAGIC) { NEW_LAYOUT_TABLE } else { TABLE }
}

/// `body` begins with the table, from which the bases count.
fn parts(body: &Region<'_>) -> Result<Vec<SafeloaderRow>> {
    let parts = rows(&body.slice(..TABLE_LEN).to_vec()?, PART_KEYWORD)
        .ok_or_else(|| damaged(NAME, "a line of the table of parts is malformed"))?;
    let mut in_order: Vec<_> = parts.iter().filter(|part| part.size.value > 0).collect();
    in_order.sort_by_key(|part| part.base.value);
    let mut reached = TABLE_LEN;
    for part in in_order {
        if part.base.value < reached || part.range().end > body.len() {
            let name = escape(part.name.as_bytes());
            let fault =
                format!("the base and size of {name} overlap another part or the file's end");
            return Err(damaged(NAME, fault));
        }
        reached = part.range().end;
    }
    Ok(parts)
}

fn flash_map(body: &Region<'_>, parts: &[SafeloaderRow]) -> Result<Vec<SafeloaderRow>> {
    let Some(part) = parts.iter().find(|it| it.name == FLASH_MAP) else { return Ok(Vec::new()) };
    let table = body.slice(part.range()).slice(FLASH_MAP_HEADER_LEN..MAX_FLASH_MAP_LEN).to_vec()?;
    rows(&table, FLASH_MAP_KEYWORD)
        .ok_or_else(|| damaged(NAME, "a line of the partition table is malformed"))
}

fn is_signed(vendor_area: &[u8]) -> bool {
    let binary = vendor_area.iter().filter(|byte| !byte.is_ascii() && **byte != ERASED);
    vendor_area.starts_with(SIGNED_TYPE) || binary.count() > MAX_VENDOR_BINARY_LEN
}

fn salted_md5(layer: &Region<'_>) -> Result<Checksum> {
    let salted = Region::join([Region::from_bytes(SALT.to_be_bytes()), layer.slice(VENDOR_AREA..)]);
    Checksum::read("TP-Link safeloader MD5", layer, MD5, md5(&salted)?)
}
