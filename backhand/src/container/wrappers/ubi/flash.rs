//! The row of erase blocks, and which of them counts for each logical erase block (LEB).

use std::collections::BTreeMap;

use super::geometry;
use super::headers::{EraseHeader, HEADER_LEN, HeaderBytes, NAME, VidHeader, is_sealed};
use crate::container::checksum::crc32;
use crate::container::fields::damaged;
use crate::container::padding::ERASED;
use crate::error::{BackhandError, Result};
use crate::source::Region;

/// The volume whose LEBs 0 and 1 each hold the volume table. UBI's own volumes begin with it.
pub(super) const LAYOUT_VOLUME: u64 = 0x7fff_efff;
/// 16 GiB of the usual blocks. Each takes memory.
const MAX_BLOCKS: u64 = 1 << 17;
/// The image is taken to have ended after this many blocks in a row without a header.
const MAX_GAP: usize = 1024;
const BLANK: HeaderBytes = [ERASED; HEADER_LEN as usize];

#[derive(Clone, Copy)]
pub(super) struct EraseBlock {
    pub header: Option<EraseHeader>,
    pub state: BlockState,
}

#[derive(Clone, Copy)]
pub(super) enum BlockState {
    /// It holds a LEB, or an outdated copy of one.
    Written(VidHeader),
    /// It holds nothing; without a header, it is erased.
    Empty,
    /// A bad block, which stays as it is.
    Unreadable,
}

impl EraseBlock {
    pub fn vid(&self) -> Option<VidHeader> {
        if let BlockState::Written(vid) = self.state { Some(vid) } else { None }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.state, BlockState::Empty)
    }

    pub fn is_eof(&self) -> bool {
        self.header.is_some_and(|it| it.is_eof())
    }
}

pub(super) struct Flash<'a> {
    region: Region<'a>,
    pub first: EraseHeader,
    pub block_len: u64,
    pub blocks: Vec<EraseBlock>,
    /// The index of the block that counts, by volume id and LEB number.
    current: BTreeMap<(u64, u64), usize>,
    /// Whether it has been in use on a device, so that its length is that of a partition.
    pub is_dump: bool,
}

impl<'a> Flash<'a> {
    /// Reads the headers of the blocks with which `region` begins. The last may be cut short.
    pub fn read(region: &Region<'a>, first: EraseHeader) -> Result<Self> {
        let mut flash = Self {
            region: region.clone(),
            block_len: geometry::block_len(region, &first)?,
            blocks: Vec::new(),
            current: BTreeMap::new(),
            is_dump: false,
            first,
        };
        let mut count = 0;
        while flash.blocks.len() < count + MAX_GAP
            && let Some(block) = flash.next_block()?
        {
            let index = flash.blocks.len();
            if let Some(vid) = block.vid()
                && !flash.map(index, vid)?
            {
                break;
            }
            flash.blocks.push(block);
            if block.header.is_some() || block.vid().is_some() {
                count = index + 1;
                check_block_count(count as u64)?;
            }
        }
        flash.blocks.truncate(count);
        flash.is_dump = flash.blocks.iter().any(|block| {
            let is_worn = |it: EraseHeader| it.erase_count() != first.erase_count();
            let is_used = |it: VidHeader| it.sequence() != 0 || it.is_copy();
            !block.is_eof() && (block.header.is_none_or(is_worn) || block.vid().is_none_or(is_used))
        });
        Ok(flash)
    }

    /// Counts the erased blocks behind a dump as its own, if nothing else follows.
    pub fn claim_erased_end(&mut self) -> Result<()> {
        let count = (self.region.len() / self.block_len).min(MAX_BLOCKS) as usize;
        if self.is_dump
            && count > self.blocks.len()
            && self.region.run_end(ERASED, self.len())? == self.region.len()
        {
            self.blocks.resize(count, EraseBlock { header: None, state: BlockState::Empty });
        }
        Ok(())
    }

    /// `None` at the end of the region, and at a block of another image.
    fn next_block(&self) -> Result<Option<EraseBlock>> {
        let start = self.start_of(self.blocks.len());
        let Some(bytes) = self.region.array(start)? else { return Ok(None) };
        let header = EraseHeader::parse(&bytes);
        if header.is_some_and(|it| is_sealed(&it.0) && !it.matches(&self.first)) {
            return Ok(None);
        }
        let vid_bytes = self.region.array(start + self.first.vid_offset())?.unwrap_or(BLANK);
        // The kernel uses a block that has lost only its erase counter.
        let vid = VidHeader::parse(vid_bytes).filter(|it| header.is_some() || is_sealed(&it.0));
        let state = match vid {
            Some(vid) => BlockState::Written(vid),
            None if vid_bytes == BLANK && (header.is_some() || bytes == BLANK) => BlockState::Empty,
            None => BlockState::Unreadable,
        };
        Ok(Some(EraseBlock { header, state }))
    }

