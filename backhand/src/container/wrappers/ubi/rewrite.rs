//! Writing the blocks anew around the new content of one volume.

use std::collections::BTreeMap;

use super::flash::{Flash, LAYOUT_VOLUME, check_block_count, data_crc};
use super::headers::{HEADER_LEN, NAME, VidHeader, is_sealed, sealed};
use super::table::{self, VolumeRecord};
use super::volume::Volume;
use crate::container::Rebuild;
use crate::container::padding::ERASED;
use crate::error::{BackhandError, Result};
use crate::source::Region;

pub(super) struct Rewrite<'r, 'a> {
    flash: &'r Flash<'a>,
    volume: &'r Volume<'r, 'a>,
    /// What takes the place of a block, by its index. In an image that may be no block, or several.
    replacements: BTreeMap<usize, Region<'a>>,
}

impl<'r, 'a> Rewrite<'r, 'a> {
    pub fn run(
        flash: &'r Flash<'a>,
        mut table: Vec<VolumeRecord>,
        volume: &'r Volume<'r, 'a>,
        change: &Rebuild<'_, 'a>,
    ) -> Result<Region<'a>> {
        let mut rewrite = Self { flash, volume, replacements: BTreeMap::new() };
        let is_unchanged = change.is_unchanged()?;
        let needed = change.payload().len().div_ceil(volume.leb_len());
        let leb_count = if is_unchanged { volume.leb_count() } else { needed };
        check_block_count(leb_count + flash.blocks.len() as u64 - volume.block_count())?;
        rewrite.free_unwanted(leb_count, is_unchanged);
        rewrite.write_content(change.payload(), leb_count)?;

        // An image that reserved just what it needed goes on doing so, which leaves the rest to the
        // volume that resizes itself.
        let reserved = volume.record.reserved_blocks();
        let is_tight = !flash.is_dump && reserved == volume.leb_count();
        let reserved = if is_tight { leb_count } else { reserved.max(leb_count) };
        table[volume.id as usize] = volume.record.with_reserved_blocks(reserved as u32);
        rewrite.write_table(&table)?;

