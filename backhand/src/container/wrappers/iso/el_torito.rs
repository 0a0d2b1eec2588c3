//! The boot catalog, and the places in which boot loaders are told where they lie themselves.

use super::fields::{FieldOrder, SECTOR, SectorField};
use super::shift::SectorShift;
use crate::container::fields::{length_field, little_endian};
use crate::error::Result;
use crate::source::Region;

const ENTRY_LEN: usize = 32;
const IMAGE_SECTOR: usize = 8;
const SECTION_ENTRY_COUNT: usize = 2;
const MORE_SECTIONS: u8 = 0x90;
const LAST_SECTION: u8 = 0x91;
const EXTENSION: u8 = 0x44;
const MAX_CATALOG_LEN: u64 = 4 * SECTOR;

/// A boot image's info table: its own sector, its length, and the sum of its words behind the table.
const INFO_OWN_SECTOR: u64 = 12;
const INFO_LEN: u64 = 16;
const INFO_SUM: u64 = 20;
const INFO_END: u64 = 64;
/// A BIOS loads an image into real-mode memory.
const MAX_SUMMED_LEN: u64 = 1 << 20;

/// These two fields count blocks of 512 bytes. GRUB's image names its own sixth block. The MBR's code
/// names the image's first block for ISOLINUX, and its fifth for GRUB.
const BLOCK: u64 = 512;
const GRUB_OWN_BLOCK: u64 = 2548;
const MBR_BOOT_BLOCK: u64 = 432;

pub fn renew(shift: &mut SectorShift<'_>, catalog: SectorField) -> Result<()> {
    shift.renew(catalog)?;
    let bytes = shift.image.slice(catalog.target..).slice(..MAX_CATALOG_LEN).to_vec()?;
    // The validation entry and the default entry come first, and then sections with a header each.
    let mut entries_left = 1;
    let mut is_last_section = false;
    for (index, entry) in bytes.chunks_exact(ENTRY_LEN).enumerate().skip(1) {
        match entry[0] {
            EXTENSION => {}
            _ if entries_left > 0 => {
                entries_left -= 1;
                let position = catalog.target + (index * ENTRY_LEN + IMAGE_SECTOR) as u64;
                let field = &entry[IMAGE_SECTOR..];
                renew_image(shift, SectorField::parse(field, position, FieldOrder::Little, 0)?)?;
            }
            MORE_SECTIONS | LAST_SECTION if !is_last_section => {
                is_last_section = entry[0] == LAST_SECTION;
                entries_left = little_endian(&entry[SECTION_ENTRY_COUNT..][..2]);
            }
            _ => break,
        }
    }
    Ok(())
}

fn renew_image(shift: &mut SectorShift<'_>, field: SectorField) -> Result<()> {
    let old = field.target;
    let new = shift.moved(old);
    if new == old {
        return Ok(());
    }
    shift.renew(field)?;
    let image = shift.image.clone();
    let word = |at| -> Result<_> { Ok(image.array(at)?.map(|it: [u8; 4]| little_endian(&it))) };
    for distance in [0, 4] {
        if word(MBR_BOOT_BLOCK)? == Some(old / BLOCK + distance) {
            shift.write(MBR_BOOT_BLOCK, &length_field(new / BLOCK + distance)?.to_le_bytes())?;
        }
    }
    let has_info_table = word(old + INFO_OWN_SECTOR)? == Some(old / SECTOR);
    if has_info_table {
        shift.write(old + INFO_OWN_SECTOR, &length_field(new / SECTOR)?.to_le_bytes())?;
    }
    if word(old + GRUB_OWN_BLOCK)? != Some(old / BLOCK + 5) {
        return Ok(());
    }
    let own_block = length_field(new / BLOCK + 5)?.to_le_bytes();
    shift.write(old + GRUB_OWN_BLOCK, &own_block)?;
    if has_info_table {
        // The sum may have been taken before GRUB's field was filled in. Then it stays.
        let len = word(old + INFO_LEN)?.unwrap_or(0).min(MAX_SUMMED_LEN);
        let sum = |image: &Region<'_>| -> Result<u32> {
            let bytes = image.slice(old + INFO_END..old + len).to_vec()?;
            Ok(bytes.chunks(4).map(|it| little_endian(it) as u32).fold(0, u32::wrapping_add))
        };
        if word(old + INFO_SUM)? == Some(sum(&image)?.into()) {
            let renewed = sum(&image.patched(old + GRUB_OWN_BLOCK, &own_block))?;
            shift.write(old + INFO_SUM, &renewed.to_le_bytes())?;
        }
    }
    Ok(())
}
