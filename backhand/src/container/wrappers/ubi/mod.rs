//! UBI, the volume manager for raw flash: an image from `ubinize`, or the dump of a partition.
//!
//! It is a row of erase blocks. Each says which logical erase block (LEB) of which volume it holds, so
//! a volume lies scattered, between headers. A static volume has a length and CRCs; a dynamic one has
//! neither. An image gains and loses blocks. A dump keeps its size, and has free blocks.

mod checks;
mod flash;
mod geometry;
mod headers;
mod parts;
mod rewrite;
mod table;
mod volume;

use std::sync::Arc;

use self::flash::Flash;
use self::headers::{EraseHeader, HEADER_LEN, MAGIC, NAME, VidHeader, is_sealed};
use self::rewrite::Rewrite;
use self::table::VolumeRecord;
use self::volume::{Volume, trailer_end, written_len};
use crate::container::fields::damaged;
use crate::container::overlay::{MARKER, MARKER_LEN, USUAL_ERASE_BLOCK};
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

pub(super) struct Ubi;

impl Wrapper for Ubi {
    /// It often follows a kernel, or blocks that are erased or bad.
    fn magic(&self) -> Option<&[u8]> {
        Some(MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(first) = EraseHeader::parse(offer.head()) else { return Ok(None) };
        let region = offer.region();
        let vid = region.array(first.vid_offset())?.and_then(VidHeader::parse);
        if !is_sealed(&first.0) && !vid.is_some_and(|it| is_sealed(&it.0)) {
            return Ok(None);
        }
        let mut flash = read_flash(region, first)?;
        // Among other partitions, erased blocks may be the next one's.
        if offer.is_expected() {
            flash.claim_erased_end()?;
        }
        // Broadcom's marker follows the last block. As padding it would move to a usual boundary.
        let holds_marker =
            flash.block_len % USUAL_ERASE_BLOCK != 0 && region.array(flash.len())? == Some(MARKER);
        let len = flash.len() + if holds_marker { MARKER_LEN } else { 0 };
        let mut layer = Layer::new("ubi", NAME, len)
            .compared_by(|layer, index| parts::list(&read_layer(layer)?, index))
            .with_fact("kind", if flash.is_dump { "dump" } else { "image" })
            .with_fact("erase_block_size", flash.block_len);
        if len > region.len() && !geometry::suggests_spare_bytes(flash.block_len) {
            return Ok(Some(layer));
        }
        let table = table::read(&flash)?;
        if table::copies(&flash).len() < 2 {
            layer = layer.read_only(format!(
                "the {NAME} lacks one copy of its volume table, so blocks of it may be missing"
            ));
        }
        for volume in Volume::candidates(&flash, &table)? {
            let name = String::from_utf8_lossy(volume.record.name());
            if volume.miscounted_block().is_some() {
                let name = escape(name.as_bytes());
                layer = layer
                    .read_only(format!("in the {NAME}, volume {name} lacks some of its blocks"));
            }
            let payload = payload(&flash, &table, &volume, len)?;
            let payload = if name == "kernel" { payload.unlikely() } else { payload };
            layer = layer.with_payload(payload.named(name).named(volume.id.to_string()));
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let flash = read_layer(layer)?;
        checks::all(&flash, &table::read(&flash)?)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let flash = read_layer(change.layer())?;
        let table = table::read(&flash)?;
        let volumes = Volume::candidates(&flash, &table)?;
        let volume = volumes.get(change.payload_index()).filter(|it| it.fault().is_none());
        let volume = volume.ok_or_else(|| damaged(NAME, "the volume is no longer there"))?;
        Rewrite::run(&flash, table, volume, change)
    }
}

fn read_flash<'a>(region: &Region<'a>, first: EraseHeader) -> Result<Flash<'a>> {
    let vid_offset = first.vid_offset();
    let data_offset = first.data_offset();
    if vid_offset < HEADER_LEN || data_offset < vid_offset + HEADER_LEN {
        let fault =
            format!("the VID offset {vid_offset} and the data offset {data_offset} overlap");
        return Err(damaged(NAME, fault));
    }
    Flash::read(region, first)
}

/// The blocks of a layer that has been opened.
fn read_layer<'a>(layer: &Region<'a>) -> Result<Flash<'a>> {
    let first = EraseHeader::parse(&layer.slice(..HEADER_LEN).to_vec()?);
    let first = first.ok_or_else(|| damaged(NAME, "the first header is no longer there"))?;
    let mut flash = read_flash(layer, first)?;
    flash.claim_erased_end()?;
    Ok(flash)
}

fn payload<'a>(
    flash: &Flash<'a>,
    table: &[VolumeRecord],
    volume: &Volume<'_, 'a>,
    layer_len: u64,
) -> Result<Payload<'a>> {
    // The other volumes can still be read, so this fails only when it is searched.
    if let Some(fault) = volume.fault() {
        let fault = format!("volume {} {fault}", escape(volume.record.name()));
        return Ok(Payload::encoded(0..0, Arc::new(move |_, _| Err(damaged(NAME, &fault)))));
    }
    let content = volume.content();
    let payload = if volume.record.is_static() {
        Payload::decoded(content)
    } else {
        let written = written_len(&content)?;
        let end = trailer_end(&content, written)?.unwrap_or(content.len());
        Payload::decoded(content.slice(..end)).erased_from(written)
    };
    let leb_len = volume.leb_len();
    if flash.is_dump {
        return Ok(payload.room(volume.max_blocks(table) * leb_len));
    }
    let block_len = flash.block_len;
    let others = layer_len - volume.block_count() * block_len;
    Ok(payload.with_layer_len(move |len| {
        len.div_ceil(leb_len).saturating_mul(block_len).saturating_add(others)
    }))
}