    /// Lets the block at `index` count for its LEB, unless a better one is known. Returns false if it
    /// begins a second image, as in a flash with two copies of the firmware.
    fn map(&mut self, index: usize, vid: VidHeader) -> Result<bool> {
        let key = (vid.volume_id(), vid.leb_number());
        let known = self.current.get(&key).and_then(|at| Some((*at, self.blocks[*at].vid()?)));
        let winner = match known {
            None => index,
            Some((rival, _)) if !is_sealed(&vid.0) => rival,
            Some((_, rival_vid)) if !is_sealed(&rival_vid.0) => index,
            Some((_, rival_vid)) if rival_vid.sequence() == vid.sequence() => {
                let (volume, leb) = key;
                if volume == LAYOUT_VOLUME {
                    return Ok(false);
                }
                let fault = format!(
                    "two blocks hold LEB {leb} of volume {volume} with the same sequence number"
                );
                return Err(damaged(NAME, fault));
            }
            Some(rival) => {
                let mut pair = [rival, (index, vid)];
                pair.sort_by_key(|(_, vid)| vid.sequence());
                let [(older, _), (newer, newer_vid)] = pair;
                let is_whole = !newer_vid.is_copy()
                    || newer_vid.data_crc() == Some(data_crc(&self.data(newer), &newer_vid)?);
                if is_whole { newer } else { older }
            }
        };
        self.current.insert(key, winner);
        Ok(true)
    }

    pub fn len(&self) -> u64 {
        self.start_of(self.blocks.len())
    }

    /// How many bytes a block has behind its headers.
    pub fn leb_len(&self) -> u64 {
        self.block_len - self.first.data_offset()
    }

    pub fn start_of(&self, index: usize) -> u64 {
        index as u64 * self.block_len
    }

    pub fn bytes(&self, index: usize) -> Region<'a> {
        self.region.slice(self.start_of(index)..self.start_of(index + 1))
    }

    pub fn data(&self, index: usize) -> Region<'a> {
        self.bytes(index).slice(self.first.data_offset()..)
    }

    /// The blocks that count for a volume, in the order of their LEB numbers.
    pub fn lebs(&self, volume_id: u64) -> impl DoubleEndedIterator<Item = (usize, VidHeader)> {
        let indices = self.current.range((volume_id, 0)..(volume_id + 1, 0)).map(|(_, it)| *it);
        indices.filter_map(|index| Some((index, self.blocks[index].vid()?)))
    }

    pub fn block_of(&self, volume_id: u64, leb_number: u64) -> Option<usize> {
        self.current.get(&(volume_id, leb_number)).copied()
    }

    pub fn is_outdated(&self, index: usize) -> bool {
        let counts = |vid: VidHeader| self.block_of(vid.volume_id(), vid.leb_number());
        self.blocks[index].vid().is_some_and(|vid| counts(vid) != Some(index))
    }

    /// The blocks of a dump that can take new data, the best first. An erased block comes last, since
    /// some tools dump a bad block as one.
    pub fn spare_blocks(&self) -> Vec<usize> {
        let usable = self.blocks.iter().take_while(|block| !block.is_eof()).count();
        let is_spare = |index: &usize| self.blocks[*index].is_empty() || self.is_outdated(*index);
        let mut spare: Vec<_> = (0..usable).filter(is_spare).collect();
        spare.sort_by_key(|at| (self.blocks[*at].header.is_none(), !self.blocks[*at].is_empty()));
        spare
    }
}

/// The CRC of as much of `data` as `vid` covers.
pub(super) fn data_crc(data: &Region<'_>, vid: &VidHeader) -> Result<u32> {
    Ok(!crc32(&data.slice(..vid.data_size()))?)
}

pub(super) fn check_block_count(count: u64) -> Result<()> {
    if count > MAX_BLOCKS {
        let sentence = format!("the {NAME} passes the limit of {MAX_BLOCKS} erase blocks");
        return Err(BackhandError::Unsupported(sentence));
    }
    Ok(())
}
