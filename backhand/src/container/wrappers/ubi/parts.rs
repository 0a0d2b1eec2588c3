//! What two UBI images are compared by. The headers of the blocks record their history, which any
//! write changes, so the geometry and the volumes stand for them.

use super::flash::Flash;
use super::table;
use super::volume::{Volume, written_len};
use crate::container::layer_part::LayerPart;
use crate::error::Result;
use crate::source::Region;

/// All but the content and the size of the volume that is payload number `payload_index`.
pub(super) fn list<'a>(flash: &Flash<'a>, payload_index: usize) -> Result<Vec<LayerPart<'a>>> {
    let table = table::read(flash)?;
    let own_id = Volume::candidates(flash, &table)?.get(payload_index).map(|it| it.id);
    let mut parts = vec![
        LayerPart::field("erase_block_size", flash.block_len),
        LayerPart::field("vid_offset", flash.first.vid_offset()),
        LayerPart::field("data_offset", flash.first.data_offset()),
        LayerPart::field("image_sequence", flash.first.image_sequence()),
    ];
    if flash.blocks.iter().any(|block| block.is_eof()) {
        parts.push(LayerPart::field("end_marker", "present"));
    }
    for volume in Volume::all(flash, &table) {
        let record = volume.record;
        let name = String::from_utf8_lossy(record.name());
        let mut settings = format!(
            "id {}, {}, data pad {}, flags {:#x}",
            volume.id,
            if record.is_static() { "static" } else { "dynamic" },
            record.data_pad(),
            record.flags()
        );
        if Some(volume.id) != own_id {
            settings += &format!(", {} blocks", record.reserved_blocks());
            settings.extend(volume.fault().map(|fault| format!(", {fault}")));
            parts.push(LayerPart::member(name.clone(), content(flash, &volume)?));
        }
        parts.push(LayerPart::field(format!("volume {name}"), settings));
    }
    Ok(parts)
}

fn content<'a>(flash: &Flash<'a>, volume: &Volume<'_, 'a>) -> Result<Region<'a>> {
    // Its LEBs cannot be put in their places, as with the many holes of UBIFS.
    if volume.fault().is_some() {
        return Ok(Region::join(flash.lebs(volume.id).map(|(index, _)| flash.data(index))));
    }
    let content = volume.content();
    Ok(if volume.record.is_static() { content } else { content.slice(..written_len(&content)?) })
}