        let mut parts = Vec::new();
        for index in 0..flash.blocks.len() {
            let replacement = rewrite.replacements.remove(&index);
            parts.push(replacement.map_or_else(|| rewrite.kept(index, change), Ok)?);
        }
        parts.push(change.layer().slice(flash.len()..));
        Ok(Region::join(parts))
    }

    /// Frees the blocks beyond the new end, and all that would keep or describe the old content.
    fn free_unwanted(&mut self, leb_count: u64, is_unchanged: bool) {
        for (index, block) in self.flash.blocks.iter().enumerate() {
            let Some(vid) = block.vid() else { continue };
            let is_outdated = self.flash.is_outdated(index);
            let is_old_content =
                vid.volume_id() == self.volume.id && (is_outdated || vid.leb_number() >= leb_count);
            // A fastmap lists the blocks. Without one, the kernel reads their headers.
            let is_fastmap = matches!(vid.volume_id().checked_sub(LAYOUT_VOLUME), Some(1 | 2));
            if (is_old_content || is_fastmap) && !is_unchanged || is_outdated && !is_sealed(&vid.0)
            {
                let free = if self.flash.is_dump { self.free(index) } else { Region::default() };
                self.replacements.insert(index, free);
            }
        }
    }

    fn write_content(&mut self, content: &Region<'a>, leb_count: u64) -> Result<()> {
        let Self { flash, volume, .. } = *self;
        let leb_len = volume.leb_len();
        let old_count = volume.leb_count();
        let freed = flash.lebs(volume.id).filter(|(_, vid)| vid.leb_number() >= leb_count);
        let mut spare = freed.map(|(index, _)| index).chain(flash.spare_blocks());
        // In an image, new blocks follow the volume's last, and so stand before any EOF block.
        let last = flash.lebs(volume.id).map(|(index, _)| index).max().unwrap_or(0);
        let mut added = Vec::new();
        for number in 0..leb_count {
            let data = content.slice(number * leb_len..(number + 1) * leb_len);
            let record = &volume.record;
            let vid = VidHeader::new(volume.id, record.volume_type(), record.data_pad(), number);
            if let Some(index) = flash.block_of(volume.id, number) {
                let vid = flash.blocks[index].vid().filter(|it| is_sealed(&it.0)).unwrap_or(vid);
                self.replacements.insert(index, self.holding(index, vid, data, leb_count)?);
                continue;
            }
            let is_hole = number + 1 < leb_count.min(old_count);
            if is_hole && data.run_end(ERASED, 0)? == data.len() {
                continue;
            }
            if !flash.is_dump {
                added.push(self.holding(last, vid, data, leb_count)?);
            } else if let Some(index) = spare.next() {
                self.replacements.insert(index, self.holding(index, vid, data, leb_count)?);
            } else {
                let limit = number * leb_len;
                let excess = content.len().saturating_sub(limit);
                return Err(BackhandError::too_large("filesystem", limit, excess));
            }
        }
        let own = self.replacements.remove(&last);
        self.replacements.insert(last, Region::join(own.into_iter().chain(added)));
        Ok(())
    }

    fn write_table(&mut self, table: &[VolumeRecord]) -> Result<()> {
        let bytes: Vec<_> = table.iter().flat_map(|record| record.0).collect();
        for index in table::copies(self.flash) {
            let Some(vid) = self.flash.blocks[index].vid() else { continue };
            let data = self.flash.data(index).patched(0, &bytes);
            self.replacements.insert(index, self.with_data(index, vid, data)?);
        }
        Ok(())
    }

    /// The block at `index` with `data` as the LEB that `vid` names.
    fn holding(
        &self,
        index: usize,
        mut vid: VidHeader,
        data: Region<'a>,
        leb_count: u64,
    ) -> Result<Region<'a>> {
        let mut rest = Region::filled(ERASED, self.flash.leb_len() - data.len());
        if vid.is_static() {
            // The kernel fills up the last page with zeros, which stay while the data does.
            let old = self.flash.data(index);
            if vid.data_size() == data.len()
                && data.len() < self.volume.leb_len()
                && old.slice(..data.len()).has_same_bytes(&data)?
            {
                rest = old.slice(data.len()..);
            }
            vid = vid.with_sizes(data.len(), leb_count);
        }
        self.with_data(index, vid, Region::join([data, rest]))
    }

    /// The block at `index` with all that follows its headers replaced.
    fn with_data(&self, index: usize, mut vid: VidHeader, data: Region<'a>) -> Result<Region<'a>> {
        if let Some(stored) = vid.data_crc() {
            let computed = data_crc(&data, &vid)?;
            let keeps_crc = vid.is_static() || stored == computed;
            vid = if keeps_crc { vid.with_data_crc(computed) } else { vid.without_copy_flag() };
        }
        let first = &self.flash.first;
        let was_written = self.flash.blocks[index].vid().is_some();
        let old = if was_written { self.flash.bytes(index) } else { self.free(index) };
        Ok(Region::join([
            self.erase_header(index),
            old.slice(HEADER_LEN..first.vid_offset()),
            Region::from_bytes(sealed(vid.0)),
            old.slice(first.vid_offset() + HEADER_LEN..first.data_offset()),
            data,
        ]))
    }

    fn free(&self, index: usize) -> Region<'a> {
        let rest = Region::filled(ERASED, self.flash.block_len - HEADER_LEN);
        Region::join([self.erase_header(index), rest])
    }

    /// The block's own, or else the first's. One with a wrong CRC may have wrong fields.
    fn erase_header(&self, index: usize) -> Region<'a> {
        let first = self.flash.first;
        let own =
            self.flash.blocks[index].header.filter(|it| it.matches(&first) && it.has_valid_count());
        Region::from_bytes(sealed(own.unwrap_or(first).0))
    }

    /// A block that the edit does not concern, with any wrong CRC renewed.
    fn kept(&self, index: usize, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let block = &self.flash.blocks[index];
        let bytes = self.flash.bytes(index);
        let vid = block.vid().filter(|_| !self.flash.is_outdated(index));
        match (vid, block.header) {
            // The kernel ignores this block. With a new CRC it would believe whatever the header says.
            (Some(vid), _) if !is_sealed(&vid.0) => {
                change.tell(format!(
                    "in the {NAME}, erase block {index} has a damaged volume header and was kept as it \
                     is: the device ignores it"
                ));
                Ok(bytes)
            }
            (Some(vid), _) => self.with_data(index, vid, self.flash.data(index)),
            (None, Some(_)) => Ok(bytes.replaced(0..HEADER_LEN, self.erase_header(index))),
            (None, None) => Ok(bytes),
        }
    }
}
