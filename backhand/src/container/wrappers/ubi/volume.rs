//! One volume: its content, gathered from its blocks, and its room.

use super::flash::{Flash, LAYOUT_VOLUME};
use super::headers::VidHeader;
use super::table::VolumeRecord;
use crate::container::padding::ERASED;
use crate::error::Result;
use crate::source::Region;

const UBIFS_MAGIC: [u8; 4] = [0x31, 0x18, 0x10, 0x06];
/// Holes read as erased flash, all of which is searched. A volume may have this many, and as many
/// again as it has blocks.
const MAX_HOLES: u64 = 64;

/// The kernel keeps two blocks for the table, one for wear levelling and one for atomic changes.
const KERNEL_BLOCKS: u64 = 4;
/// On NAND it also keeps this many of every 1024 to replace bad ones.
const BAD_BLOCKS_PER_1024: u64 = 20;
/// NOR flash has no pages, so its headers lie closer together than this.
const MIN_NAND_DATA_OFFSET: u64 = 512;

/// OpenWrt's trailer ends with 16 bytes that begin with this magic.
const FWTOOL_MAGIC: [u8; 4] = *b"FWx0";
const FWTOOL_TRAILER_LEN: u64 = 16;

pub(super) struct Volume<'f, 'a> {
    flash: &'f Flash<'a>,
    pub id: u64,
    pub record: VolumeRecord,
}

impl<'f, 'a> Volume<'f, 'a> {
    /// By id.
    pub fn all(flash: &'f Flash<'a>, table: &[VolumeRecord]) -> impl Iterator<Item = Self> {
        let records = (0..).zip(table).filter(|(_, it)| it.reserved_blocks() > 0);
        records.map(move |(id, &record)| Self { flash, id, record })
    }

    /// The volumes that may hold a filesystem of ours, by id. One that shows in UBIFS is a file there.
    pub fn candidates(flash: &'f Flash<'a>, table: &[VolumeRecord]) -> Result<Vec<Self>> {
        let mut volumes = Vec::new();
        for volume in Self::all(flash, table) {
            if let Some((index, _)) = flash.lebs(volume.id).next()
                && flash.data(index).array(0)? != Some(UBIFS_MAGIC)
            {
                volumes.push(volume);
            }
        }
        Ok(volumes)
    }

    /// How many bytes of content each of its blocks holds.
    pub fn leb_len(&self) -> u64 {
        self.flash.leb_len().saturating_sub(self.record.data_pad())
    }

    pub fn block_count(&self) -> u64 {
        self.flash.lebs(self.id).count() as u64
    }

    /// How many LEBs it has, holes included.
    pub fn leb_count(&self) -> u64 {
        self.flash.lebs(self.id).next_back().map_or(0, |(_, vid)| vid.leb_number() + 1)
    }

    /// A block of a static volume that says that there are more or fewer than there are.
    pub fn miscounted_block(&self) -> Option<(usize, VidHeader)> {
        let count = self.block_count();
        let is_complete = self.record.is_static() && !self.record.is_being_updated();
        self.flash.lebs(self.id).find(|(_, vid)| is_complete && vid.used_lebs() != count)
    }

    /// What keeps it from being read, as the end of a sentence about it.
    pub fn fault(&self) -> Option<String> {
        let count = self.leb_count();
        let holes = count - self.block_count();
        if self.record.is_being_updated() {
            return Some("has its update marker set: writing it was interrupted".into());
        }
        // The pad is the remainder of a division by the alignment.
        if self.record.data_pad() >= self.leb_len() {
            return Some(format!("has a data pad of {} bytes", self.record.data_pad()));
        }
        if count > self.record.reserved_blocks() {
            return Some(format!("has LEB {}, beyond its reserved blocks", count - 1));
        }
        if !self.record.is_static() && holes > MAX_HOLES + self.block_count() {
            return Some(format!("lacks {holes} of its {count} LEBs"));
        }
        self.flash.lebs(self.id).find_map(|(_, vid)| {
            let number = vid.leb_number();
            let least_size = if number + 1 == count { 0 } else { self.leb_len() };
            if vid.is_static() != self.record.is_static() {
                Some(format!("has another volume type in LEB {number}"))
            } else if !vid.is_static() {
                None
            } else if holes > 0 || vid.used_lebs() != count {
                let present = count - holes;
                Some(format!(
                    "has {present} LEBs, but its used-LEBs field says {}",
                    vid.used_lebs()
                ))
            } else if !(least_size..=self.leb_len()).contains(&vid.data_size()) {
                Some(format!("has a data size of {} in LEB {number}", vid.data_size()))
            } else {
                None
            }
        })
    }

    /// Its LEBs in order. It must have no [fault](Self::fault).
    pub fn content(&self) -> Region<'a> {
        let mut next = 0;
        Region::join(self.flash.lebs(self.id).flat_map(|(index, vid)| {
            let hole = Region::filled(ERASED, (vid.leb_number() - next) * self.leb_len());
            next = vid.leb_number() + 1;
            let len = if vid.is_static() { vid.data_size() } else { self.leb_len() };
            [hole, self.flash.data(index).slice(..len)]
        }))
    }

    /// How many blocks it can have in a dump.
    pub fn max_blocks(&self, table: &[VolumeRecord]) -> u64 {
        let flash = self.flash;
        let at_hand = self.block_count() + flash.spare_blocks().len() as u64;
        let total = flash.blocks.len() as u64;
        let good =
            flash.blocks.iter().filter(|it| it.is_empty() || it.vid().is_some()).count() as u64;
        let reserved: u64 = table.iter().map(VolumeRecord::reserved_blocks).sum();
        // If the volumes reserve more than there is, this is only the start of the partition.
        let Some(unreserved) = good.checked_sub(reserved + KERNEL_BLOCKS) else { return at_hand };
        // Otherwise they must not come to, or the kernel would refuse to attach it.
        let is_nand = flash.first.data_offset() >= MIN_NAND_DATA_OFFSET;
        let may_go_bad = if is_nand { (total * BAD_BLOCKS_PER_1024).div_ceil(1024) } else { 0 };
        let vids = flash.blocks.iter().filter_map(|block| block.vid());
        let for_fastmap = 2 * vids.filter(|vid| vid.volume_id() > LAYOUT_VOLUME).count() as u64;
        let kept = may_go_bad.saturating_sub(total - good) + for_fastmap;
        at_hand.min(self.record.reserved_blocks() + unreserved.saturating_sub(kept))
    }
}

/// Where the erased bytes begin with which `content` ends.
pub(super) fn written_len(content: &Region<'_>) -> Result<u64> {
    const STEP: u64 = 16 << 10;
    let mut end = content.len();
    while end > 0 {
        let start = end.saturating_sub(STEP);
        let chunk = content.slice(start..end).to_vec()?;
        if let Some(last) = chunk.iter().rposition(|byte| *byte != ERASED) {
            return Ok(start + last as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

/// Where OpenWrt's trailer ends, if it is the last thing written. Its own last bytes may be `ff`.
pub(super) fn trailer_end(content: &Region<'_>, written_len: u64) -> Result<Option<u64>> {
    for end in written_len.max(FWTOOL_TRAILER_LEN)..written_len + 3 {
        if content.array(end - FWTOOL_TRAILER_LEN)? == Some(FWTOOL_MAGIC) {
            return Ok(Some(end));
        }
    }
    Ok(None)
}
