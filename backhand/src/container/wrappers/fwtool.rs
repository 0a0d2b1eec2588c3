//! The chunks that OpenWrt's `fwtool` appends to an upgrade file: metadata that names the devices, and
//! a signature. Each is a layer of its own.
//!
//! A chunk ends with a big-endian record of 16 bytes, whose CRC covers the whole file before it.

use memchr::memmem;

use super::trailer::{erased_tail_start, lies_within_a_header};
use crate::container::checksum::crc32;
use crate::container::fields::{big_endian, damaged};
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

const MAGIC: &[u8] = b"FWx0";
const RECORD_LEN: u64 = 16;
const CRC: u64 = 4;
const TYPE: usize = 8;
/// Of the chunk, with its record.
const SIZE: usize = 12;

const SIGNATURE: u8 = 0;
const METADATA: u8 = 1;
/// `fwtool` takes no more JSON than this.
const MAX_METADATA_LEN: u64 = 32 << 10;

/// A dynamic UBI volume does not record its length, so erased flash follows the chunk to the end of
/// an erase block. None is larger than this.
const MAX_ERASE_BLOCK: u64 = 4 << 20;
const UBI_BLOCK_MAGIC: &[u8] = b"UBI#\x01";

const NAME: &str = "fwtool trailer";

pub(super) struct Fwtool;

impl Wrapper for Fwtool {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some((end, record)) = last_record(offer.region())? else { return Ok(None) };
        let bytes = offer.region().slice(..end);
        if lies_within_a_header(offer, end)
            || end < offer.region().len() && lies_within_a_volume(&bytes)?
        {
            return Ok(None);
        }
        let size = big_endian(&record[SIZE..]);
        if !(RECORD_LEN..=end).contains(&size) {
            return Err(damaged(NAME, format!("the chunk size {size} does not fit the file")));
        }
        let payload = Payload::at(0..end - size);
        match record[TYPE] {
            METADATA => {
                let chunk = bytes.slice(end - size..end - RECORD_LEN);
                let json = chunk.slice(..MAX_METADATA_LEN).to_vec()?;
                Ok(Some(with_facts(Layer::new("fwtool", NAME, end).with_payload(payload), &json)))
            }
            SIGNATURE => Ok(Some(
                Layer::new("fwtool-sig", "fwtool signature", end)
                    .signature()
                    .with_payload(payload.with_layer_len(|len| len))
                    .with_caveat(
                        "the fwtool signature cannot be renewed and is dropped: sysupgrade takes \
                         the file, unless the device is set to require a signature",
                    ),
            )),
            other => Err(damaged(NAME, format!("the chunk type {other} is unknown"))),
        }
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        Ok(vec![crc(layer)?])
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        // A device that checks signatures refuses a wrong one, but by default takes a file with none.
        if is_signature(change.layer())? && !change.is_unchanged()? {
            return Ok(change.payload().clone());
        }
        let layer = change.spliced();
        Ok(crc(&layer)?.renew_in(&layer))
    }
}

/// The record with which `region` ends but for erased flash, and where it ends.
fn last_record(region: &Region<'_>) -> Result<Option<(u64, [u8; RECORD_LEN as usize])>> {
    let written = erased_tail_start(region, MAX_ERASE_BLOCK)?;
    // The last byte of the size may itself be `ff`.
    for end in written.max(RECORD_LEN)..=region.len().min(written.saturating_add(1)) {
        if let Some(record) = region.array(end - RECORD_LEN)?.filter(|it| it.starts_with(MAGIC)) {
            return Ok(Some((end, record)));
        }
    }
    Ok(None)
}

/// Whether `bytes` are a UBI image, and the chunk at their end is that of its last volume.
fn lies_within_a_volume(bytes: &Region<'_>) -> Result<bool> {
    let last_block = bytes.slice(bytes.len().saturating_sub(MAX_ERASE_BLOCK)..).to_vec()?;
    Ok(memmem::find(&last_block, UBI_BLOCK_MAGIC).is_some() && !crc(bytes)?.is_valid())
}

fn is_signature(layer: &Region<'_>) -> Result<bool> {
    Ok(layer.array(layer.len().saturating_sub(RECORD_LEN) + TYPE as u64)? == Some([SIGNATURE]))
}

/// zlib's CRC-32 without its final inversion.
fn crc(layer: &Region<'_>) -> Result<Checksum> {
    let name = if is_signature(layer)? { "fwtool signature CRC-32" } else { "fwtool CRC-32" };
    let record = layer.len().saturating_sub(RECORD_LEN);
    let computed = !crc32(&layer.slice(..record))?;
    Checksum::read(name, layer, record + CRC, computed.to_be_bytes())
}

/// Adds what the metadata says of the build. Its keys are unique and its strings plain, so it is not
/// parsed as a whole.
fn with_facts<'a>(mut layer: Layer<'a>, json: &[u8]) -> Layer<'a> {
    let json = String::from_utf8_lossy(json);
    let value = |key: &str, open: char, close: char| {
        json.split(&format!("\"{key}\"")).skip(1).find_map(|rest| {
            let value = rest.trim_start().strip_prefix(':')?.trim_start().strip_prefix(open)?;
            Some(value.split_once(close)?.0)
        })
    };
    for key in ["dist", "version", "revision", "target", "board"] {
        if let Some(text) = value(key, '"', '"') {
            layer = layer.with_fact(key, escape(text.as_bytes()));
        }
    }
    // Where settings cannot be kept, the old key holds a message for old releases instead.
    let lists = ["new_supported_devices", "supported_devices"];
    if let Some(list) = lists.into_iter().find_map(|key| value(key, '[', ']')) {
        let devices: Vec<_> = list.split('"').skip(1).step_by(2).collect();
        layer = layer.with_fact("supported_devices", escape(devices.join(" ").as_bytes()));
    }
    layer
}
